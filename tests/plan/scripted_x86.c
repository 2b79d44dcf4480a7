#include "plan/scripted_x86.h"

#include "backend/registers/device.h"
#include "backend/simulated/chips/x86.h"
#include "plan/helpers.h"

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MISC_ENABLE = 0x1a0,
    DEVICE_SIZE = 2000000000,
};

struct ticker {
    uint64_t due;
    uint64_t interval;
    void (*tick)(void *context); /* NULL while it is not in use */
    void *context;
};

static struct {
    struct sim_machine machine;
    struct x86_chip chips[2];
    bool was_true[2][COUNTERS_MOST]; /* for edge detection */
    struct ticker tickers[4];
    uint64_t now;
    unsigned writes;
} sim;

void sim_boot(struct sim_machine machine)
{
    for (size_t i = 0; i < COUNT_OF(sim.chips); i++)
        tally_pmu_close(sim.chips[i].pmu);
    memset(&sim, 0, sizeof sim);
    sim.machine = machine;
    sim.machine.vendor = machine.vendor ? machine.vendor : "GenuineIntel";
    sim.machine.cores = machine.cores ? machine.cores : 1;
    for (struct x86_chip *chip = sim.chips; chip < sim.chips + COUNT_OF(sim.chips); chip++) {
        chip->device = (struct msr_device){ sim.machine.vendor, .signature = machine.signature };
        chip->has_threads = machine.threaded;
        /* It fails for a processor that tally does not know, whose registers nobody may touch. */
        x86_chip_power_up(chip, NULL);
    }
}

static struct x86_chip *chip_of(int cpu)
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

static bool bears_mark(const struct sim_uops *uops, struct chip_signal mark)
{
    if (mark.unit == PEBS_ENABLE)
        return uops->replay & mark.mask && uops->matrix & mark.code;
    return mark.unit == FRONT_END_MARKS ? uops->front_end & mark.mask
                                        : uops->execution == mark.code;
}

static uint64_t events_in_cycle(const struct sim_work *work, const struct chip_input *input)
{
    uint64_t sum = 0;
    for (size_t at = 0; at < input->signal_count; at++) {
        struct chip_signal wanted = input->signals[at];
        for (size_t i = 0; i < COUNT_OF(work->signals); i++) {
            const struct sim_signal *own = &work->signals[i];
            if (input->is_marked)
                sum += bears_mark(&work->uops[i], wanted) ? work->uops[i].per_cycle : 0;
            else if (own->code == wanted.code && own->unit == wanted.unit &&
                     (own->mask ? own->mask & wanted.mask : !wanted.mask))
                sum += own->per_cycle;
        }
    }
    return input->compares ? (sum > input->threshold) != input->inverts : sum;
}

/* Runs until a counter overflows, or `cycles` have passed, and returns how many did. */
static uint64_t advance(const struct sim_work *work, uint64_t cycles)
{
    struct x86_chip *chip = chip_of(work->cpu);
    const struct x86_mode mode = { work->in_kernel, sim.machine.threaded && work->cpu % 2 };
    struct chip_input inputs[COUNTERS_MOST] = { 0 };
    EACH_BIT (i, chip->pmu->info.counters) {
        inputs[i] = x86_chip_input(chip, i, mode);
        uint64_t each = events_in_cycle(work, &inputs[i]);
        if (each && !inputs[i].counts_edges && cycles * each > x86_chip_room(chip, i))
            cycles = (x86_chip_room(chip, i) + each - 1) / each;
    }
    EACH_BIT (i, chip->pmu->info.counters) {
        uint64_t each = events_in_cycle(work, &inputs[i]);
        bool *was_true = &sim.was_true[chip - sim.chips][i];
        x86_chip_add(chip, i, inputs[i].counts_edges ? each && !*was_true : each * cycles);
        *was_true = each;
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
    struct msr_device *device = &chip_of(cpu_of_device(fd))->device;
    int answer = device->read(device, address, value);
    if (address == MISC_ENABLE && sim.machine.lacks_counters)
        *value = 0;
    return answer;
}

int device_write(int fd, uint32_t address, uint64_t value)
{
    if (fd < 0)
        return -EBADF;
    assert_true(cpu_of_device(fd) >= 0);
    if (sim.writes++ == sim.machine.writes_before_error && sim.machine.write_errno)
        return -sim.machine.write_errno;
    struct msr_device *device = &chip_of(cpu_of_device(fd))->device;
    return sim.machine.drops_writes ? 0 : device->write(device, address, value);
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
