/* What the generated Fortran bindings call, besides PAPI's own functions. */
#ifndef TALLY_PAPI_FORTRAN_H
#define TALLY_PAPI_FORTRAN_H

#include <papi.h>

/* The size of every char * below. */
enum {
    FORTRAN_TEXT_SIZE = PAPI_HUGE_STR_LEN
};

/* A Fortran string is padded with spaces to its length, and has no terminator. */
void fortran_take_text(char *text, const char *string, int length);
void fortran_give_text(char *string, int length, const char *text);

void fortran_library_init(int *version);
int fortran_get_event_info(int code, char *symbol, char *long_descr, char *short_descr, int *count,
                           char *note, int *flags);
/* `which` is the option for the default, or that for a set. */
int fortran_get_domain(int handle, int *domain, int which);
int fortran_get_granularity(int handle, int *granularity, int which);
int fortran_set_event_domain(int handle, int domain);
/* It names no set, so it holds for those that get their component later. */
int fortran_set_inherit(int inherit);
int fortran_get_clockrate(void);
int fortran_get_preload(char *variable);
int fortran_get_dmem_info(long long *fields);
int fortran_get_exe_info(char *path, char *name, long long *text_start, long long *text_end,
                         long long *data_start, long long *data_end, long long *bss_start,
                         long long *bss_end);
void fortran_get_hardware_info(int *cpus_in_node, int *nodes, int *cpus, int *vendor,
                               char *vendor_name, int *model, char *model_name, float *revision,
                               float *mhz);
/* A kind of device goes by its PAPI_DEV_TYPE_ID. */
int fortran_enum_dev_type(int kinds, int *kind);
int fortran_get_dev_type_attr(int kind, int attribute, int *number, char *text);
int fortran_get_dev_attr(int kind, int id, int attribute, int *number, char *text);

#endif
