#include "backend/simulated/chips/perfmon.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    WRITE_PMCS = 0x01,
    WRITE_PMDS = 0x02,
    READ_PMDS = 0x03,
    STOP = 0x04,
    START = 0x05,
    CREATE_CONTEXT = 0x08,
    RESTART = 0x0a,
    LOAD_CONTEXT = 0x10,
    UNLOAD_CONTEXT = 0x11,
    WRITE_IBRS = 0x20,
    WRITE_DBRS = 0x21,
};

enum {
    HEADER_BYTES = 128,
    LONGEST_ENTRY = 552,
    /* Offsets in the header. */
    ENTRY_COUNT = 0,
    ENTRIES_END = 8,
    BUFFER_SIZE = 32,
};

static int refuse(int errno_value)
{
    errno = errno_value;
    return -1;
}

static int refuse_violation(struct perfmon_kernel *kernel, const char *violation)
{
    kernel->violation = violation;
    return refuse(EPROTO);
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

static void end_context(struct perfmon_kernel *kernel, struct kernel_context *context)
{
    owned_fd_close(&context->messages);
    free(context->buffer);
    *context = (struct kernel_context){ 0 };
    if (kernel->loaded == context)
        kernel->loaded = NULL;
}

static bool is_closed(const struct kernel_context *context)
{
    struct pollfd end = { .fd = owned_fd_get(&context->messages) };
    return end.fd < 0 || poll(&end, 1, 0) > 0;
}

size_t perfmon_kernel_reap(struct perfmon_kernel *kernel)
{
    size_t count = 0;
    for (size_t i = 0; i < PERFMON_CONTEXTS_MOST; i++) {
        if (kernel->contexts[i].exists && is_closed(&kernel->contexts[i]))
            end_context(kernel, &kernel->contexts[i]);
        count += kernel->contexts[i].exists;
    }
    return count;
}

void perfmon_kernel_free(struct perfmon_kernel *kernel)
{
    for (size_t i = 0; i < PERFMON_CONTEXTS_MOST; i++)
        end_context(kernel, &kernel->contexts[i]);
}

static int add_buffer(struct kernel_context *context, void *request)
{
    static const unsigned char format[] = { 0x4d, 0x72, 0xbe, 0xc0, 0x06, 0x64, 0x41, 0x43,
                                            0x82, 0xb4, 0xd3, 0xfd, 0x27, 0x24, 0x3c, 0x97 };
    uint64_t size = get(request, 128, 8);
    if (memcmp(request, format, sizeof format) != 0 || size < HEADER_BYTES + LONGEST_ENTRY)
        return refuse(EINVAL);
    if (!(context->buffer = calloc(1, (size_t)size)))
        return refuse(ENOMEM);
    put(context->buffer, ENTRIES_END, HEADER_BYTES, 8);
    put(context->buffer, BUFFER_SIZE, size, 8);
    put(context->buffer, 40, 0x20000, 4); /* the version */
    put(request, 32, (uintptr_t)context->buffer, 8);
    return 0;
}

static int create(struct perfmon_kernel *kernel, void *request)
{
    if (perfmon_kernel_reap(kernel) == PERFMON_CONTEXTS_MOST)
        return refuse_violation(kernel, "contexts are left open");
    if (get(request, 16, 8))
        return refuse_violation(kernel, "a context has flags");
    struct kernel_context *context = kernel->contexts;
    while (context->exists)
        context++;
    int ends[2];
    if ((get(request, 0, 8) && add_buffer(context, request) < 0) || pipe2(ends, O_CLOEXEC) < 0) {
        end_context(kernel, context);
        return -1;
    }
    int error = -owned_fd_adopt(&context->messages, ends[1]);
    if (error) {
        close(ends[0]);
        end_context(kernel, context);
        return refuse(error);
    }
    context->exists = true;
    context->fd = ends[0];
    put(request, 28, (uint64_t)context->fd, 4);
    itanium_chip_power_up(&context->chip, kernel->family);
    return 0;
}

static int write_pmc(struct perfmon_kernel *kernel, uint64_t number, const char *request)
{
    struct kernel_context *context = kernel->loaded;
    bool counts = itanium_chip_is_counter(&context->chip, number);
    bool exists = kernel->family == MONTECITO
                      ? number >= 32 && number <= 42
                      : number >= 8 && number <= (kernel->family == MERCED ? 13 : 15);
    /* Only a system-wide session may have privileged monitors, and only a counter has flags. */
    if (counts ? get(request, 8, 8) & BIT(6) : !exists || get(request, 16, 8))
        return refuse(EINVAL);
    if (context->written_pmds)
        return refuse_violation(kernel, "a PMC is written after the PMDs");
    context->chip.pmc[number] = get(request, 8, 8);
    context->written_pmcs |= BIT(number);
    if (counts) {
        context->rules[number].notifies = get(request, 16, 8) & 1;
        context->rules[number].also_reset = get(request, 40, 8);
        context->rules[number].sampled = get(request, 96, 8);
    }
    return 0;
}

static int access_register(struct perfmon_kernel *kernel, int command, char *request)
{
    struct kernel_context *context = kernel->loaded;
    uint64_t number = get(request, 0, 4);
    const char *file = command == WRITE_PMCS ? "pmc" : "pmd";
    if (number >= (command >= WRITE_IBRS ? 8 : 64))
        return refuse(EINVAL);
    if (command == WRITE_PMCS) {
        if (write_pmc(kernel, number, request) < 0)
            return -1;
    } else if (command == WRITE_PMDS) {
        context->chip.pmd[number] = context->rules[number].last_reset = get(request, 8, 8);
        context->rules[number].long_reset = get(request, 24, 8);
        context->rules[number].short_reset = get(request, 32, 8);
        context->written_pmds |= BIT(number);
    } else if (command == READ_PMDS) {
        if (!(context->written_pmds & BIT(number)))
            return refuse(EINVAL);
        put(request, 8, context->chip.pmd[number], 8);
        put(request, 88, context->rules[number].last_reset, 8);
    } else if (context->written_pmcs) {
        return refuse_violation(kernel, "a debug register is written after the PMCs");
    } else {
        file = command == WRITE_IBRS ? "ibr" : "dbr";
        (command == WRITE_IBRS ? context->chip.ibr : context->chip.dbr)[number] =
            get(request, 8, 8);
    }
    if (kernel->observe)
        kernel->observe(kernel, command == READ_PMDS ? "read" : "write", file, (unsigned)number,
                        get(request, 8, 8));
    return 0;
}

static void reset(struct perfmon_kernel *kernel, uint64_t counters, bool is_long)
{
    struct kernel_context *context = kernel->loaded;
    uint64_t pmds = counters;
    EACH_BIT (number, counters)
        pmds |= context->rules[number].also_reset;
    EACH_BIT (number, pmds) {
        struct pmd_rules *rules = &context->rules[number];
        context->chip.pmd[number] = rules->last_reset =
            is_long ? rules->long_reset : rules->short_reset;
        if (kernel->observe)
            kernel->observe(kernel, "write", "pmd", (unsigned)number, rules->last_reset);
    }
}

static int restart(struct perfmon_kernel *kernel)
{
    struct kernel_context *context = kernel->loaded;
    if (!context->is_masked && !context->buffer)
        return refuse(EBUSY);
    if (context->buffer) {
        put(context->buffer, ENTRY_COUNT, 0, 8);
        put(context->buffer, ENTRIES_END, HEADER_BYTES, 8);
    }
    reset(kernel, context->awaiting_reset, true);
    context->awaiting_reset = 0;
    context->is_masked = false;
    return 0;
}

static int load(struct perfmon_kernel *kernel, struct kernel_context *context, const void *request)
{
    perfmon_kernel_reap(kernel);
    if (kernel->loaded || get(request, 0, 4) != (uint64_t)gettid())
        return refuse(EBUSY);
    kernel->loaded = context;
    context->written_pmcs = context->written_pmds = 0;
    return 0;
}

static int run_on_loaded(struct perfmon_kernel *kernel, int command, char *requests, int count)
{
    struct kernel_context *context = kernel->loaded;
    if (context->is_started != (command == STOP))
        return refuse_violation(kernel, "a command comes while counting, or a second stop");
    uint64_t counters = context->written_pmcs & (kernel->family == MONTECITO ? 0xfff0 : 0xf0);
    switch (command) {
    case START:
        if (!counters || counters & ~context->written_pmds)
            return refuse_violation(kernel,
                                    "counting starts before the PMCs and their PMDs are written");
        context->is_started = true;
        return 0;
    case STOP:
        context->is_started = false;
        return 0;
    case RESTART:
        return restart(kernel);
    case UNLOAD_CONTEXT:
        if (context->is_masked || (context->buffer && get(context->buffer, ENTRY_COUNT, 8)))
            return refuse_violation(kernel, "samples are left behind");
        kernel->loaded = NULL;
        return 0;
    default:
        if (count <= 0 || (command > READ_PMDS && command != WRITE_IBRS && command != WRITE_DBRS))
            return refuse_violation(kernel, "the command is malformed");
        for (int i = 0; i < count; i++, requests += command >= WRITE_IBRS ? 32 : 160)
            if (access_register(kernel, command, requests) < 0)
                return -1;
        return 0;
    }
}

int perfmon_kernel_control(struct perfmon_kernel *kernel, int fd, int command, void *requests,
                           int count)
{
    if (command == CREATE_CONTEXT)
        return create(kernel, requests);
    for (size_t i = 0; i < PERFMON_CONTEXTS_MOST; i++) {
        struct kernel_context *context = &kernel->contexts[i];
        if (!context->exists || context->fd != fd)
            continue;
        if (command == LOAD_CONTEXT)
            return load(kernel, context, requests);
        return context == kernel->loaded ? run_on_loaded(kernel, command, requests, count)
                                         : refuse_violation(kernel, "the context is not loaded");
    }
    return refuse(EBADF);
}

struct itanium_chip *perfmon_kernel_counting(const struct perfmon_kernel *kernel)
{
    struct kernel_context *context = kernel->loaded;
    return context && context->is_started && !context->is_masked ? &context->chip : NULL;
}

/* Returns whether there is room for more. */
static bool add_entry(const struct perfmon_kernel *kernel, int number,
                      const struct perfmon_interrupt *where)
{
    const struct kernel_context *context = kernel->loaded;
    unsigned char *buffer = context->buffer;
    size_t end = (size_t)get(buffer, ENTRIES_END, 8);
    put(buffer, end, (uint32_t)where->tid, 4);
    put(buffer, end + 7, (uint64_t)number, 1);
    put(buffer, end + 8, context->rules[number].last_reset, 8);
    put(buffer, end + 16, where->address, 8);
    put(buffer, end + 24, where->ticks, 8);
    put(buffer, end + 32, 1, 4); /* the CPU */
    put(buffer, end + 36, (uint32_t)where->pid, 4);
    end += 40;
    EACH_BIT (pmd, context->rules[number].sampled) {
        put(buffer, end, context->chip.pmd[pmd], 8);
        end += 8;
        if (kernel->observe)
            kernel->observe(kernel, "read", "pmd", (unsigned)pmd, context->chip.pmd[pmd]);
    }
    put(buffer, ENTRY_COUNT, get(buffer, ENTRY_COUNT, 8) + 1, 8);
    put(buffer, ENTRIES_END, end, 8);
    return get(buffer, BUFFER_SIZE, 8) - end >= LONGEST_ENTRY;
}

/* As in Linux, counters that overflow together with the one that fills the buffer get no entry. */
void perfmon_kernel_interrupt(struct perfmon_kernel *kernel, uint64_t overflowed,
                              const struct perfmon_interrupt *where)
{
    struct kernel_context *context = kernel->loaded;
    uint64_t notifying = 0;
    uint64_t recorded = 0;
    EACH_BIT (number, overflowed) {
        notifying |= (uint64_t)context->rules[number].notifies << number;
        if (!context->is_masked && context->buffer && add_entry(kernel, number, where))
            recorded |= BIT(number);
        else
            context->is_masked = true;
    }
    reset(kernel, recorded, false);
    if (!context->is_masked || !notifying)
        return;
    context->awaiting_reset = overflowed & ~recorded;
    char message[56] = { 1 };
    put(message, 4, (uint64_t)context->fd, 4);
    put(message, 8, notifying, 8);
    /* A write to a pipe without a reader would raise SIGPIPE. */
    if (!is_closed(context) && write(context->messages.number, message, sizeof message) < 0)
        kernel->violation = "a message could not be sent";
}
