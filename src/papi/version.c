/* Compiled once for each soname. 7.0 and 7.1 differ in nothing else that a program can see. */
#include "papi/core/library.h"

#ifndef MINOR_RELEASE
#define MINOR_RELEASE PAPI_VERSION_MINOR(PAPI_VERSION)
#endif

const int library_version = PAPI_VERSION_NUMBER(7, MINOR_RELEASE, 0, 0);
