/* The separate debug file of a stripped program or library. */
#ifndef TALLY_TRANSLATOR_SUPPORT_DEBUG_FILE_H
#define TALLY_TRANSLATOR_SUPPORT_DEBUG_FILE_H

#include "translator/support/elf_file.h"

/* Looks where gdb does, by build id and by .gnu_debuglink. The caller closes debug->fd if it is
 * found. Needs 20 KB of stack. */
bool debug_file_open(struct elf_file *debug, const struct elf_file *file);

#endif
