#include "itanium/simulator.h"

#include "backend/perfmon/system.h"
#include "backend/simulated/chips/perfmon.h"
#include "translator/interface.h"

#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    RETIRED = 0x08,
    CYCLES = 0x12
};

static struct {
    struct perfmon_kernel kernel;
    int failing_command;
    int failure;
    uint64_t ticks;
    char calls[256];
    size_t call_count;
} machine;

size_t simulator_open_contexts(void)
{
    return perfmon_kernel_reap(&machine.kernel);
}

void simulator_boot(enum itanium_family family)
{
    assert_int_equal(simulator_open_contexts(), 0);
    memset(&machine, 0, sizeof machine);
    machine.kernel.family = family;
}

unsigned perfmon_family(void)
{
    return machine.kernel.family;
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
        errno = machine.failure;
        return -1;
    }
    if (command == PERFMON_LOAD_CONTEXT && !(fcntl(fd, F_GETFD) & FD_CLOEXEC))
        fail_msg("perfmon: the descriptor would outlive an exec");
    int answer = perfmon_kernel_control(&machine.kernel, fd, (int)command, requests, count);
    if (machine.kernel.violation)
        fail_msg("perfmon: %s", machine.kernel.violation);
    return answer;
}

static bool matches_opcode(const struct itanium_chip *chip, int matcher, const struct step *step)
{
    unsigned slot = step->slot == 'B' ? 0 : step->slot == 'F' ? 1 : step->slot == 'M' ? 3 : 2;
    if (chip->family == MONTECITO) {
        const uint64_t *pair = &chip->pmc[32 + 2 * matcher];
        return pair[0] & BIT(48 + slot) && !((step->opcode ^ pair[1]) & ~pair[0] & bits_below(41));
    }
    uint64_t pmc = chip->pmc[8 + matcher];
    uint32_t compared = bit_field(step->opcode, 27, 14) << 13 | bit_field(step->opcode, 0, 13);
    return pmc & BIT(60 + slot) && !((compared ^ bit_field(pmc, 33, 27)) & ~bit_field(pmc, 3, 27));
}

static bool holds(struct watched_span span, uint64_t address)
{
    return address >= span.first && address <= span.last;
}

static bool passes_filters(const struct itanium_chip *chip, struct chip_signal signal,
                           const struct step *step)
{
    struct filter_term terms[ITANIUM_TERMS_MOST];
    size_t count = itanium_chip_filters(chip, signal, step->data, step->ip >= KERNEL_CODE, terms);
    for (const struct filter_term *term = terms; term < terms + count; term++)
        if (holds(term->code, step->ip) != term->is_outside && holds(term->data, step->data) &&
            (term->matcher == NO_MATCHER || matches_opcode(chip, term->matcher, step)))
            return true;
    return false;
}

static uint64_t raised_by(const struct step *step, struct chip_signal signal, uint32_t states)
{
    switch (signal.unit) {
    case ITANIUM_DEAR_CACHE:
        return step->latency >= 4U << signal.mask;
    case ITANIUM_DEAR_TLB:
        return step->walk && signal.mask & BIT(step->walk);
    case ITANIUM_IEAR_CACHE:
        return step->fetch != 0;
    case ITANIUM_TRACE:
        return step->target && signal.mask & SORT_TAKEN;
    case ITANIUM_ORDINARY:
        for (const struct raised *event = step->events; event < step->events + 3; event++)
            if (event->code == signal.code && event->umask == signal.mask &&
                !(event->state & ~states))
                return event->amount;
        return signal.code == RETIRED || signal.code == CYCLES;
    default:
        return 0;
    }
}

static uint64_t amount_of(const struct itanium_chip *chip, int monitor, const struct step *step)
{
    struct chip_input input = itanium_chip_input(chip, monitor, step->ip >= KERNEL_CODE);
    struct chip_signal signal = input.signals[0];
    if (!input.signal_count || (signal.code != CYCLES && !passes_filters(chip, signal, step)))
        return 0;
    uint64_t amount = raised_by(step, signal, monitor < 0 ? 0 : itanium_chip_states(chip, monitor));
    return input.compares ? amount > input.threshold : amount;
}

/* Returns the counters that overflowed, as bits. */
static uint64_t execute(struct itanium_chip *chip, const struct step *step)
{
    if (amount_of(chip, MONITOR_DEAR, step))
        itanium_chip_note_load(chip, step->ip, step->data, step->latency, step->walk);
    if (amount_of(chip, MONITOR_TRACE, step))
        itanium_chip_note_branch(chip, step->ip, step->target, false);
    if (amount_of(chip, MONITOR_IEAR, step))
        itanium_chip_note_fetch(chip, step->ip, step->fetch, 0);
    /* The IP-EAR, in user mode. */
    if (chip->pmc[42] & 8 && step->ip < KERNEL_CODE && bit_field(chip->pmc[42], 8, 3) == 4)
        itanium_chip_add_to_trace(chip, step->ip >> 4 | BIT(60));
    uint64_t overflowed = 0;
    for (int number = 4; itanium_chip_is_counter(chip, (uint64_t)number); number++)
        if (__builtin_add_overflow(chip->pmd[number], amount_of(chip, number, step),
                                   &chip->pmd[number]))
            overflowed |= BIT(number);
    return overflowed;
}

bool simulator_is_counting(void)
{
    return perfmon_kernel_counting(&machine.kernel);
}

void simulator_run(struct step step, unsigned times)
{
    for (; times; times--, machine.ticks++) {
        struct itanium_chip *chip = perfmon_kernel_counting(&machine.kernel);
        uint64_t overflowed = chip ? execute(chip, &step) : 0;
        if (overflowed)
            perfmon_kernel_interrupt(
                &machine.kernel, overflowed,
                &(struct perfmon_interrupt){ step.ip + SKID, machine.ticks, getpid(), gettid() });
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
    info.si_fd = machine.kernel.loaded->fd;
    assert_int_equal(syscall(SYS_rt_tgsigqueueinfo, getpid(), gettid(), signal, &info), 0);
}
