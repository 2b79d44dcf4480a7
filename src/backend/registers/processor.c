#include "backend/registers/processor.h"

#include "base/settings.h"
#include "base/text.h"

enum {
    USUAL_TURN_MS = 10,
    LONGEST_TURN_MS = 1000
};

struct registers_settings {
    struct msr_processor *processor;
    const char *model;
    struct words taken;
};

int processor_identify(struct processor_identity *identity, const struct msr_device *device,
                       struct tally_error *why)
{
    char vendor[13];
    uint32_t signature = device_identify(vendor);
    if (device ? identify_x86(identity, device->vendor, device->signature)
               : identify_x86(identity, vendor, signature))
        return 0;
    error_set(why, TALLY_E_UNSUPPORTED,
              "the registers backend programs only the Pentium, P6, K7 and Pentium 4, and ");
    if (*vendor)
        error_append(why, "CPUID says %s %#x", vendor, (unsigned)signature);
    else
        error_append(why, "this is no x86 processor");
    error_append(why, "; use --backend kernel, --pmu MODEL to simulate one, or `tally plan` to see "
                      "the register values");
    return TALLY_E_UNSUPPORTED;
}

static int take_setting(void *context, const char *key, const char *text, struct tally_error *why)
{
    struct registers_settings *settings_so_far = context;
    uint64_t value = 0;
    int status = 0;
    if (text_equal(key, "taken")) {
        words_format(&settings_so_far->taken, "%s,", text);
    } else if (text_equal(key, "turn")) {
        status = value_parse(&value, "turn", text, 1, LONGEST_TURN_MS, NULL, why);
        settings_so_far->processor->turn_ns = value * 1000000;
    } else if (text_equal(key, "reclaim")) {
        status = value_parse(&value, "reclaim", text, 0, 1, NULL, why);
        settings_so_far->processor->reclaim = value;
    } else if (!text_equal(key, "pmu")) {
        status = fail(why, TALLY_E_INVALID,
                      "the registers backend has no setting '%.100s'; it has pmu, taken, turn and "
                      "reclaim",
                      key);
    } else if (model_named(text, NULL) != model_named(settings_so_far->model, NULL)) {
        status = fail(why, TALLY_E_UNSUPPORTED, "CPUID says that this is a %s, not a %.100s",
                      settings_so_far->model, text);
    }
    return status;
}

int processor_open(struct msr_processor *processor, struct msr_device *device, const char *settings,
                   struct tally_error *why)
{
    /* Nobody else can be using a stand-in's counters. */
    *processor = (struct msr_processor){ .device = device,
                                         .turn_ns = USUAL_TURN_MS * UINT64_C(1000000),
                                         .reclaim = device };
    struct processor_identity identity;
    int status = processor_identify(&identity, device, why);
    if (status < 0)
        return status;
    struct registers_settings settings_so_far = { processor, identity.model, { 0 } };
    status = settings_parse(settings, take_setting, &settings_so_far, why);
    return status < 0 ? status
                      : pmu_open_shared(&processor->pmu, identity.model, identity.settings,
                                        settings_so_far.taken.text, why);
}

int processor_online_cpus(const struct msr_processor *processor, struct cpus *cpus,
                          struct tally_error *why)
{
    return processor->device ? cpus_parse(cpus, "0", why) : device_online_cpus(cpus, why);
}

void processor_siblings(const struct msr_processor *processor, struct cpus *siblings, int cpu)
{
    if (processor->device)
        processor_online_cpus(processor, siblings, NULL);
    else
        device_siblings(siblings, cpu);
}

int processor_check(const struct msr_processor *processor, const struct event_spec *spec,
                    struct tally_error *why)
{
    const struct tally_pmu *pmu = processor->pmu;
    bool interrupts = spec_value(pmu, spec, "int") || spec_value(pmu, spec, "int1");
    if ((interrupts && !processor->device) || spec_value(pmu, spec, "pebs"))
        return fail(why, TALLY_E_UNSUPPORTED,
                    "interrupts and PEBS need a driver in the kernel, so the registers backend "
                    "does not switch them on");
    return spec->rings ? 0 : fail(why, TALLY_E_INVALID, "%s", spec_caveat(pmu, spec));
}
