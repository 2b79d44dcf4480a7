#include "plan/simulator.h"

#include "backend/registers/device.h"
#include "plan/helpers.h"

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define BIT(number) (UINT64_C(1) << (number))
#define FIELD(word, low, width) ((word) >> (low) & (BIT(width) - 1))

enum {
    CESR = 0x11,
    P6_CONTROL = 0x186,
    MISC_ENABLE = 0x1a0,
    CCCR = 0x360,
    PEBS_ENABLE = 0x3f1,
    PEBS_MATRIX_VERT = 0x3f2,
    DEVICE_SIZE = 2000000000,
};

struct ticker {
    uint64_t due;
    uint64_t interval;
    void (*tick)(void *context); /* NULL while it is not in use */
    void *context;
};

struct chip {
    uint64_t registers[0x400]; /* a K7's by the low bits of their addresses */
    bool was_true[18];         /* for edge detection */
};

static struct {
    struct sim_machine machine;
    int family;
    bool is_k7;
    uint32_t first_counter;
    unsigned counters;
    unsigned width;
    struct chip chips[2];
    uint32_t escr_at[18][8]; /* by counter and select */
    const struct tsv *cascades;
    struct ticker tickers[4];
    uint64_t now;
    unsigned writes;

} sim;

static void wire_netburst(void)
{
    const struct tsv *escrs = reference("escrs");
    for (size_t row = 0; row < escrs->row_count; row++) {
        if (tsv_bits(escrs, row, "absent_on_models") >> FIELD(sim.machine.signature, 4, 4) & 1)
            continue;
        for (unsigned counter = 0; counter < 18; counter++)
            if (tsv_bits(escrs, row, "counters") >> counter & 1)
                sim.escr_at[counter][tsv_number(escrs, row, "escr_select")] =
                    (uint32_t)tsv_number(escrs, row, "msr");
    }
    sim.cascades = reference("counters");
}

void sim_boot(struct sim_machine machine)
{
    memset(&sim, 0, sizeof sim);
    sim.machine = machine;
    sim.machine.vendor = machine.vendor ? machine.vendor : "GenuineIntel";
    sim.machine.cores = machine.cores ? machine.cores : 1;
    sim.family = (int)FIELD(machine.signature, 8, 4);
    sim.is_k7 = strcmp(sim.machine.vendor, "AuthenticAMD") == 0;
    sim.first_counter = sim.family == 5 ? 0x12 : sim.family == 6 ? 0xc1 : 0x300;
    sim.counters = sim.family == 15 ? 18 : 2;
    sim.width = 40;
    if (sim.is_k7) {
        sim.first_counter = 0xc0010004;
        sim.counters = 4;
        sim.width = 48;
    }
    if (sim.family == 15)
        wire_netburst();
}

static struct chip *chip_of(int cpu)
{
    return &sim.chips[cpu >> sim.machine.threaded];
}

uint64_t *sim_register(int cpu, uint32_t address)
{
    return &chip_of(cpu)->registers[address & 0x3ff];
}

void sim_forbid_opening(void)
{
    sim.machine.open_errno = EACCES;
}

unsigned sim_writes(void)
{
    return sim.writes;
}

/* A device is a memory file, whose size tells its CPU. -1 for any other descriptor. */
static int cpu_of_device(int fd)
{
    struct stat file;
    return fstat(fd, &file) == 0 && file.st_size >= DEVICE_SIZE ? (int)(file.st_size - DEVICE_SIZE)
                                                                : -1;
}

bool sim_is_pristine(void)
{
    static const uint64_t zeros[COUNT_OF(sim.chips->registers)];
    bool pristine = true;
    for (int fd = 0; fd < 1024; fd++)
        pristine &= cpu_of_device(fd) < 0;
    for (size_t i = 0; i < COUNT_OF(sim.chips); i++)
        pristine &= memcmp(sim.chips[i].registers, zeros, sizeof zeros) == 0;
    for (size_t i = 0; i < COUNT_OF(sim.tickers); i++)
        pristine &= !sim.tickers[i].tick;
    return pristine;
}

/* The mask of an ESCR, if it selects this event for the ring and the thread that are at work. */
static uint64_t escr_mask(const struct sim_work *work, uint32_t address, uint32_t code)
{
    uint64_t escr = *sim_register(work->cpu, address);
    bool second = sim.machine.threaded && work->cpu % 2;
    bool listens = FIELD(escr, (second ? 0 : 2) + work->in_kernel, 1);
    return listens && FIELD(escr, 25, 6) == code ? FIELD(escr, 9, 16) : 0;
}

static uint64_t retiring_marked(const struct sim_work *work, const struct sim_uops *uops,
                                uint32_t address)
{
    bool marked = false;
    uint64_t tags = 0;
    for (uint32_t half = 0; half < 2; half++) {
        marked |= (escr_mask(work, SIM_RAT + half, 0x02) & uops->front_end) != 0;
        uint64_t firm = *sim_register(work->cpu, SIM_FIRM + half);
        if (escr_mask(work, SIM_FIRM + half, uops->execution) & 0x8000 && FIELD(firm, 4, 1))
            tags |= FIELD(firm, 5, 4);
    }
    uint64_t pebs = *sim_register(work->cpu, PEBS_ENABLE);
    bool replayed = pebs & BIT(24) && pebs & uops->replay &&
                    *sim_register(work->cpu, PEBS_MATRIX_VERT) & uops->matrix &&
                    (!uops->replay_escr || escr_mask(work, uops->replay_escr, uops->replay_code));
    bool counts = (marked && escr_mask(work, address, 0x08) & 1) ||
                  escr_mask(work, address, 0x0c) & tags ||
                  (replayed && escr_mask(work, address, 0x09) & 1);
    return counts ? uops->per_cycle : 0;
}

static bool has_overflowed(const struct sim_work *work, unsigned counter, const char *column)
{
    return *tsv_text(sim.cascades, counter, column) &&
           *sim_register(work->cpu, CCCR + (uint32_t)tsv_number(sim.cascades, counter, column)) &
               BIT(31);
}

struct input {
    uint64_t per_cycle;
    bool edge;
};

static struct input netburst_input(const struct sim_work *work, unsigned counter)
{
    uint64_t cccr = *sim_register(work->cpu, CCCR + counter);
    bool started = cccr & BIT(12) ||
                   (cccr & BIT(30) && has_overflowed(work, counter, "cascade_from")) ||
                   (cccr & BIT(11) && has_overflowed(work, counter, "ext_cascade_from"));
    /* One thread works at a time, which the settings "single" and "any" take in. */
    if (!started || !(cccr & BIT(16)))
        return (struct input){ 0 };
    uint32_t address = sim.escr_at[counter][FIELD(cccr, 13, 3)];
    uint64_t sum = 0;
    for (size_t i = 0; i < COUNT_OF(work->signals); i++) {
        const struct sim_signal *signal = &work->signals[i];
        if ((address & ~1U) == signal->unit &&
            escr_mask(work, address, signal->code) & signal->mask)
            sum += signal->per_cycle;
        if ((address & ~1U) == SIM_CRU2)
            sum += retiring_marked(work, &work->uops[i], address);
    }
    if (!(cccr & BIT(18)))
        return (struct input){ sum, false };
    return (struct input){ (sum > FIELD(cccr, 20, 4)) != FIELD(cccr, 19, 1), cccr & BIT(24) };
}

static uint64_t sum_of(const struct sim_work *work, uint64_t code, uint64_t mask)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < COUNT_OF(work->signals); i++)
        if (work->signals[i].code == code &&
            (work->signals[i].mask ? work->signals[i].mask & mask : !mask))
            sum += work->signals[i].per_cycle;
    return sum;
}

static struct input input_of(const struct sim_work *work, unsigned counter)
{
    if (sim.family == 15)
        return netburst_input(work, counter);
    if (sim.family == 5) {
        uint64_t field = *sim_register(work->cpu, CESR) >> 16 * counter;
        uint64_t sum =
            field & BIT(work->in_kernel ? 6 : 7) ? sum_of(work, FIELD(field, 0, 6), 0) : 0;
        return (struct input){ field & BIT(8) ? sum > 0 : sum, false };
    }
    uint64_t control = *sim_register(work->cpu, sim.is_k7 ? counter : P6_CONTROL + counter);
    uint64_t gate = sim.is_k7 ? control : *sim_register(work->cpu, P6_CONTROL);
    if (!(gate & BIT(22)) || !(control & BIT(16 + work->in_kernel)))
        return (struct input){ 0 };
    uint64_t sum = sum_of(work, FIELD(control, 0, 8), FIELD(control, 8, 8));
    if (FIELD(control, 24, 8))
        sum = (sum >= FIELD(control, 24, 8)) != FIELD(control, 23, 1);
    return (struct input){ sum, control & BIT(18) };
}

/* Runs until a counter overflows, or `cycles` have passed, and returns how many did. */
static uint64_t advance(const struct sim_work *work, uint64_t cycles)
{
    struct input inputs[18] = { { 0 } };
    for (unsigned i = 0; i < sim.counters; i++) {
        inputs[i] = input_of(work, i);
        uint64_t room = BIT(sim.width) - *sim_register(work->cpu, sim.first_counter + i);
        if (inputs[i].per_cycle && !inputs[i].edge && cycles * inputs[i].per_cycle > room)
            cycles = (room + inputs[i].per_cycle - 1) / inputs[i].per_cycle;
    }
    for (unsigned i = 0; i < sim.counters; i++) {
        uint64_t *count = sim_register(work->cpu, sim.first_counter + i);
        bool *was_true = &chip_of(work->cpu)->was_true[i];
        *count += inputs[i].edge ? inputs[i].per_cycle && !*was_true : inputs[i].per_cycle * cycles;
        *was_true = inputs[i].per_cycle;
        if (sim.family == 15 && *count >> sim.width)
            *sim_register(work->cpu, CCCR + i) |= BIT(31);
        *count &= BIT(sim.width) - 1;
    }
    return cycles;
}

void sim_run(struct sim_work work)
{
    struct ticker *const end = sim.tickers + COUNT_OF(sim.tickers);
    for (uint64_t finish = sim.now + work.cycles; sim.now < finish;) {
        uint64_t until = finish;
        for (const struct ticker *ticker = sim.tickers; ticker < end; ticker++)
            until = ticker->tick && ticker->due < until ? ticker->due : until;
        sim.now += advance(&work, until - sim.now);
        for (struct ticker *ticker = sim.tickers; ticker < end; ticker++) {
            if (ticker->tick && ticker->due == sim.now) {
                ticker->due += ticker->interval;
                ticker->tick(ticker->context);
            }
        }
    }
}

static bool is_counter(uint32_t address)
{
    return address - sim.first_counter < sim.counters;
}

/* The bits that can be written; 0 if there is no such register. */
static uint64_t writable(uint32_t address)
{
    if (is_counter(address))
        return BIT(sim.width) - 1;
    if (sim.is_k7)
        return address - 0xc0010000 < 4 ? 0xffdfffff : 0;
    if (sim.family == 5)
        return address == CESR ? 0x03ff03ff : 0;
    if (sim.family == 6)
        return address == P6_CONTROL ? 0xffdfffff : address == P6_CONTROL + 1 ? 0xff9fffff : 0;
    for (size_t i = 0; i < 18 * 8; i++)
        if (sim.escr_at[i / 8][i % 8] == address)
            return sim.machine.threaded ? 0x7fffffff : 0x7ffffffc;
    if (address - CCCR < 18)
        return 0xcffff800;
    return address == PEBS_ENABLE ? 0x0701ffff : address == PEBS_MATRIX_VERT ? 0x1f : 0;
}

uint32_t device_identify(char vendor[13])
{
    snprintf(vendor, 13, "%s", sim.machine.vendor);
    return sim.machine.signature;
}

int device_online_cpus(struct cpus *cpus, struct tally_error *why)
{
    return cpus_parse(cpus, text_of("0-%d", (sim.machine.cores << sim.machine.threaded) - 1), why);
}

void device_siblings(struct cpus *siblings, int cpu)
{
    cpus_parse(siblings, text_of("%d,%d", cpu, cpu ^ sim.machine.threaded), NULL);
}

int device_open(int cpu)
{
    if (sim.machine.open_errno)
        return -sim.machine.open_errno;
    int fd = memfd_create("msr", MFD_CLOEXEC);
    assert_int_equal(ftruncate(fd, DEVICE_SIZE + cpu), 0);
    return fd;
}

int device_read(int fd, uint32_t address, uint64_t *value)
{
    if (fd < 0)
        return -EBADF;
    assert_true(cpu_of_device(fd) >= 0);
    if (address == MISC_ENABLE && sim.family == 15)
        *value = sim.machine.lacks_counters ? 0 : BIT(7);
    else if (writable(address))
        *value = *sim_register(cpu_of_device(fd), address);
    else
        return -EIO;
    return 0;
}

int device_write(int fd, uint32_t address, uint64_t value)
{
    if (fd < 0)
        return -EBADF;
    assert_true(cpu_of_device(fd) >= 0);
    if (sim.writes++ == sim.machine.writes_before_error && sim.machine.write_errno)
        return -sim.machine.write_errno;
    if (!writable(address) || value & ~writable(address))
        return -EIO;
    if (is_counter(address) && sim.family == 6 && !sim.is_k7)
        value = (uint64_t)(int64_t)(int32_t)value & writable(address);
    if (!sim.machine.drops_writes)
        *sim_register(cpu_of_device(fd), address) = value;
    return 0;
}

uint64_t device_now_ns(void)
{
    return sim.now;
}

int ticker_start(struct ticker **ticker, uint64_t interval_ns, void (*tick)(void *context),
                 void *context)
{
    for (*ticker = sim.tickers; (*ticker)->tick;)
        ++*ticker;
    **ticker = (struct ticker){ sim.now + interval_ns, interval_ns, tick, context };
    return 0;
}

void ticker_stop(struct ticker *ticker, bool inherited)
{
    (void)inherited;
    ticker->tick = NULL;
}
