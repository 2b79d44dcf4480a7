#include "backend/soft/service.h"

#include "backend/soft/failures.h"
#include "backend/soft/session.h"
#include "backend/soft/settings.h"
#include "catalog/perf_names.h"

#include <linux/perf_event.h>
#include <string.h>

enum {
    NAME_SIZE = 64
};

static bool find_event(uint32_t type, uint64_t config, char name[NAME_SIZE],
                       struct soft_event *event)
{
    return perf_name_of(type, config, name, NAME_SIZE) && soft_event_find(name, event);
}

static void offer(struct soft_service *service, uint32_t type, uint64_t config)
{
    char name[NAME_SIZE];
    struct soft_event event;
    if (service->count < COUNT_OF(service->offers) && find_event(type, config, name, &event))
        service->offers[service->count++] = (struct soft_offer){
            .type = type, .config = config, .classes = event.classes, .weights = event.weights
        };
}

void soft_serve(struct session *base)
{
    struct soft_session *session = (struct soft_session *)base;
    struct soft_service *service = session->service =
        session->translator->command_serve(session->command);
    memcpy(service->geometry, session->thread_session.config.geometry, sizeof service->geometry);
    soft_geometry_complete(service->geometry);
    for (uint64_t config = 0; config < PERF_COUNT_HW_MAX; config++)
        offer(service, PERF_TYPE_HARDWARE, config);
    for (uint64_t cache = 0; cache < PERF_COUNT_HW_CACHE_MAX; cache++)
        for (uint64_t operation = 0; operation < PERF_COUNT_HW_CACHE_OP_MAX; operation++)
            for (uint64_t result = 0; result < PERF_COUNT_HW_CACHE_RESULT_MAX; result++)
                offer(service, PERF_TYPE_HW_CACHE, cache | operation << 8 | result << 16);
}

void soft_describe_service(const struct session *base, struct words *text)
{
    const struct soft_service *service = ((const struct soft_session *)base)->service;
    bool has_any = false;
    struct words modelled = { 0 };
    for (size_t i = 0; i < service->count && i < COUNT_OF(service->offers); i++) {
        const struct soft_offer *own = &service->offers[i];
        char name[NAME_SIZE];
        struct soft_event event;
        has_any |= own->was_counted;
        if (own->was_counted && find_event(own->type, own->config, name, &event) &&
            event.is_modelled)
            words_format(&modelled, "%s%s", modelled.length ? ", " : "", name);
    }
    if (has_any)
        words_format(text,
                     "the hardware events were counted by the soft PMU, in user mode only; %s%s",
                     modelled.length ? "modelled: " : "all are exact", modelled.text);
}

const char *soft_service_failure(const struct session *base)
{
    enum soft_failure failure = ((const struct soft_session *)base)->service->failure;
    return (unsigned)failure < SOFT_FAILURE_COUNT ? soft_failure_text(failure) : NULL;
}
