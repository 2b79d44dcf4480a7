/* What the files that describe the machine share. */
#ifndef TALLY_PAPI_MACHINE_INFO_H
#define TALLY_PAPI_MACHINE_INFO_H

#include "base/cpus.h"
#include "papi/library.h"

/* hardware.c. Unlike PAPI_get_hardware_info, it works before the library is started. */
const PAPI_hw_info_t *hardware(void);
/* Empty if there is no such node. A kernel without NUMA has all CPUs in node 0. */
void node_cpus(int node, struct cpus *cpus);

/* devices.c: the handle for a PAPI_DEV_TYPE_ID, or NULL. */
void *device_kind(int id);

/* component.c */
void component_forget(void);

#endif
