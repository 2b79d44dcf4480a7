/* The records of threads and mappings that go with samples. Without a reader, nothing is done. */
#ifndef TALLY_TRANSLATOR_TOOLS_ANNOUNCE_H
#define TALLY_TRANSLATOR_TOOLS_ANNOUNCE_H

#include "translator/core/thread.h"

/* Whether a reader wants to know of mappings of code, or else of data. */
bool announce_is_wanted(const struct guest_thread *thread, bool executable);

void announce_task(const struct guest_thread *thread, enum soft_record_kind kind);
/* Memory without a file, under the name that the kernel gives it, such as "[heap]". */
void announce_area(const struct guest_thread *thread, struct soft_range range, const char *name,
                   bool executable);
void announce_file(const struct guest_thread *thread, struct soft_range range, long fd,
                   uint64_t offset, bool executable);
/* Whatever the kernel says that the range holds. */
void announce_again(const struct guest_thread *thread, struct soft_range range);

#endif
