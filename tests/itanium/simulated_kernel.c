/* The kernel's half of the simulator. A context's descriptor is a pipe, so signals are real. */
#include "itanium/simulator.h"

#include "backend/perfmon/system.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    CONTEXTS_MOST = 4,
    HEADER = 128,
    LONGEST_ENTRY = 552
};

struct pmd_rules {
    bool notifies;
    uint64_t long_reset, short_reset, last_reset, sampled, also_reset;
};

struct context {
    int fd; /* the library's end; 0 if this place is free */
    int messages;
    struct pmu_state pmu;
    struct pmd_rules rules[64];
    uint64_t *buffer;
    bool started;
    bool masked;
    uint64_t awaiting_reset;
    uint64_t written_pmcs; /* since the load */
    uint64_t written_pmds;
};

static struct {
    enum family family;
    struct context contexts[CONTEXTS_MOST];
    struct context *loaded;
    int failing_command;
    int failure;
    uint64_t ticks;
    char calls[256];
    size_t call_count;
} machine;

#define rule(condition, text)                                                                      \
    do {                                                                                           \
        if (!(condition))                                                                          \
            fail_msg("perfmon: %s", text);                                                         \
    } while (0)

static int refuse(int errno_value)
{
    errno = errno_value;
    return -1;
}

static uint64_t get(const void *bytes, size_t offset, size_t size)
{
    uint64_t value = 0;
    memcpy(&value, (const char *)bytes + offset, size);
    return value;
}

static void put(void *bytes, size_t offset, uint64_t value, size_t size)
{
    memcpy((char *)bytes + offset, &value, size);
}

/* Closing the descriptor is what ends a context. */
size_t simulator_open_contexts(void)
{
    size_t count = 0;
    for (struct context *context = machine.contexts; context < machine.contexts + CONTEXTS_MOST;
         context++) {
        struct pollfd end = { .fd = context->messages };
        if (context->fd && poll(&end, 1, 0) > 0) {
            close(context->messages);
            free(context->buffer);
            *context = (struct context){ 0 };
            machine.loaded = machine.loaded == context ? NULL : machine.loaded;
        }
        count += context->fd != 0;
    }
    return count;
}

void simulator_boot(enum family family)
{
    assert_int_equal(simulator_open_contexts(), 0);
    memset(&machine, 0, sizeof machine);
    machine.family = family;
}

unsigned perfmon_family(void)
{
    return machine.family;
}

static int create(void *request)
{
    static const unsigned char uuid[] = { 0x4d, 0x72, 0xbe, 0xc0, 0x06, 0x64, 0x41, 0x43,
                                          0x82, 0xb4, 0xd3, 0xfd, 0x27, 0x24, 0x3c, 0x97 };
    rule(simulator_open_contexts() < CONTEXTS_MOST, "contexts are left open");
    struct context *context = machine.contexts;
    while (context->fd)
        context++;
    rule(!get(request, 16, 8), "a context has flags");
    if (get(request, 0, 8)) {
        uint64_t size = get(request, 128, 8);
        if (memcmp(request, uuid, sizeof uuid) != 0 || size < HEADER + LONGEST_ENTRY)
            return refuse(EINVAL);
        context->buffer = calloc(1, size);
        rule(context->buffer, "out of memory");
        put(context->buffer, 8, HEADER, 8);
        put(context->buffer, 32, size, 8);
        put(context->buffer, 40, 0x20000, 4);
        put(request, 32, (uintptr_t)context->buffer, 8);
    }
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    context->fd = ends[0];
    context->messages = ends[1];
    put(request, 28, (uint64_t)context->fd, 4);
    pmu_power_up(&context->pmu, machine.family);
    return 0;
}

static int write_pmc(struct context *context, const char *request)
{
    uint64_t number = get(request, 0, 4);
    bool counts = pmu_is_counter(&context->pmu, number);
    bool exists = machine.family == MONTECITO
                      ? number >= 32 && number <= 42
                      : number >= 8 && number <= (machine.family == MERCED ? 13 : 15);
    if (counts ? get(request, 8, 8) & 0x40 : !exists || get(request, 16, 8))
        return refuse(EINVAL);
    rule(!context->written_pmds, "a PMC is written after the PMDs");
    context->pmu.pmc[number] = get(request, 8, 8);
    context->written_pmcs |= UINT64_C(1) << number;
    if (counts) {
        context->rules[number].notifies = get(request, 16, 8) & 1;
        context->rules[number].also_reset = get(request, 40, 8);
        context->rules[number].sampled = get(request, 96, 8);
    }
    return 0;
}

static int access_register(struct context *context, int command, char *request)
{
    uint64_t number = get(request, 0, 4);
    if (number >= (command >= 0x20 ? 8 : 64))
        return refuse(EINVAL);
    if (command == 0x01)
        return write_pmc(context, request);
    if (command == 0x02) {
        context->pmu.pmd[number] = context->rules[number].last_reset = get(request, 8, 8);
        context->rules[number].long_reset = get(request, 24, 8);
        context->rules[number].short_reset = get(request, 32, 8);
        context->written_pmds |= UINT64_C(1) << number;
    } else if (command == 0x03) {
        if (!(context->written_pmds >> number & 1))
            return refuse(EINVAL);
        put(request, 8, context->pmu.pmd[number], 8);
        put(request, 88, context->rules[number].last_reset, 8);
    } else {
        rule(!context->written_pmcs, "a debug register is written after the PMCs");
        (command == 0x20 ? context->pmu.ibr : context->pmu.dbr)[number] = get(request, 8, 8);
    }
    return 0;
}

static void reset(struct context *context, uint64_t counters, bool is_long)
{
    for (unsigned number = 0; number < 16; number++)
        counters |= counters >> number & 1 ? context->rules[number].also_reset : 0;
    for (unsigned number = 0; number < 64; number++) {
        struct pmd_rules *rules = &context->rules[number];
        if (counters >> number & 1)
            context->pmu.pmd[number] = rules->last_reset =
                is_long ? rules->long_reset : rules->short_reset;
    }
}

static int restart(struct context *context)
{
    if (!context->masked && !context->buffer)
        return refuse(EBUSY);
    if (context->buffer) {
        put(context->buffer, 0, 0, 8);
        put(context->buffer, 8, HEADER, 8);
    }
    reset(context, context->awaiting_reset, true);
    context->awaiting_reset = 0;
    context->masked = false;
    return 0;
}

static int load(struct context *context, const void *request)
{
    if (machine.loaded || get(request, 0, 4) != (uint64_t)gettid())
        return refuse(EBUSY);
    rule(fcntl(context->fd, F_GETFD) & FD_CLOEXEC, "the descriptor would outlive an exec");
    machine.loaded = context;
    context->written_pmcs = context->written_pmds = 0;
    return 0;
}

static int run_command(struct context *context, int command, char *requests, int count)
{
    if (command == 0x10)
        return load(context, requests);
    rule(machine.loaded == context, "the context is not loaded");
    rule(context->started == (command == 0x04), "a command comes while counting, or a second stop");
    uint64_t counters = machine.family == MONTECITO ? 0xfff0 : 0xf0;
    switch (command) {
    case 0x05:
        rule(context->written_pmcs & counters, "counting starts before the PMCs are written");
        rule(!(context->written_pmcs & counters & ~context->written_pmds), "a PMD is not written");
        context->started = true;
        return 0;
    case 0x04:
        context->started = false;
        return 0;
    case 0x0a:
        return restart(context);
    case 0x11:
        rule(!context->masked && !(context->buffer && *context->buffer), "samples are left behind");
        machine.loaded = NULL;
        return 0;
    default:
        rule(count > 0 && (command <= 0x03 || command >> 1 == 0x10), "the command is malformed");
        for (int i = 0; i < count; i++)
            if (access_register(context, command, requests + i * (command >= 0x20 ? 32 : 160)) < 0)
                return -1;
        return 0;
    }
}

int perfmon_control(int fd, enum perfmon_command command, void *requests, int count)
{
    static const char letters[0x22] = { [0x01] = 'c', 'd',          'R',          '-',
                                        '+',          [0x08] = 'C', [0x0a] = '!', [0x10] = 'L',
                                        'U',          [0x20] = 'I', 'D' };
    if (machine.call_count + 1 < sizeof machine.calls)
        machine.calls[machine.call_count++] = letters[command];
    if (machine.failing_command == (int)command) {
        machine.failing_command = 0;
        return refuse(machine.failure);
    }
    if (command == 0x08)
        return create(requests);
    simulator_open_contexts();
    for (size_t i = 0; i < CONTEXTS_MOST; i++)
        if (machine.contexts[i].fd == fd)
            return run_command(&machine.contexts[i], (int)command, requests, count);
    return refuse(EBADF);
}

/* Returns whether there is room for more. */
static bool add_entry(struct context *context, unsigned number, const struct step *step)
{
    uint64_t end = get(context->buffer, 8, 8);
    put(context->buffer, end, (uint64_t)gettid(), 4);
    put(context->buffer, end + 7, number, 1);
    put(context->buffer, end + 8, context->rules[number].last_reset, 8);
    put(context->buffer, end + 16, step->ip + SKID, 8);
    put(context->buffer, end + 24, machine.ticks, 8);
    put(context->buffer, end + 32, 1, 4);
    put(context->buffer, end + 36, (uint64_t)getpid(), 4);
    end += 40;
    for (unsigned pmd = 0; pmd < 64; pmd++) {
        if (context->rules[number].sampled >> pmd & 1) {
            put(context->buffer, end, context->pmu.pmd[pmd], 8);
            end += 8;
        }
    }
    put(context->buffer, 0, get(context->buffer, 0, 8) + 1, 8);
    put(context->buffer, 8, end, 8);
    return get(context->buffer, 32, 8) - end >= LONGEST_ENTRY;
}

/* As in Linux, counters that overflow together with the one that fills the buffer get no entry. */
static void interrupt(struct context *context, uint64_t overflowed, const struct step *step)
{
    uint64_t notifying = 0;
    uint64_t recorded = 0;
    for (unsigned number = 4; number < 16; number++) {
        if (!(overflowed >> number & 1))
            continue;
        notifying |= (uint64_t)context->rules[number].notifies << number;
        if (!context->masked && context->buffer && add_entry(context, number, step))
            recorded |= UINT64_C(1) << number;
        else
            context->masked = true;
    }
    reset(context, recorded, false);
    if (!context->masked || !notifying)
        return;
    context->awaiting_reset = overflowed & ~recorded;
    char message[56] = { 1 };
    put(message, 4, (uint64_t)context->fd, 4);
    put(message, 8, notifying, 8);
    assert_int_equal(write(context->messages, message, sizeof message), sizeof message);
}

bool simulator_is_counting(void)
{
    return machine.loaded && machine.loaded->started && !machine.loaded->masked;
}

void simulator_run(struct step step, unsigned times)
{
    for (; times; times--, machine.ticks++) {
        uint64_t overflowed =
            simulator_is_counting() ? pmu_execute(&machine.loaded->pmu, &step) : 0;
        if (overflowed)
            interrupt(machine.loaded, overflowed, &step);
    }
}

void simulator_fail_next(int command, int errno_value)
{
    machine.failing_command = command;
    machine.failure = errno_value;
}

const char *simulator_calls(void)
{
    machine.calls[machine.call_count] = '\0';
    machine.call_count = 0;
    return machine.calls;
}

void simulator_send_stray_signal(int signal)
{
    siginfo_t info = { .si_signo = signal, .si_code = POLL_IN };
    info.si_fd = machine.loaded->fd;
    assert_int_equal(syscall(SYS_rt_tgsigqueueinfo, getpid(), gettid(), signal, &info), 0);
}
