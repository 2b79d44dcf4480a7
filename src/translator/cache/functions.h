/*
 * Where the functions of the program's files begin, for telling a tail call from a jump. Symbols
 * and the unwinding table both say so, and a stripped file still has the second. A function is
 * taken to reach as far as the next one.
 */
#ifndef TALLY_TRANSLATOR_CACHE_FUNCTIONS_H
#define TALLY_TRANSLATOR_CACHE_FUNCTIONS_H

#include "translator/support/elf_file.h"

struct function_extent {
    struct soft_range range; /* empty for code that is in no file */
    bool is_stub;            /* an entry of the procedure linkage table */
};

/* These two take the process's lock to be held. `text` is where the file's code is mapped. */
bool functions_add(const struct elf_file *file, struct soft_range text);
void functions_forget(struct soft_range range);

struct function_extent functions_find(guest_address address);
/* In the child of a fork, where the thread that was looking for one is gone. */
void functions_unlock(void);

#endif
