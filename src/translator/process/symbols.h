/* Finding where a filter's symbols and addresses lie in this process. */
#ifndef TALLY_TRANSLATOR_PROCESS_SYMBOLS_H
#define TALLY_TRANSLATOR_PROCESS_SYMBOLS_H

#include "translator/core/filter.h"
#include "translator/support/elf_file.h"

/* For a single thread, in the files that are loaded now. */
enum soft_failure filter_ranges_of_process(struct filter_ranges *ranges,
                                           const struct soft_filter *filter,
                                           const struct soft_process *objects);

/* These keep `command_ranges`, with the lock held. `file->bias` says where the file is mapped. */
void command_ranges_add(const struct elf_file *file, bool is_program);
void command_ranges_remove(struct soft_range range);

#endif
