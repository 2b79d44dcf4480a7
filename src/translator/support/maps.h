/* Reading /proc/PID/maps. */
#ifndef TALLY_TRANSLATOR_SUPPORT_MAPS_H
#define TALLY_TRANSLATOR_SUPPORT_MAPS_H

#include "translator/support/sys.h"

struct maps_entry {
    struct soft_range range;
    int protection;
    bool is_private;
    uint64_t offset;
    uint64_t device;
    uint64_t inode;
    const char *path; /* within the line; "" for anonymous memory */
};

/* False for a line of another form, as smaps has between its entries. */
bool maps_parse(const char *line, struct maps_entry *entry);

#endif
