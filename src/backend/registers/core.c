#include "backend/registers/core.h"

#include "plan/decoder.h"

#include <errno.h>
#include <string.h>

enum {
    MISC_ENABLE = 0x1a0,
    HAS_COUNTERS = 1 << 7
};

static int explain_open(int cpu, int error, struct tally_error *why)
{
    error_set_errno(why, error, "cannot open /dev/cpu/%d/msr", cpu);
    if (error == EACCES || error == EPERM) {
        error_append(why, "; it takes root, or CAP_SYS_RAWIO and write access");
        return TALLY_E_PERMISSION;
    }
    if (error == ENOENT || error == ENXIO)
        error_append(why, "; load its driver with: sudo modprobe msr");
    if (why)
        why->code = TALLY_E_UNSUPPORTED;
    return TALLY_E_UNSUPPORTED;
}

static int explain_access(const struct msr_core *core, const char *verb, const char *name,
                          int error, struct tally_error *why)
{
    if (error == EBADF)
        return fail(why, TALLY_E_STATE, OWNED_FD_LOST);
    errno = error;
    int status = fail_errno(why, "cannot %s %s on CPU %d", verb, name, core->cpu);
    if (error == EPERM)
        error_append(why, "; kernel lockdown and msr.allow_writes=off forbid it");
    return status;
}

static int read_msr(const struct msr_core *core, uint32_t address, uint64_t *value)
{
    return core->device ? core->device->read(core->device, address, value)
                        : device_read(owned_fd_get(&core->fd), address, value);
}

static int get(const struct msr_core *core, const struct reg *reg, uint64_t *value,
               struct tally_error *why)
{
    int answer = read_msr(core, reg->address, value);
    return answer < 0 ? explain_access(core, "read", reg->name, -answer, why) : 0;
}

static int put(const struct msr_core *core, const struct reg *reg, uint64_t value,
               struct tally_error *why)
{
    int answer = core->device ? core->device->write(core->device, reg->address, value)
                              : device_write(owned_fd_get(&core->fd), reg->address, value);
    /* A Pentium 4 can lose a write to a counter that someone has left running. */
    if (answer == 0 && reg->role == ROLE_COUNT && !core->device)
        answer = device_write(owned_fd_get(&core->fd), reg->address, value);
    return answer < 0 ? explain_access(core, "write", reg->name, -answer, why) : 0;
}

/* Finds the hyper-thread that must not count. Without hyper-threading, thread 1's bits are
 * reserved. */
static void choose_threads(struct msr_core *core, const struct register_layout *escr,
                           const struct cpus *siblings, const struct cpus *cpus)
{
    int first = cpus_next(siblings, -1);
    int second = cpus_next(siblings, first);
    if (!cpus_has(cpus, first))
        core->other_thread = field_bits(escr, "t0_usr") | field_bits(escr, "t0_os");
    else if (second < 0 || !cpus_has(cpus, second))
        core->other_thread = field_bits(escr, "t1_usr") | field_bits(escr, "t1_os");
    core->is_split = core->other_thread && second >= 0;
}

int core_open(struct msr_core *core, const struct msr_processor *processor, int cpu,
              const struct cpus *cpus, struct tally_error *why)
{
    *core = (struct msr_core){ .pmu = processor->pmu, .cpu = cpu, .device = processor->device };
    int answer = core->device ? 0 : owned_fd_adopt(&core->fd, device_open(cpu));
    if (answer < 0)
        return explain_open(cpu, -answer, why);
    const struct register_layout *escr = pmu_layout(core->pmu, "escr");
    if (!escr)
        return 0;
    struct cpus siblings;
    processor_siblings(processor, &siblings, cpu);
    choose_threads(core, escr, &siblings, cpus);
    uint64_t features;
    if (read_msr(core, MISC_ENABLE, &features) == 0 && features & HAS_COUNTERS)
        return 0;
    core_close(core);
    return fail(why, TALLY_E_UNSUPPORTED,
                "CPU %d has no counters: bit 7 of IA32_MISC_ENABLE is clear, as it is under many "
                "hypervisors",
                cpu);
}

bool core_is_open(const struct msr_core *core)
{
    return core->device || owned_fd_get(&core->fd) >= 0;
}

void core_reopen(struct msr_core *core)
{
    if (!core_is_open(core))
        owned_fd_adopt(&core->fd, device_open(core->cpu));
}

void core_close(struct msr_core *core)
{
    owned_fd_close(&core->fd);
}

int core_find_taken(const struct msr_core *core, struct taken *taken, struct tally_error *why)
{
    const struct tally_pmu *pmu = core->pmu;
    struct register_decoder *decoder = decoder_new(pmu);
    if (!decoder)
        return fail_memory(why);
    int status = 0;
    for (size_t i = 0; i < pmu->register_count && status >= 0; i++) {
        if (pmu->registers[i].role == ROLE_COUNT)
            continue;
        uint64_t value = 0;
        status = get(core, &pmu->registers[i], &value, why);
        decoder->values[i] = (value & ~core->held[i]) | (core->saved[i] & core->held[i]);
        decoder->given[i] = true;
    }
    if (status >= 0)
        status = decoder_run(decoder, why);
    for (size_t i = 0; i < pmu->register_count; i++)
        if (decoder->busy.registers[i])
            taken_add(taken, &pmu->registers[i]);
    decoder_free(decoder);
    return status;
}

static int collect_counter(struct msr_core *core, const struct reg *reg, struct tally_error *why)
{
    int counter = bits_next(reg->counters, -1);
    uint64_t now;
    int status = get(core, reg, &now, why);
    if (status >= 0) {
        core->counted[counter] += tally_pmu_elapsed(core->pmu, core->last[counter], now);
        core->last[counter] = now;
    }
    return status;
}

/* If someone has overwritten the register, gives it up and fails. */
static int check_register(struct msr_core *core, const struct reg *reg, struct tally_error *why)
{
    uint64_t value;
    int status = get(core, reg, &value, why);
    if (status < 0)
        return status;
    uint64_t steady = core->held[reg->index] & ~field_bits(reg->layout, "overflow");
    if (!((value ^ core->written[reg->index]) & steady))
        return 0;
    core->held[reg->index] = 0;
    EACH_BIT (counter, reg->role == ROLE_CONTROL ? reg->counters : 0)
        core->held[core->pmu->count_of[counter]->index] = 0;
    return fail(why, TALLY_E_CONFLICT,
                "%s on CPU %d does not hold what was written to it: another profiler is at work, "
                "or the counters are not real",
                reg->name, core->cpu);
}

int core_collect(struct msr_core *core, struct tally_error *why)
{
    int result = 0;
    for (size_t i = 0; i < core->pmu->register_count; i++) {
        const struct reg *reg = &core->pmu->registers[i];
        if (!core->held[i])
            continue;
        int status = reg->role == ROLE_COUNT ? collect_counter(core, reg, result ? NULL : why)
                                             : check_register(core, reg, result ? NULL : why);
        result = result ? result : status;
    }
    return result;
}

int core_rearm(struct msr_core *core, int counter, struct tally_error *why)
{
    const struct reg *count = core->pmu->count_of[counter];
    const struct reg *control = core->pmu->control_of[counter];
    uint64_t flags = 0;
    int status = get(core, control, &flags, why);
    if (status >= 0)
        status = collect_counter(core, count, why);
    if (status < 0 || !tally_pmu_overflowed(core->pmu, flags, core->last[counter]))
        return status;
    core->last[counter] = core->written[count->index];
    status = put(core, count, core->last[counter], why);
    uint64_t overflow = flags & field_bits(control->layout, "overflow");
    if (status >= 0 && overflow)
        status = put(core, control, flags & ~overflow, why);
    return status < 0 ? status : 1;
}

/* Gives back the bits that are not in `kept`. */
static int release(struct msr_core *core, const struct reg *reg, uint64_t kept,
                   struct tally_error *why)
{
    uint64_t bits = core->held[reg->index] & ~kept;
    if (!bits)
        return 0;
    core->held[reg->index] &= kept;
    uint64_t value = 0;
    int status =
        reg->role == ROLE_COUNT ? collect_counter(core, reg, why) : get(core, reg, &value, why);
    return status < 0 ? status
                      : put(core, reg, (value & ~bits) | (core->saved[reg->index] & bits), why);
}

static int acquire(struct msr_core *core, const struct reg *reg, uint64_t value, uint64_t bits,
                   struct tally_error *why)
{
    size_t i = reg->index;
    if (reg->role == ROLE_SELECTOR)
        value &= ~core->other_thread;
    if (core->held[i] == bits && !((core->written[i] ^ value) & bits))
        return 0;
    uint64_t before;
    int status = get(core, reg, &before, why);
    if (status >= 0)
        status = put(core, reg, (before & ~bits) | (value & bits), why);
    if (status < 0)
        return status;
    core->saved[i] = (core->saved[i] & core->held[i]) | (before & ~core->held[i]);
    core->held[i] = bits;
    core->written[i] = value;
    if (reg->role != ROLE_COUNT)
        return check_register(core, reg, why);
    core->last[bits_next(reg->counters, -1)] = value;
    return 0;
}

/* The registers that start counters come last in the table. They are released in reverse order. */
int core_load(struct msr_core *core, const struct pass *pass, struct tally_error *why)
{
    /* Without the device nothing is released, so that it can still be restored after core_reopen.
     */
    if (!core_is_open(core))
        return fail(why, TALLY_E_STATE, OWNED_FD_LOST);
    const struct tally_pmu *pmu = core->pmu;
    uint64_t bits[REGISTERS_MOST] = { 0 };
    if (pass) {
        memcpy(bits, pass->masks, sizeof bits);
        for (size_t i = 0; i < pass->requests.count; i++)
            bits[pmu->count_of[pass->assignments[i].counter]->index] = UINT64_MAX;
    }

    int result = 0;
    for (size_t i = pmu->register_count; i--;) {
        int status = release(core, &pmu->registers[i], bits[i], result ? NULL : why);
        result = result ? result : status;
    }
    for (size_t i = 0; pass && i < pmu->register_count && !result; i++)
        result = bits[i] ? acquire(core, &pmu->registers[i], pass->values[i], bits[i], why) : 0;
    return result;
}
