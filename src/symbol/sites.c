#include "symbol/binary.h"
#include "symbol/image.h"

#include <libiberty/demangle.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_REGIONS_OF_DATA = 8 /* between a file's code and the last of its variables */
};

static struct site *site_in(struct tally_symbols *symbols, struct binary *binary, uint64_t offset)
{
    struct site *site = map_get_pointer(&binary->sites, offset);
    if (site)
        return site;
    site = arena_alloc(&symbols->arena, 1, sizeof *site);
    if (!site || !array_reserve(&symbols->sites, symbols->sites.count + 1) ||
        !map_put_pointer(&binary->sites, offset, site)) {
        symbols->arena.exhausted = true;
        return &symbols->no_site;
    }
    *site = (struct site){ binary, offset, .number = (uint32_t)symbols->sites.count };
    symbols->sites.items[symbols->sites.count++] = site;
    return site;
}

static const struct region *region_at(const struct space *space, uint64_t address)
{
    const struct region *region = space_floor(space, address);
    return region && address < region->end ? region : NULL;
}

struct site *symbols_find_site(struct tally_symbols *symbols, const struct space *space,
                               uint64_t address)
{
    const struct region *region = region_at(space, address);
    if (!region)
        return &symbols->no_site;
    return site_in(symbols, region->binary, address - region->start + region->offset);
}

struct site *symbols_sample_site(struct tally_symbols *symbols, const struct thread *thread,
                                 const struct tally_sample *sample)
{
    if (!(sample->fields & TALLY_SAMPLE_ADDRESS) || sample->flags & TALLY_SAMPLE_GUEST ||
        !sample->ring)
        return &symbols->no_site;
    bool in_kernel = sample->ring == TALLY_RING_KERNEL;
    return symbols_site(symbols, in_kernel ? symbols->kernel.space : thread->process->space,
                        sample->address);
}

struct site *symbols_any_site(struct tally_symbols *symbols, const struct thread *thread,
                              uint64_t address)
{
    struct site *site = symbols_site(symbols, thread->process->space, address);
    /* Old recordings let the kernel's mapping start at 0. */
    if (site == &symbols->no_site && address >= symbols->kernel.anchor_address)
        site = symbols_site(symbols, symbols->kernel.space, address);
    return site;
}

/* Without parameter lists, as perf shows them. A version or "@plt" stays behind the name. */
static const char *demangle(struct tally_symbols *symbols, const char *name)
{
    if (symbols->opts.flags & TALLY_SYMBOLS_MANGLED || *name != '_')
        return symbols_text(symbols, name);
    size_t length = strcspn(name, "@");
    char *bare = strndup(name, length);
    char *readable = bare ? cplus_demangle(bare, DMGL_AUTO) : NULL;
    char *joined = NULL;
    if (!bare || (readable && asprintf(&joined, "%s%s", readable, name + length) < 0)) {
        symbols->arena.exhausted = true;
        joined = NULL;
    }
    const char *shown = symbols_text(symbols, joined ? joined : name);
    free(joined);
    free(readable);
    free(bare);
    return shown;
}

/* Among aliases, perf takes the longest name of those with the fewest underscores in front. */
static bool is_better(const char *name, const char *other)
{
    size_t underscores = strspn(name, "_"), others = strspn(other, "_");
    return underscores != others ? underscores < others : strlen(name) > strlen(other);
}

static const char *name_of(struct tally_symbols *symbols, struct symbol *symbol)
{
    if (!symbol || symbol->shown)
        return symbol ? symbol->shown : NULL;
    symbol->shown = demangle(symbols, symbol->name);
    for (const struct symbol *alias = symbol; alias->has_alias; alias++) {
        const char *name = demangle(symbols, alias[1].name);
        if (is_better(name, symbol->shown))
            symbol->shown = name;
    }
    return symbol->shown;
}

static const struct function *function_in(struct tally_symbols *symbols,
                                          const struct binary *binary, const char *name,
                                          bool inlined)
{
    uintptr_t key[] = { (uintptr_t)name, (uintptr_t)binary->name, inlined };
    /* The list starts with no_function, which has no key. */
    size_t number = intern(&symbols->function_keys, key, sizeof key);
    if (number < symbols->functions.count - 1)
        return symbols->functions.items[number + 1];
    struct function *function = arena_alloc(&symbols->arena, 1, sizeof *function);
    if (number == INTERN_FAILED || !function || !array_push(&symbols->functions, function)) {
        symbols->arena.exhausted = true;
        return &symbols->no_function;
    }
    *function = (struct function){ name, binary->name, inlined, binary->kind >= BINARY_KERNEL,
                                   (uint32_t)symbols->functions.count - 1 };
    return function;
}

const struct function *symbols_function(struct tally_symbols *symbols, struct site *site)
{
    if (!site->symbol) {
        struct binary *binary = site->binary;
        const char *name = binary->kind == BINARY_GENERATED
                               ? binary->name
                               : name_of(symbols, binary_symbol(symbols, binary, site->offset));
        site->symbol = function_in(symbols, binary, name, false);
    }
    return site->symbol;
}

static size_t find_source(struct tally_symbols *symbols, const struct site *site,
                          struct source_frame *source)
{
    uint64_t flags = symbols->opts.flags, address;
    struct image *image = site->binary->image;
    source[0] = (struct source_frame){ 0 };
    if (!(flags & (TALLY_SYMBOLS_LINES | TALLY_SYMBOLS_INLINED)) || !image ||
        !image_address(image, site->offset, &address))
        return 1;
    size_t count = image_source_frames(image, address, flags & TALLY_SYMBOLS_LINES, source,
                                       &symbols->arena.exhausted);
    return flags & TALLY_SYMBOLS_INLINED ? count : 1;
}

void symbols_expand(struct tally_symbols *symbols, struct site *site)
{
    if (site->frames)
        return;
    const struct function *outermost = symbols_function(symbols, site);
    struct source_frame source[MOST_INLINED + 1];
    size_t count = find_source(symbols, site, source);
    struct frame *frames = arena_alloc(&symbols->arena, count, sizeof *frames);
    site->frames = frames ? frames : &symbols->no_frame;
    site->frame_count = frames ? (uint32_t)count : 1;
    for (size_t i = 0; frames && i < count; i++) {
        const char *name = source[i].function ? demangle(symbols, source[i].function) : NULL;
        frames[i].function =
            i + 1 < count ? function_in(symbols, site->binary, name, true) : outermost;
        frames[i].file = source[i].file ? symbols_text(symbols, source[i].file) : NULL;
        frames[i].line = source[i].line;
    }
}

/* A file's variables lie behind its code, partly in anonymous memory, and most recordings list
 * only the code. That is enough to tell how far the whole file was moved. */
static struct symbol *variable_behind_code(struct tally_symbols *symbols, const struct space *space,
                                           uint64_t address)
{
    const struct region *region = space_floor(space, address);
    for (int i = 0; region && i < MOST_REGIONS_OF_DATA; i++) {
        if (region->executable && region->binary->kind == BINARY_FILE)
            break;
        region = region->start ? space_floor(space, region->start - 1) : NULL;
    }
    if (!region || !region->executable)
        return NULL;
    binary_load(symbols, region->binary);
    uint64_t linked_start;
    if (!region->binary->image || !image_code_address(region->binary->image, region->offset,
                                                      region->end - region->start, &linked_start))
        return NULL;
    return symtab_find(&region->binary->symtab, address - region->start + linked_start);
}

const char *symbols_data_name(struct tally_symbols *symbols, const struct thread *thread,
                              uint64_t address)
{
    const struct space *space = thread->process->space;
    const struct region *region = region_at(space, address);
    if (!region && address >= symbols->kernel.anchor_address)
        region = region_at(symbols->kernel.space, address);
    struct symbol *symbol = variable_behind_code(symbols, space, address);
    if (!symbol && region && region->binary->kind != BINARY_JIT)
        symbol = binary_symbol(symbols, region->binary, address - region->start + region->offset);
    if (symbol)
        return name_of(symbols, symbol);
    return region ? region->binary->name : NULL;
}
