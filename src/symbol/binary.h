/* Finding and loading the symbols of what was mapped. For this folder alone. */
#ifndef TALLY_SYMBOL_BINARY_H
#define TALLY_SYMBOL_BINARY_H

#include "symbol/symbols.h"

#include <sys/stat.h>

#define DEBUG_FOLDER "/usr/lib/debug"

enum held_part {
    HELD_FILE,
    HELD_DEBUG,
    HELD_PACKAGE, /* of split debug information */
    HELD_PARTS
};

/* A file that a recorder has open, with those that belong to it. */
struct held_file {
    int fds[HELD_PARTS];              /* -1 for what is absent, or has been copied */
    struct stat statuses[HELD_PARTS]; /* from when they were opened */
    int32_t pid;                      /* of the process that mapped it */
    bool awaits_sample;               /* it is to be copied as soon as it has one */
    bool is_elsewhere;                /* we do not find it at its path */
};

/* binary.c */
bool mapping_has_file(const struct tally_mapping *mapping);
bool mapping_is_generated(const struct tally_mapping *mapping);
/* There is one for each distinct file. */
struct binary *binary_of_mapping(struct tally_symbols *symbols,
                                 const struct tally_mapping *mapping);
/* The first opens the file; the second also reads its symbols. */
void binary_open(struct tally_symbols *symbols, struct binary *binary);
void binary_load(struct tally_symbols *symbols, struct binary *binary);
/* NULL if none holds the offset. */
struct symbol *binary_symbol(struct tally_symbols *symbols, struct binary *binary, uint64_t offset);
void binary_free(struct binary *binary);

/* locate.c: opens binary->image from the file that was recorded, never from another one. */
void binary_locate(struct tally_symbols *symbols, struct binary *binary);
/* Whether the recording's kernel, with this build id if it has one, is the one that runs now. */
bool kernel_is_running(const struct tally_symbols *symbols, const struct tally_build_id *id);
bool same_build_id(const struct tally_build_id *a, const struct tally_build_id *b);
/* Whether the recording's processes may be those that have their pids here and now. */
bool processes_may_be_running(const struct tally_symbols *symbols);

/* debuginfod.c: a descriptor, or -1. */
int debuginfod_fetch(struct tally_symbols *symbols, const struct tally_build_id *id,
                     bool is_debug_file);
void debuginfod_close(struct tally_symbols *symbols);

/* generated.c. A language runtime, known by the name of its file. */
struct runtime {
    const char *file; /* a pattern */
    unsigned note;    /* which one says how to make it name its functions */
    /* The runtime's own functions that run the program's, as a pattern; or NULL. A sample in one
     * asks for the note, though it is not in generated code. */
    const char *interpreter;
    bool has_thunks; /* each function is entered through a stub that may keep no frame pointer */
};

/* NULL for any other file. */
const struct runtime *runtime_of_file(const char *name);

/* Where the sampled process's maps say that an executable address belongs: changes the binary and
 * the offset, or leaves those of the mapping. */
void generated_redirect(struct tally_symbols *symbols, uint64_t address, struct binary **binary,
                        uint64_t *offset);
/* Asks for a note if the process has no names for its generated code, or takes that back. */
void generated_review(struct tally_symbols *symbols, struct sampled_process *process);
/* The notes that are asked for; NULL past the last. */
const char *generated_note(const struct tally_symbols *symbols, size_t index);

/* jitdump.c */
void jitdump_load(struct tally_symbols *symbols, struct binary *binary);
/* Moves on to the code that was there at that time. Returns whether any address changed hands. */
bool jitdump_advance(struct tally_symbols *symbols, struct jitdump *dump, uint64_t time);
/* Where the dump has the code at an address. */
bool jitdump_find(const struct jitdump *dump, uint64_t address, uint64_t *offset);
/* NULL if no line is known. */
const char *jitdump_source(const struct jitdump *dump, uint64_t offset, uint32_t *line);
/* Where the piece of code that starts at this offset first ran. */
uint64_t jitdump_address(const struct jitdump *dump, uint64_t offset);
/* As ELF numbers them. */
unsigned jitdump_machine(const struct jitdump *dump);
void jitdump_free(struct binary *binary);

/* text_maps.c */
void kallsyms_load(struct tally_symbols *symbols);
void jit_map_load(struct tally_symbols *symbols, struct binary *binary);

/* unwind.c: appends the callers of the user-mode registers to symbols->stack. */
enum unwind_end unwind_callers(struct tally_symbols *symbols, const struct space *space,
                               const struct tally_sample *sample, bool with_innermost);

/* tasks.c */
void tasks_free(struct tally_symbols *symbols);

static inline const char *symbols_below_root(struct tally_symbols *symbols, const char *path)
{
    const char *root = symbols->opts.root;
    const char *joined = root ? arena_printf(&symbols->arena, "%s%s", root, path) : path;
    return joined ? joined : "";
}

static inline void symbols_push_site(struct tally_symbols *symbols, struct site *site)
{
    if (symbols->stack.count < symbols->stack.capacity)
        symbols->stack.items[symbols->stack.count++] = site;
    else if (!array_push(&symbols->stack, site))
        symbols->arena.exhausted = true;
}

#endif
