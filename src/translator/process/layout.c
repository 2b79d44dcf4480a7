#include "translator/process/layout.h"

#include "translator/core/thread.h"
#include "translator/machine/machine.h"
#include "translator/process/holes.h"
#include "translator/tools/conditions.h"

#include <sys/personality.h>

enum {
    HUGE_PAGE = 2 << 20,
    /* The pointers on the stack get a multiple of this, so that the strings behind them stay put.
     */
    POINTER_ROOM = 16384,
};

static bool is_fixed;

void layout_fix(void)
{
    holes_mark((struct soft_range){ FIXED_MAPPINGS_START, FIXED_MAPPINGS_END }, true);
    sys_code_home = FIXED_MAPPINGS_END;
    is_fixed = true;
}

bool layout_is_fixed(void)
{
    return is_fixed;
}

bool layout_set_aslr(bool is_on)
{
    long before = SYS(SYS_personality, UINT32_MAX);
    long after = is_on ? before & ~(long)ADDR_NO_RANDOMIZE : before | ADDR_NO_RANDOMIZE;
    return before >= 0 && after != before && SYS(SYS_personality, after) >= 0;
}

/* Nothing is ever mapped over another mapping, so one that is not marked is in no danger. */
static void mark(guest_address start, uint64_t size, bool is_free)
{
    struct soft_range range = { start > FIXED_MAPPINGS_START ? start : FIXED_MAPPINGS_START,
                                page_up(start + size) };
    range.end = range.end < FIXED_MAPPINGS_END ? range.end : FIXED_MAPPINGS_END;
    if (range.start < range.end)
        holes_mark(range, is_free);
}

static void note(guest_address start, uint64_t size, bool is_free)
{
    lock_take(&process.lock);
    mark(start, size, is_free);
    lock_release(&process.lock);
}

/* The highest place that fits, as the kernel chooses; 0 if there is none. */
static guest_address take(uint64_t size)
{
    size = page_up(size);
    uint64_t alignment = size % HUGE_PAGE ? PAGE : HUGE_PAGE;
    lock_take(&process.lock);
    guest_address place = size ? holes_find(size, alignment) : 0;
    if (place)
        mark(place, size, false);
    lock_release(&process.lock);
    return place;
}

bool layout_map_file(struct elf_file *file)
{
    if (is_fixed && file->header.e_type != ET_EXEC)
        file->place = take(elf_room(file));
    if (elf_map(file))
        return true;
    bool was_placed = file->place;
    file->place = 0;
    return was_placed && elf_map(file);
}

/* The kernel's own choice depends on where the translator's memory lies. */
static long leave_to_kernel(const struct system_call *call, uint64_t size)
{
    long result = sys_call_for_program(call);
    if (sys_failed(result))
        return result;
    note((guest_address)result, size, false);
    conditions_disturb(DISTURBED_BY_LAYOUT);
    return result;
}

static long call_mmap(const struct system_call *call)
{
    guest_address hint = call->arguments[0];
    uint64_t size = call->arguments[1];
    bool is_placed = call->arguments[3] & (MAP_FIXED | MAP_FIXED_NOREPLACE | MAP_32BIT);
    if (!is_placed && call->arguments[3] & (MAP_HUGETLB | MAP_GROWSDOWN))
        return leave_to_kernel(call, size);
    if (is_placed || hint) {
        long result = sys_call_for_program(call);
        if (sys_failed(result))
            return result;
        if (is_placed || (guest_address)result == page_down(hint) ||
            SYS(SYS_munmap, result, size) < 0) {
            note((guest_address)result, size, false);
            return result;
        }
    }
    /* The kernel passes over a mere hint where it would rather align a large mapping. */
    guest_address place = take(size);
    struct system_call changed = *call;
    changed.arguments[0] = place;
    changed.arguments[3] |= MAP_FIXED_NOREPLACE;
    long result = place ? sys_call_signed(changed) : -ENOMEM;
    if (!sys_failed(result))
        return result;
    /* A place that is taken stays marked. */
    if (place && result != -EEXIST)
        note(place, size, true);
    return leave_to_kernel(call, size);
}

/* Grows a mapping where it is, or else at a place that is first made sure of. */
static long grow(const struct system_call *call)
{
    const uint64_t *arguments = call->arguments;
    uint64_t size = arguments[2];
    long result = SYS(SYS_mremap, arguments[0], arguments[1], size, 0);
    guest_address place = result == -ENOMEM ? take(size) : 0;
    if (!place)
        return result;
    long held = SYS(SYS_mmap, place, size, PROT_NONE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1);
    if (!sys_failed(held))
        result =
            SYS(SYS_mremap, arguments[0], arguments[1], size, MREMAP_MAYMOVE | MREMAP_FIXED, held);
    /* A failed mremap may have unmapped the place already, and another thread have mapped it since.
     * It is left as it is, at the price of some addresses. */
    if (sys_failed(held))
        note(place, size, true);
    return result;
}

static long call_mremap(const struct system_call *call)
{
    const uint64_t *arguments = call->arguments;
    bool grows = arguments[3] == MREMAP_MAYMOVE && arguments[1] && arguments[2] > arguments[1];
    long result = grows ? grow(call) : -ENOMEM;
    if (sys_failed(result))
        result = sys_call_for_program(call);
    if (sys_failed(result))
        return result;
    lock_take(&process.lock);
    if (!(arguments[3] & MREMAP_DONTUNMAP))
        mark(arguments[0], arguments[1], true);
    mark((guest_address)result, arguments[2], false);
    lock_release(&process.lock);
    return result;
}

long layout_call(const struct system_call *call)
{
    if (is_fixed && call->number == SYS_mmap)
        return call_mmap(call);
    if (is_fixed && call->number == SYS_shmat && !call->arguments[1])
        return leave_to_kernel(call, 0);
    if (is_fixed && call->number == SYS_mremap)
        return call_mremap(call);
    long result = sys_call_for_program(call);
    if (is_fixed && call->number == SYS_munmap && result == 0)
        note(call->arguments[0], call->arguments[1], true);
    return result;
}

/* The bytes that an entry of the auxiliary vector points at. */
static size_t data_size(const Elf64_auxv_t *entry)
{
    if (entry->a_type == AT_PLATFORM || entry->a_type == AT_EXECFN)
        return strlen((const char *)entry->a_un.a_val) + 1;
    return entry->a_type == AT_RANDOM ? RANDOM_BYTES : 0;
}

static size_t measure_strings(char *const *list, size_t *words)
{
    size_t size = 0;
    for (++*words; *list; list++, ++*words)
        size += strlen(*list) + 1;
    return size;
}

static uint64_t place_data(char **at, const void *data, size_t size)
{
    uint64_t address = (uint64_t)memcpy(*at, data, size);
    *at += size;
    return address;
}

static void place_auxiliary(char **at, Elf64_auxv_t *entry, uint64_t type)
{
    for (; entry->a_type != AT_NULL; entry++)
        if (entry->a_type == type)
            entry->a_un.a_val = place_data(at, (const void *)entry->a_un.a_val, data_size(entry));
}

static uint64_t *place_strings(uint64_t *word, char **at, char *const *list)
{
    for (; *list; list++)
        *word++ = place_data(at, *list, strlen(*list) + 1);
    return word + 1;
}

/* The kernel builds downwards from the top. This builds upwards, and so the environment moves
 * nothing but the top. */
uint64_t *layout_build_stack(char *const *argv, char *const *envp, const Elf64_auxv_t *auxv,
                             char **end)
{
    size_t words = 1;
    size_t size = measure_strings(argv, &words);
    size_t argc = words - 2;
    size += measure_strings(envp, &words);
    size_t entries = 1;
    for (; auxv[entries - 1].a_type != AT_NULL; entries++)
        size += data_size(&auxv[entries - 1]);
    size_t room = (words * sizeof(uint64_t) + entries * sizeof *auxv + POINTER_ROOM - 1) &
                  -(size_t)POINTER_ROOM;
    guest_address bottom = page_down(FIXED_STACK);
    size_t mapped = page_up(FIXED_STACK + room + size + sizeof(uint64_t)) - bottom;
    long area = SYS(SYS_mmap, bottom, mapped, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_GROWSDOWN | MAP_FIXED_NOREPLACE, -1);
    if ((guest_address)area != bottom) {
        conditions_disturb(DISTURBED_BY_LAYOUT);
        return NULL;
    }
    uint64_t *stack = (uint64_t *)FIXED_STACK;
    *end = (char *)stack + room;
    Elf64_auxv_t *copy = memcpy(stack + words, auxv, entries * sizeof *auxv);
    place_auxiliary(end, copy, AT_RANDOM);
    place_auxiliary(end, copy, AT_PLATFORM);
    *stack = argc;
    place_strings(place_strings(stack + 1, end, argv), end, envp);
    place_auxiliary(&(char *){ *end }, copy, AT_EXECFN);
    return stack;
}
