#include "translator/cache/modules.h"

#include "translator/cache/code_map.h"
#include "translator/cache/codegen.h"
#include "translator/support/checksum.h"

static uint64_t page_count(struct soft_range range)
{
    return (range.end - range.start) / PAGE;
}

static uint8_t find_attached(const struct cache *cache, guest_address pc)
{
    for (uint8_t id = 1; id < cache->module_count; id++)
        if (cache->modules[id].is_attached && range_holds(cache->modules[id].range, pc))
            return id;
    return NO_MODULE;
}

static uint64_t filter_checksum(const struct cache *cache, struct soft_range range)
{
    uint64_t sum = 0;
    for (uint32_t i = 0; i < cache->ranges.code.count; i++) {
        struct soft_range part = cache->ranges.code.items[i];
        if (ranges_overlap(part, range))
            sum += checksum(part.start - range.start, &(uint64_t){ part.end - part.start },
                            sizeof sum);
    }
    return sum;
}

static bool has_same_bytes(const struct cache *cache, const struct module *module,
                           struct soft_range range)
{
    if (page_count(module->range) != page_count(range) ||
        module->filter_checksum != filter_checksum(cache, range))
        return false;
    const uint64_t *sums = cache->page_checksums + module->first_checksum;
    for (guest_address page = range.start; page < range.end; page += PAGE, sums++)
        if (*sums && (!sys_readable(page, 1) || *sums != checksum(0, (const void *)page, PAGE)))
            return false;
    return true;
}

static bool relocate(struct cache *cache, struct fragment *fragment,
                     const struct module_shift *shift)
{
    uint32_t id = (uint32_t)(fragment - cache->fragments);
    for (struct exit *exit = &cache->exits[fragment->first_exit];
         exit < &cache->exits[cache->exit_count] && exit->fragment == id; exit++)
        exit->pc += exit->is_absolute ? 0 : shift->program;
    fragment->pc += shift->program;
    return arch_relocate(cache, fragment, shift);
}

static bool relocate_area(struct cache *cache, const struct code_area *area, uint8_t module,
                          const struct module_shift *shift)
{
    for (uint32_t id = area->first_fragment; id < area->next_fragment; id++)
        if (cache->fragments[id].module == module && !relocate(cache, &cache->fragments[id], shift))
            return false;
    return true;
}

static bool wake(struct cache *cache, uint8_t id, struct soft_range range)
{
    struct module *module = &cache->modules[id];
    const struct module_shift shift = { range.start - module->range.start,
                                        (uint64_t)cache->code - module->code_address };
    if (module->is_attached || !module->can_be_saved ||
        !arch_can_move(module->range.start, range.start) || !has_same_bytes(cache, module, range))
        return false;
    /* With the fixed layout, most runs find everything where it was. */
    if (shift.program || shift.code || module->translator_address != translator_image().start)
        module->can_be_saved = relocate_area(cache, &cache->main, id, &shift) &&
                               relocate_area(cache, &cache->trampolines, id, &shift);
    if (!module->can_be_saved)
        return false;
    module->range = range;
    module->code_address = (uint64_t)cache->code;
    module->translator_address = translator_image().start;
    module->is_attached = true;
    for (uint32_t i = cache->main.first_fragment; i < cache->main.next_fragment; i++) {
        struct fragment *fragment = &cache->fragments[i];
        if (fragment->module != id || fragment->is_dead)
            continue;
        fragment->is_dormant = false;
        cache_publish(cache, i);
        if (fragment->variant & VARIANT_LOOKUP)
            arch_publish_lookup(cache, fragment);
    }
    return true;
}

void modules_attach(struct cache *cache, guest_address pc)
{
    if (find_attached(cache, pc) != NO_MODULE || !code_map_is_stable(pc))
        return;
    struct soft_range range = code_map_find(pc).range;
    for (uint8_t id = 1; id < cache->module_count; id++)
        if (wake(cache, id, range))
            return;
    if (cache->module_count == MOST_MODULES ||
        page_count(range) > MOST_MODULE_PAGES - cache->checksum_count)
        return;
    cache->modules[cache->module_count++] = (struct module){
        .range = range,
        .code_address = (uint64_t)cache->code,
        .translator_address = translator_image().start,
        .filter_checksum = filter_checksum(cache, range),
        .first_checksum = cache->checksum_count,
        .is_attached = true,
        .can_be_saved = true,
    };
    memset(cache->page_checksums + cache->checksum_count, 0, page_count(range) * sizeof(uint64_t));
    cache->checksum_count += (uint32_t)page_count(range);
}

static void note_page(struct cache *cache, const struct module *module, guest_address page)
{
    if (!module->can_be_saved)
        return;
    uint64_t *sum =
        &cache->page_checksums[module->first_checksum + (page - module->range.start) / PAGE];
    *sum = *sum ? *sum : checksum(0, (const void *)page, PAGE);
}

void modules_note_source(struct cache *cache, guest_address page)
{
    note_page(cache, &cache->modules[find_attached(cache, page)], page);
}

void modules_adopt(struct cache *cache, struct fragment *fragment)
{
    fragment->module = find_attached(cache, fragment->pc);
    struct module *module = &cache->modules[fragment->module];
    guest_address end = fragment->pc + fragment->size;
    module->can_be_saved &= end <= module->range.end;
    for (guest_address page = page_down(fragment->pc); fragment->size && page < end; page += PAGE)
        note_page(cache, module, page);
}
