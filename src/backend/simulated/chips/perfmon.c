#include "backend/simulated/chips/perfmon.h"

#include "base/words.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PRIVILEGED_MONITOR BIT(6)

static void trace(const struct perfmon_kernel *kernel, const char *verb, const char *file,
                  uint32_t number, uint64_t value)
{
    if (kernel->traced_as)
        chip_trace(kernel->traced_as, verb, words_of("%s%u", file, number).text, 0, value);
}

static void empty_buffer(struct perfmon_header *buffer)
{
    buffer->count = 0;
    buffer->end = sizeof *buffer;
}

/* The commands return 0 or an errno. */
static int create(struct perfmon_kernel *kernel, struct perfmon_context_request *request)
{
    if (*request->format) {
        if (request->buffer_size < PERFMON_SMALLEST_BUFFER)
            return EINVAL;
        if (!(kernel->buffer = calloc(1, (size_t)request->buffer_size)))
            return ENOMEM;
        kernel->buffer->size = request->buffer_size;
        kernel->buffer->version = PERFMON_MAJOR_VERSION << 16;
        empty_buffer(kernel->buffer);
        request->buffer = (uintptr_t)kernel->buffer;
    }
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return errno;
    request->fd = kernel->fd = ends[0];
    int error = -owned_fd_adopt(&kernel->messages, ends[1]);
    if (error)
        close(ends[0]);
    return error;
}

static int write_pmc(struct perfmon_kernel *kernel, const struct perfmon_register *request)
{
    uint32_t number = request->number;
    enum itanium_family family = kernel->chip.family;
    bool exists = family == MONTECITO ? number >= 32 && number <= 42
                                      : number >= 8 && number <= (family == MERCED ? 13 : 15);
    bool is_counter = itanium_chip_is_counter(&kernel->chip, number);
    /* Only a system-wide session may have privileged monitors, and only a counter has flags. */
    if (is_counter ? request->value & PRIVILEGED_MONITOR : !exists || request->flags)
        return EINVAL;
    kernel->chip.pmc[number] = request->value;
    if (is_counter) {
        kernel->rules[number].notifies = request->flags & PERFMON_NOTIFY;
        kernel->rules[number].also_reset = *request->reset_pmds;
        kernel->rules[number].sampled = *request->sampled_pmds;
    }
    return 0;
}

static int access_monitor(struct perfmon_kernel *kernel, enum perfmon_command command,
                          struct perfmon_register *request)
{
    if (request->number >= ITANIUM_PMD_COUNT)
        return EINVAL;
    struct pmd_rules *rules = &kernel->rules[request->number];
    if (command == PERFMON_READ_PMDS) {
        request->value = kernel->chip.pmd[request->number];
        request->last_reset = rules->last_reset;
    } else if (command == PERFMON_WRITE_PMDS) {
        kernel->chip.pmd[request->number] = rules->last_reset = request->value;
        rules->long_reset = request->long_reset;
        rules->short_reset = request->short_reset;
    }
    trace(kernel, command == PERFMON_READ_PMDS ? "read" : "write",
          command == PERFMON_WRITE_PMCS ? "pmc" : "pmd", request->number, request->value);
    return command == PERFMON_WRITE_PMCS ? write_pmc(kernel, request) : 0;
}

static int write_debug_register(struct perfmon_kernel *kernel, bool is_code,
                                const struct perfmon_debug_register *request)
{
    if (request->number >= COUNT_OF(kernel->chip.ibr))
        return EINVAL;
    (is_code ? kernel->chip.ibr : kernel->chip.dbr)[request->number] = request->value;
    trace(kernel, "write", is_code ? "ibr" : "dbr", request->number, request->value);
    return 0;
}

static void reset(struct perfmon_kernel *kernel, uint64_t counters, bool is_long)
{
    uint64_t pmds = counters;
    EACH_BIT (number, counters)
        pmds |= kernel->rules[number].also_reset;
    EACH_BIT (number, pmds) {
        struct pmd_rules *rules = &kernel->rules[number];
        rules->last_reset = is_long ? rules->long_reset : rules->short_reset;
        kernel->chip.pmd[number] = rules->last_reset;
        trace(kernel, "write", "pmd", (uint32_t)number, rules->last_reset);
    }
}

static int restart(struct perfmon_kernel *kernel)
{
    if (!kernel->is_masked && !kernel->buffer)
        return EBUSY;
    if (kernel->buffer)
        empty_buffer(kernel->buffer);
    reset(kernel, kernel->awaiting_reset, true);
    kernel->awaiting_reset = 0;
    kernel->is_masked = false;
    return 0;
}

static int control(struct perfmon_device *device, int fd, enum perfmon_command command,
                   void *requests, int count)
{
    struct perfmon_kernel *kernel = (struct perfmon_kernel *)device;
    int error = 0;
    if (command == PERFMON_CREATE_CONTEXT)
        error = create(kernel, requests);
    else if (fd != kernel->fd)
        error = EBADF;
    else if (command == PERFMON_START || command == PERFMON_STOP)
        kernel->is_started = command == PERFMON_START;
    else if (command == PERFMON_RESTART)
        error = restart(kernel);
    for (int i = 0; i < count && !error; i++) {
        if (command <= PERFMON_READ_PMDS)
            error = access_monitor(kernel, command, (struct perfmon_register *)requests + i);
        else if (command >= PERFMON_WRITE_IBRS)
            error = write_debug_register(kernel, command == PERFMON_WRITE_IBRS,
                                         (struct perfmon_debug_register *)requests + i);
    }
    errno = error ? error : errno;
    return error ? -1 : 0;
}

void perfmon_kernel_boot(struct perfmon_kernel *kernel, enum itanium_family family)
{
    *kernel = (struct perfmon_kernel){ .device = { family, control } };
    itanium_chip_power_up(&kernel->chip, family);
}

void perfmon_kernel_free(struct perfmon_kernel *kernel)
{
    owned_fd_close(&kernel->messages);
    free(kernel->buffer);
}

bool perfmon_kernel_is_closed(const struct perfmon_kernel *kernel)
{
    struct pollfd end = { .fd = owned_fd_get(&kernel->messages) };
    return end.fd < 0 || poll(&end, 1, 0) > 0;
}

/* Returns whether there is room for more. */
static bool add_entry(struct perfmon_kernel *kernel, int counter, struct perfmon_entry entry)
{
    struct perfmon_header *buffer = kernel->buffer;
    entry.counter = (uint8_t)counter;
    entry.last_reset = kernel->rules[counter].last_reset;
    char *end = mempcpy((char *)buffer + buffer->end, &entry, sizeof entry);
    EACH_BIT (number, kernel->rules[counter].sampled) {
        end = mempcpy(end, &kernel->chip.pmd[number], sizeof(uint64_t));
        trace(kernel, "read", "pmd", (uint32_t)number, kernel->chip.pmd[number]);
    }
    buffer->count++;
    buffer->end = (uint64_t)(end - (char *)buffer);
    return buffer->size - buffer->end >= PERFMON_LONGEST_ENTRY;
}

/* As in Linux, counters that overflow together with the one that fills the buffer get no entry. */
void perfmon_kernel_interrupt(struct perfmon_kernel *kernel, uint64_t overflowed,
                              struct perfmon_entry where)
{
    uint64_t notifying = 0;
    uint64_t recorded = 0;
    EACH_BIT (number, overflowed) {
        notifying |= (uint64_t)kernel->rules[number].notifies << number;
        if (!kernel->is_masked && kernel->buffer && add_entry(kernel, number, where))
            recorded |= BIT(number);
        else
            kernel->is_masked = true;
    }
    reset(kernel, recorded, false);
    if (!kernel->is_masked || !notifying)
        return;
    kernel->awaiting_reset = overflowed & ~recorded;
    const struct perfmon_message message = { PERFMON_MESSAGE_OVERFLOW, kernel->fd,
                                             .overflowed = { notifying } };
    /* A write to a pipe without a reader would raise SIGPIPE. */
    if (!perfmon_kernel_is_closed(kernel))
        (void)!write(kernel->messages.number, &message, sizeof message);
}
