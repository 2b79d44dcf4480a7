/* The Pentium 4's modifiers, and the checks that concern a single event. */

#include "plan/netburst/netburst.h"

static const struct modifier modifiers[] = {
    [EDGE] = { "e,edge", "edge", NULL, 1 },
    [COMPLEMENT] = { "cmpl,complement,inv,i", "complement", NULL, 1 },
    [THRESHOLD] = { "thr,threshold,cmask,c", "threshold", NULL, 15 },
    [COMPARE] = { "cmp,compare", "compare", NULL, 1 },
    [THREAD] = { "thread", NULL, "both,0,1", 2 },
    [ACTIVE] = { "active", NULL, "any,both,single,none", 3 },
    [INTERRUPT_T0] = { "int0,int,interrupt", "interrupt_t0", NULL, 1 },
    [INTERRUPT_T1] = { "int1", "interrupt_t1", NULL, 1 },
    [FORCE] = { "force,force_ovf", "force_overflow", NULL, 1 },
    [CASCADE] = { "cascade", NULL, NULL, 1 },
    [PEBS] = { "pebs,p", NULL, NULL, 1 },
};

/* An erratum of model 2, and of models 0 and 1 after stepping 9. */
static bool cascades_never_interrupt(uint32_t signature)
{
    uint32_t model = signature >> 4 & 0xf;
    return model == 2 || (model < 2 && (signature & 0xf) > 9);
}

static int check(const struct tally_pmu *pmu, struct event_spec *spec, struct tally_error *why)
{
    const struct netburst *p4 = pmu->family_data;
    const char *name = spec->event->name;
    uint8_t *values = spec->values;
    if (values[EDGE] || values[COMPLEMENT] || values[THRESHOLD])
        values[COMPARE] = 0;
    if (spec_mask_value(spec, MASK_MARKER) && !spec_mask_value(spec, MASK_BIT))
        spec_add_masks(spec, MASK_BIT, 1);

    if (p4->thread && values[THREAD] && values[THREAD] != p4->thread)
        return fail(why, TALLY_E_INVALID, "%s names one thread, and the settings the other", name);
    if (values[PEBS] && wiring_of(pmu, spec->event)->tagging < COUNTS_FRONT_END)
        return fail(why, TALLY_E_INVALID,
                    "%s cannot be sampled precisely; pebs is for front_end_event, execution_event "
                    "and replay_event",
                    name);
    if (values[CASCADE] && (values[INTERRUPT_T0] || values[INTERRUPT_T1]) && p4->signature_given &&
        cascades_never_interrupt(p4->signature))
        return fail(why, TALLY_E_UNSUPPORTED,
                    "%s: a cascaded counter raises no interrupt on this processor", name);
    const char *refusal = pmu->within_linux ? netburst_linux_refusal(pmu, spec) : NULL;
    if (refusal)
        return fail(why, TALLY_E_UNSUPPORTED, "%s: %s; the registers backend has no such limit",
                    name, refusal);
    return 0;
}

static const char *caveat(const struct tally_pmu *pmu, const struct event_spec *spec)
{
    const struct netburst *p4 = pmu->family_data;
    const struct event_wiring *wiring = wiring_of(pmu, spec->event);
    const uint8_t *values = spec->values;
    if (!spec_mask_value(spec, MASK_BIT))
        return wiring->tagging == COUNTS_REPLAY
                   ? "its event mask is empty, so it counts nothing; add :NBOGUS"
                   : "its event mask is empty, so it counts and marks nothing; add :ALL";
    if (!netburst_is_routed(pmu, spec->event))
        return "the sources disagree on how this event reaches a counter, so it may count nothing";
    if (!netburst_is_wired(pmu, spec->event))
        return "on thread 1, Linux writes it to an ESCR that its counter cannot read";
    if (wiring->tagging == COUNTS_REPLAY && !spec_mask_value(spec, MASK_METRIC))
        return "it names no metric, so it counts that of another event, or nothing";
    if (values[CASCADE] && (values[INTERRUPT_T0] || values[INTERRUPT_T1]) &&
        cascades_never_interrupt(p4->signature))
        return "a cascaded counter raises no interrupt on model 2, nor on 0 and 1 after stepping 9";
    if (wiring->shared && (values[THREAD] || p4->thread))
        return "the threads share what it counts, so it includes the other thread's part";
    if (wiring->shared && pmu->within_linux)
        return "with hyper-threading on it includes the other thread's part, and Linux asks for "
               "CPU-wide permission";
    return spec->event->unconfirmed ? "not every Pentium 4 is known to have this event" : NULL;
}

const struct pmu_family netburst_family = {
    .modifiers = modifiers,
    .modifier_count = COUNT_OF(modifiers),
    .open = netburst_open,
    .check = check,
    .caveat = caveat,
    .link = netburst_link,
    .add_candidates = netburst_add_candidates,
    .encode = netburst_encode,
    .decode = netburst_decode,
    .unpack = netburst_unpack,

};
