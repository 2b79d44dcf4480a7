#include "base/opts.h"
#include "symbol/binary.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char *symbols_text(struct tally_symbols *symbols, const char *text)
{
    const char *copy = intern_text(&symbols->texts, text);
    symbols->arena.exhausted |= !copy;
    return copy ? copy : UNKNOWN_NAME;
}

void symbols_note(struct tally_symbols *symbols, const char *format, ...)
{
    char note[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(note, sizeof note, format, args);
    va_end(args);
    size_t known = symbols->texts.keys.count;
    const char *copy = symbols_text(symbols, note);
    if (symbols->texts.keys.count > known && !array_push(&symbols->notes, copy))
        symbols->arena.exhausted = true;
}

void symbols_note_shortage(struct tally_symbols *symbols, const char *path)
{
    if (error_is_shortage(errno))
        symbols_note(symbols, "cannot read %s: %s", path, strerror(errno));
}

static bool prepare(struct tally_symbols *symbols)
{
    const char *unknown = symbols_text(symbols, UNKNOWN_NAME);
    symbols->no_binary = (struct binary){ .path = unknown, .name = unknown };
    symbols->no_function.dso = unknown;
    symbols->no_frame.function = &symbols->no_function;
    symbols->no_site = (struct site){ .binary = &symbols->no_binary,
                                      .frames = &symbols->no_frame,
                                      .frame_count = 1,
                                      .symbol = &symbols->no_function };
    symbols->no_thread = (struct thread){ .pid = -1, .process = &symbols->no_process };
    return array_push(&symbols->binaries, &symbols->no_binary) &&
           array_push(&symbols->functions, &symbols->no_function) &&
           array_push(&symbols->sites, &symbols->no_site) && array_reserve(&symbols->stack, 1) &&
           !symbols_exhausted(symbols);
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
    if (!made || !prepare(made)) {
        tally_symbols_close(made);
        return fail_memory(why);
    }
    made->opts = ours;
    *symbols = made;
    return 0;
}

int tally_symbols_frames(struct tally_symbols *symbols, const struct tally_sample *sample,
                         const struct tally_frame **frames, size_t *count, struct tally_error *why)
{
    symbols_stack(symbols, symbols_thread(symbols, sample), sample);
    symbols->public_frames.count = 0;
    for (size_t i = 0; i < symbols->stack.count; i++) {
        struct site *site = symbols->stack.items[i];
        symbols_expand(symbols, site);
        for (const struct frame *own = site->frames; own < site->frames + site->frame_count;
             own++) {
            struct tally_frame frame = {
                .dso = site->binary->name,
                .path = site->binary->path,
                .function = own->function->name,
                .file = own->file,
                .offset = site->offset,
                .line = own->line,
                .inlined = own->function->inlined,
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
    return index < symbols->notes.count ? symbols->notes.items[index] : NULL;
}

void tally_symbols_close(struct tally_symbols *symbols)
{
    if (!symbols)
        return;
    tasks_free(symbols);
    for (size_t i = 0; i < symbols->binaries.count; i++)
        binary_free(symbols->binaries.items[i]);
    symtab_free(&symbols->kernel.symtab);
    free(symbols->binaries.items);
    free(symbols->functions.items);
    free(symbols->sites.items);
    free(symbols->stack.items);
    free(symbols->unwound.items);
    free(symbols->public_frames.items);
    free(symbols->notes.items);
    interner_free(&symbols->binary_keys);
    interner_free(&symbols->function_keys);
    interner_free(&symbols->texts);
    arena_free(&symbols->arena);
    free(symbols);
}
