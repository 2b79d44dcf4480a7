/* The processor, its topology and its caches, as /proc and /sys give them. */
#ifndef TALLY_PAPI_MACHINE_HARDWARE_H
#define TALLY_PAPI_MACHINE_HARDWARE_H

#include "base/cpus.h"

#include <papi.h>

/* Unlike PAPI_get_hardware_info, it works before the library is started. */
const PAPI_hw_info_t *hardware(void);
/* Empty if there is no such node. A kernel without NUMA has all CPUs in node 0. */
void node_cpus(int node, struct cpus *cpus);

/* devices.c. The handle for a PAPI_DEV_TYPE_ID, or NULL. */
void *device_kind(int id);

#endif
