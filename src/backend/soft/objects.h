/* What the C library knows and the translator needs: above all, the files that are loaded. */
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
/* The calling thread's struct rseq, if the C library has registered one; else 0. */
uint64_t soft_rseq_area(void);

#endif
