/* Starting and ending the library, and living through fork. */
#ifndef TALLY_PAPI_LIFECYCLE_H
#define TALLY_PAPI_LIFECYCLE_H

/* Starts the library if need be, for the calls that need no PAPI_library_init before them. */
int library_ensure(void);

#endif
