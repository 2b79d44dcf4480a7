/* The functions of <tally/symbols.h>, but for tally_symbols_follow in tasks.c. */
#include "base/cache_folder.h"
#include "base/opts.h"
#include "symbol/binary.h"
#include "symbol/copies.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static bool add_placeholder(struct tally_symbols *symbols, struct placeholder *own,
                            const char *title, const struct symbol_name *name)
{
    title = symbols_text(symbols, title);
    own->binary = (struct binary){ .path = title, .name = title };
    own->frame.name = name;
    own->site = (struct site){ &own->binary,          .number = (uint32_t)symbols->sites.count,
                               .has_name = true,      .name = name,
                               .frames = &own->frame, .frame_count = 1 };
    return array_push(&symbols->sites, &own->site);
}

/* libdwfl's list takes only absolute paths without colons, so the user's folders go into it as
 * descriptors. The empty entry is the binary's own folder. */
static void make_debug_path(struct tally_symbols *symbols)
{
    const char *given[] = { symbols->opts.debug_folder, symbols->opts.root };
    const char *paths[] = { "", "" };
    for (size_t i = 0; i < COUNT_OF(given); i++) {
        symbols->folders[i] = given[i] ? open(given[i], O_PATH | O_CLOEXEC) : -1;
        if (given[i])
            paths[i] = arena_printf(&symbols->arena, "/proc/self/fd/%d", symbols->folders[i]);
    }
    if (!symbols_exhausted(symbols))
        symbols->debug_path = arena_printf(&symbols->arena, "%s%s:.debug:%s" DEBUG_FOLDER, paths[0],
                                           given[0] ? ":" : "", paths[1]);
}

static bool prepare(struct tally_symbols *symbols, const struct tally_symbols_opts *opts)
{
    symbols->opts = *opts;
    symbols->notes.arena = &symbols->arena;
    symbols->no_thread = (struct sampled_thread){ .pid = -1, .process = &symbols->no_process };
    symbols->sampled_process = &symbols->no_process;
    symbols->recording_id = opts->origin ? opts->origin->recording_id : 0;
    char folder[PATH_MAX];
    if (!opts->root && cache_folder(folder, sizeof folder, COPIES_FOLDER, false))
        symbols->copies = symbols_text(symbols, folder);
    make_debug_path(symbols);
    return add_placeholder(symbols, &symbols->unknown, UNKNOWN_NAME, NULL) &&
           add_placeholder(symbols, &symbols->truncated, TRUNCATED_NAME,
                           symbols_name(symbols, TRUNCATED_NAME)) &&
           array_reserve(&symbols->stack, 1) && !symbols_exhausted(symbols);
}

int tally_symbols_open(struct tally_symbols **symbols, const struct tally_symbols_opts *opts,
                       struct tally_error *why)
{
    *symbols = NULL;
    struct tally_symbols_opts ours;
    int status = opts_import(&ours, sizeof ours, opts, why);
    if (status < 0)
        return status;
    const char *paths[] = { ours.root, ours.debug_folder, ours.kallsyms };
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        if (paths[i] && access(paths[i], R_OK) < 0)
            return fail_errno(why, "cannot read %s", paths[i]);

    struct tally_symbols *made = calloc(1, sizeof *made);
    if (!made || !prepare(made, &ours)) {
        tally_symbols_close(made);
        return fail_memory(why);
    }
    *symbols = made;
    return 0;
}

int tally_symbols_frames(struct tally_symbols *symbols, const struct tally_sample *sample,
                         const struct tally_frame **frames, size_t *count, struct tally_error *why)
{
    symbols_stack(symbols, symbols_thread(symbols, sample), sample);
    symbols->public_frames.count = 0;
    bool in_full = symbols->opts.flags & TALLY_SYMBOLS_PARAMETERS;
    for (size_t i = 0; i < symbols->stack.count; i++) {
        struct site *site = symbols->stack.items[i];
        symbols_expand(symbols, site);
        for (const struct site_frame *own = site->frames; own < site->frames + site->frame_count;
             own++) {
            struct tally_frame frame = {
                .dso = site->binary->name,
                .path = site->binary->path,
                .function = !own->name ? NULL
                            : in_full  ? own->name->full
                                       : own->name->brief,
                .file = own->file,
                .offset = site->offset,
                .line = own->line,
                .inlined = own->inlined,
            };
            symbols->arena.exhausted |= !array_push(&symbols->public_frames, frame);
        }
    }
    *frames = symbols->public_frames.items;
    *count = symbols->public_frames.count;
    return symbols_exhausted(symbols) ? fail_memory(why) : 0;
}

const char *tally_symbols_note(const struct tally_symbols *symbols, size_t index)
{
    size_t count = symbols->notes.list.count;
    return index < count ? symbols->notes.list.items[index]
                         : generated_note(symbols, index - count);
}

void tally_symbols_close(struct tally_symbols *symbols)
{
    if (!symbols)
        return;
    tasks_free(symbols);
    debuginfod_close(symbols);
    for (size_t i = 0; i < symbols->binaries.count; i++)
        binary_free(symbols->binaries.items[i]);
    for (size_t i = 0; i < COUNT_OF(symbols->folders); i++)
        if (symbols->folders[i] >= 0)
            close(symbols->folders[i]);
    symtab_free(&symbols->kernel.symtab);
    free(symbols->binaries.items);
    free(symbols->sites.items);
    free(symbols->stack.items);
    free(symbols->unwound.items);
    free(symbols->public_frames.items);
    free(symbols->notes.list.items);
    interner_free(&symbols->binary_keys);
    map_free(&symbols->names);
    map_free(&symbols->first_names);
    interner_free(&symbols->texts);
    arena_free(&symbols->arena);
    free(symbols);
}
