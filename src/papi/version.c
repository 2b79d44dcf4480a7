/* Compiled once for each soname, as are the files that know a release's layouts and constants. */
#include "papi/core/library.h"

const int library_version = PAPI_VERSION;
