/* AMD IBS as a sampled event: its names, its options and the rules of the kernel's driver. */
#include "backend/kernel/sampling/sampler.h"

#include "backend/kernel/diagnosis/diagnosis.h"
#include "base/processor.h"
#include "base/system_files.h"
#include "base/text.h"
#include "base/words.h"
#include "sample/ibs/ibs.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    PERIOD_STEP = 16,
    TRIAL_COUNT = 0x1000, /* in config; the driver opens nothing without a period or this */
    LEAST_LDLAT = 128,
    MOST_LDLAT = 2048,
    AMD_CYCLES = 0x76,
    AMD_OPS = 0xc1,
};

static const struct ibs_pmu {
    const char *name;
    uint64_t count_bits; /* of config */
    uint64_t least_period;
    /* Fixed, because a period that adapts would weigh slow code more in the rates. */
    uint64_t usual_period;
    const char *even_term; /* makes samples fall evenly on ops or fetches */
} pmus[IBS_KINDS] = {
    [TALLY_IBS_FETCH] = { "ibs_fetch", 0xffff, 16, 250000, "rand_en" },
    [TALLY_IBS_OP] = { "ibs_op", 0x7f0ffff, 144, 500000, "cnt_ctl" },
};

/* Why sysfs may lack an option. */
static const struct {
    const char *name;
    bool of_kind[IBS_KINDS];
    const char *needs;
} options[] = {
    { "cnt_ctl", { false, true }, "a processor that can count ops, which early family 10h cannot" },
    { "l3missonly", { true, true }, "Zen 4 and Linux 5.19, or later ones" },
    { "ldlat", { false, true }, "Zen 5 and Linux 6.15, or later ones" },
    { "swfilt", { true, true }, "Linux 6.14 or later" },
    { "strmst", { false, true }, "Zen 6 and a kernel that knows it" },
    { "fetchlat", { true, false }, "Zen 6 and a kernel that knows it" },
};

/* HEAD, HEAD:MODIFIERS or HEAD/TERMS/MODIFIERS */
struct spelling {
    char text[EVENT_NAME_LONGEST + 1];
    const char *terms;
    const char *modifiers;
    enum tally_ibs_kind kind;
    bool is_derived;
    struct words formats; /* the terms that its PMU has here, with commas between them */
};

/* Returns 1, or 0 if this machine lacks the PMU. */
static int read_formats(struct words *formats, enum tally_ibs_kind kind, struct tally_error *why)
{
    *formats = (struct words){ 0 };
    DIR *folder;
    int status = sysdir_open(why, &folder, PMU_FOLDER "/%s/format", pmus[kind].name);
    for (const char *name; (name = sysdir_next(folder));)
        words_format(formats, "%s,", name);
    sysdir_close(folder);
    return status ? status : pmu_load(&(struct pmu){ 0 }, pmus[kind].name, why);
}

static bool has_option(const struct words *formats, const char *name)
{
    return list_find(formats->text, name) >= 0;
}

/* Whether the name starts as ibs_op, ibs_fetch and the derived events do. */
static bool is_ibs_name(const char *name)
{
    /* Not IBS_OPS_TAGGED, which is an ordinary event. */
    for (size_t kind = 0; kind < IBS_KINDS; kind++)
        if (text_starts(name, pmus[kind].name) && strchr("_/: ", name[strlen(pmus[kind].name)]))
            return true;
    return false;
}

static int explain_missing(struct tally_error *why)
{
    struct processor processor;
    int status = processor_read(&processor, why);
    if (status < 0)
        return status;
    if (!ibs_is_vendor(processor.vendor))
        return fail(why, TALLY_E_UNSUPPORTED,
                    "IBS is a part of AMD processors, and this is none; tally record --mem samples "
                    "loads and stores with what there is");
    if (processor_has(&processor, "hypervisor"))
        return fail(why, TALLY_E_UNSUPPORTED,
                    "this virtual machine has no IBS, which hosts seldom pass on; record on the "
                    "host, or on a bare-metal instance");
    if (processor_has(&processor, "ibs"))
        return fail(why, TALLY_E_UNSUPPORTED,
                    "the processor has IBS, but the kernel did not set it up; see "
                    "dmesg | grep -i ibs");
    return fail(why, TALLY_E_UNSUPPORTED,
                "the processor does not offer IBS; some boards, for the first Zen above all, need "
                "it turned on in the firmware's setup");
}

/* Finds the kind of a derived event, and refuses one that this processor cannot tell. */
static int look_up_derived(struct spelling *spelling, struct tally_error *why)
{
    struct processor processor;
    int status = processor_read(&processor, why);
    if (status < 0)
        return status;
    struct tally_ibs *ibs;
    bool is_known =
        ibs_is_vendor(processor.vendor) &&
        ibs_open(&ibs, (uint32_t)processor.family, (uint32_t)processor.model, 0, NULL) == 0;
    status = is_known ? 0 : ibs_open_any(&ibs, why);
    size_t index;
    if (status == 0)
        status = tally_ibs_event_find(ibs, spelling->text, &index, why);
    if (status == 0) {
        const struct tally_ibs_event *event = tally_ibs_event(ibs, index);
        spelling->kind = event->kind;
        if (is_known && event->absent)
            status = fail(why, TALLY_E_UNSUPPORTED, "it is absent: %s", event->absent);
    }
    tally_ibs_close(ibs);
    /* The nearest names are in the message already; the set would add others. */
    if (status == TALLY_E_NOT_FOUND && why)
        status = why->code = TALLY_E_INVALID;
    return status;
}

static int read_spelling(struct spelling *spelling, const char *name, struct tally_error *why)
{
    text_copy(spelling->text, sizeof spelling->text, name);
    char *rest = spelling->text + strcspn(spelling->text, ":/");
    char separator = *rest;
    *rest = '\0';
    rest += separator != '\0';
    spelling->terms = separator == '/' ? strsep(&rest, "/") : "";
    if (!rest)
        return fail(why, TALLY_E_INVALID, "it lacks its closing slash");
    spelling->modifiers = rest;

    text_trim(spelling->text);
    spelling->kind = text_starts(name, "ibs_op") ? TALLY_IBS_OP : TALLY_IBS_FETCH;
    spelling->is_derived = !text_equal(spelling->text, pmus[spelling->kind].name);
    return spelling->is_derived ? look_up_derived(spelling, why) : 0;
}

static int check_options(const struct spelling *spelling, struct tally_error *why)
{
    char terms[sizeof spelling->text];
    text_copy(terms, sizeof terms, spelling->terms);
    for (char *rest = terms, *value; (value = strsep(&rest, ","));) {
        const char *name = text_trim(strsep(&value, "="));
        for (size_t i = 0; i < COUNT_OF(options); i++)
            if (text_equal(name, options[i].name) && options[i].of_kind[spelling->kind] &&
                !has_option(&spelling->formats, name))
                return fail(why, TALLY_E_UNSUPPORTED, "%s needs %s", options[i].name,
                            options[i].needs);
        uint64_t cycles = 1;
        if (text_equal(name, "ldlat") && (!value || text_to_u64(text_trim(value), &cycles)) &&
            cycles && (cycles < LEAST_LDLAT || cycles > MOST_LDLAT))
            return fail(why, TALLY_E_INVALID, "ldlat takes %d to %d cycles, not %" PRIu64,
                        LEAST_LDLAT, MOST_LDLAT, cycles);
    }
    return 0;
}

static int check_attr(const struct kernel_event *event, const struct spelling *spelling,
                      uint32_t asked_rings, struct tally_error *why)
{
    const struct perf_event_attr *attr = &event->variants[0].attr;
    uint32_t rings = event->rings ? event->rings : asked_rings;
    if (attr->config & pmus[spelling->kind].count_bits)
        return fail(why, TALLY_E_INVALID,
                    "config holds bits of the period; give that with -c or period= instead");
    if (attr->exclude_guest || attr->exclude_host || attr->exclude_idle)
        return fail(why, TALLY_E_UNSUPPORTED,
                    "IBS cannot leave out guests, the host or idle time; drop G, H and I");
    if (rings && rings != TALLY_RING_BOTH && !has_option(&spelling->formats, "swfilt"))
        return fail(why, TALLY_E_UNSUPPORTED,
                    "IBS samples one ring alone only from Linux 6.14 on; sample both, and choose "
                    "with tally report --where ring=%s",
                    tally_rings_name(rings));
    return 0;
}

static int spell(char *name, const struct spelling *spelling, const char *more_terms,
                 struct tally_error *why)
{
    const struct ibs_pmu *pmu = &pmus[spelling->kind];
    bool evens = spelling->is_derived && has_option(&spelling->formats, pmu->even_term);
    int length =
        snprintf(name, EVENT_NAME_LONGEST + 1, "%s/%s,%s,%s/%s", pmu->name,
                 evens ? pmu->even_term : "", spelling->terms, more_terms, spelling->modifiers);
    return length > EVENT_NAME_LONGEST ? fail(why, TALLY_E_LIMIT, "its name is too long") : 0;
}

static int explain_threads(struct tally_error *why)
{
    char release[64];
    sysfile_text(NULL, release, sizeof release, "/proc/sys/kernel/osrelease");
    if (!ibs_kernel_is_before(release, 6, 2))
        return 0;
    return fail(why, TALLY_E_UNSUPPORTED,
                "IBS follows a process only from Linux 6.2 on, and this is %s; sample whole CPUs "
                "with -a, and choose with tally report --comm",
                release);
}

/* Lets the ordinary probe choose the rings, and takes back what only its trial needed. */
static int try_out(const struct target *target, struct counter *counter,
                   const struct spelling *spelling, const struct perf_event_attr *asked,
                   struct tally_error *why)
{
    char name[EVENT_NAME_LONGEST + 1], more[64];
    bool filters = has_option(&spelling->formats, "swfilt");
    snprintf(more, sizeof more, "config=0x%" PRIx64 "%s", (uint64_t)asked->config | TRIAL_COUNT,
             filters ? ",swfilt" : "");
    struct tally_error cause = { 0 };
    char *own_name = counter->name;
    counter->name = name;
    int status = spell(name, spelling, more, &cause);
    if (status == 0)
        status = kernel_probe(target, counter, &cause);
    counter->name = own_name;
    if (status == 0) {
        struct perf_event_attr *attr = &((struct kernel_event *)counter->encoding)->variants->attr;
        attr->config = asked->config;
        attr->config2 = counter->rings == TALLY_RING_BOTH ? asked->config2 : attr->config2;
        return 0;
    }

    /* No privilege would help on a kernel that is too old, so that is said first. */
    bool follows_threads =
        target->scope != TALLY_SCOPE_SYSTEM && target->scope != TALLY_SCOPE_CGROUP;
    if (follows_threads && explain_threads(why) < 0)
        return TALLY_E_UNSUPPORTED;
    if (status == TALLY_E_PERMISSION && follows_threads && !filters)
        error_append(&cause, " (before Linux 6.14, IBS cannot keep to user mode)");
    return error_copy(why, &cause);
}

int probe_any_event(const struct target *target, struct counter *counter, struct tally_error *why)
{
    if (!is_ibs_name(counter->name))
        return kernel_probe(target, counter, why);
    if (!target->sampling)
        return fail(
            why, TALLY_E_UNSUPPORTED,
            "IBS takes samples and counts nothing; use tally record, then tally report --ibs");
    struct spelling spelling;
    char name[EVENT_NAME_LONGEST + 1];
    struct kernel_event *asked = NULL;
    int status = read_spelling(&spelling, counter->name, why);
    if (status == 0 && (status = read_formats(&spelling.formats, spelling.kind, why)) == 0)
        status = explain_missing(why);
    if (status > 0)
        status = check_options(&spelling, why);
    if (status == 0)
        status = spell(name, &spelling, "", why);
    if (status == 0)
        status = kernel_event_parse(&asked, name, &counter->options, why);
    if (status == 0)
        status = check_attr(asked, &spelling, counter->asked_rings, why);
    if (status == 0)
        status = try_out(target, counter, &spelling, &asked->variants[0].attr, why);
    free(asked);
    return status;
}

/* NULL unless the stream names an IBS PMU. */
static const struct ibs_pmu *pmu_of(const struct open_event *stream)
{
    for (size_t kind = 0; kind < IBS_KINDS; kind++)
        if (strcmp(stream->variant->pmu.name, pmus[kind].name) == 0)
            return &pmus[kind];
    return NULL;
}

/* The kernel hands precise cycles and ops to ibs_op. Returns 1 if this is such an event. */
static int load_if_forwarded(struct pmu *op, const struct perf_event_attr *attr,
                             struct tally_error *why)
{
    bool is_generic = attr->type == PERF_TYPE_HARDWARE && attr->config == PERF_COUNT_HW_CPU_CYCLES;
    bool is_raw =
        attr->type == PERF_TYPE_RAW && (attr->config == AMD_CYCLES || attr->config == AMD_OPS);
    return attr->precise_ip && (is_generic || is_raw) ? pmu_load(op, pmus[TALLY_IBS_OP].name, why)
                                                      : 0;
}

int ibs_shape_attr(struct open_event *stream, bool has_rate, struct tally_error *why)
{
    struct perf_event_attr *attr = &stream->attr;
    const struct ibs_pmu *pmu = pmu_of(stream);
    if (pmu && stream->leader)
        return fail(why, TALLY_E_CONFLICT,
                    "%s serves one event at a time, so a {group} cannot hold two; record %s once, "
                    "and choose with tally report --ibs-events",
                    pmu->name, pmu->name);
    if (pmu) {
        /* A sample holds its own branch, and the driver refuses a history. */
        attr->sample_type &= ~(uint64_t)PERF_SAMPLE_BRANCH_STACK;
        attr->branch_sample_type = attr->precise_ip = 0;
        attr->freq &= has_rate;
        attr->sample_period = has_rate ? attr->sample_period : pmu->usual_period;
    } else {
        struct pmu op;
        int status = load_if_forwarded(&op, attr, why);
        if (status <= 0)
            return status;
        pmu = &pmus[TALLY_IBS_OP];
        if (attr->exclude_user || attr->exclude_kernel)
            pmu_apply_terms(&op, "swfilt", attr, &(struct pmu_measure){ 0 }, NULL);
    }
    attr->sample_type |= PERF_SAMPLE_RAW;
    uint64_t period = attr->sample_period / PERIOD_STEP * PERIOD_STEP;
    if (!attr->freq)
        attr->sample_period = period < pmu->least_period ? pmu->least_period : period;
    return 0;
}

int ibs_explain(int errno_value, const struct open_event *stream, struct place place,
                struct tally_error *why)
{
    const struct perf_event_attr *attr = &stream->attr;
    if (errno_value != EINVAL ||
        !(pmu_of(stream) || load_if_forwarded(&(struct pmu){ 0 }, attr, NULL) > 0))
        return 0;
    if (place.pid >= 0 && !place.is_cgroup && explain_threads(why) < 0)
        return TALLY_E_UNSUPPORTED;
    struct words formats;
    if ((attr->exclude_user || attr->exclude_kernel) &&
        read_formats(&formats, TALLY_IBS_OP, NULL) > 0 && !has_option(&formats, "swfilt"))
        return fail(why, TALLY_E_UNSUPPORTED,
                    "on AMD a precise event is IBS, which samples one ring alone only from Linux "
                    "6.14 on; drop the 'p', or sample both rings, which takes "
                    "kernel.perf_event_paranoid=1");
    return 0;
}
