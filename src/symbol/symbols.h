/*
 * From a thread and an address to a site, and from a site to its names. Files are read when a name
 * is first asked for.
 *
 * Nothing here fails: when memory runs out the answers are "unknown", and symbols_exhausted() says
 * so. Equal names are equal pointers, and all results last until the close.
 */
#ifndef TALLY_SYMBOL_SYMBOLS_H
#define TALLY_SYMBOL_SYMBOLS_H

#include "base/intern.h"
#include "symbol/space.h"
#include "symbol/symtab.h"

#include <tally/symbols.h>

#define UNKNOWN_NAME "[unknown]"

enum binary_kind {
    BINARY_NAMELESS, /* memory that has no symbols */
    BINARY_FILE,
    BINARY_VDSO,
    BINARY_JIT,
    BINARY_KERNEL, /* this one and those after it run in the kernel */
    BINARY_MODULE,
    BINARY_GENERATED,
};

/* Something that was mapped. */
struct binary {
    enum binary_kind kind;
    const char *path;
    const char *name;
    struct tally_build_id build_id;
    uint64_t device;
    uint64_t inode;
    uint32_t number;

    bool located;
    bool loaded;
    bool missing; /* its file was needed, and is not here */
    struct image *image;
    struct symtab symtab;
    struct map sites; /* by offset */
};

struct function {
    const char *name; /* NULL if not known */
    const char *dso;
    bool inlined;
    bool in_kernel;
    uint32_t number;
};

struct frame {
    const struct function *function;
    const char *file;
    uint32_t line;
};

/* A place in a binary's code. */
struct site {
    struct binary *binary;
    uint64_t offset;
    uint32_t number;
    uint32_t frame_count;
    const struct frame *frames;
    const struct function *symbol;
    const struct unwind_rules *rules;
};

struct process {
    struct space *space;
};

struct thread {
    int32_t pid;
    const char *name; /* NULL if not known */
    struct process *process;
};

struct site_cache_entry {
    uint64_t stamp;
    uint64_t address;
    struct site *site;
};

enum {
    SITE_CACHE_SIZE = 1 << 14,
    MOST_UNWOUND_FRAMES = 4096
};

struct kernel {
    struct space *space;
    struct binary *binary;
    const char *anchor; /* a symbol, and where the recording had it */
    uint64_t anchor_address;
    bool loaded;
    uint64_t slide; /* from the recording's addresses to the table's */
    struct symtab symtab;
};

struct tally_symbols {
    struct tally_symbols_opts opts;
    struct arena arena;
    struct interner texts;

    struct map threads;   /* by tid */
    struct map processes; /* by pid */
    struct kernel kernel;
    uint64_t last_stamp;

    struct interner binary_keys;
    ARRAY(struct binary *) binaries;
    struct interner function_keys;
    ARRAY(struct function *) functions;
    ARRAY(struct site *) sites;
    struct site_cache_entry site_cache[SITE_CACHE_SIZE];

    /* The first entry of the three lists above, and the answer for all that is not known. */
    struct binary no_binary;
    struct function no_function;
    struct frame no_frame;
    struct site no_site;
    struct process no_process;
    struct thread no_thread;

    ARRAY(struct site *) stack;
    ARRAY(struct tally_frame) public_frames;
    ARRAY(uint64_t) unwound; /* the last copy of a stack, as the kernel would give its chain */
    uint64_t stacks_unwound;
    uint64_t stacks_cut; /* deeper than their copy */
    ARRAY(const char *) notes;
};

static inline bool symbols_exhausted(const struct tally_symbols *symbols)
{
    return symbols->arena.exhausted;
}

/* tasks.c */
const struct thread *symbols_thread(struct tally_symbols *symbols,
                                    const struct tally_sample *sample);

/* sites.c */
struct site *symbols_find_site(struct tally_symbols *symbols, const struct space *space,
                               uint64_t address);
/* Where the sample was taken. */
struct site *symbols_sample_site(struct tally_symbols *symbols, const struct thread *thread,
                                 const struct tally_sample *sample);
/* For an address whose ring is not known, such as the end of a branch. */
struct site *symbols_any_site(struct tally_symbols *symbols, const struct thread *thread,
                              uint64_t address);
/* The function of the symbol table. */
const struct function *symbols_function(struct tally_symbols *symbols, struct site *site);
/* Fills in site->frames: the inlined functions, innermost first, and then that one. */
void symbols_expand(struct tally_symbols *symbols, struct site *site);
/* The variable at a data address, or else the name of the mapping, or NULL. */
const char *symbols_data_name(struct tally_symbols *symbols, const struct thread *thread,
                              uint64_t address);

/* The site at an address, or no_site if nothing is mapped there. */
static inline struct site *symbols_site(struct tally_symbols *symbols, const struct space *space,
                                        uint64_t address)
{
    if (!space)
        return &symbols->no_site;
    struct site_cache_entry *entry =
        &symbols->site_cache[((address + (space->stamp << 32)) * 0x9e3779b97f4a7c15) >> 50];
    if (entry->stamp != space->stamp || entry->address != address)
        *entry = (struct site_cache_entry){ space->stamp, address,
                                            symbols_find_site(symbols, space, address) };
    return entry->site;
}

/* stack.c: fills symbols->stack, innermost first. A caller's site lies inside its call. */
void symbols_stack(struct tally_symbols *symbols, const struct thread *thread,
                   const struct tally_sample *sample);

/* The user-mode call chain in a sample's copy of the stack, until the next call. Reads no names.
 * Returns its depth, or 0 if that takes a file which is not here. */
size_t symbols_unwind(struct tally_symbols *symbols, const struct tally_sample *sample,
                      const uint64_t **chain);

/* symbols.c: the one copy of a text, and a sentence for tally_symbols_note. */
const char *symbols_text(struct tally_symbols *symbols, const char *text);
void symbols_note(struct tally_symbols *symbols, const char *format, ...) PRINTF_LIKE(2);
/* After a file could not be opened: notes errno if it is the fault of neither path nor file. */
void symbols_note_shortage(struct tally_symbols *symbols, const char *path);

#endif
