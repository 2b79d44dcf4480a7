#include "itanium/scripted_itanium.h"

#include "backend/perfmon/system.h"
#include "backend/simulated/chips/perfmon.h"
#include "base/array.h"
#include "translator/interface.h"

#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    RETIRED = 0x08,
    CYCLES = 0x12
};

/* The structs that the backend and the simulator share are those of Linux on ia64. */
#define AT(type, member, offset) (offsetof(struct perfmon_##type, member) == (offset))
_Static_assert(AT(context_request, flags, 16) && AT(context_request, fd, 28) &&
                   AT(context_request, buffer, 32) && AT(context_request, buffer_size, 128),
               "pfarg_context_t");
_Static_assert(AT(register, value, 8) && AT(register, flags, 16) && AT(register, long_reset, 24) &&
                   AT(register, short_reset, 32) && AT(register, reset_pmds, 40) &&
                   AT(register, last_reset, 88) && AT(register, sampled_pmds, 96) &&
                   sizeof(struct perfmon_register) == 160,
               "pfarg_reg_t");
_Static_assert(AT(debug_register, value, 8) && sizeof(struct perfmon_debug_register) == 32,
               "pfarg_dbreg_t");
_Static_assert(AT(message, overflowed, 8) && sizeof(struct perfmon_message) == 56, "pfm_msg_t");

static struct {
    enum itanium_family family;
    struct perfmon_kernel contexts[4];
    struct perfmon_kernel *loaded;
    uint64_t written_pmcs, written_pmds; /* since the load */
    int failing_command;
    int failure;
    uint64_t ticks;
    char calls[256];
    size_t call_count;
} machine;

/* As the kernel does, this ends the contexts whose descriptors have been closed. */
size_t simulator_open_contexts(void)
{
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(machine.contexts); i++) {
        struct perfmon_kernel *context = &machine.contexts[i];
        if (!perfmon_kernel_is_closed(context)) {
            count++;
            continue;
        }
        perfmon_kernel_free(context);
        *context = (struct perfmon_kernel){ .fd = -1 };
        machine.loaded = machine.loaded == context ? NULL : machine.loaded;
    }
    return count;
}

void simulator_boot(enum itanium_family family)
{
    assert_int_equal(simulator_open_contexts(), 0);
    memset(&machine, 0, sizeof machine);
    machine.family = family;
}

unsigned perfmon_family(void)
{
    return machine.family;
}

static struct perfmon_kernel *context_of(int fd)
{
    for (size_t i = 0; i < COUNT_OF(machine.contexts); i++)
        if (machine.contexts[i].fd == fd)
            return &machine.contexts[i];
    return NULL;
}

static struct perfmon_kernel *new_context(const struct perfmon_context_request *request)
{
    static const uint8_t formats[2][16] = { { 0 },
                                            { 0x4d, 0x72, 0xbe, 0xc0, 0x06, 0x64, 0x41, 0x43, 0x82,
                                              0xb4, 0xd3, 0xfd, 0x27, 0x24, 0x3c, 0x97 } };
    assert_memory_equal(request->format, formats[request->buffer_size != 0], sizeof *formats);
    assert_int_equal(request->flags, 0);
    assert_true(simulator_open_contexts() < COUNT_OF(machine.contexts));
    struct perfmon_kernel *context = context_of(-1);
    perfmon_kernel_boot(context, machine.family);
    return context;
}

static int load(struct perfmon_kernel *context, const struct perfmon_load_request *request)
{
    assert_true(fcntl(context->fd, F_GETFD) & FD_CLOEXEC);
    simulator_open_contexts();
    if (machine.loaded || request->thread != gettid()) {
        errno = EBUSY;
        return -1;
    }
    machine.loaded = context;
    machine.written_pmcs = machine.written_pmds = 0;
    return 0;
}

/* Linux would take most calls that are out of order, and then count wrongly. */
static void check_order(const struct perfmon_kernel *context, enum perfmon_command command,
                        const struct perfmon_register *requests, int count)
{
    assert_ptr_equal(context, machine.loaded);
    assert_int_equal(context->is_started, command == PERFMON_STOP);
    uint64_t numbers = 0;
    for (int i = 0; i < count && command <= PERFMON_READ_PMDS; i++)
        numbers |= BIT(requests[i].number);
    uint64_t counters = machine.written_pmcs & (machine.family == MONTECITO ? 0xfff0 : 0xf0);
    if (command >= PERFMON_WRITE_IBRS) {
        assert_true(count > 0 && !machine.written_pmcs);
    } else if (command == PERFMON_WRITE_PMCS) {
        assert_true(numbers && !machine.written_pmds);
        machine.written_pmcs |= numbers;
    } else if (command == PERFMON_WRITE_PMDS) {
        assert_true(numbers);
        machine.written_pmds |= numbers;
    } else if (command == PERFMON_READ_PMDS) {
        assert_true(numbers && !(numbers & ~machine.written_pmds));
    } else if (command == PERFMON_START) {
        assert_true(counters && !(counters & ~machine.written_pmds));
    } else if (command == PERFMON_UNLOAD_CONTEXT) {
        assert_false(context->is_masked || (context->buffer && context->buffer->count));
        machine.loaded = NULL;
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
        errno = machine.failure;
        return -1;
    }
    struct perfmon_kernel *context =
        command == PERFMON_CREATE_CONTEXT ? new_context(requests) : context_of(fd);
    if (fd < 0 || !context) {
        errno = EBADF;
        return -1;
    }
    if (command == PERFMON_LOAD_CONTEXT)
        return load(context, requests);
    if (command != PERFMON_CREATE_CONTEXT)
        check_order(context, command, requests, count);
    return context->device.control(&context->device, fd, command, requests, count);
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
    return machine.loaded && perfmon_kernel_is_counting(machine.loaded);
}

void simulator_run(struct step step, unsigned times)
{
    for (; times; times--, machine.ticks++) {
        uint64_t overflowed = simulator_is_counting() ? execute(&machine.loaded->chip, &step) : 0;
        if (overflowed)
            perfmon_kernel_interrupt(machine.loaded, overflowed,
                                     (struct perfmon_entry){ .pid = getpid(),
                                                             .tid = gettid(),
                                                             .address = step.ip + SKID,
                                                             .ticks = machine.ticks,
                                                             .cpu = 1 });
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
