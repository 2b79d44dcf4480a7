/* The Fortran routines whose arguments differ from those of any C function. */
#include "papi/fortran.h"
#include "papi/core/library.h"
#include "papi/machine/hardware.h"

#include "base/text.h"

#include <stdio.h>
#include <string.h>

void fortran_take_text(char *text, const char *string, int length)
{
    while (length > 0 && string[length - 1] == ' ')
        length--;
    snprintf(text, FORTRAN_TEXT_SIZE, "%.*s", length, string);
}

void fortran_give_text(char *string, int length, const char *text)
{
    for (int i = 0; i < length; i++)
        string[i] = (char)(*text ? *text++ : ' ');
}

static void put(char *text, const char *from)
{
    text_copy(text, FORTRAN_TEXT_SIZE, from);
}

void fortran_library_init(int *version)
{
    *version = PAPI_library_init(*version);
}

int fortran_get_event_info(int code, char *symbol, char *long_descr, char *short_descr, int *count,
                           char *note, int *flags)
{
    PAPI_event_info_t info;
    int status = PAPI_get_event_info(code, &info);
    put(symbol, info.symbol);
    put(long_descr, info.long_descr);
    put(short_descr, info.short_descr);
    put(note, info.note);
    *count = (int)info.count;
    *flags = text_starts(info.derived, "DERIVED") ? PAPI_DERIVED : 0;
    return status;
}

static int get_default(int which, int *value)
{
    int answer = PAPI_get_opt(which, NULL);
    if (answer >= 0)
        *value = answer;
    return answer < 0 ? answer : PAPI_OK;
}

int fortran_get_domain(int handle, int *domain, int which)
{
    if (which == PAPI_DEFDOM)
        return get_default(which, domain);
    PAPI_option_t option = { .domain.eventset = handle };
    int status = which == PAPI_DOMAIN ? PAPI_get_opt(which, &option) : failed(PAPI_EINVAL);
    *domain = option.domain.domain;
    return status;
}

int fortran_get_granularity(int handle, int *granularity, int which)
{
    if (which == PAPI_DEFGRN)
        return get_default(which, granularity);
    PAPI_option_t option = { .granularity.eventset = handle };
    int status = which == PAPI_GRANUL ? PAPI_get_opt(which, &option) : failed(PAPI_EINVAL);
    *granularity = option.granularity.granularity;
    return status;
}

int fortran_set_event_domain(int handle, int domain)
{
    return PAPI_set_opt(PAPI_DOMAIN, &(PAPI_option_t){ .domain = { 0, handle, domain } });
}

int fortran_set_inherit(int inherit)
{
    library.inherits = inherit != PAPI_INHERIT_NONE;
    return library.level ? PAPI_OK : failed(PAPI_ENOINIT);
}

int fortran_get_clockrate(void)
{
    return PAPI_get_opt(PAPI_CLOCKRATE, NULL);
}

int fortran_get_preload(char *variable)
{
    PAPI_option_t option = { 0 };
    int status = PAPI_get_opt(PAPI_PRELOAD, &option);
    put(variable, option.preload.lib_preload_env);
    return status;
}

int fortran_get_dmem_info(long long *fields)
{
    PAPI_dmem_info_t info = { 0 };
    _Static_assert(sizeof info == PAPIF_DMEM_MAXVAL * sizeof *fields, "an element a field");
    int status = PAPI_get_dmem_info(&info);
    memcpy(fields, &info, sizeof info);
    return status;
}

int fortran_get_exe_info(char *path, char *name, long long *text_start, long long *text_end,
                         long long *data_start, long long *data_end, long long *bss_start,
                         long long *bss_end)
{
    const PAPI_exe_info_t *info = PAPI_get_executable_info();
    if (!info)
        return failed(PAPI_ENOINIT);
    const PAPI_address_map_t *map = &info->address_info;
    put(path, info->fullname);
    put(name, map->name);
    *text_start = (intptr_t)map->text_start;
    *text_end = (intptr_t)map->text_end;
    *data_start = (intptr_t)map->data_start;
    *data_end = (intptr_t)map->data_end;
    *bss_start = (intptr_t)map->bss_start;
    *bss_end = (intptr_t)map->bss_end;
    return PAPI_OK;
}

void fortran_get_hardware_info(int *cpus_in_node, int *nodes, int *cpus, int *vendor,
                               char *vendor_name, int *model, char *model_name, float *revision,
                               float *mhz)
{
    const PAPI_hw_info_t *machine = hardware();
    *cpus_in_node = machine->ncpu;
    *nodes = machine->nnodes;
    *cpus = machine->totalcpus;
    *vendor = machine->vendor;
    put(vendor_name, machine->vendor_string);
    *model = machine->model;
    put(model_name, machine->model_string);
    *revision = machine->revision;
    *mhz = machine->mhz;
}

int fortran_enum_dev_type(int kinds, int *kind)
{
    void *handle;
    int status = PAPI_enum_dev_type(kinds, &handle);
    return status < 0 ? status
                      : PAPI_get_dev_type_attr(handle, PAPI_DEV_TYPE_ATTR__INT_PAPI_ID, kind);
}

int fortran_get_dev_type_attr(int kind, int attribute, int *number, char *text)
{
    const char *words = "";
    bool is_text =
        attribute == PAPI_DEV_TYPE_ATTR__CHAR_NAME || attribute == PAPI_DEV_TYPE_ATTR__CHAR_STATUS;
    int status = PAPI_get_dev_type_attr(device_kind(kind), (PAPI_dev_type_attr_e)attribute,
                                        is_text ? (void *)&words : number);
    put(text, words);
    return status;
}

int fortran_get_dev_attr(int kind, int id, int attribute, int *number, char *text)
{
    const char *words = "";
    bool is_text = attribute == PAPI_DEV_ATTR__CPU_CHAR_NAME;
    int status = PAPI_get_dev_attr(device_kind(kind), id, (PAPI_dev_attr_e)attribute,
                                   is_text ? (void *)&words : number);
    put(text, words);
    return status;
}
