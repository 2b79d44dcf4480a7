#include "backend/perfmon/context.h"

#include "base/bits.h"
#include "base/error.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum {
    DEBUG_REGISTERS = 8,
    BATCH_MOST = 16 /* registers in one call, which keeps a signal handler's stack small */
};

static const uint8_t default_format[16] = { 0x4d, 0x72, 0xbe, 0xc0, 0x06, 0x64, 0x41, 0x43,
                                            0x82, 0xb4, 0xd3, 0xfd, 0x27, 0x24, 0x3c, 0x97 };

static int call(const struct perfmon_context *context, enum perfmon_command command, void *requests,
                int count)
{
    int fd = command == PERFMON_CREATE_CONTEXT ? 0 : owned_fd_get(&context->fd);
    return context->device ? context->device->control(context->device, fd, command, requests, count)
                           : perfmon_control(fd, command, requests, count);
}

static void rewind_walks(struct perfmon_context *context, const unsigned char *bytes, size_t size)
{
    context->entries = (struct perfmon_walk){ &context->layout, bytes, .size = size };
    context->accounted = context->entries;
}

int context_create(struct perfmon_context *context, size_t buffer_size, struct tally_error *why)
{
    struct perfmon_context_request request = { .buffer_size = buffer_size };
    if (buffer_size)
        memcpy(request.format, default_format, sizeof default_format);
    if (call(context, PERFMON_CREATE_CONTEXT, &request, 1) < 0) {
        const char *advice = errno == ENOSYS   ? "; the kernel needs CONFIG_PERFMON"
                             : errno == ENOMEM ? "; its buffer counts against `ulimit -l`"
                                               : "";
        int status = fail_errno(why, "cannot create a perfmon context");
        error_append(why, "%s", advice);
        return status;
    }
    rewind_walks(context, (const unsigned char *)(uintptr_t)request.buffer, buffer_size);
    /* It must keep its number: closing any duplicate makes the kernel unmap the buffer. */
    errno = -owned_fd_mark(&context->fd, request.fd);
    if (errno || fcntl(request.fd, F_SETFD, FD_CLOEXEC) < 0 ||
        fcntl(request.fd, F_SETFL, O_NONBLOCK) < 0)
        return fail_errno(why, "cannot set up the perfmon context's descriptor");
    return 0;
}

static int control(const struct perfmon_context *context, enum perfmon_command command,
                   void *requests, int count, const char *what, struct tally_error *why)
{
    if (call(context, command, requests, count) == 0)
        return 0;
    return fail_errno(why, "perfmon cannot %s", what);
}

static int write_debug_registers(const struct perfmon_context *context, const char *file,
                                 enum perfmon_command command, struct tally_error *why)
{
    struct perfmon_debug_register requests[DEBUG_REGISTERS];
    int count = 0;
    for (size_t i = 0; i < context->pass->register_count; i++) {
        const struct tally_register *reg = &context->pass->registers[i];
        if (text_starts(reg->name, file))
            requests[count++] =
                (struct perfmon_debug_register){ reg->address, .value = reg->value };
    }
    return count ? control(context, command, requests, count,
                           "write the debug registers, which a debugger may be using", why)
                 : 0;
}

struct register_batch {
    const struct perfmon_context *context;
    enum perfmon_command command;
    struct perfmon_register requests[BATCH_MOST];
    int count;
    int status;
    struct tally_error *why;
};

static int batch_flush(struct register_batch *batch)
{
    if (batch->count && batch->status == 0)
        batch->status = control(batch->context, batch->command, batch->requests, batch->count,
                                "write the registers", batch->why);
    batch->count = 0;
    return batch->status;
}

static struct perfmon_register *batch_add(struct register_batch *batch, uint32_t number,
                                          uint64_t value)
{
    if (batch->count == BATCH_MOST)
        batch_flush(batch);
    batch->requests[batch->count] = (struct perfmon_register){ number, .value = value };
    return &batch->requests[batch->count++];
}

static int write_pmcs(const struct perfmon_context *context, struct tally_error *why)
{
    struct register_batch batch = { context, PERFMON_WRITE_PMCS, .why = why };
    for (size_t i = 0; i < context->pass->register_count; i++) {
        const struct tally_register *reg = &context->pass->registers[i];
        if (!text_starts(reg->name, "pmc"))
            continue;
        struct perfmon_register *request = batch_add(&batch, reg->address, reg->value);
        if (!(context->used & BIT(reg->address)) || !context->counters[reg->address].period)
            continue;
        request->flags = PERFMON_NOTIFY;
        request->sampled_pmds[0] = context->layout.counters[reg->address].pmds;
        /* Cleared after each entry, so that no record is taken twice. */
        request->reset_pmds[0] = request->sampled_pmds[0] & ~BIT(reg->address);
    }
    return batch_flush(&batch);
}

static int write_pmds(const struct perfmon_context *context, struct tally_error *why)
{
    struct register_batch batch = { context, PERFMON_WRITE_PMDS, .why = why };
    EACH_BIT (number, context->pass->pmds) {
        struct perfmon_register *request = batch_add(&batch, (uint32_t)number, 0);
        if (context->used & BIT(number)) {
            request->value = context->counters[number].first;
            request->long_reset = request->short_reset = -context->counters[number].period;
        }
    }
    return batch_flush(&batch);
}

int context_load(struct perfmon_context *context, pid_t thread, struct tally_error *why)
{
    struct perfmon_load_request request = { .thread = thread };
    if (call(context, PERFMON_LOAD_CONTEXT, &request, 1) < 0)
        return errno == EBUSY ? fail(why, TALLY_E_CONFLICT,
                                     "the counters are in use: perfmon lets a thread run one set "
                                     "at a time, and none beside a system-wide session")
                              : fail_errno(why, "perfmon cannot load the context");
    /* The debug registers come first, for the kernel clears them if a PMC refers to them unset. */
    int status = write_debug_registers(context, "ibr", PERFMON_WRITE_IBRS, why);
    if (status == 0)
        status = write_debug_registers(context, "dbr", PERFMON_WRITE_DBRS, why);
    if (status == 0)
        status = write_pmcs(context, why);
    if (status == 0)
        status = write_pmds(context, why);
    context->loaded = status == 0;
    if (!context->loaded)
        call(context, PERFMON_UNLOAD_CONTEXT, NULL, 0);
    return status;
}

int context_switch(const struct perfmon_context *context, bool on, struct tally_error *why)
{
    return control(context, on ? PERFMON_START : PERFMON_STOP, NULL, 0,
                   on ? "start counting" : "stop counting", why);
}

bool context_take_messages(const struct perfmon_context *context)
{
    bool overflowed = false;
    struct perfmon_message message;
    while (read(owned_fd_get(&context->fd), &message, sizeof message) == (ssize_t)sizeof message)
        overflowed |= message.type == PERFMON_MESSAGE_OVERFLOW;
    return overflowed;
}

/* The kernel resets a counter after each entry, except the entry that fills the buffer. The count
 * before that reset, a little more than a period, is in the entry and is added here. */
static int account_entries(struct perfmon_context *context, struct tally_error *why)
{
    struct perfmon_walk *walk = &context->accounted;
    struct tally_sample sample;
    int status = 0;
    while (walk->size && (status = perfmon_walk_next(walk, &sample, why)) > 0) {
        context->full = walk->size - walk->offset < PERFMON_LONGEST_ENTRY;
        if (!context->full)
            context->counters[walk->entry.counter].accumulated +=
                walk->pmds.values[walk->entry.counter] - walk->entry.last_reset;
    }
    return status;
}

static bool has_overflowed(const struct perfmon_counter *counter)
{
    return counter->period && counter->value <= INT64_MAX;
}

int context_read(struct perfmon_context *context, struct tally_error *why)
{
    struct perfmon_register requests[PERFMON_COUNTERS];
    int count = 0;
    EACH_BIT (number, context->used)
        requests[count++] = (struct perfmon_register){ .number = (uint32_t)number };
    int status = control(context, PERFMON_READ_PMDS, requests, count, "read the counters", why);
    if (status == 0)
        status = account_entries(context, why);
    if (status < 0)
        return status;

    context->unrecorded = 0;
    for (const struct perfmon_register *request = requests; request < requests + count; request++) {
        struct perfmon_counter *counter = &context->counters[request->number];
        counter->value = request->value;
        counter->last_reset = request->last_reset;
        if (context->full && has_overflowed(counter) &&
            request->number != context->accounted.entry.counter)
            context->unrecorded |= BIT32(request->number);
    }
    return 0;
}

static void accumulate(struct perfmon_counter *counter)
{
    counter->accumulated += counter->value - counter->last_reset;
    counter->last_reset = counter->value;
}

int context_restart(struct perfmon_context *context, struct tally_error *why)
{
    int status = context_read(context, why);
    if (status == 0)
        status = control(context, PERFMON_RESTART, NULL, 0, "restart after an overflow", why);
    if (status < 0)
        return status;
    EACH_BIT (number, context->used)
        if (has_overflowed(&context->counters[number]))
            accumulate(&context->counters[number]);
    rewind_walks(context, context->entries.bytes, context->entries.size);
    context->full = false;
    context->unrecorded = 0;
    return 0;
}

int context_unload(struct perfmon_context *context, struct tally_error *why)
{
    int status = context_read(context, why);
    EACH_BIT (number, status == 0 ? context->used : 0) {
        struct perfmon_counter *counter = &context->counters[number];
        accumulate(counter);
        counter->first = counter->period ? counter->value : 0;
    }
    context->loaded = false;
    int unloaded = control(context, PERFMON_UNLOAD_CONTEXT, NULL, 0, "unload the context",
                           status < 0 ? NULL : why);
    return status < 0 ? status : unloaded;
}

uint64_t context_count(const struct perfmon_context *context, int counter)
{
    const struct perfmon_counter *own = &context->counters[counter];
    return own->accumulated + own->value - own->last_reset;
}
