#include "symbol/binary.h"
#include "symbol/image.h"

#include <string.h>

enum {
    MOST_DATA_MAPPINGS = 8 /* between a file's code and the last of its variables */
};

struct site *symbols_site_in(struct tally_symbols *symbols, struct binary *binary, uint64_t offset)
{
    struct site *site = map_get_pointer(&binary->sites, offset);
    if (site)
        return site;
    site = arena_alloc(&symbols->arena, 1, sizeof *site);
    if (!site || !array_reserve(&symbols->sites, symbols->sites.count + 1) ||
        !map_put_pointer(&binary->sites, offset, site)) {
        symbols->arena.exhausted = true;
        return &symbols->unknown.site;
    }
    *site = (struct site){ binary, offset, .number = (uint32_t)symbols->sites.count };
    symbols->sites.items[symbols->sites.count++] = site;
    return site;
}

static const struct mapped_range *range_at(const struct space *space, uint64_t address)
{
    const struct mapped_range *range = space_floor(space, address);
    return range && address < range->end ? range : NULL;
}

struct site *symbols_find_site(struct tally_symbols *symbols, const struct space *space,
                               uint64_t address)
{
    const struct mapped_range *range = range_at(space, address);
    if (!range)
        return &symbols->unknown.site;
    struct binary *binary = range->binary;
    uint64_t offset = address - range->start + range->offset;
    if (range->executable && space == symbols->sampled_process->space)
        generated_redirect(symbols, address, &binary, &offset);
    struct site *site = symbols_site_in(symbols, binary, offset);
    site->is_code |= range->executable && site != &symbols->unknown.site;
    return site;
}

struct site *symbols_sample_site(struct tally_symbols *symbols, const struct sampled_thread *thread,
                                 const struct tally_sample *sample)
{
    if (!(sample->fields & TALLY_SAMPLE_ADDRESS) || sample->flags & TALLY_SAMPLE_GUEST ||
        !sample->ring)
        return &symbols->unknown.site;
    bool in_kernel = sample->ring == TALLY_RING_KERNEL;
    return symbols_site(symbols, in_kernel ? symbols->kernel.space : thread->process->space,
                        sample->address);
}

struct site *symbols_any_site(struct tally_symbols *symbols, const struct sampled_thread *thread,
                              uint64_t address)
{
    struct site *site = symbols_site(symbols, thread->process->space, address);
    /* Old recordings let the kernel's mapping start at 0. */
    if (site == &symbols->unknown.site && address >= symbols->kernel.anchor_address)
        site = symbols_site(symbols, symbols->kernel.space, address);
    return site;
}

/* Among aliases, perf takes the longest name of those with the fewest underscores in front. */
static bool is_better(struct tally_symbols *symbols, const struct symbol *a, const struct symbol *b)
{
    const char *name = symbols_demangle(symbols, a->name, SPELLING_SHORT);
    const char *other = symbols_demangle(symbols, b->name, SPELLING_SHORT);
    size_t underscores = strspn(name, "_"), others = strspn(other, "_");
    return underscores != others ? underscores < others : strlen(name) > strlen(other);
}

/* A linker appends versions, as in memcpy@GLIBC_2.2.5 and memcpy@@GLIBC_2.14. */
static const char *without_version(struct tally_symbols *symbols, const char *name)
{
    const char *version = strchr(name, '@');
    if (!version || !(version[1] == '@' || (version[1] >= 'A' && version[1] <= 'Z')))
        return name;
    const char *rest = strchrnul(version + 2, '@');
    return arena_printf(&symbols->arena, "%.*s%s", (int)(version - name), name, rest);
}

static const struct symbol_name *name_of(struct tally_symbols *symbols, struct symbol *symbol,
                                         bool is_linked)
{
    if (!symbol || symbol->chosen)
        return symbol ? symbol->chosen : NULL;
    const struct symbol *best = symbol;
    for (const struct symbol *alias = symbol; alias->has_alias; alias++)
        if (is_better(symbols, alias + 1, best))
            best = alias + 1;
    return symbol->chosen =
               symbols_name(symbols, is_linked ? without_version(symbols, best->name) : best->name);
}

const struct symbol_name *symbols_function(struct tally_symbols *symbols, struct site *site)
{
    if (site->has_name)
        return site->name;
    struct binary *binary = site->binary;
    struct symbol *symbol = binary_symbol(symbols, binary, site->offset);
    site->name = binary->kind == BINARY_GENERATED ? symbols_name(symbols, binary->name)
                                                  : name_of(symbols, symbol, binary->image);
    site->has_name = true;
    return site->name;
}

static size_t find_source(struct tally_symbols *symbols, const struct site *site,
                          struct source_frame *source)
{
    uint64_t flags = symbols->opts.flags, address;
    struct image *image = site->binary->image;
    source[0] = (struct source_frame){ 0 };
    if (site->binary->dump && flags & TALLY_SYMBOLS_LINES)
        source->file = jitdump_source(site->binary->dump, site->offset, &source->line);
    if (!(flags & (TALLY_SYMBOLS_LINES | TALLY_SYMBOLS_INLINED)) || !image ||
        !image_address(image, site->offset, &address))
        return 1;
    size_t count = image_source_frames(image, address, flags & TALLY_SYMBOLS_LINES, source,
                                       &symbols->arena.exhausted);
    if (image->defect)
        warnings_add(&symbols->notes, "%s: %s", image->places.path, image->defect);
    image->defect = NULL;
    return flags & TALLY_SYMBOLS_INLINED ? count : 1;
}

void symbols_expand(struct tally_symbols *symbols, struct site *site)
{
    if (site->frames)
        return;
    const struct symbol_name *outermost = symbols_function(symbols, site);
    struct source_frame source[MOST_INLINED + 1];
    size_t count = find_source(symbols, site, source);
    struct site_frame *frames = arena_alloc(&symbols->arena, count, sizeof *frames);
    site->frames = frames ? frames : &symbols->unknown.frame;
    site->frame_count = frames ? count : 1;
    for (size_t i = 0; frames && i < count; i++) {
        frames[i].inlined = i + 1 < count;
        frames[i].name = i + 1 < count ? symbols_name(symbols, source[i].function) : outermost;
        frames[i].file = source[i].file ? symbols_text(symbols, source[i].file) : NULL;
        frames[i].line = source[i].line;
    }
}

/* A file's variables follow its code, partly in anonymous memory, and most recordings list only the
 * code's mapping. That mapping gives the load address of the whole file. */
static struct symbol *variable_after_code(struct tally_symbols *symbols, const struct space *space,
                                          uint64_t address)
{
    const struct mapped_range *range = space_floor(space, address);
    for (int i = 0; range && i < MOST_DATA_MAPPINGS; i++) {
        if (range->executable && range->binary->kind == BINARY_FILE)
            break;
        range = range->start ? space_floor(space, range->start - 1) : NULL;
    }
    if (!range || !range->executable)
        return NULL;
    binary_load(symbols, range->binary);
    uint64_t linked_start;
    if (!range->binary->image || !image_code_address(range->binary->image, range->offset,
                                                     range->end - range->start, &linked_start))
        return NULL;
    return symtab_find(&range->binary->symtab, address - range->start + linked_start);
}

const struct symbol_name *symbols_data_name(struct tally_symbols *symbols,
                                            const struct sampled_thread *thread, uint64_t address)
{
    const struct space *space = thread->process->space;
    const struct mapped_range *range = range_at(space, address);
    if (!range && address >= symbols->kernel.anchor_address)
        range = range_at(symbols->kernel.space, address);
    struct symbol *symbol = variable_after_code(symbols, space, address);
    if (!symbol && range && range->binary->kind != BINARY_JIT)
        symbol = binary_symbol(symbols, range->binary, address - range->start + range->offset);
    if (symbol)
        return name_of(symbols, symbol, true);
    if (range && !range->binary->data_name)
        range->binary->data_name = symbols_name(symbols, range->binary->name);
    return range ? range->binary->data_name : NULL;
}
