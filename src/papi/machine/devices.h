/* The device calls: the same facts as PAPI_get_hardware_info, one at a time, and no GPUs. */
#ifndef TALLY_PAPI_MACHINE_DEVICES_H
#define TALLY_PAPI_MACHINE_DEVICES_H

/* The handle for a PAPI_DEV_TYPE_ID, or NULL. */
void *device_kind(int id);

#endif
