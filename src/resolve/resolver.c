/* A resolver's options and backends. resolve.c does the resolving. */
#include "resolve/resolver.h"

#include "backend/kernel/naming/pentium4_events.h"
#include "backend/perfmon/perfmon.h"
#include "backend/simulated/simulated.h"
#include "backend/soft/settings.h"
#include "base/cpus.h"
#include "base/text.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const struct {
    const char *name;
    const struct backend *backends[MOST_BACKENDS];
} choices[] = {
    [TALLY_BACKEND_AUTO] = { "auto", { &clock_backend, &kernel_backend, &soft_backend } },
    [TALLY_BACKEND_KERNEL] = { "kernel", { &clock_backend, &kernel_backend } },
    [TALLY_BACKEND_SOFT] = { "soft", { &clock_backend, &soft_backend, &kernel_backend } },
    [TALLY_BACKEND_REGISTERS] = { "registers", { &clock_backend, &registers_backend } },
};

enum tally_backend backend_in_effect(enum tally_backend asked)
{
    const char *name = secure_getenv("TALLY_BACKEND");
    for (size_t i = TALLY_BACKEND_AUTO; asked == TALLY_BACKEND_DEFAULT && i < COUNT_OF(choices);
         i++)
        if (!name || !*name || text_equal(name, choices[i].name))
            return (enum tally_backend)i;
    return asked;
}

static int check_options(const struct tally_set_opts *opts, struct tally_error *why)
{
    enum {
        KNOWN_FLAGS = TALLY_SET_KEEP_REFUSED | TALLY_SET_NO_MULTIPLEX | TALLY_SET_PER_THREAD |
                      TALLY_SET_INHERIT
    };
    if (opts->flags & ~(uint64_t)KNOWN_FLAGS || opts->rings > TALLY_RING_BOTH ||
        (unsigned)opts->scope > TALLY_SCOPE_CGROUP)
        return fail(why, TALLY_E_INVALID, "the options hold an unknown flag, ring or scope");
    if ((opts->scope == TALLY_SCOPE_CGROUP) != (opts->cgroup != NULL))
        return fail(why, TALLY_E_INVALID, "a cgroup and TALLY_SCOPE_CGROUP go together");
    if (opts->scope >= TALLY_SCOPE_SYSTEM && opts->flags & TALLY_SET_PER_THREAD)
        return fail(why, TALLY_E_INVALID,
                    "threads are counted apart only for a process or a command");
    if (opts->pid < 0 || (opts->pid && opts->scope >= TALLY_SCOPE_COMMAND))
        return fail(why, TALLY_E_INVALID,
                    "a pid is positive, and goes with a thread, process or tree scope; "
                    "TALLY_SCOPE_SYSTEM counts everything");
    if (opts->pid && kill(opts->pid, 0) < 0 && errno == ESRCH)
        return fail(why, TALLY_E_NOT_FOUND, "there is no process or thread %d", (int)opts->pid);
    if ((size_t)opts->backend >= COUNT_OF(choices))
        return fail(why, TALLY_E_INVALID, "there is no backend number %d", (int)opts->backend);
    struct cpus cpus;
    return opts->cpus ? cpus_parse(&cpus, opts->cpus, why) : 0;
}

int resolver_check_settings(const struct target *target, struct tally_error *why)
{
    if (target->simulated)
        return simulated_check(target, why);
    /* The planner checks its own. */
    if (!target->settings || target->chosen == TALLY_BACKEND_REGISTERS)
        return 0;
    int is_pentium4 = pentium4_has_pmu("netburst*", why);
    if (is_pentium4)
        return is_pentium4 < 0 ? is_pentium4 : 0;
    struct soft_config config;
    return soft_settings_parse(&config, target->settings, NULL, why);
}

int resolver_init(struct resolver *resolver, const struct tally_set_opts *opts,
                  struct tally_error *why)
{
    *resolver = (struct resolver){ .rings = opts->rings };
    struct target *target = &resolver->target;
    *target = (struct target){
        .scope = opts->scope,
        .pid = opts->pid,
        .cpus = arena_strdup(&resolver->arena, opts->cpus),
        .cgroup = arena_strdup(&resolver->arena, opts->cgroup),
        .settings = arena_strdup(&resolver->arena, opts->settings),
        .chosen = backend_in_effect(opts->backend),
        .flags = opts->flags,
        .no_pmu = &resolver->no_pmu,
        .simulated = simulation_asked_for(opts->settings, opts->backend, &resolver->arena),
    };
    if (target->simulated)
        target->chosen = TALLY_BACKEND_REGISTERS;
    if (!target->pid && target->scope < TALLY_SCOPE_COMMAND)
        target->pid = target->scope == TALLY_SCOPE_THREAD ? gettid() : getpid();

    int status = resolver->arena.exhausted ? fail_memory(why) : check_options(opts, why);
    if (status == 0 && target->chosen == TALLY_BACKEND_DEFAULT)
        status = fail(why, TALLY_E_INVALID,
                      "TALLY_BACKEND takes auto, kernel, soft or registers, not '%s'",
                      getenv("TALLY_BACKEND"));
    if (status < 0 || (status = resolver_check_settings(target, why)) < 0)
        return status;
    memcpy(resolver->backends, choices[target->chosen].backends, sizeof choices->backends);
    if (target->simulated) {
        resolver->backends[1] = &simulated_backend;
        resolver->backends[2] = &kernel_backend;
    } else if (target->chosen == TALLY_BACKEND_REGISTERS && perfmon_model(target)) {
        /* An Itanium's registers are reached through the kernel's perfmon. */
        resolver->backends[1] = &perfmon_backend;
    }
    return 0;
}

void resolver_forget_probes(struct resolver *resolver)
{
    map_free(&resolver->probes);
    arena_free(&resolver->probe_memory);
}

void resolver_free(struct resolver *resolver)
{
    resolver_forget_probes(resolver);
    cores_free(&resolver->cores);
    map_free(&resolver->pmu_answers);
    arena_free(&resolver->arena);
}

static int has_pmu(struct resolver *resolver, const struct backend *backend, const char *pattern,
                   struct tally_error *why)
{
    uint64_t key = text_hash(pattern) ^ (uintptr_t)backend;
    int found = (int)map_get(&resolver->pmu_answers, key) - 1;
    if (found < 0 && (found = backend->has_pmu(&resolver->target, pattern, why)) >= 0 &&
        !map_put(&resolver->pmu_answers, key, (uint64_t)found + 1))
        return fail_memory(why);
    return found;
}

int resolver_has_cores(struct resolver *resolver, struct tally_error *why)
{
    return resolver->cores.count ? resolver->cores.have_pmus
                                 : has_pmu(resolver, &kernel_backend, "*", why);
}

int resolver_applies(struct resolver *resolver, const struct definition *definition,
                     const struct backend *backend, const struct core_type *core,
                     struct tally_error *why)
{
    if (!definition->formula.text && !definition->fault)
        return 0;
    if (backend == &kernel_backend || definition->from_vendor)
        return cores_match(&resolver->cores, definition, core, why);
    int found = !definition->pmus;
    for (const char **pmu = definition->pmus; !found && backend->has_pmu && *pmu; pmu++)
        found = has_pmu(resolver, backend, *pmu, why);
    return found;
}
