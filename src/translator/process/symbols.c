#include "translator/process/symbols.h"

#include "demangle/demangle.h"
#include "translator/cache/cache.h"
#include "translator/core/arch.h"
#include "translator/support/debug_file.h"
#include "translator/tools/command.h"

struct symbol_search {
    const struct elf_file *file;
    const char *name;
    unsigned type;
    struct range_set *set;
    bool may_use_debug_file;
    enum soft_failure failure;
};

static bool add_range(struct range_set *set, struct soft_range range, uint64_t bias)
{
    range = (struct soft_range){ range.start + bias, range.end + bias };
    for (uint32_t i = 0; i < set->count; i++)
        if (set->items[i].start == range.start && set->items[i].end == range.end)
            return true;
    if (set->count == COUNT_OF(set->items))
        return false;
    set->items[set->count++] = range;
    return true;
}

static void match_symbol(const char *name, struct soft_range extent, void *context)
{
    struct symbol_search *search = context;
    if (symbol_has_name(name, search->name) && !add_range(search->set, extent, search->file->bias))
        search->failure = SOFT_TOO_MANY_SYMBOLS;
}

static void search_file(void *context)
{
    struct symbol_search *search = context;
    uint32_t before = search->set->count;
    elf_each_symbol(search->file, search->type, match_symbol, search);
    struct elf_file debug;
    if (search->may_use_debug_file && search->set->count == before &&
        debug_file_open(&debug, search->file)) {
        elf_each_symbol(&debug, search->type, match_symbol, search);
        SYS(SYS_close, debug.fd);
    }
}

static enum soft_failure add_matches(struct range_set *set, const struct soft_range_filter *filter,
                                     unsigned type, const struct elf_file *file, bool is_program)
{
    /* Addresses inside a position-independent program's own extent are those that nm shows. Rounded
     * up to a power of two, as debug registers have them, they can reach twice as far. */
    if (filter->given && !*filter->symbol && is_program)
        add_range(set, filter->range, filter->range.end / 2 > file->extent.end ? 0 : file->bias);
    if (!*filter->symbol)
        return SOFT_OK;
    char *stack = sys_reserve(DEMANGLE_STACK_SIZE, PROT_READ | PROT_WRITE);
    if (!stack)
        return SOFT_NO_MEMORY;
    /* A name that has been found keeps its meaning, whichever debug packages are installed. */
    struct symbol_search search = { file, filter->symbol, type, set, !set->count, SOFT_OK };
    arch_call_library(search_file, &search, stack + DEMANGLE_STACK_SIZE);
    SYS(SYS_munmap, stack, DEMANGLE_STACK_SIZE);
    return search.failure;
}

static enum soft_failure add_file(struct filter_ranges *ranges, const struct soft_filter *filter,
                                  const struct elf_file *file, bool is_program)
{
    enum soft_failure failure =
        add_matches(&ranges->code, &filter->code, STT_FUNC, file, is_program);
    return failure ? failure
                   : add_matches(&ranges->data, &filter->data, STT_OBJECT, file, is_program);
}

enum soft_failure filter_ranges_of_process(struct filter_ranges *ranges,
                                           const struct soft_filter *filter,
                                           const struct soft_process *objects)
{
    memset(ranges, 0, sizeof *ranges);
    if (!filter->code.given && !filter->data.given)
        return SOFT_OK;
    bool has_symbol = *filter->code.symbol || *filter->data.symbol;
    enum soft_failure failure = SOFT_OK;
    for (size_t i = 0; !failure && i < objects->object_count; i++) {
        const struct soft_object *object = &objects->objects[i];
        if (!has_symbol && !object->is_program)
            continue;
        long fd = sys_open(object->path);
        struct elf_file file;
        if (elf_read(&file, fd)) {
            file.bias = object->bias;
            failure = add_file(ranges, filter, &file, object->is_program);
        }
        SYS(SYS_close, fd);
    }
    if (!failure && filter->code.given && !ranges->code.count)
        return SOFT_NO_FUNCTION;
    return !failure && filter->data.given && !ranges->data.count ? SOFT_NO_VARIABLE : failure;
}

static void publish(void)
{
    for (struct cache *cache = caches_first(); cache; cache = cache->next)
        cache->ranges = command_ranges;
}

void command_ranges_add(const struct elf_file *file, bool is_program)
{
    const struct soft_filter *filter = &process.command->config.filter;
    if (!filter->code.given && !filter->data.given)
        return;
    enum soft_failure failure = add_file(&command_ranges, filter, file, is_program);
    if (failure)
        command_fail(process.command, failure);
    command_note_matches(command_ranges.code.count, command_ranges.data.count);
    publish();
}

static void remove_ranges(struct range_set *set, struct soft_range range)
{
    uint32_t count = set->count;
    for (uint32_t i = count; i--;)
        if (ranges_overlap(set->items[i], range))
            set->items[i] = set->items[--set->count];
    if (set->count != count)
        publish();
}

void command_ranges_remove(struct soft_range range)
{
    if (*process.command->config.filter.code.symbol)
        remove_ranges(&command_ranges.code, range);
    if (*process.command->config.filter.data.symbol)
        remove_ranges(&command_ranges.data, range);
}
