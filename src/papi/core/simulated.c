/* The processor that TALLY_PMU names, which a program then sees in the place of this machine's. */
#include "papi/core/library.h"

#include "backend/simulated/simulation.h"
#include "base/bits.h"
#include "base/text.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <tally/ibs.h>
#include <tally/plan.h>

static struct simulated_processor processor;

static void describe(const struct simulation *simulation)
{
    snprintf(processor.name, sizeof processor.name, "%s (simulated)", simulation->title);
    snprintf(processor.notice, sizeof processor.notice, SIMULATED_NOTICE, simulation->title);
    text_copy(processor.vendor, sizeof processor.vendor, simulation->vendor);
    int signature = (int)simulation->signature;
    if (simulation->family == SIMULATED_X86) {
        processor.family = signature >> 8;
        processor.model = signature >> 4 & 0xf;
        processor.stepping = signature & 0xf;
    } else if (simulation->family == SIMULATED_IBS) {
        processor.family = (int)tally_ibs_processor(simulation->ibs)->family;
        processor.model = (int)tally_ibs_processor(simulation->ibs)->model;
    } else {
        processor.family = signature;
    }
    struct tally_pmu *pmu;
    const struct tally_pmu_opts opts = { .size = sizeof opts, .model = simulation->model };
    if (tally_pmu_open(&pmu, &opts, NULL) == 0)
        processor.counters = (int)bits_count(tally_pmu_describe(pmu)->counters);
    tally_pmu_close(pmu);
}

static void look(void)
{
    const char *model = secure_getenv("TALLY_PMU");
    if (!model || !*model)
        return;
    struct simulation simulation;
    if (simulation_open(&simulation, model, NULL, NULL) == 0)
        describe(&simulation);
    simulation_close(&simulation);
}

const struct simulated_processor *simulated_processor(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, look);
    return &processor;
}
