#include "report/model/data.h"

#include "base/text.h"
#include "symbol/image.h"

#include <fnmatch.h>
#include <inttypes.h>

static bool matches_any(const char *text, const char *const *patterns)
{
    while (*patterns && fnmatch(*patterns, text, 0) != 0)
        patterns++;
    return *patterns;
}

static bool is_in_standard_library(const char *file)
{
    static const char *const folders[] = { "*/include/c++/*", "/rustc/*", NULL };
    return file && matches_any(file, folders);
}

/*
 * The translator has left out the wrappers that it could tell by what they do. These are known by
 * name: those that were inlined or change the size, and the languages' own containers.
 */
static bool allocates_for_its_caller(const char *dso, const char *function, const char *file)
{
    static const char *const libraries[] = {
        "libc.so*",    "libc-2*",      "ld-*",         "libstdc++*",   "libc++*", "libgfortran*",
        "libgomp.so*", "libjemalloc*", "libtcmalloc*", "libmimalloc*", NULL
    };
    static const char *const functions[] = { "*[mMcC]alloc",
                                             "*[mM]alloc[0_]*",
                                             "*[rR]ealloc",
                                             "*_alloc",
                                             "*_alloc_zeroed",
                                             "?alloc",
                                             "alloc",
                                             "allocate",
                                             "*alloc_or_*",
                                             "*memalign",
                                             "*_aligned_*alloc*",
                                             "*strdup",
                                             "*strndup",
                                             "operator new*",
                                             "std::*",
                                             "__gnu_cxx::*",
                                             "alloc::*",
                                             "<alloc::*",
                                             "core::*",
                                             "<core::*",
                                             "<* as alloc::*",
                                             "__r[dgu]*_*alloc*",
                                             "Eigen::*",
                                             "*@plt",
                                             NULL };
    return matches_any(dso, libraries) || (function && matches_any(function, functions)) ||
           is_in_standard_library(file);
}

/* At least one. They last as long as the symbols. */
static size_t frames_at(struct report *report, struct site *site,
                        struct source_frame frames[MOST_INLINED + 1])
{
    const struct symbol_name *outermost = symbols_function(report->symbols, site);
    struct image *image = site->binary->image;
    uint64_t address;
    size_t count = 1;
    *frames = (struct source_frame){ 0 };
    if (image && image_address(image, site->offset, &address))
        count =
            image_source_frames(image, address, true, frames, &report->symbols->arena.exhausted);
    frames[count - 1].function = outermost ? outermost->linker : NULL;
    return count;
}

const char *report_source_line(struct report *report, struct site *site)
{
    struct source_frame frames[MOST_INLINED + 1];
    size_t depth = frames_at(report, site, frames), own = 0;
    while (own < depth && is_in_standard_library(frames[own].file))
        own++;
    const struct source_frame *frame = own < depth && frames[own].file ? &frames[own] : frames;
    return frame->file
               ? pool_printf(report->pool, "%s:%" PRIu32, basename(frame->file), frame->line)
               : NULL;
}

/* A template's name may begin with its return type. */
static const char *without_return_type(const char *function)
{
    const char *space = function ? strpbrk(function, " <(") : NULL;
    return space && *space == ' ' && !text_starts(function, "operator") ? space + 1 : function;
}

static struct words name_allocation(struct report *report, struct site *const *sites, size_t count)
{
    struct words name = words_of("[heap]");
    for (size_t i = 0; i < count; i++) {
        struct source_frame frames[MOST_INLINED + 1];
        const char *dso = sites[i]->binary->name;
        size_t depth = frames_at(report, sites[i], frames);
        for (const struct source_frame *frame = frames; frame < frames + depth; frame++) {
            const char *function =
                frame->function ? symbols_demangle(report->symbols, frame->function, SPELLING_SHORT)
                                : NULL;
            bool is_wrapper =
                allocates_for_its_caller(dso, without_return_type(function), frame->file);
            /* If all are wrappers, the first that has a name will have to do. */
            if (is_wrapper && (!function || *name.text != '['))
                continue;
            if (frame->file)
                name = words_of("%.600s (%.300s:%" PRIu32 ")", function ? function : UNKNOWN_NAME,
                                basename(frame->file), frame->line);
            else
                name = words_of("%.600s (%.300s+0x%" PRIx64 ")", function ? function : UNKNOWN_NAME,
                                dso, sites[i]->offset);
            if (!is_wrapper)
                return name;
        }
    }
    return name;
}

const struct symbol_name *report_data_name(struct report *report, const struct sample_point *point,
                                           uint64_t address)
{
    struct data_note note;
    if (!(point->sample->fields & TALLY_SAMPLE_RAW) ||
        !report_data_note(report, point->sample, &note) ||
        address - note.object_start >= note.object_size)
        return symbols_data_name(report->symbols, point->thread, address);

    struct site *sites[DATA_NOTE_MOST_CALLS];
    uint64_t id = DATA_NOTE_TAG;
    for (size_t i = 0; i < note.call_count; i++) {
        sites[i] = symbols_site(report->symbols, point->thread->process->space, note.calls[i]);
        id = hash_word(id + (uintptr_t)sites[i]);
    }
    const struct symbol_name *name = map_get_pointer(&report->key_texts, id);
    if (!name) {
        name = symbols_name(report->symbols, name_allocation(report, sites, note.call_count).text);
        require_memory(name);
        pool_put(report->pool, &report->key_texts, id, (uintptr_t)name);
    }
    return name;
}
