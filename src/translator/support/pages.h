/* Getting fresh memory before it is touched, which is most of what a short process pays for. */
#ifndef TALLY_TRANSLATOR_SUPPORT_PAGES_H
#define TALLY_TRANSLATOR_SUPPORT_PAGES_H

#include "translator/support/sys.h"

/* Lets an area of reserved memory use huge pages, once more than a little of it is filled. */
void pages_allow_huge(const void *start, const void *end);
/* Gives pages to the starts of such areas. They lose what they held, and their right to execute. */
void pages_provide(const struct soft_range *ranges, size_t count);

#endif
