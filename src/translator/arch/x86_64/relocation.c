/* Putting saved code right for the addresses and the counters of another run. */
#include "translator/arch/x86_64/branches.h"
#include "translator/cache/cache.h"
#include "translator/cache/codegen.h"

/* From here up, every constant for an address or for the lookup table takes 64 bits. */
static const uint64_t least_high_address = (uint64_t)1 << 36;

bool arch_can_save(const struct cache *cache)
{
    return (uint64_t)cache >= least_high_address &&
           (uint64_t)intercepted_calls >= least_high_address;
}

bool arch_can_move(guest_address from, guest_address to)
{
    return from == to || (from >= least_high_address && to >= least_high_address);
}

static int64_t read_32(const uint8_t *site)
{
    int32_t value;
    __builtin_memcpy(&value, site, sizeof value);
    return value;
}

static void write_64(uint8_t *site, uint64_t value)
{
    __builtin_memcpy(site, &value, sizeof value);
}

static void add_64(uint8_t *site, uint64_t amount)
{
    uint64_t value;
    __builtin_memcpy(&value, site, sizeof value);
    write_64(site, value + amount);
}

uint16_t arch_counter_at(const uint8_t *site)
{
    return (uint16_t)((size_t)(read_32(site) - AT_COUNTERS) / sizeof(uint64_t));
}

void arch_set_counter(uint8_t *site, uint16_t counter)
{
    emit_u32(&(struct code){ site }, AT_COUNTERS + counter * (uint32_t)sizeof(uint64_t));
}

bool arch_relocate(struct cache *cache, const struct fragment *fragment,
                   const struct module_shift *shift)
{
    const struct relocation *relocation = fragment_relocations(cache, fragment);
    for (size_t i = 0; i < fragment->relocation_count; i++, relocation++) {
        uint8_t *site = fragment_entry(cache, fragment) + relocation->offset;
        int64_t distance;
        switch (relocation->kind) {
        case RELOCATION_DISTANCE:
            distance = read_32(site) + (int64_t)(shift->program - shift->code);
            if (!fits_32_bits(distance))
                return false;
            emit_u32(&(struct code){ site }, (uint32_t)distance);
            break;
        case RELOCATION_ADDRESS:
            add_64(site, shift->program);
            break;
        case RELOCATION_NEGATED_ADDRESS:
            add_64(site, -shift->program);
            break;
        case RELOCATION_LITERAL:
            add_64(site + sizeof(int32_t) + read_32(site), shift->program);
            break;
        case RELOCATION_LOOKUP_TABLE:
            write_64(site, lookup_index(cache));
            break;
        case RELOCATION_INTERCEPTED_CALLS:
            write_64(site, (uint64_t)intercepted_calls);
            break;
        default:
            break;
        }
    }
    return true;
}
