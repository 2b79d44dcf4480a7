#include "translator/core/filter.h"

#include "translator/cache/cache.h"
#include "translator/tools/command.h"

struct filter_ranges command_ranges;

bool filters_equal(const struct soft_filter *a, const struct soft_filter *b)
{
    return memcmp((const uint8_t *)a, (const uint8_t *)b, sizeof *a) == 0;
}

struct addition {
    struct range_set *set;
    uint64_t bias;
};

static void add_range(struct soft_range range, void *context)
{
    const struct addition *addition = context;
    struct range_set *set = addition->set;
    range = (struct soft_range){ range.start + addition->bias, range.end + addition->bias };
    for (uint32_t i = 0; i < set->count; i++)
        if (set->items[i].start == range.start && set->items[i].end == range.end)
            return;
    if (set->count < COUNT_OF(set->items))
        set->items[set->count++] = range;
}

static void add_place(struct range_set *set, const struct soft_range_filter *place, bool is_code,
                      const struct elf_file *file, bool is_program)
{
    struct addition addition = { set, file->bias };
    if (*place->symbol) {
        elf_find_symbol(file, place->symbol, is_code, add_range, &addition);
    } else if (place->given && is_program) {
        /* Addresses inside a position-independent program's own extent are those that nm shows. */
        if (place->range.end > file->extent.end)
            addition.bias = 0;
        add_range(place->range, &addition);
    }
}

void filter_ranges_add(struct filter_ranges *ranges, const struct soft_filter *filter,
                       const struct elf_file *file, bool is_program)
{
    add_place(&ranges->code, &filter->code, true, file, is_program);
    add_place(&ranges->data, &filter->data, false, file, is_program);
}

enum soft_failure filter_ranges_of_process(struct filter_ranges *ranges,
                                           const struct soft_filter *filter,
                                           const struct soft_process *objects)
{
    *ranges = (struct filter_ranges){ 0 };
    bool has_symbol = *filter->code.symbol || *filter->data.symbol;
    for (size_t i = 0; (filter->code.given || filter->data.given) && i < objects->object_count;
         i++) {
        const struct soft_object *object = &objects->objects[i];
        if (!has_symbol && !object->is_program)
            continue;
        long fd = SYS(SYS_open, object->path, O_RDONLY | O_CLOEXEC);
        struct elf_file file;
        if (elf_read(&file, fd)) {
            file.bias = object->bias;
            filter_ranges_add(ranges, filter, &file, object->is_program);
        }
        SYS(SYS_close, fd);
    }
    if (filter->code.given && !ranges->code.count)
        return SOFT_NO_FUNCTION;
    return filter->data.given && !ranges->data.count ? SOFT_NO_VARIABLE : SOFT_OK;
}

static void publish(void)
{
    for (struct cache *cache = caches_first(); cache; cache = cache->next)
        cache->ranges = command_ranges;
}

void command_ranges_add(const struct elf_file *file, bool is_program)
{
    filter_ranges_add(&command_ranges, &process.command->config.filter, file, is_program);
    if (command_ranges.code.count)
        process.command->found_function = true;
    if (command_ranges.data.count)
        process.command->found_variable = true;
    publish();
}

static void remove_ranges(struct range_set *set, struct soft_range range)
{
    for (uint32_t i = set->count; i--;) {
        if (ranges_overlap(set->items[i], range)) {
            set->items[i] = set->items[--set->count];
            publish();
        }
    }
}

void command_ranges_remove(struct soft_range range)
{
    if (*process.command->config.filter.code.symbol)
        remove_ranges(&command_ranges.code, range);
    if (*process.command->config.filter.data.symbol)
        remove_ranges(&command_ranges.data, range);
}
