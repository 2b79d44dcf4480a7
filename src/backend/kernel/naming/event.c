#include "backend/kernel/naming/event.h"

#include "backend/kernel/diagnosis/refusal.h"
#include "backend/kernel/naming/pfm.h"
#include "backend/kernel/naming/tracepoints.h"
#include "backend/kernel/scheduling/pentium4.h"
#include "backend/kernel/system/files.h"
#include "base/suggest.h"
#include "base/text.h"
#include "catalog/event_list.h"
#include "catalog/perf_names.h"

#include <linux/hw_breakpoint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MODIFIERS "ukhIGHpPDe"

/* An event while its name is taken apart. */
struct draft {
    char *name; /* a copy, which parsers cut up */
    const char *modifiers;
    struct kernel_event *event;
    struct tally_error *why;
};

static int add_variant(struct draft *draft, const struct pmu *pmu,
                       const struct perf_event_attr *attr)
{
    size_t count = draft->event->variant_count;
    struct kernel_event *event =
        realloc(draft->event, sizeof *event + (count + 1) * sizeof *event->variants);
    if (!event)
        return fail_memory(draft->why);
    event->variants[event->variant_count++] = (struct variant){ .attr = *attr, .pmu = *pmu };
    draft->event = event;
    return 0;
}

static int add_software(struct draft *draft, const struct perf_event_attr *attr)
{
    static const struct pmu software = { .name = "software", .type = PERF_TYPE_SOFTWARE };
    if (attr->type == PERF_TYPE_SOFTWARE) {
        uint64_t config = attr->config;
        draft->event->kernel_only = config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
                                    config == PERF_COUNT_SW_CPU_MIGRATIONS ||
                                    config == PERF_COUNT_SW_CGROUP_SWITCHES;
        if (config == PERF_COUNT_SW_CPU_CLOCK || config == PERF_COUNT_SW_TASK_CLOCK) {
            draft->event->ignores_rings = true;
            text_copy(draft->event->measure.unit, sizeof draft->event->measure.unit, "ns");
        }
    }
    return add_variant(draft, &software, attr);
}

/* Generic, cache and raw events count on one type of core each, so a hybrid needs several. */
static int add_on_cores(struct draft *draft, struct perf_event_attr attr)
{
    static const struct pmu unlisted = { .name = "cpu", .type = PERF_TYPE_RAW, .class = PMU_CORE };
    struct pmu_list cores;
    int status = pmu_list_cores(&cores, draft->why);
    if (status == 0 && cores.pmus.count < 2)
        status = add_variant(draft, cores.pmus.count ? cores.pmus.items : &unlisted, &attr);
    for (size_t i = 0; status == 0 && cores.pmus.count > 1 && i < cores.pmus.count; i++) {
        struct perf_event_attr own = attr;
        if (attr.type == PERF_TYPE_RAW)
            own.type = cores.pmus.items[i].type;
        else
            own.config |= (uint64_t)cores.pmus.items[i].type << PERF_PMU_TYPE_SHIFT;
        status = add_variant(draft, &cores.pmus.items[i], &own);
    }
    free(cores.pmus.items);
    return status;
}

static int add_by_type(struct draft *draft, const struct perf_event_attr *attr)
{
    if (attr->type == PERF_TYPE_SOFTWARE || attr->type == PERF_TYPE_TRACEPOINT)
        return add_software(draft, attr);
    if (attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE)
        return add_on_cores(draft, *attr);
    struct pmu pmu;
    if (pmu_load_by_type(&pmu, attr->type))
        return add_variant(draft, &pmu, attr);
    return add_on_cores(draft, *attr);
}

/* mem:ADDRESS[/LENGTH][:rwx][:modifiers] */
static int parse_breakpoint(struct draft *draft)
{
    char *rest = draft->name + strlen("mem:");
    char *length = strsep(&rest, ":");
    const char *address = strsep(&length, "/");
    const char *access = rest && *rest && strchr("rwxRWX", *rest) ? strsep(&rest, ":") : "rw";
    draft->modifiers = rest;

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
        return fail(draft->why, TALLY_E_INVALID,
                    "a breakpoint is mem:ADDRESS[/LENGTH][:ACCESS], with a length of 1 to 8 and an "
                    "access of r, w, rw or x");
    attr.bp_addr = start;
    attr.bp_len = bytes;
    return add_software(draft, &attr);
}

static int add_terms(struct draft *draft, const struct pmu *pmu, const char *terms, bool on_hybrid)
{
    struct perf_event_attr attr = { .type = pmu->type };
    uint64_t config;
    uint32_t type;
    if (pmu->class == PMU_CORE && !pmu_has_event(pmu->name, terms) &&
        perf_name_lookup(terms, &type, &config) && type != PERF_TYPE_SOFTWARE) {
        attr.type = type;
        attr.config = config | (on_hybrid ? (uint64_t)pmu->type << PERF_PMU_TYPE_SHIFT : 0);
        return add_variant(draft, pmu, &attr);
    }
    int status = pmu_apply_terms(pmu, terms, &attr, &draft->event->measure, draft->why);
    if (status < 0)
        return status;
    return pmu->class == PMU_SOFTWARE ? add_software(draft, &attr) : add_variant(draft, pmu, &attr);
}

static size_t count_core_types(void)
{
    struct pmu_list cores;
    pmu_list_cores(&cores, NULL);
    free(cores.pmus.items);
    return cores.pmus.count;
}

static int explain_missing_pmu(const struct draft *draft, const char *name)
{
    if (text_equal(name, "cpu"))
        return explain_no_pmu(draft->why);
    error_set(draft->why, TALLY_E_UNSUPPORTED, "this machine has no PMU called %s", name);
    struct suggestions nearest = { .typed = name };
    DIR *folder = folder_open(PMU_FOLDER);
    for (const char *entry; (entry = folder_next(folder));)
        suggest_offer(&nearest, entry);
    folder_close(folder);
    suggest_append(&nearest, draft->why);
    return TALLY_E_UNSUPPORTED;
}

/* PMU/TERMS/[modifiers] */
static int parse_sysfs(struct draft *draft)
{
    char *rest = draft->name;
    const char *pmu_name = text_trim(strsep(&rest, "/"));
    const char *terms = text_trim(strsep(&rest, "/"));
    if (!rest)
        return fail(draft->why, TALLY_E_INVALID, "it lacks its closing slash");
    draft->modifiers = rest + (*rest == ':');

    struct pmu_list list;
    int status = pmu_list_named(&list, pmu_name, draft->why);
    if (status == 0 && !list.pmus.count)
        status = explain_missing_pmu(draft, pmu_name);
    bool on_hybrid = count_core_types() > 1;
    for (size_t i = 0; status == 0 && i < list.pmus.count; i++)
        status = add_terms(draft, &list.pmus.items[i], terms, on_hybrid);
    free(list.pmus.items);
    return status;
}

/* A sysfs event without its PMU stands for that event on every PMU of one family. */
static int parse_sysfs_alias(struct draft *draft, const char *name)
{
    struct pmu_list list;
    int status = pmu_list_named(&list, "*", draft->why);
    const struct pmu *first = NULL;
    for (size_t i = 0; status == 0 && i < list.pmus.count; i++) {
        const struct pmu *pmu = &list.pmus.items[i];
        if (!pmu_has_event(pmu->name, name))
            continue;
        first = first ? first : pmu;
        size_t family = pmu_family_length(pmu->name);
        if ((pmu->class == PMU_CORE && first->class == PMU_CORE) ||
            (family == pmu_family_length(first->name) && !strncmp(pmu->name, first->name, family)))
            status = add_terms(draft, pmu, name, false);
    }
    free(list.pmus.items);
    return status == 0 && !first ? fail(draft->why, TALLY_E_NOT_FOUND, "there is no such event")
                                 : status;
}

static int parse_tracepoint(struct draft *draft, const char *system, char *rest)
{
    const char *name = strsep(&rest, ":");
    struct tracepoint tracepoint;
    int status = tracepoint_find(&tracepoint, system, name, draft->why);
    if (status < 0)
        return status;
    draft->modifiers = rest;
    draft->event->kernel_only = !tracepoint.fires_in_user_mode;
    return add_software(
        draft, &(struct perf_event_attr){ .type = PERF_TYPE_TRACEPOINT, .config = tracepoint.id });
}

static bool only_modifiers(const char *text)
{
    return !text[strspn(text, MODIFIERS ":")];
}

/* The model's own masks come first; only a last part that it refuses is read as perf's. */
static int parse_native(struct draft *draft, const char *name, bool *event_exists)
{
    struct perf_event_attr attr = { 0 };
    uint32_t *rings = &draft->event->rings;
    int status = native_encode(name, &attr, rings, event_exists, draft->why);
    draft->modifiers = NULL;
    const char *last = strrchr(name, ':');
    if (status < 0 && *event_exists && last && only_modifiers(last)) {
        char shorter[EVENT_NAME_LONGEST + 1];
        snprintf(shorter, sizeof shorter, "%.*s", (int)(last - name), name);
        status = native_encode(shorter, &attr, rings, event_exists, draft->why);
        draft->modifiers = last + 1;
    }
    if (status < 0)
        return status;
    status = add_by_type(draft, &(struct perf_event_attr){ .type = attr.type,
                                                           .config = attr.config,
                                                           .config1 = attr.config1,
                                                           .config2 = attr.config2 });
    if (status == 0 && draft->event->variants[0].pmu.class == PMU_UNCORE)
        draft->event->rings = 0;
    return status;
}

static int parse_name(struct draft *draft, const char *name)
{
    if (text_starts(name, "mem:"))
        return parse_breakpoint(draft);
    if (strchr(name, '/'))
        return parse_sysfs(draft);
    struct perf_event_attr attr;
    int planned = pentium4_encode(name, &attr, draft->event, &draft->modifiers, draft->why);
    if (planned)
        return planned < 0 ? planned : add_on_cores(draft, attr);

    char *rest = draft->name;
    const char *head = strsep(&rest, ":");
    bool qualified = rest && *rest == ':';
    bool may_be_tracepoint = rest && !qualified && !only_modifiers(rest);
    draft->modifiers = rest;

    uint32_t type;
    uint64_t config;
    if (!qualified && perf_name_lookup(head, &type, &config))
        return add_by_type(draft, &(struct perf_event_attr){ .type = type, .config = config });
    if (!qualified && !may_be_tracepoint && perf_name_raw(head, &config))
        return add_on_cores(draft,
                            (struct perf_event_attr){ .type = PERF_TYPE_RAW, .config = config });

    struct tally_error first_try = { .code = TALLY_E_NOT_FOUND };
    if (!qualified) {
        struct tally_error *why = draft->why;
        draft->why = &first_try;
        int status = may_be_tracepoint ? parse_tracepoint(draft, head, rest)
                                       : parse_sysfs_alias(draft, head);
        draft->why = why;
        if (status == 0)
            return 0;
    }
    bool event_exists;
    int status = parse_native(draft, name, &event_exists);
    /* Where tracefs is closed to us, capitals still tell a misspelt native name from a tracepoint.
     */
    bool looks_native = may_be_tracepoint && text_lower(*head) != *head;
    if (status < 0 && !event_exists && !looks_native && first_try.code != TALLY_E_NOT_FOUND)
        return error_copy(draft->why, &first_try);
    return status;
}

static void apply_modifier(struct perf_event_attr *attr, char modifier, const char *all)
{
    bool guest = strchr(all, 'G');
    bool host = strchr(all, 'H');
    attr->exclude_host = guest && !host;
    attr->exclude_guest = host && !guest;
    attr->exclude_idle |= modifier == 'I';
    attr->pinned |= modifier == 'D';
    attr->exclusive |= modifier == 'e';
    if (modifier == 'p' && attr->precise_ip < 3)
        attr->precise_ip++;
}

static int apply_modifiers(const struct draft *draft)
{
    const char *modifiers = draft->modifiers ? draft->modifiers : "";
    if (!only_modifiers(modifiers))
        return fail(draft->why, TALLY_E_INVALID,
                    "'%s' is no modifier; there are u (user), k (kernel), G (guest), H (host), "
                    "I (not idle), p (precise), D (pinned) and e (exclusive)",
                    modifiers);
    uint32_t rings = (strchr(modifiers, 'u') ? TALLY_RING_USER : 0U) |
                     (strchr(modifiers, 'k') ? TALLY_RING_KERNEL : 0U);
    if (strchr(modifiers, 'h') && rings != TALLY_RING_BOTH)
        return fail(draft->why, TALLY_E_UNSUPPORTED,
                    "the hypervisor is counted only together with both other rings");
    draft->event->rings |= rings;
    for (const char *modifier = modifiers; *modifier; modifier++)
        for (size_t i = 0; i < draft->event->variant_count; i++)
            apply_modifier(&draft->event->variants[i].attr, *modifier, modifiers);
    return 0;
}

/* Recognised by encoding, since sysfs, libpfm4 and raw codes all spell these. */
static void mark_topdown(struct variant *variant)
{
    enum {
        FIRST_FRACTION = 0x8000,
        EVENT_SELECT = 0xff
    };
    uint64_t config = variant->attr.config;
    if (variant->attr.type != variant->pmu.type || config & EVENT_SELECT ||
        !pmu_has_event(variant->pmu.name, "slots"))
        return;
    struct perf_event_attr slots = { 0 };
    struct pmu_measure measure;
    if (pmu_apply_terms(&variant->pmu, "slots", &slots, &measure, NULL) == 0) {
        variant->needs_slots = config == slots.config || (config & 0xffff) >= FIRST_FRACTION;
        variant->slots_config = slots.config;
    }
}

static void describe_cores(struct kernel_event *event)
{
    if (event->variants[0].pmu.class != PMU_CORE)
        return;
    size_t core_types = event->variants[0].pmu.has_cpus ? count_core_types() : 1;
    event->covers_all_cores = event->variant_count >= core_types;
    for (size_t i = 0; i < event->variant_count; i++) {
        event->variants[i].on_hybrid = core_types > 1;
        mark_topdown(&event->variants[i]);
    }
}

int kernel_event_parse(struct kernel_event **event, const char *name, struct tally_error *why)
{
    *event = NULL;
    char copy[EVENT_NAME_LONGEST + 1];
    struct draft draft = { .name = copy, .why = why };
    if (!text_copy(copy, sizeof copy, name))
        return fail(why, TALLY_E_LIMIT, "a name takes at most %d characters", EVENT_NAME_LONGEST);
    draft.event = calloc(1, sizeof *draft.event);
    if (!draft.event)
        return fail_memory(why);
    draft.event->measure.scale = 1;

    int status = parse_name(&draft, name);
    if (status == 0)
        status = apply_modifiers(&draft);
    if (status == 0 && draft.event->measure.is_snapshot)
        status = fail(why, TALLY_E_UNSUPPORTED, "it shows a level, which cannot be counted");
    if (status < 0) {
        free(draft.event);
        return status;
    }
    describe_cores(draft.event);
    *event = draft.event;
    return 0;
}

void kernel_event_set_rings(struct kernel_event *event, uint32_t rings)
{
    for (size_t i = 0; i < event->variant_count; i++) {
        struct perf_event_attr *attr = &event->variants[i].attr;
        attr->size = sizeof *attr;
        attr->exclude_user = !(rings & TALLY_RING_USER);
        attr->exclude_kernel = !(rings & TALLY_RING_KERNEL);
        attr->exclude_hv = rings != TALLY_RING_BOTH;
    }
}
