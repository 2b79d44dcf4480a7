/*
 * Turns a thread and an address into a site, which is an offset in a mapped file, and a site into
 * names. A file is read when one of its names is first needed.
 *
 * Nothing here fails: when memory runs out the answers are "unknown", and symbols_exhausted() says
 * so. Equal names are equal pointers, and all results last until the close.
 */
#ifndef TALLY_SYMBOL_SYMBOLS_H
#define TALLY_SYMBOL_SYMBOLS_H

#include "base/intern.h"
#include "base/words.h"
#include "demangle/demangle.h"
#include "symbol/space.h"
#include "symbol/symtab.h"

#include <tally/symbols.h>

#define UNKNOWN_NAME "[unknown]"
#define TRUNCATED_NAME "[truncated]"

enum binary_kind {
    BINARY_NAMELESS, /* memory that has no symbols */
    BINARY_FILE,
    BINARY_VDSO,
    BINARY_JIT,     /* generated code, with the names of a perf map; an offset is an address */
    BINARY_JITDUMP, /* generated code, as a jitdump file holds it */
    BINARY_KERNEL,  /* this one and those after it run in the kernel */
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
    uint64_t stamp;
    int32_t pid; /* of the first process that mapped it */
    const struct runtime *runtime;

    bool has_code; /* it was mapped as executable somewhere */
    bool located;
    bool loaded;
    bool missing;    /* its file was needed, and is not here */
    bool has_no_map; /* of generated code */
    bool is_not_elf;
    struct held_file *held; /* while it is recorded */
    struct image *image;
    struct jitdump *dump;
    const unsigned char *bytes; /* of that file */
    size_t size;
    struct symtab symtab;
    struct map sites;                    /* by offset */
    const struct symbol_name *data_name; /* for data outside its variables */
};

/* Of a function or a variable. C++ overloads have one each. */
struct symbol_name {
    const char *linker; /* the first mangled name that was met for it */
    const char *brief;  /* demangled */
    const char *full;   /* with its parameter list, if it has one */
    const char *shown;  /* `brief`, until another name with the same `brief` is met; then `full` */
};

struct site_frame {
    const struct symbol_name *name; /* NULL if not known */
    const char *file;
    uint32_t line;
    bool inlined;
};

/* A place in a binary. */
struct site {
    struct binary *binary;
    uint64_t offset;
    uint32_t number;
    bool is_code;
    /* These are filled in when they are first needed. */
    bool has_name;
    const struct symbol_name *name;
    const struct site_frame *frames;
    size_t frame_count;
    const struct unwind_rules *rules;
};

/* A site that stands for no real place, with all that a site points to. */
struct placeholder {
    struct site site;
    struct site_frame frame;
    struct binary binary;
};

enum unwind_end {
    UNWIND_COMPLETE,
    UNWIND_TOO_DEEP,   /* for the copy of the stack */
    UNWIND_FAILED,     /* at a frame whose caller cannot be found, or was not recorded */
    UNWIND_IMPOSSIBLE, /* here and now; the copy may still be of use elsewhere */
};

struct sampled_process {
    struct space *space;
    int32_t pid;
    bool is_new; /* it began during the recording */
    const struct runtime *runtime;
    struct binary *perf_map; /* NULL until it is needed */
    struct binary *jitdump;
    unsigned note; /* on its generated code, plus one; or 0 */
};

struct sampled_thread {
    int32_t pid;
    const char *name; /* NULL if not known */
    struct sampled_process *process;
};

struct site_cache_entry {
    uint64_t generation;
    uint64_t address;
    struct site *site;
};

enum {
    SITE_CACHE_SIZE = 1 << 14,
    RUNTIME_NOTES = 5,
};

struct kernel_symbols {
    struct space *space;
    struct binary *binary;
    const char *anchor; /* a symbol, and where the recording had it */
    uint64_t anchor_address;
    bool loaded;
    uint64_t slide; /* from the recording's addresses to the table's */
    struct symtab symtab;
};

struct debuginfod {
    void *library;
    void *handle;
    bool has_failed;
};

struct tally_symbols {
    struct tally_symbols_opts opts;
    struct arena arena;
    struct interner texts;
    int folders[2];         /* descriptors of the debug folder and of the root, or -1 */
    const char *debug_path; /* where libdwfl looks for debug files */
    const char *copies;     /* the cache's folder, or NULL */
    uint64_t recording_id;
    bool is_recording; /* no names are needed, and nothing is downloaded */
    struct debuginfod debuginfod;

    struct map threads;   /* by tid */
    struct map processes; /* by pid */
    struct kernel_symbols kernel;
    uint64_t last_generation;
    struct sampled_process *sampled_process; /* of the latest sample */
    uint64_t sample_time;

    struct interner binary_keys;
    ARRAY(struct binary *) binaries;
    struct map names;       /* by the address of their full text */
    struct map first_names; /* by that of their brief one */
    ARRAY(struct site *) sites;
    struct site_cache_entry site_cache[SITE_CACHE_SIZE];

    struct placeholder unknown;
    struct placeholder truncated; /* the callers that are missing from a stack */
    struct sampled_process no_process;
    struct sampled_thread no_thread;

    ARRAY(struct site *) stack;
    ARRAY(struct tally_frame) public_frames;
    ARRAY(uint64_t) unwound; /* the last copy of a stack, as the kernel would give its chain */
    struct warnings notes;
    size_t unnamed_processes[RUNTIME_NOTES]; /* by the note that they ask for */
};

static inline bool symbols_exhausted(const struct tally_symbols *symbols)
{
    return symbols->arena.exhausted;
}

struct build_id_text {
    char text[2 * TALLY_BUILD_ID_MOST + 1];
};

struct build_id_text build_id_text(const struct tally_build_id *id);

/* tasks.c. Call it first for each sample: generated code depends on the process and the time. */
const struct sampled_thread *symbols_thread(struct tally_symbols *symbols,
                                            const struct tally_sample *sample);

/* sites.c */
struct site *symbols_site_in(struct tally_symbols *symbols, struct binary *binary, uint64_t offset);
struct site *symbols_find_site(struct tally_symbols *symbols, const struct space *space,
                               uint64_t address);
/* Where the sample was taken. */
struct site *symbols_sample_site(struct tally_symbols *symbols, const struct sampled_thread *thread,
                                 const struct tally_sample *sample);
/* For an address whose ring is not known, such as the end of a branch. */
struct site *symbols_any_site(struct tally_symbols *symbols, const struct sampled_thread *thread,
                              uint64_t address);
/* The function that the symbol table has there, or NULL. */
const struct symbol_name *symbols_function(struct tally_symbols *symbols, struct site *site);
/* Fills in site->frames: the inlined functions, innermost first, and then that one. */
void symbols_expand(struct tally_symbols *symbols, struct site *site);
/* The variable at a data address, or else the name of the mapping, or NULL. */
const struct symbol_name *symbols_data_name(struct tally_symbols *symbols,
                                            const struct sampled_thread *thread, uint64_t address);

/* The site at an address, or the unknown one if nothing is mapped there. */
static inline struct site *symbols_site(struct tally_symbols *symbols, const struct space *space,
                                        uint64_t address)
{
    if (!space)
        return &symbols->unknown.site;
    struct site_cache_entry *entry =
        &symbols->site_cache[((address + (space->generation << 32)) * 0x9e3779b97f4a7c15) >> 50];
    if (entry->generation != space->generation || entry->address != address)
        *entry = (struct site_cache_entry){ space->generation, address,
                                            symbols_find_site(symbols, space, address) };
    return entry->site;
}

/* stack.c: fills symbols->stack, innermost first. A caller's site lies inside its call, and missing
 * callers have the truncated site in their place. */
enum unwind_end symbols_stack(struct tally_symbols *symbols, const struct sampled_thread *thread,
                              const struct tally_sample *sample);

/* Unwinds a sample's copy of the stack into the call chain of `unwound`, which lasts until the next
 * call. Reads no names. */
enum unwind_end symbols_unwind(struct tally_symbols *symbols, const struct tally_sample *sample,
                               struct tally_sample *unwound);

/* symbols.c: the one copy of a text, and of the name that a symbol or any other text stands for. */
const char *symbols_text(struct tally_symbols *symbols, const char *text);
const struct symbol_name *symbols_name(struct tally_symbols *symbols, const char *linker_name);
/* The one copy of a symbol's demangled text. */
const char *symbols_demangle(struct tally_symbols *symbols, const char *linker_name,
                             enum spelling spelling);
/* After a file could not be opened: notes errno if memory or descriptors ran out. */
void symbols_note_shortage(struct tally_symbols *symbols, const char *path);

#endif
