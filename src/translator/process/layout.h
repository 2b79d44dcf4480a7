/*
 * A command's fixed address layout. The translator chooses the address of the stack, the heap and
 * each mapping itself. So they do not depend on the size of the environment, on the translator's
 * own memory, or on the kernel, and are fixed even where a container forbids turning ASLR off.
 */
#ifndef TALLY_TRANSLATOR_PROCESS_LAYOUT_H
#define TALLY_TRANSLATOR_PROCESS_LAYOUT_H

#include "translator/support/elf_file.h"

/* Until this is called, the functions below leave the choice to the kernel. */
void layout_fix(void);
bool layout_is_fixed(void);

/* Changes the personality, which takes effect at an exec. False if that has changed nothing. */
bool layout_set_aslr(bool is_on);

/* As elf_map. */
bool layout_map_file(struct elf_file *file);
/* Makes the program's mmap, mremap or munmap, or another call as it is. */
long layout_call(const struct system_call *call);

/* Copies what a program finds on its stack to the fixed place, and returns the stack pointer; NULL
 * if the place is taken. `*end` becomes the end of the environment's strings. */
uint64_t *layout_build_stack(char *const *argv, char *const *envp, const Elf64_auxv_t *auxv,
                             char **end);

#endif
