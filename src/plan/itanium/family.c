/* Which Itanium events can be counted under the settings, and beside which others. */
#include "plan/itanium/itanium.h"
#include "plan/solver.h"

#include <string.h>

static const struct modifier modifiers[] = {
    [VALUE_THRESHOLD] = { "threshold,thr,thres,c", "threshold", NULL, 7 },
    [VALUE_ISM] = { "ism", "ism", "both,ia32,ia64", ISM_IA64 },
};

/* The values that are claimed for the branch trace. */
enum {
    TRACE_RUNS,
    TRACE_STOPPED
};

static int check_support(const struct tally_pmu *pmu, const struct pmu_event *event,
                         struct tally_error *why)
{
    const struct itanium *ia64 = pmu->family_data;
    const struct itanium_settings *settings = &ia64->settings;
    static const char *const filters[] = { [SUPPORT_IRANGE] = "an instruction range",
                                           [SUPPORT_DRANGE] = "a data range",
                                           [SUPPORT_OPCM] = "an opcode matcher" };
    const struct itanium_event *traits = traits_of(pmu, event);
    int lacking = bits_next(itanium_needed_support(settings) & ~traits->supports, -1);
    if (lacking >= 0) {
        struct words word = { 0 };
        list_word(&word, SUPPORT_NAMES, (uint64_t)lacking);
        return fail(why, TALLY_E_UNSUPPORTED,
                    "%s cannot be limited by %s; `tally list --pmu %s --supports %s` names the "
                    "events that can",
                    event->name, filters[lacking], pmu->model->name, word.text);
    }
    if (settings->matchers[1].on && model_number(pmu, "matcher1_retired_only") && !traits->retired)
        return fail(why, TALLY_E_UNSUPPORTED,
                    "%s cannot run beside opcode matcher 1, which on %s allows only "
                    "IA64_INST_RETIRED and its tagged forms; use opcm0",
                    event->name, pmu->model->name);
    return 0;
}

/* The settings hold for every pass, so an event that conflicts with them fits none. */
static int check_units(const struct tally_pmu *pmu, const struct pmu_event *event,
                       struct tally_error *why)
{
    const struct itanium *ia64 = pmu->family_data;
    const struct itanium_settings *settings = &ia64->settings;
    const struct itanium_event *traits = traits_of(pmu, event);
    const char *rule = NULL;
    if (traits->unit < EAR_COUNT &&
        !captures_agree(&traits->capture, &settings->ears[traits->unit]))
        rule = pmu->resource_rules[ia64->ear_resources[traits->unit]];
    if ((traits->unit == UNIT_BTB && stops_trace(ia64, &settings->ears[UNIT_DEAR])) ||
        (traits->unit == UNIT_DEAR && settings->btb && stops_trace(ia64, &traits->capture)))
        rule = pmu->resource_rules[ia64->trace_resource];
    if (traits->unit == UNIT_BTB && settings->ipear)
        rule = "the IP-EAR and the branch trace record into the same registers";
    if (!rule)
        return 0;
    return fail(why, TALLY_E_CONFLICT, "%s cannot be counted with these settings: %s", event->name,
                rule);
}

static int check(const struct tally_pmu *pmu, struct event_spec *spec, struct tally_error *why)
{
    const struct itanium *ia64 = pmu->family_data;
    if (!spec->values[VALUE_THRESHOLD])
        spec->values[VALUE_THRESHOLD] = (uint8_t)ia64->settings.threshold;

    const struct reg *control = pmu->control_of[bits_next(pmu->info.counters, -1)];
    uint64_t fixed_ism = field_get(control->layout, "ism", control->fixed);
    if (fixed_ism && spec->values[VALUE_ISM] && spec->values[VALUE_ISM] != fixed_ism)
        return fail(why, TALLY_E_UNSUPPORTED, "%s: %s counts IA-64 code only, so ism is ia64",
                    spec->event->name, pmu->model->name);
    if (fixed_ism)
        spec->values[VALUE_ISM] = 0;

    int status = check_support(pmu, spec->event, why);
    return status < 0 ? status : check_units(pmu, spec->event, why);
}

static const char *caveat(const struct tally_pmu *pmu, const struct event_spec *spec)
{
    const struct opcode_matcher *matchers = itanium_of(pmu)->settings.matchers;
    const struct itanium_event *traits = traits_of(pmu, spec->event);
    if (spec->values[VALUE_THRESHOLD] >= traits->most)
        return "it never happens more often in a cycle than its threshold, so it will count 0";
    if (!matchers[traits->matcher].on && matchers[!traits->matcher].on)
        return traits->matcher ? "it sees only opcode matcher 1, which is not set"
                               : "it sees only opcode matcher 0, which is not set";
    return NULL;
}

/* A follower gets its leader's unit mask. That does no harm to an event that has no variants. */
static bool ignores_umask(const struct tally_pmu *pmu, const struct pmu_event *event)
{
    const struct itanium_event *traits = traits_of(pmu, event);
    for (const struct pmu_event *other = pmu->events; other < pmu->events + pmu->event_count;
         other++)
        if (other->code == event->code && other->umask &&
            traits_of(pmu, other)->set == traits->set &&
            strcmp(traits_of(pmu, other)->group, traits->group) == 0)
            return false;
    return true;
}

/* NULL when memory runs out. */
static struct candidate *add_candidate(const struct tally_pmu *pmu, struct counter_request *request,
                                       struct arena *arena, uint32_t counters)
{
    const struct itanium *ia64 = pmu->family_data;
    const struct itanium_event *traits = traits_of(pmu, request->spec.event);
    struct candidate *candidate =
        request_add_candidate(request, arena, *traits->group ? 2 * ia64->bank_count : 1,
                              counters & request->spec.event->counters);
    if (!candidate)
        return NULL;
    if (traits->cancels)
        candidate_claim(candidate, ia64->cancel_resource, request->unique);
    if (traits->capture.on)
        candidate_claim(candidate, ia64->ear_resources[traits->unit],
                        (uint32_t)(traits->capture.mode << 8 | traits->capture.umask));
    if (traits->unit == UNIT_BTB)
        candidate_claim(candidate, ia64->trace_resource, TRACE_RUNS);
    if (traits->unit == UNIT_DEAR && stops_trace(ia64, &traits->capture))
        candidate_claim(candidate, ia64->trace_resource, TRACE_STOPPED);
    return candidate;
}

static void add_bank_candidates(const struct tally_pmu *pmu, struct counter_request *request,
                                struct arena *arena, const struct counter_bank *bank)
{
    const struct pmu_event *event = request->spec.event;
    uint32_t set = traits_of(pmu, event)->set;
    struct candidate *leader = add_candidate(pmu, request, arena, BIT32(bank->leader));
    struct candidate *follower =
        leader ? add_candidate(pmu, request, arena, bank->followers) : NULL;
    if (!follower)
        return;
    leader->leads = follower->follows = BIT(bank->set_resource);
    candidate_claim(leader, bank->set_resource, set);
    candidate_claim(follower, bank->set_resource, set);
    if (!(bank->one_umask & BIT(set)))
        return;
    candidate_claim(leader, bank->umask_resource, event->umask);
    if (!ignores_umask(pmu, event))
        candidate_claim(follower, bank->umask_resource, event->umask);
}

static void add_candidates(const struct tally_pmu *pmu, struct counter_request *request,
                           struct arena *arena)
{
    const struct itanium *ia64 = pmu->family_data;
    const char *group = traits_of(pmu, request->spec.event)->group;
    if (!*group)
        add_candidate(pmu, request, arena, UINT32_MAX);
    for (size_t i = 0; i < ia64->bank_count; i++)
        if (strcmp(ia64->banks[i].group, group) == 0)
            add_bank_candidates(pmu, request, arena, &ia64->banks[i]);
}

const struct pmu_family itanium_family = {
    .modifiers = modifiers,
    .modifier_count = COUNT_OF(modifiers),
    .open = itanium_open,
    .check = check,
    .caveat = caveat,
    .add_candidates = add_candidates,
    .encode = itanium_encode,
    .decode = itanium_decode,

};
