/* Which Itanium events can be counted under the settings, and beside which others. */
#include "plan/itanium/itanium.h"
#include "plan/solver.h"

#include <string.h>

static const struct modifier modifiers[] = {
    [VALUE_THRESHOLD] = { "threshold,thr,thres,c", "threshold", NULL, 7 },
    [VALUE_ISM] = { "ism", "ism", "both,ia32,ia64", ISM_IA64 },
};

/* The values of the trace key. */
enum {
    TRACE_RUNS,
    TRACE_STOPPED
};

static int check_support(const struct tally_pmu *pmu, const struct event *event,
                         struct tally_error *why)
{
    const struct itanium *own = pmu->own;
    const struct settings *settings = &own->settings;
    static const char *const filters[] = { [SUPPORT_IRANGE] = "an instruction range",
                                           [SUPPORT_DRANGE] = "a data range",
                                           [SUPPORT_OPCM] = "an opcode matcher" };
    const struct facts *facts = facts_of(pmu, event);
    int lacking = bits_next(itanium_needed_support(settings) & ~facts->supports, -1);
    if (lacking >= 0) {
        struct words word = { 0 };
        list_word(&word, SUPPORT_NAMES, (uint64_t)lacking);
        return fail(why, TALLY_E_UNSUPPORTED,
                    "%s cannot be limited by %s; `tally list --pmu %s --supports %s` names the "
                    "events that can",
                    event->name, filters[lacking], pmu->model->name, word.text);
    }
    if (settings->matchers[1].on && own->matcher1_retired_only && !facts->retired)
        return fail(why, TALLY_E_UNSUPPORTED,
                    "%s cannot run beside opcode matcher 1, which on %s allows only "
                    "IA64_INST_RETIRED and its tagged forms; use opcm0",
                    event->name, pmu->model->name);
    return 0;
}

/* The settings hold for every pass, so an event that is at odds with them fits none. */
static int check_units(const struct tally_pmu *pmu, const struct event *event,
                       struct tally_error *why)
{
    const struct itanium *own = pmu->own;
    const struct settings *settings = &own->settings;
    const struct facts *facts = facts_of(pmu, event);
    const char *rule = NULL;
    if (facts->unit < EAR_COUNT && !captures_agree(&facts->capture, &settings->ears[facts->unit]))
        rule = pmu->keys[own->ear_keys[facts->unit]].rule;
    if ((facts->unit == UNIT_BTB && stops_trace(own, &settings->ears[UNIT_DEAR])) ||
        (facts->unit == UNIT_DEAR && settings->btb && stops_trace(own, &facts->capture)))
        rule = pmu->keys[own->trace_key].rule;
    if (facts->unit == UNIT_BTB && settings->ipear)
        rule = "the IP-EAR and the branch trace record into the same registers";
    if (!rule)
        return 0;
    return fail(why, TALLY_E_CONFLICT, "%s cannot be counted with these settings: %s", event->name,
                rule);
}

static int check(const struct tally_pmu *pmu, struct spec *spec, struct tally_error *why)
{
    const struct itanium *own = pmu->own;
    if (!spec->values[VALUE_THRESHOLD])
        spec->values[VALUE_THRESHOLD] = own->settings.threshold;

    const struct reg *control = pmu->control_of[bits_next(pmu->info.counters, -1)];
    uint64_t fixed_ism = field_get(control->layout, "ism", itanium_bits(pmu, control, "fixed"));
    if (fixed_ism && spec->values[VALUE_ISM] && spec->values[VALUE_ISM] != fixed_ism)
        return fail(why, TALLY_E_UNSUPPORTED, "%s: %s counts IA-64 code only, so ism is ia64",
                    spec->event->name, pmu->model->name);
    if (fixed_ism)
        spec->values[VALUE_ISM] = 0;

    int status = check_support(pmu, spec->event, why);
    return status < 0 ? status : check_units(pmu, spec->event, why);
}

static const char *caveat(const struct tally_pmu *pmu, const struct spec *spec)
{
    const struct matcher *matchers = ((const struct itanium *)pmu->own)->settings.matchers;
    const struct facts *facts = facts_of(pmu, spec->event);
    if (spec->values[VALUE_THRESHOLD] >= facts->most)
        return "it never happens more often in a cycle than its threshold, so it will count 0";
    if (!matchers[facts->matcher].on && matchers[!facts->matcher].on)
        return facts->matcher ? "it sees only opcode matcher 1, which is not set"
                              : "it sees only opcode matcher 0, which is not set";
    return NULL;
}

/* A follower gets its leader's unit mask. That does no harm to an event that has no variants. */
static bool ignores_umask(const struct tally_pmu *pmu, const struct event *event)
{
    const struct facts *facts = facts_of(pmu, event);
    for (const struct event *other = pmu->events; other < pmu->events + pmu->event_count; other++)
        if (other->code == event->code && other->umask && facts_of(pmu, other)->set == facts->set &&
            strcmp(facts_of(pmu, other)->group, facts->group) == 0)
            return false;
    return true;
}

/* NULL when memory runs out. */
static struct choice *offer_counters(const struct tally_pmu *pmu, struct need *need,
                                     struct arena *arena, uint32_t counters)
{
    const struct itanium *own = pmu->own;
    const struct facts *facts = facts_of(pmu, need->spec.event);
    struct choice *choice = need_offer(need, arena, *facts->group ? 2 * own->bank_count : 1,
                                       counters & need->spec.event->counters);
    if (!choice)
        return NULL;
    if (facts->cancels)
        choice_claim(choice, own->cancel_key, need->unique);
    if (facts->capture.on)
        choice_claim(choice, own->ear_keys[facts->unit],
                     (uint32_t)facts->capture.mode << 8 | facts->capture.umask);
    if (facts->unit == UNIT_BTB)
        choice_claim(choice, own->trace_key, TRACE_RUNS);
    if (facts->unit == UNIT_DEAR && stops_trace(own, &facts->capture))
        choice_claim(choice, own->trace_key, TRACE_STOPPED);
    return choice;
}

static void offer_bank(const struct tally_pmu *pmu, struct need *need, struct arena *arena,
                       const struct bank *bank)
{
    const struct event *event = need->spec.event;
    uint32_t set = facts_of(pmu, event)->set;
    struct choice *leader = offer_counters(pmu, need, arena, BIT32(bank->leader));
    struct choice *follower = leader ? offer_counters(pmu, need, arena, bank->followers) : NULL;
    if (!follower)
        return;
    leader->leads = follower->follows = BIT(bank->set_key);
    choice_claim(leader, bank->set_key, set);
    choice_claim(follower, bank->set_key, set);
    if (!(bank->one_umask & BIT(set)))
        return;
    choice_claim(leader, bank->umask_key, event->umask);
    if (!ignores_umask(pmu, event))
        choice_claim(follower, bank->umask_key, event->umask);
}

static void offer(const struct tally_pmu *pmu, struct need *need, struct arena *arena)
{
    const struct itanium *own = pmu->own;
    const char *group = facts_of(pmu, need->spec.event)->group;
    if (!*group)
        offer_counters(pmu, need, arena, UINT32_MAX);
    for (size_t i = 0; i < own->bank_count; i++)
        if (strcmp(own->banks[i].group, group) == 0)
            offer_bank(pmu, need, arena, &own->banks[i]);
}

static void supports(const struct tally_pmu *pmu, const struct event *event, struct words *words)
{
    EACH_BIT (support, facts_of(pmu, event)->supports) {
        words_add(words, words->length ? "," : "");
        list_word(words, SUPPORT_NAMES, (uint64_t)support);
    }
}

const struct pmu_family itanium_family = {
    .modifiers = modifiers,
    .modifier_count = COUNT_OF(modifiers),
    .open = itanium_open,
    .check = check,
    .caveat = caveat,
    .offer = offer,
    .encode = itanium_encode,
    .decode = itanium_decode,
    .supports = supports,
    .describe = itanium_describe,
};
