/* Which of the program's memory holds code, and how far that code can be trusted to stay. */
#ifndef TALLY_TRANSLATOR_CACHE_CODE_MAP_H
#define TALLY_TRANSLATOR_CACHE_CODE_MAP_H

#include "translator/support/sys.h"

enum code_kind {
    CODE_NONE,     /* it is not executable */
    CODE_UNKNOWN,  /* there is no way to tell */
    CODE_STABLE,   /* it changes only by system calls that the translator sees */
    CODE_CHECKED,  /* it may be replaced unseen, so a block compares its source when it starts */
    CODE_WRITABLE, /* ... or even by the block itself, which therefore ends at a store */
};

struct code_region {
    struct soft_range range;
    enum code_kind kind;
    bool has_run;
};

/* All of these take the process's lock to be held. */
struct code_region code_map_find(uint64_t address);
/* From what is already known. */
bool code_map_is_stable(uint64_t address);
/* Whether every stable mapping in which code has run is still whole, or has gone as a whole. Only
 * a command can know that. */
bool code_map_is_intact(void);
/* Says what a range now is. Returns whether it may have held code before. */
bool code_map_change(struct soft_range range, enum code_kind kind);
enum code_kind code_kind_of(int protection, bool is_private_file);
/* In a process with untranslated threads: forgets all, and trusts only the permanent objects. */
void code_map_restart(const struct soft_process *objects);

#endif
