/*
 * The interface of PAPI 7.0, on tally. Numbers, layouts and signatures are PAPI's, so that its
 * programs build unchanged. A call gives PAPI_OK or a negative code unless it says otherwise.
 */
#ifndef TALLY_PAPI_H
#define TALLY_PAPI_H

/* Programs count on these coming along. */
#include <limits.h>
#include <signal.h>
#include <sys/types.h>

#include "papiStdEventDefs.h"
#include "papi_machine.h"

#ifdef __cplusplus
extern "C" {
#endif

#define long_long long long
#define u_long_long unsigned long long

#define PAPI_VERSION_NUMBER(major, minor, revision, increment)                                     \
    ((major) << 24 | (minor) << 16 | (revision) << 8 | (increment))
#define PAPI_VERSION_MAJOR(version) ((version) >> 24 & 0xff)
#define PAPI_VERSION_MINOR(version) ((version) >> 16 & 0xff)
#define PAPI_VERSION_REVISION(version) ((version) >> 8 & 0xff)
#define PAPI_VERSION_INCREMENT(version) ((version)&0xff)
/* The drop-ins for other releases are built with 60, 71 or 72. A program leaves it alone. */
#ifndef TALLY_PAPI_RELEASE
#define TALLY_PAPI_RELEASE 70
#endif
#define PAPI_VERSION PAPI_VERSION_NUMBER(TALLY_PAPI_RELEASE / 10, TALLY_PAPI_RELEASE % 10, 0, 0)
#define PAPI_VER_CURRENT (PAPI_VERSION & 0xffff0000)

/* ---- Results. PAPI_strerror explains each. */

#define PAPI_OK 0
#define PAPI_EINVAL (-1)
#define PAPI_ENOMEM (-2)
#define PAPI_ESYS (-3)
#define PAPI_ECMP (-4)
#define PAPI_ECLOST (-5)
#define PAPI_EBUG (-6)
#define PAPI_ENOEVNT (-7)
#define PAPI_ECNFLCT (-8)
#define PAPI_ENOTRUN (-9)
#define PAPI_EISRUN (-10)
#define PAPI_ENOEVST (-11)
#define PAPI_ENOTPRESET (-12)
#define PAPI_ENOCNTR (-13)
#define PAPI_EMISC (-14)
#define PAPI_EPERM (-15)
#define PAPI_ENOINIT (-16)
#define PAPI_ENOCMP (-17)
#define PAPI_ENOSUPP (-18)
#define PAPI_ENOIMPL (-19)
#define PAPI_EBUF (-20)
#define PAPI_EINVAL_DOM (-21)
#define PAPI_EATTR (-22)
#define PAPI_ECOUNT (-23)
#define PAPI_ECOMBO (-24)
#define PAPI_ECMP_DISABLED (-25)
#define PAPI_EDELAY_INIT (-26)
#define PAPI_EMULPASS (-27)
#define PAPI_ESBSTR PAPI_ECMP
#define PAPI_NUM_ERRORS 28

/* NULL for a code that is none of these. */
char *PAPI_strerror(int code);
#define PAPI_descr_error(code) PAPI_strerror(code)
/* Prints this thread's latest failure on standard error, after the prefix. */
void PAPI_perror(const char *prefix);

/* Above PAPI_QUIET, every refusal is explained on standard error and not just the first. */
#define PAPI_QUIET 0
#define PAPI_VERB_ECONT 1
#define PAPI_VERB_ESTOP 2
int PAPI_set_debug(int level);

/* ---- The library */

#define PAPI_NOT_INITED 0
#define PAPI_LOW_LEVEL_INITED 1
#define PAPI_HIGH_LEVEL_INITED 2
#define PAPI_THREAD_LEVEL_INITED 4

/* Takes PAPI_VER_CURRENT, and returns it if all is well. */
int PAPI_library_init(int version);
/* Returns the bits above. */
int PAPI_is_initialized(void);
void PAPI_shutdown(void);

/* ---- Events */

#define IS_PRESET(code) (((code)&PAPI_UE_MASK) == PAPI_PRESET_MASK)
#define IS_NATIVE(code) (((code)&PAPI_UE_MASK) == PAPI_NATIVE_MASK)
#define IS_USER_DEFINED(code) (((code)&PAPI_UE_MASK) == PAPI_UE_MASK)

/* Where PAPI_enum_event goes from a code. */
enum {
    PAPI_ENUM_EVENTS,
    PAPI_ENUM_FIRST,
#if TALLY_PAPI_RELEASE >= 72
    PAPI_PRESET_ENUM_FIRST_COMP,
#endif
    PAPI_PRESET_ENUM_AVAIL,
    /* The next preset of a class. */
    PAPI_PRESET_ENUM_MSC,
    PAPI_PRESET_ENUM_INS,
    PAPI_PRESET_ENUM_IDL,
    PAPI_PRESET_ENUM_BR,
    PAPI_PRESET_ENUM_CND,
    PAPI_PRESET_ENUM_MEM,
    PAPI_PRESET_ENUM_CACH,
    PAPI_PRESET_ENUM_L1,
    PAPI_PRESET_ENUM_L2,
    PAPI_PRESET_ENUM_L3,
    PAPI_PRESET_ENUM_TLB,
    PAPI_PRESET_ENUM_FP,
#if TALLY_PAPI_RELEASE >= 72
    PAPI_PRESET_ENUM_CPU,
    PAPI_PRESET_ENUM_CPU_AVAIL,
#endif
    PAPI_NTV_ENUM_UMASKS,
    /* tally enumerates none of these. */
    PAPI_NTV_ENUM_UMASK_COMBOS,
    PAPI_NTV_ENUM_IARR,
    PAPI_NTV_ENUM_DARR,
    PAPI_NTV_ENUM_OPCM,
    PAPI_NTV_ENUM_IEAR,
    PAPI_NTV_ENUM_DEAR,
    PAPI_NTV_ENUM_GROUPS
};
#define PAPI_ENUM_ALL PAPI_ENUM_EVENTS
#define PAPI_NTV_GROUP_AND_MASK 0x00FF0000
#define PAPI_NTV_GROUP_SHIFT 16

/* The classes, as bits of event_type. */
#define PAPI_PRESET_BIT_MSC (1 << PAPI_PRESET_ENUM_MSC)
#define PAPI_PRESET_BIT_INS (1 << PAPI_PRESET_ENUM_INS)
#define PAPI_PRESET_BIT_IDL (1 << PAPI_PRESET_ENUM_IDL)
#define PAPI_PRESET_BIT_BR (1 << PAPI_PRESET_ENUM_BR)
#define PAPI_PRESET_BIT_CND (1 << PAPI_PRESET_ENUM_CND)
#define PAPI_PRESET_BIT_MEM (1 << PAPI_PRESET_ENUM_MEM)
#define PAPI_PRESET_BIT_CACH (1 << PAPI_PRESET_ENUM_CACH)
#define PAPI_PRESET_BIT_L1 (1 << PAPI_PRESET_ENUM_L1)
#define PAPI_PRESET_BIT_L2 (1 << PAPI_PRESET_ENUM_L2)
#define PAPI_PRESET_BIT_L3 (1 << PAPI_PRESET_ENUM_L3)
#define PAPI_PRESET_BIT_TLB (1 << PAPI_PRESET_ENUM_TLB)
#define PAPI_PRESET_BIT_FP (1 << PAPI_PRESET_ENUM_FP)

enum {
    PAPI_LOCATION_CORE,
    PAPI_LOCATION_CPU,
    PAPI_LOCATION_PACKAGE,
    PAPI_LOCATION_UNCORE
};
enum {
    PAPI_DATATYPE_INT64,
    PAPI_DATATYPE_UINT64,
    PAPI_DATATYPE_FP64,
    PAPI_DATATYPE_BIT64
};
enum {
    PAPI_VALUETYPE_RUNNING_SUM,
    PAPI_VALUETYPE_ABSOLUTE
};
enum {
    PAPI_TIMESCOPE_SINCE_START,
    PAPI_TIMESCOPE_SINCE_LAST,
    PAPI_TIMESCOPE_UNTIL_NEXT,
    PAPI_TIMESCOPE_POINT
};
enum {
    PAPI_UPDATETYPE_ARBITRARY,
    PAPI_UPDATETYPE_PUSH,
    PAPI_UPDATETYPE_PULL,
    PAPI_UPDATETYPE_FIXEDFREQ
};

#define PAPI_DERIVED 0x1
#define PAPI_MAX_INFO_TERMS 12

typedef struct event_info {
    unsigned int event_code;
    char symbol[PAPI_HUGE_STR_LEN];
    char short_descr[PAPI_MIN_STR_LEN];
    char long_descr[PAPI_HUGE_STR_LEN];
    int component_index;
    char units[PAPI_MIN_STR_LEN];
    int location;
    int data_type;
    int value_type;
    int timescope;
    int update_type;
    int update_freq;
    /* The rest is for presets. */
    unsigned int count; /* the native events behind it; 0 if it cannot be counted here */
    unsigned int event_type;
    char derived[PAPI_MIN_STR_LEN];
    char postfix[PAPI_2MAX_STR_LEN];
    unsigned int code[PAPI_MAX_INFO_TERMS];
    char name[PAPI_MAX_INFO_TERMS][PAPI_2MAX_STR_LEN];
    char note[PAPI_HUGE_STR_LEN]; /* says so if the soft PMU counts or models it */
#if TALLY_PAPI_RELEASE >= 72
    int num_quals;
    char quals[8][PAPI_HUGE_STR_LEN];
    char quals_descrs[8][PAPI_HUGE_STR_LEN];
#endif
} PAPI_event_info_t;

int PAPI_enum_event(int *code, int modifier);
int PAPI_enum_cmp_event(int *code, int modifier, int component);
int PAPI_get_event_info(int code, PAPI_event_info_t *info);
/* `name` has room for PAPI_MAX_STR_LEN characters. */
int PAPI_event_code_to_name(int code, char *name);
int PAPI_event_name_to_code(const char *name, int *code);
/* PAPI_OK if a trial open works. */
int PAPI_query_event(int code);
int PAPI_query_named_event(const char *name);

/* ---- Event sets */

#define PAPI_NULL (-1)
#define PAPI_INIT_SLOTS 64

/* The bits that PAPI_state gives. */
#define PAPI_STOPPED 0x01
#define PAPI_RUNNING 0x02
#define PAPI_PAUSED 0x04
#define PAPI_NOT_INIT 0x08
#define PAPI_OVERFLOWING 0x10
#define PAPI_PROFILING 0x20
#define PAPI_MULTIPLEXING 0x40
#define PAPI_ATTACHED 0x80
#define PAPI_CPU_ATTACHED 0x100

/* *handle must be PAPI_NULL to create a set, and the set empty to destroy it. */
int PAPI_create_eventset(int *handle);
int PAPI_destroy_eventset(int *handle);
/* Empties a set and forgets its options. */
int PAPI_cleanup_eventset(int handle);
/* A set takes options once it has a component, which its first event also gives it. */
int PAPI_assign_eventset_component(int handle, int component);
int PAPI_state(int handle, int *state);

int PAPI_add_event(int handle, int code);
int PAPI_add_named_event(int handle, const char *name);
int PAPI_remove_event(int handle, int code);
int PAPI_remove_named_event(int handle, const char *name);
/* If any but the first fails, these two return how many came before it. */
int PAPI_add_events(int handle, int *codes, int count);
int PAPI_remove_events(int handle, int *codes, int count);
int PAPI_num_events(int handle);
/* *count is the room in `codes` before, and the number written after. With 0 it only counts. */
int PAPI_list_events(int handle, int *codes, int *count);

/* An event that was never on a counter reads -1, and PAPI_stop then returns PAPI_ECLOST. */
int PAPI_start(int handle);
int PAPI_stop(int handle, long long *values);
int PAPI_read(int handle, long long *values);
int PAPI_read_ts(int handle, long long *values, long long *cycles);
/* Adds the counts to `values`, and zeroes them. */
int PAPI_accum(int handle, long long *values);
int PAPI_reset(int handle);
int PAPI_write(int handle, long long *values);

/* ---- Overflow and profiles. A threshold of 0 turns them off. */

#define PAPI_OVERFLOW_FORCE_SW 0x40
#define PAPI_OVERFLOW_HARDWARE 0x80

typedef void (*PAPI_overflow_handler_t)(int handle, void *address, long long vector, void *context);

int PAPI_overflow(int handle, int code, int threshold, int flags, PAPI_overflow_handler_t handler);
/* Turns a handler's vector into positions in the set. *count is the room, then the number. */
int PAPI_get_overflow_event_index(int handle, long long vector, int *positions, int *count);

#define PAPI_PROFIL_POSIX 0x0
#define PAPI_PROFIL_RANDOM 0x1
#define PAPI_PROFIL_WEIGHTED 0x2
#define PAPI_PROFIL_COMPRESS 0x4
#define PAPI_PROFIL_BUCKET_16 0x8
#define PAPI_PROFIL_BUCKET_32 0x10
#define PAPI_PROFIL_BUCKET_64 0x20
#define PAPI_PROFIL_BUCKETS (PAPI_PROFIL_BUCKET_16 | PAPI_PROFIL_BUCKET_32 | PAPI_PROFIL_BUCKET_64)
#define PAPI_PROFIL_FORCE_SW 0x40
#define PAPI_PROFIL_DATA_EAR 0x80
#define PAPI_PROFIL_INST_EAR 0x100

/* An address counts in bucket (address - pr_off) * pr_scale / 0x20000. The range with offset 0 and
 * scale 2 takes, in its first bucket, what no other range does. */
typedef struct _papi_sprofil {
    void *pr_base;
    unsigned pr_size; /* bytes */
    vptr_t pr_off;
    unsigned pr_scale;
} PAPI_sprofil_t;

int PAPI_profil(void *buckets, unsigned size, vptr_t offset, unsigned scale, int handle, int code,
                int threshold, int flags);
int PAPI_sprofil(PAPI_sprofil_t *ranges, int count, int handle, int code, int threshold, int flags);

/* ---- Components. Number 0, perf_event, has all events, whichever backend counts them. Number 1,
 * sysdetect, stands for the device calls. */

#define PAPI_PMU_MAX (TALLY_PAPI_RELEASE < 70 ? 40 : 80)

typedef struct _papi_component_option {
    char name[PAPI_MAX_STR_LEN];
    char short_name[PAPI_MIN_STR_LEN];
    char description[PAPI_MAX_STR_LEN];
    char version[PAPI_MIN_STR_LEN];
    char support_version[PAPI_MIN_STR_LEN];
    char kernel_version[PAPI_MIN_STR_LEN];
    char disabled_reason[TALLY_PAPI_RELEASE < 70 ? PAPI_MAX_STR_LEN : PAPI_HUGE_STR_LEN];
    int disabled;
#if TALLY_PAPI_RELEASE >= 72
    char partially_disabled_reason[PAPI_HUGE_STR_LEN];
    int partially_disabled;
#endif
#if TALLY_PAPI_RELEASE >= 70
    int initialized;
#endif
    int CmpIdx;
    int num_cntrs;
    int num_mpx_cntrs;
    int num_preset_events;
    int num_native_events;
    int default_domain;
    int available_domains;
    int default_granularity;
    int available_granularities;
    int hardware_intr_sig;
    int component_type;
    char *pmu_names[PAPI_PMU_MAX];
    int reserved[8];
    unsigned int hardware_intr : 1;
    unsigned int precise_intr : 1;
    unsigned int posix1b_timers : 1;
    unsigned int kernel_profile : 1;
    unsigned int kernel_multiplex : 1;
    unsigned int fast_counter_read : 1;
    unsigned int fast_real_timer : 1;
    unsigned int fast_virtual_timer : 1;
    unsigned int attach : 1;
    unsigned int attach_must_ptrace : 1;
    unsigned int cntr_umasks : 1;
    unsigned int cpu : 1;
    unsigned int inherit : 1;
    unsigned int reserved_bits : 19;
} PAPI_component_info_t;

const PAPI_component_info_t *PAPI_get_component_info(int index);
/* These return a number, or a negative code. */
int PAPI_num_components(void);
int PAPI_get_component_index(const char *name);
int PAPI_get_event_component(int code);
int PAPI_get_eventset_component(int handle);
int PAPI_num_hwctrs(void);
int PAPI_num_cmp_hwctrs(int index);
#define PAPI_COMPONENT_INDEX(code) PAPI_get_event_component(code)
/* Only before PAPI_library_init. */
int PAPI_disable_component(int index);
int PAPI_disable_component_by_name(const char *name);

/* ---- Options */

/* Domains: the privilege levels that count. OTHER and SUPERVISOR add nothing to the first two. */
#define PAPI_DOM_USER 0x1
#define PAPI_DOM_KERNEL 0x2
#define PAPI_DOM_OTHER 0x4
#define PAPI_DOM_SUPERVISOR 0x8
#define PAPI_DOM_ALL (PAPI_DOM_USER | PAPI_DOM_KERNEL | PAPI_DOM_OTHER | PAPI_DOM_SUPERVISOR)
#define PAPI_DOM_MIN PAPI_DOM_USER
#define PAPI_DOM_MAX PAPI_DOM_ALL
#define PAPI_DOM_HWSPEC 0x80000000

/* Granularities: a thread, its process, a process group, one CPU, or all of them. */
#define PAPI_GRN_THR 0x1
#define PAPI_GRN_PROC 0x2
#define PAPI_GRN_PROCG 0x4
#define PAPI_GRN_SYS 0x8
#define PAPI_GRN_SYS_CPU 0x10
#define PAPI_GRN_MIN PAPI_GRN_THR
#define PAPI_GRN_MAX PAPI_GRN_SYS_CPU

#define PAPI_MULTIPLEX_DEFAULT 0x0
#define PAPI_MULTIPLEX_FORCE_SW 0x1
#define PAPI_INHERIT_NONE 0
#define PAPI_INHERIT_ALL 1

/* What PAPI_get_opt and PAPI_set_opt are about, with the member of PAPI_option_t that each uses.
 * Those without one come back as the result of PAPI_get_opt. */
#define PAPI_DETACH 1     /* attach */
#define PAPI_DEBUG 2      /* debug */
#define PAPI_MULTIPLEX 3  /* multiplex */
#define PAPI_DEFDOM 4     /* defdomain, to set it */
#define PAPI_DOMAIN 5     /* domain */
#define PAPI_DEFGRN 6     /* defgranularity, to set it */
#define PAPI_GRANUL 7     /* granularity */
#define PAPI_DEF_MPX_NS 8 /* multiplex */
#define PAPI_MAX_MPX_CTRS 11
#define PAPI_PROFIL 12  /* unused */
#define PAPI_PRELOAD 13 /* preload */
#define PAPI_CLOCKRATE 14
#define PAPI_MAX_HWCTRS 15
#define PAPI_HWINFO 16  /* hw_info */
#define PAPI_EXEINFO 17 /* exe_info */
#define PAPI_MAX_CPUS 18
#define PAPI_ATTACH 19    /* attach */
#define PAPI_SHLIBINFO 20 /* shlib_info */
#define PAPI_LIB_VERSION 21
#define PAPI_COMPONENTINFO 22    /* cmp_info */
#define PAPI_DATA_ADDRESS 23     /* addr */
#define PAPI_INSTR_ADDRESS 24    /* addr */
#define PAPI_DEF_ITIMER 25       /* itimer */
#define PAPI_DEF_ITIMER_NS 26    /* itimer */
#define PAPI_CPU_ATTACH 27       /* cpu */
#define PAPI_INHERIT 28          /* inherit */
#define PAPI_USER_EVENTS_FILE 29 /* events_file */

typedef struct _papi_preload_option {
    char lib_preload_env[PAPI_MAX_STR_LEN];
    char lib_preload_sep;
    char lib_dir_env[PAPI_MAX_STR_LEN];
    char lib_dir_sep;
} PAPI_preload_info_t;

typedef int (*PAPI_debug_handler_t)(int code);

typedef struct _papi_debug_option {
    int level;
    PAPI_debug_handler_t handler;
} PAPI_debug_option_t;

typedef struct _papi_inherit_option {
    int eventset;
    int inherit;
} PAPI_inherit_option_t;

typedef struct _papi_granularity_option {
    int def_cidx;
    int eventset;
    int granularity;
} PAPI_granularity_option_t;

typedef struct _papi_domain_option {
    int def_cidx;
    int eventset;
    int domain;
} PAPI_domain_option_t;

typedef struct _papi_attach_option {
    int eventset;
    unsigned long tid;
} PAPI_attach_option_t;

typedef struct _papi_cpu_option {
    int eventset;
    unsigned int cpu_num;
} PAPI_cpu_option_t;

typedef struct _papi_multiplex_option {
    int eventset;
    int ns;
    int flags;
} PAPI_multiplex_option_t;

typedef struct _papi_mpx_info {
    int timer_sig;
    int timer_num;
    int timer_us;
} PAPI_mpx_info_t;

/* The timer behind PAPI_OVERFLOW_FORCE_SW. A field that is 0 keeps its setting. */
typedef struct _papi_itimer_option {
    int itimer_num;
    int itimer_sig;
    int ns;
    int flags;
} PAPI_itimer_option_t;

/* Count only from `start` up to `end`; two NULLs lift the limit. The offsets come back as the bytes
 * by which the range that really counts is wider. */
typedef struct _papi_addr_range_option {
    int eventset;
    vptr_t start;
    vptr_t end;
    int start_off;
    int end_off;
} PAPI_addr_range_option_t;

typedef char *PAPI_user_defined_events_file_t;

typedef union {
    PAPI_preload_info_t preload;
    PAPI_debug_option_t debug;
    PAPI_inherit_option_t inherit;
    PAPI_granularity_option_t granularity;
    PAPI_granularity_option_t defgranularity;
    PAPI_domain_option_t domain;
    PAPI_domain_option_t defdomain;
    PAPI_attach_option_t attach;
    PAPI_cpu_option_t cpu;
    PAPI_multiplex_option_t multiplex;
    PAPI_itimer_option_t itimer;
    PAPI_hw_info_t *hw_info;
    PAPI_shlib_info_t *shlib_info;
    PAPI_exe_info_t *exe_info;
    PAPI_component_info_t *cmp_info;
    PAPI_addr_range_option_t addr;
    PAPI_user_defined_events_file_t events_file;
} PAPI_option_t;

int PAPI_set_opt(int which, PAPI_option_t *option);
int PAPI_get_opt(int which, PAPI_option_t *option);
int PAPI_get_cmp_opt(int which, PAPI_option_t *option, int component);

/* Defaults, for sets that get their component later. */
int PAPI_set_domain(int domain);
int PAPI_set_cmp_domain(int domain, int component);
int PAPI_set_granularity(int granularity);
int PAPI_set_cmp_granularity(int granularity, int component);

int PAPI_attach(int handle, unsigned long thread);
int PAPI_detach(int handle);
int PAPI_multiplex_init(void);
int PAPI_set_multiplex(int handle);
/* Returns 1 or 0. */
int PAPI_get_multiplex(int handle);

/* ---- Threads */

typedef unsigned long PAPI_thread_id_t;

int PAPI_thread_init(unsigned long (*identify)(void));
unsigned long PAPI_thread_id(void);
int PAPI_register_thread(void);
/* Also destroys the sets that the thread created. */
int PAPI_unregister_thread(void);
int PAPI_list_threads(unsigned long *ids, int *count);

#define PAPI_USR1_TLS 0x0
#define PAPI_USR2_TLS 0x1
#define PAPI_TLS_HIGH_LEVEL 0x2
#define PAPI_NUM_TLS 0x3
#define PAPI_TLS_USR1 PAPI_USR1_TLS
#define PAPI_TLS_USR2 PAPI_USR2_TLS
#define PAPI_TLS_NUM PAPI_NUM_TLS
/* Added to a tag, this makes PAPI_get_thr_specific fill in a PAPI_all_thr_spec_t. */
#define PAPI_TLS_ALL_THREADS 0x10

typedef struct _papi_all_thr_spec {
    int num; /* the room in both arrays, then the number of threads */
    PAPI_thread_id_t *id;
    void **data;
} PAPI_all_thr_spec_t;

int PAPI_set_thr_specific(int tag, void *pointer);
int PAPI_get_thr_specific(int tag, void **pointer);

#define PAPI_USR1_LOCK 0x0
#define PAPI_USR2_LOCK 0x1
#define PAPI_NUM_LOCK 0x2
#define PAPI_LOCK_USR1 PAPI_USR1_LOCK
#define PAPI_LOCK_USR2 PAPI_USR2_LOCK
#define PAPI_LOCK_NUM PAPI_NUM_LOCK

int PAPI_lock(int lock);
int PAPI_unlock(int lock);

/* ---- Clocks: real is the wall's, virt the calling thread's time on a CPU. */

long long PAPI_get_real_cyc(void);
long long PAPI_get_real_nsec(void);
long long PAPI_get_real_usec(void);
long long PAPI_get_virt_cyc(void);
long long PAPI_get_virt_nsec(void);
long long PAPI_get_virt_usec(void);

/* ---- The machine and the process */

const PAPI_hw_info_t *PAPI_get_hardware_info(void);
const PAPI_exe_info_t *PAPI_get_executable_info(void);
/* Lasts until the next call. */
const PAPI_shlib_info_t *PAPI_get_shared_lib_info(void);
int PAPI_get_dmem_info(PAPI_dmem_info_t *info);

/* Each call gives the next kind of device among those wanted, and PAPI_EINVAL after the last. */
int PAPI_enum_dev_type(int wanted, void **kind);
int PAPI_get_dev_type_attr(void *kind, PAPI_dev_type_attr_e attribute, void *value);
int PAPI_get_dev_attr(void *kind, int id, PAPI_dev_attr_e attribute, void *value);

/* ---- Rates. The first call starts counting; later ones report on the time since the last. */

int PAPI_flips_rate(int code, float *real_seconds, float *cpu_seconds, long long *count,
                    float *millions_a_second);
int PAPI_flops_rate(int code, float *real_seconds, float *cpu_seconds, long long *count,
                    float *millions_a_second);
int PAPI_ipc(float *real_seconds, float *cpu_seconds, long long *count, float *per_cycle);
int PAPI_epc(int code, float *real_seconds, float *cpu_seconds, long long *reference_cycles,
             long long *cycles, long long *count, float *per_cycle);
int PAPI_rate_stop(void);

/* ---- Regions, which count what PAPI_EVENTS names and are written out at exit. */

int PAPI_hl_region_begin(const char *name);
int PAPI_hl_read(const char *name);
int PAPI_hl_region_end(const char *name);
int PAPI_hl_stop(void);

/* ---- Calls that PAPI dropped after release 5. Reading and accumulating zero the counts. */

int PAPI_num_counters(void);
int PAPI_start_counters(int *codes, int count);
int PAPI_read_counters(long long *values, int count);
int PAPI_accum_counters(long long *values, int count);
/* Also ends PAPI_flops, PAPI_flips and the rates. */
int PAPI_stop_counters(long long *values, int count);
/* The times and the count are totals since the first call; the rate is since the last. */
int PAPI_flips(float *real_seconds, float *cpu_seconds, long long *count, float *millions_a_second);
int PAPI_flops(float *real_seconds, float *cpu_seconds, long long *count, float *millions_a_second);

#ifdef __cplusplus
}
#endif

#endif
