#include "backend/kernel/naming/event.h"

#include "backend/kernel/naming/pentium4_events.h"
#include "backend/kernel/naming/pfm.h"
#include "backend/kernel/naming/tracepoints.h"
#include "base/suggest.h"
#include "base/system_files.h"
#include "base/text.h"
#include "catalog/perf_names.h"

#include <linux/hw_breakpoint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The state of parsing one name. */
struct name_parser {
    const char *modifiers; /* what was found behind the event; "" if none */
    struct kernel_event *event;
    struct pmu_list cores; /* read on first use, since software events do not need them */
    bool has_cores;
    struct tally_error *why;
};

static int parse_name(struct name_parser *parser, char *name);

static int load_cores(struct name_parser *parser)
{
    int status = parser->has_cores ? 0 : pmu_list_cores(&parser->cores, parser->why);
    parser->has_cores = true;
    return status;
}

static int add_variant(struct name_parser *parser, const struct pmu *pmu,
                       const struct perf_event_attr *attr)
{
    size_t count = parser->event->variant_count;
    struct kernel_event *event =
        realloc(parser->event, sizeof *event + (count + 1) * sizeof *event->variants);
    if (!event)
        return fail_memory(parser->why);
    event->variants[event->variant_count++] = (struct variant){ .attr = *attr, .pmu = *pmu };
    parser->event = event;
    return 0;
}

static int add_software(struct name_parser *parser, const struct perf_event_attr *attr)
{
    static const struct pmu software = { .name = "software", .type = PERF_TYPE_SOFTWARE };
    if (attr->type == PERF_TYPE_SOFTWARE) {
        uint64_t config = attr->config;
        parser->event->kernel_only = config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
                                     config == PERF_COUNT_SW_CPU_MIGRATIONS ||
                                     config == PERF_COUNT_SW_CGROUP_SWITCHES;
        if (config == PERF_COUNT_SW_CPU_CLOCK || config == PERF_COUNT_SW_TASK_CLOCK) {
            parser->event->ignores_rings = true;
            text_copy(parser->event->measure.unit, sizeof parser->event->measure.unit, "ns");
        }
    }
    return add_variant(parser, &software, attr);
}

/* A hybrid processor takes the type of core in the upper half of a generic event's config. */
static int add_on_core(struct name_parser *parser, const struct pmu *core,
                       struct perf_event_attr attr)
{
    bool on_hybrid = parser->cores.pmus.count > 1;
    if (on_hybrid && attr.type == PERF_TYPE_RAW)
        attr.type = core->type;
    else if (on_hybrid)
        attr.config |= (uint64_t)core->type << PERF_PMU_TYPE_SHIFT;
    return add_variant(parser, core, &attr);
}

/* Generic, cache and raw events count on one type of core each, so a hybrid needs several. */
static int add_on_cores(struct name_parser *parser, struct perf_event_attr attr)
{
    /* The event may open all the same: a container need not show the PMUs in sysfs. */
    static const struct pmu unlisted = {
        .name = "cpu", .type = PERF_TYPE_RAW, .class = PMU_CORE, .is_unlisted = true
    };
    int status = load_cores(parser);
    if (status == 0 && !parser->cores.pmus.count)
        return add_variant(parser, &unlisted, &attr);
    for (size_t i = 0; status == 0 && i < parser->cores.pmus.count; i++)
        status = add_on_core(parser, &parser->cores.pmus.items[i], attr);
    return status;
}

static int add_by_type(struct name_parser *parser, const struct perf_event_attr *attr)
{
    if (attr->type == PERF_TYPE_SOFTWARE || attr->type == PERF_TYPE_TRACEPOINT)
        return add_software(parser, attr);
    struct pmu pmu;
    bool is_generic = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
    int found = is_generic ? 0 : pmu_load_by_type(&pmu, attr->type, parser->why);
    if (found < 0)
        return found;
    return found ? add_variant(parser, &pmu, attr) : add_on_cores(parser, *attr);
}

/* mem:ADDRESS[/LENGTH][:rwx][:modifiers] */
static int parse_breakpoint(struct name_parser *parser, char *name)
{
    char *rest = name + strlen("mem:");
    char *length = strsep(&rest, ":");
    const char *address = strsep(&length, "/");
    const char *access = rest && *rest && strchr("rwxRWX", *rest) ? strsep(&rest, ":") : "rw";
    parser->modifiers = rest ? rest : "";

    struct perf_event_attr attr = { .type = PERF_TYPE_BREAKPOINT };
    attr.bp_type = (strpbrk(access, "rR") ? HW_BREAKPOINT_R : 0U) |
                   (strpbrk(access, "wW") ? HW_BREAKPOINT_W : 0U) |
                   (strpbrk(access, "xX") ? HW_BREAKPOINT_X : 0U);
    uint64_t start;
    uint64_t bytes = HW_BREAKPOINT_LEN_4;
#if defined(__x86_64__) || defined(__i386__)
    if (attr.bp_type == HW_BREAKPOINT_X)
        bytes = sizeof(long);
#endif
    if (!text_to_word(address, &start) || (length && !text_to_u64(length, &bytes)) ||
        access[strspn(access, "rwxRWX")] || bytes < 1 || bytes > HW_BREAKPOINT_LEN_8 ||
        attr.bp_type > HW_BREAKPOINT_X)
        return fail(parser->why, TALLY_E_INVALID,
                    "a breakpoint is mem:ADDRESS[/LENGTH][:ACCESS], with a length of 1 to 8 and an "
                    "access of r, w, rw or x");
    attr.bp_addr = start;
    attr.bp_len = bytes;
    return add_software(parser, &attr);
}

/* Encodes a native name, without the exclusions that libpfm4 adds. */
static int encode_native(struct name_parser *parser, const char *name, struct perf_event_attr *attr,
                         bool *event_exists, struct tally_error *why)
{
    struct perf_event_attr all = { 0 };
    int status = native_encode(name, &all, &parser->event->rings, event_exists, why);
    *attr = (struct perf_event_attr){
        .type = all.type, .config = all.config, .config1 = all.config1, .config2 = all.config2
    };
    return status;
}

/* Beside what sysfs lists, a core PMU takes a generic name, or a native one as its first term:
 * cpu_atom/instructions/, cpu/uops_issued.any,cmask=1/. */
static int add_terms(struct name_parser *parser, const struct pmu *pmu, const char *terms)
{
    struct pmu_measure *measure = &parser->event->measure;
    struct perf_event_attr attr = { .type = pmu->type };
    int status = pmu_apply_terms(pmu, terms, &attr, measure, parser->why);
    if (status == TALLY_E_NOT_FOUND && pmu->class == PMU_CORE) {
        uint64_t config;
        uint32_t type;
        if (perf_name_lookup(terms, &type, &config) && type != PERF_TYPE_SOFTWARE) {
            attr = (struct perf_event_attr){ .type = type, .config = config };
            return (status = load_cores(parser)) < 0 ? status : add_on_core(parser, pmu, attr);
        }
        char first[EVENT_NAME_LONGEST + 1];
        const char *others = strchrnul(terms, ',');
        snprintf(first, sizeof first, "%.*s", (int)(others - terms), terms);
        bool exists;
        if (!strchr(first, '=') && encode_native(parser, first, &attr, &exists, NULL) == 0 &&
            attr.type == pmu->type)
            status = pmu_apply_terms(pmu, others, &attr, measure, parser->why);
    }
    if (status < 0)
        return status;
    return pmu->class == PMU_SOFTWARE ? add_software(parser, &attr)
                                      : add_variant(parser, pmu, &attr);
}

/* Returns 1, or 0 if no PMU has that name. */
static int add_on_named_pmus(struct name_parser *parser, const char *pmu_name, const char *terms)
{
    struct pmu_list list;
    int status = pmu_list_named(&list, pmu_name, parser->why);
    for (size_t i = 0; status == 0 && i < list.pmus.count; i++)
        status = add_terms(parser, &list.pmus.items[i], terms);
    free(list.pmus.items);
    return status < 0 ? status : list.pmus.count > 0;
}

static int explain_missing_pmu(const char *name, struct tally_error *why)
{
    DIR *folder;
    int status = sysdir_open(why, &folder, PMU_FOLDER);
    if (status < 0)
        return status;
    error_set(why, TALLY_E_UNSUPPORTED, "this machine has no PMU called %s", name);
    struct suggestions nearest = { .typed = name };
    for (const char *entry; (entry = sysdir_next(folder));)
        suggest_offer(&nearest, entry);
    sysdir_close(folder);
    suggest_append(&nearest, why);
    return TALLY_E_UNSUPPORTED;
}

/* EVENT/TERMS/ changes the fields of a named event, as in mem-loads/ldlat=30/. */
static int parse_event_with_terms(struct name_parser *parser, char *name, const char *terms)
{
    int status = parse_name(parser, name);
    if (status == TALLY_E_NOT_FOUND)
        return explain_missing_pmu(name, parser->why);
    struct kernel_event *event = parser->event;
    for (size_t i = 0; status == 0 && i < event->variant_count; i++) {
        struct variant *variant = &event->variants[i];
        if (variant->attr.type != variant->pmu.type || variant->pmu.class == PMU_SOFTWARE)
            return fail(parser->why, TALLY_E_INVALID,
                        "'%s' is none of perf's terms, such as name, period, freq and call-graph; "
                        "a PMU's own terms go with a native or raw event",
                        terms);
        status =
            pmu_apply_terms(&variant->pmu, terms, &variant->attr, &event->measure, parser->why);
    }
    return status;
}

/* PMU/TERMS/[modifiers] or EVENT/TERMS/[modifiers]. An event that each type of core encodes in its
 * own way is PMU/TERMS/+PMU/TERMS/[modifiers]. */
static int parse_slashes(struct name_parser *parser, char *rest)
{
    char *head = text_trim(strsep(&rest, "/"));
    const char *terms = text_trim(strsep(&rest, "/"));
    if (!rest)
        return fail(parser->why, TALLY_E_INVALID, "it lacks its closing slash");
    int found = add_on_named_pmus(parser, head, terms);
    if (found == 0 && text_equal(head, "cpu"))
        return explain_no_pmu(parser->why);
    if (found == 0)
        found = parse_event_with_terms(parser, head, terms);
    if (found >= 0 && *parser->modifiers)
        return fail(parser->why, TALLY_E_INVALID, "write its modifiers behind the closing slash");
    if (found >= 0 && *rest == '+' && strchr(rest, '/') &&
        parser->event->variants[0].pmu.class == PMU_CORE)
        return parse_slashes(parser, rest + 1);
    parser->modifiers = rest;
    return found < 0 ? found : 0;
}

/* A sysfs event without its PMU stands for that event on every PMU of one family. */
static int parse_sysfs_alias(struct name_parser *parser, const char *name)
{
    struct pmu_list list;
    int status = pmu_list_named(&list, "*", parser->why);
    const struct pmu *first = NULL;
    for (size_t i = 0; status >= 0 && i < list.pmus.count; i++) {
        const struct pmu *pmu = &list.pmus.items[i];
        if ((status = pmu_has_event(pmu->name, name, parser->why)) <= 0)
            continue;
        first = first ? first : pmu;
        size_t family = pmu_family_length(pmu->name);
        if ((pmu->class == PMU_CORE && first->class == PMU_CORE) ||
            (family == pmu_family_length(first->name) && !strncmp(pmu->name, first->name, family)))
            status = add_terms(parser, pmu, name);
    }
    free(list.pmus.items);
    if (status < 0)
        return status;
    return first ? 0 : fail(parser->why, TALLY_E_NOT_FOUND, "there is no such event");
}

static int parse_tracepoint(struct name_parser *parser, const char *system, const char *rest)
{
    char name[EVENT_NAME_LONGEST + 1];
    parser->modifiers = strchrnul(rest, ':');
    snprintf(name, sizeof name, "%.*s", (int)(parser->modifiers - rest), rest);
    struct tracepoint tracepoint;
    int status = tracepoint_find(&tracepoint, system, name, parser->why);
    if (status < 0)
        return status;
    parser->event->kernel_only = !tracepoint.fires_in_user_mode;
    return add_software(
        parser, &(struct perf_event_attr){ .type = PERF_TYPE_TRACEPOINT, .config = tracepoint.id });
}

/* The model's own masks come first: only last parts that it refuses are read as modifiers. */
static int parse_native(struct name_parser *parser, const char *name, bool *event_exists)
{
    char shorter[EVENT_NAME_LONGEST + 1];
    text_copy(shorter, sizeof shorter, name);
    struct perf_event_attr attr;
    int status;
    while ((status = encode_native(parser, shorter, &attr, event_exists, parser->why)) < 0) {
        char *last = strrchr(shorter, ':');
        if (!*event_exists || !last || !event_is_modifiers(last) || status == TALLY_E_NO_MEMORY)
            return status;
        *last = '\0';
    }
    parser->modifiers = name + strlen(shorter);
    status = add_by_type(parser, &attr);
    if (status == 0 && parser->event->variants[0].pmu.class == PMU_UNCORE)
        parser->event->rings = 0;
    return status;
}

/* Cuts `name` up, and leaves parser->modifiers pointing into it. */
static int parse_name(struct name_parser *parser, char *name)
{
    if (text_starts(name, "mem:"))
        return parse_breakpoint(parser, name);
    if (strchr(name, '/'))
        return parse_slashes(parser, name);
    struct perf_event_attr attr;
    struct pentium4_event pentium4;
    int planned = pentium4_encode(name, &attr, &pentium4, parser->why);
    if (planned > 0) {
        parser->event->is_planned = true;
        parser->event->needs_company = pentium4.needs_company;
        parser->event->rings = pentium4.rings;
        parser->modifiers = pentium4.modifiers;
    }
    if (planned)
        return planned < 0 ? planned : add_on_cores(parser, attr);

    bool event_exists;
    const char *colon = strchrnul(name, ':');
    if (text_starts(colon, "::"))
        return parse_native(parser, name, &event_exists);
    char head[EVENT_NAME_LONGEST + 1];
    snprintf(head, sizeof head, "%.*s", (int)(colon - name), name);
    parser->modifiers = colon + (*colon == ':');
    bool may_be_tracepoint = !event_is_modifiers(colon);

    uint32_t type;
    uint64_t config;
    if (perf_name_lookup(head, &type, &config))
        return add_by_type(parser, &(struct perf_event_attr){ .type = type, .config = config });
    if (!may_be_tracepoint && perf_name_raw(head, &config))
        return add_on_cores(parser,
                            (struct perf_event_attr){ .type = PERF_TYPE_RAW, .config = config });

    int status = may_be_tracepoint ? parse_tracepoint(parser, head, colon + 1)
                                   : parse_sysfs_alias(parser, head);
    if (status == 0 || status == TALLY_E_LIMIT || status == TALLY_E_NO_MEMORY)
        return status;
    struct tally_error first_try = *parser->why;
    status = parse_native(parser, name, &event_exists);
    /* Even if tracefs is closed to us, a capital marks a misspelt native name as no tracepoint. */
    bool looks_native = may_be_tracepoint && text_lower(*head) != *head;
    if (status < 0 && !event_exists && !looks_native && first_try.code != TALLY_E_NOT_FOUND)
        return error_copy(parser->why, &first_try);
    return status;
}

/* With nothing between its slashes, NAME// is an event of that name or else a PMU's event 0. */
static int parse_name_or_pmu(struct name_parser *parser, char *name, bool may_be_pmu)
{
    int status = parse_name(parser, name);
    if (status != TALLY_E_NOT_FOUND || !may_be_pmu)
        return status;
    const char *pmu_name = strsep(&name, ":");
    parser->modifiers = name ? name : "";
    int found = add_on_named_pmus(parser, pmu_name, "");
    return found > 0 ? 0 : found < 0 ? found : status;
}

/* Of several variants, those of other types of core go. An uncore is read on the CPU given. */
static int keep_to_cpu(struct kernel_event *event, int cpu, struct tally_error *why)
{
    size_t kept = 0;
    for (size_t i = 0; i < event->variant_count; i++) {
        struct variant variant = event->variants[i];
        if (variant.pmu.class == PMU_CORE && variant.pmu.has_cpus &&
            !cpus_has(&variant.pmu.cpus, cpu))
            continue;
        variant.pmu.cpus = (struct cpus){ 0 };
        cpus_add(&variant.pmu.cpus, cpu);
        variant.pmu.has_cpus = variant.pmu.only_on_cpus = true;
        event->variants[kept++] = variant;
    }
    event->variant_count = kept;
    return kept ? 0 : fail(why, TALLY_E_UNSUPPORTED, "its PMU does not count on CPU %d", cpu);
}

/* With its small cores switched off, all of a hybrid processor's CPUs are those of cpu_core. */
static int keep_to_type(struct kernel_event *event, const char *name, struct tally_error *why)
{
    struct pmu type;
    int found = pmu_load(&type, name, why);
    if (found == 0 && !text_equal(name, "cpu_core"))
        return fail(why, TALLY_E_UNSUPPORTED, "this machine has no PMU called %s", name);
    for (size_t i = 0; found > 0 && i < event->variant_count; i++) {
        struct pmu *pmu = &event->variants[i].pmu;
        if (pmu->has_cpus)
            return fail(why, TALLY_E_INVALID, "%s has CPUs of its own; drop cpu=%s", pmu->name,
                        name);
        pmu->cpus = type.cpus;
        pmu->has_cpus = pmu->only_on_cpus = true;
    }
    return found < 0 ? found : 0;
}

static int apply_options(struct kernel_event *event, const struct event_options *options,
                         struct tally_error *why)
{
    event->rings |= options->rings;
    event->with_hypervisor = options->hypervisor;
    event->is_summand = options->is_summand;
    for (size_t i = 0; i < event->variant_count; i++) {
        struct perf_event_attr *attr = &event->variants[i].attr;
        attr->exclude_host = options->guest && !options->host;
        attr->exclude_guest = options->host && !options->guest;
        attr->exclude_idle = options->not_idle;
        attr->pinned = options->pinned;
        attr->exclusive = options->exclusive;
    }
    if (*options->cpus_of)
        return keep_to_type(event, options->cpus_of, why);
    return options->on_one_cpu ? keep_to_cpu(event, options->cpu, why) : 0;
}

/* Recognised by encoding, since sysfs, libpfm4 and raw codes all spell these. */
static int mark_topdown(struct variant *variant, struct tally_error *why)
{
    enum {
        FIRST_FRACTION = 0x8000,
        EVENT_SELECT = 0xff
    };
    uint64_t config = variant->attr.config;
    if (variant->attr.type != variant->pmu.type || config & EVENT_SELECT)
        return 0;
    struct perf_event_attr slots = { 0 };
    int status = pmu_has_event(variant->pmu.name, "slots", why);
    if (status <= 0)
        return status;
    status = pmu_apply_terms(&variant->pmu, "slots", &slots, &(struct pmu_measure){ 0 }, why);
    variant->needs_slots = config == slots.config || (config & 0xffff) >= FIRST_FRACTION;
    variant->slots_config = slots.config;
    return status;
}

static int describe_cores(struct name_parser *parser)
{
    struct kernel_event *event = parser->event;
    if (event->variants[0].pmu.class != PMU_CORE)
        return 0;
    int status = load_cores(parser);
    event->covers_all_cores = event->variant_count >= parser->cores.pmus.count;
    for (size_t i = 0; status == 0 && i < event->variant_count; i++) {
        event->variants[i].on_hybrid = parser->cores.pmus.count > 1;
        status = mark_topdown(&event->variants[i], parser->why);
    }
    return status;
}

int kernel_event_parse(struct kernel_event **event, const char *name, struct event_options *options,
                       struct tally_error *why)
{
    *event = NULL;
    char copy[EVENT_NAME_LONGEST + 1];
    if (!text_copy(copy, sizeof copy, name))
        return fail(why, TALLY_E_LIMIT, "a name takes at most %d characters", EVENT_NAME_LONGEST);
    struct tally_error cause;
    struct name_parser parser = { .modifiers = "",
                                  .event = calloc(1, sizeof **event),
                                  .why = &cause };
    if (!parser.event)
        return fail_memory(why);
    parser.event->measure.scale = 1;

    int status = parse_name_or_pmu(&parser, copy, options->may_be_pmu);
    if (status == 0)
        status = event_add_modifiers(options, parser.modifiers, &cause);
    if (status == 0)
        status = apply_options(parser.event, options, &cause);
    if (status == 0 && parser.event->measure.is_snapshot)
        status = fail(&cause, TALLY_E_UNSUPPORTED, "it shows a level, which cannot be counted");
    if (status == 0)
        status = describe_cores(&parser);
    free(parser.cores.pmus.items);
    if (status < 0) {
        free(parser.event);
        return error_copy(why, &cause);
    }
    *event = parser.event;
    return 0;
}

void kernel_event_set_rings(struct kernel_event *event, uint32_t rings)
{
    for (size_t i = 0; i < event->variant_count; i++) {
        struct perf_event_attr *attr = &event->variants[i].attr;
        attr->size = sizeof *attr;
        attr->exclude_user = !(rings & TALLY_RING_USER);
        attr->exclude_kernel = !(rings & TALLY_RING_KERNEL);
        attr->exclude_hv = rings != TALLY_RING_BOTH && !event->with_hypervisor;
    }
}
