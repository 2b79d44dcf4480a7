/* Code that a process generates as it runs, and the two ways in which runtimes name it. */
#ifndef TALLY_SYMBOL_GENERATED_H
#define TALLY_SYMBOL_GENERATED_H

#include "symbol/symbols.h"

/* A language runtime, known by the name of its file. */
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
/* As ELF numbers them. */
/* Where the piece of code that starts at this offset first ran. */
uint64_t jitdump_address(const struct jitdump *dump, uint64_t offset);
unsigned jitdump_machine(const struct jitdump *dump);
void jitdump_free(struct binary *binary);

#endif
