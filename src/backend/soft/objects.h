/* The files that are loaded in this process, for the translator. */
#ifndef TALLY_BACKEND_SOFT_OBJECTS_H
#define TALLY_BACKEND_SOFT_OBJECTS_H

#include "base/array.h"
#include "translator/interface.h"

struct soft_objects {
    ARRAY(struct soft_object) list;
    unsigned long long changes; /* the dynamic linker's count, when the list was made */
};

/* Starts as zeros. False when memory runs out. */
bool soft_objects_refresh(struct soft_objects *objects);

#endif
