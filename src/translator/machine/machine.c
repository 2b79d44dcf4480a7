#include "translator/machine/machine.h"

#include "translator/machine/clock.h"
#include "translator/machine/description.h"
#include "translator/machine/files.h"
#include "translator/machine/process_ids.h"
#include "translator/machine/random.h"
#include "translator/machine/streams.h"
#include "translator/machine/waits.h"
#include "translator/support/checksum.h"
#include "translator/tools/conditions.h"

#include <linux/rtc.h>
#include <sched.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>

enum {
    LAST_SIGNAL = 64,
    FIRST_QUEUED_SIGNAL = 32,
    /* The kernel's frames are the host's, and this is room for the largest known. */
    SIGNAL_FRAME_SIZE = 12288,
    MINIMAL_SIGNAL_STACK = 51, /* AT_MINSIGSTKSZ, which older headers lack */
    FIRST_NAP_NS = 20000,
    LONGEST_NAP_NS = 1000000,
    MOST_NAPS = 200,
};

/* The signals that tally's caller ignores, as under nohup. They stay ignored, but do not seem so.
 */
static _Atomic uint64_t hidden_ignores;

/* A program that writes back what it has read would give the host the virtual time or name. */
static const uint16_t host_setters[] = { SYS_clock_settime, SYS_settimeofday, SYS_adjtimex,
                                         SYS_clock_adjtime, SYS_sethostname,  SYS_setdomainname };

struct kernel_action {
    guest_address handler;
    uint64_t flags;
    uint64_t rest[2];
};

static uint64_t ignored_signals(void)
{
    uint64_t bits = 0;
    for (unsigned number = 1; number <= LAST_SIGNAL; number++) {
        struct kernel_action action = { 0 };
        SYS(SYS_rt_sigaction, number, 0, &action, sizeof bits);
        bits |= (uint64_t)(action.handler == (guest_address)SIG_IGN) << (number - 1);
    }
    return bits;
}

static long call_as_if_default(struct guest_thread *thread, const struct system_call *call)
{
    (void)thread;
    long result = sys_call_for_program(call);
    if (result == 0 && call->arguments[2])
        ((struct kernel_action *)call->arguments[2])->handler = (guest_address)SIG_DFL;
    return result;
}

static syscall_handler *sigaction_handler(const struct system_call *call)
{
    uint32_t index = (uint32_t)call->arguments[0] - 1;
    if (index >= LAST_SIGNAL || !(hidden_ignores >> index & 1))
        return NULL;
    if (!call->arguments[1])
        return call_as_if_default;
    hidden_ignores &= ~((uint64_t)1 << index);
    return NULL;
}

void machine_describe(Elf64_auxv_t auxv[MOST_AUXILIARY], const struct machine_handover *handover)
{
    /* There is no vDSO, whose code differs between kernels, so programs make system calls. */
    static const uint8_t kept[] = { AT_PAGESZ, AT_CLKTCK, AT_PHDR,   AT_PHENT,   AT_PHNUM, AT_BASE,
                                    AT_FLAGS,  AT_ENTRY,  AT_UID,    AT_EUID,    AT_GID,   AT_EGID,
                                    AT_SECURE, AT_RANDOM, AT_EXECFN, AT_PLATFORM };
    Elf64_auxv_t fixed[MOST_AUXILIARY] = { { MINIMAL_SIGNAL_STACK, { SIGNAL_FRAME_SIZE } },
                                           { AT_HWCAP, { arch_virtual_hwcap } },
                                           { AT_HWCAP2, { 0 } } };
    Elf64_auxv_t *next = fixed + 3;
    uint64_t random = ~handover->random;
    for (size_t i = 0; i < COUNT_OF(kept); i++) {
        const Elf64_auxv_t *entry = auxv;
        while (entry->a_type != AT_NULL && entry->a_type != kept[i])
            entry++;
        if (entry->a_type == AT_RANDOM)
            random_fill(&random, (void *)entry->a_un.a_val, RANDOM_BYTES);
        if (entry->a_type != AT_NULL)
            *next++ = *entry;
    }
    memcpy(auxv, fixed, sizeof fixed);
}

void machine_start(struct guest_thread *thread, const struct machine_handover *handover)
{
    static const uint16_t numbers[] = {
        SYS_uname,
        SYS_sysinfo,
        SYS_sched_getaffinity,
        SYS_sched_setaffinity,
        SYS_getcpu,
        SYS_sched_yield,
        SYS_getrandom,
        SYS_io_uring_setup,
        SYS_kill,
        SYS_tkill,
        SYS_tgkill,
        SYS_rt_sigqueueinfo,
    };
    if (!machine_is_virtual())
        return;
    bool is_first = !handover->random;
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        arch_intercept_call(numbers[i]);
    for (size_t i = 0; i < COUNT_OF(host_setters); i++)
        arch_intercept_call(host_setters[i]);
    thread->machine.random = handover->random;
    hidden_ignores = is_first ? ignored_signals() : handover->hidden_ignores;
    clock_start(thread, handover->time);
    waits_start();
    files_start();
    process_ids_start();
    streams_start(is_first);
}

struct machine_handover machine_hand_over(struct guest_thread *thread)
{
    if (!thread || !machine_is_virtual())
        return (struct machine_handover){ 0 };
    /* Drawn from a copy, since the exec may yet fail, a number of times that depends on the host.
     */
    uint64_t random = thread->machine.random;
    return (struct machine_handover){ clock_catch_up(thread), random_next(&random) | 1,
                                      hidden_ignores };
}

void machine_adopt(struct guest_thread *child, bool is_fork)
{
    if (!machine_is_virtual())
        return;
    child->machine = (struct machine_thread){ .random = child->machine.child_random };
    clock_adopt(child, is_fork);
}

void machine_note_signal(struct guest_thread *thread, int number, const siginfo_t *info)
{
    if (!machine_is_virtual())
        return;
    uint64_t bit = (uint64_t)1 << (number - 1);
    bool is_own = thread->machine.sent_signals & bit || number == SIGPIPE;
    thread->machine.sent_signals &= number < FIRST_QUEUED_SIGNAL ? ~bit : UINT64_MAX;
    bool is_fault = number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE ||
                    number == SIGTRAP || number == SIGSYS;
    /* A child's end is no surprise to a parent that waits for it. In a read, it races with the end
     * of the child's output. */
    const struct call_watch *watch = &thread->watch;
    bool is_awaited =
        watch->on_return && (watch->call.number == SYS_wait4 || watch->call.number == SYS_waitid);
    if (number == SIGCHLD && virtual_clock.children && !is_awaited)
        conditions_disturb(DISTURBED_BY_PROCESSES);
    if (is_own || is_fault || number == SIGCHLD)
        return;
    /* The kernel gives the details only to a handler that has asked for them. */
    struct kernel_action action = { 0 };
    SYS(SYS_rt_sigaction, number, 0, &action, sizeof bit);
    int code = action.flags & SA_SIGINFO ? info->si_code : SI_KERNEL;
    if (code == SI_TIMER || number == SIGALRM || number == SIGVTALRM || number == SIGPROF)
        conditions_disturb(DISTURBED_BY_TIMERS);
    else if (code != SI_TKILL || info->si_pid != process.pid)
        conditions_disturb(DISTURBED_BY_SIGNALS);
}

/* A signal that a thread sends to itself comes at the same point in every run. */
static void note_sent_signal(struct guest_thread *thread, const struct system_call *call)
{
    bool names_thread = call->number == SYS_tgkill;
    uint32_t index = (uint32_t)call->arguments[1 + names_thread] - 1;
    int target = (int)call->arguments[names_thread];
    if (index < LAST_SIGNAL && (!target || target == thread->tid))
        thread->machine.sent_signals |= (uint64_t)1 << index;
}

/*
 * Each turn of a loop that waits is counted, so the turns are made few. A loop that comes back with
 * the same registers has no bound of its own, and can sleep ever longer without being prolonged.
 */
void machine_spin(struct guest_thread *thread)
{
    struct machine_thread *own = &thread->machine;
    uint64_t state = checksum(thread->pc, thread->registers, sizeof thread->registers);
    uint64_t before = own->spin_cpu_ns;
    clock_catch_up(thread);
    uint64_t turn = own->cpu_ns - before;
    bool is_stuck = state == own->spin_state && turn == own->spin_turn_ns;
    own->nap_ns = !is_stuck ? 0 : own->nap_ns ? own->nap_ns + own->nap_ns / 2 : FIRST_NAP_NS;
    own->nap_ns = own->nap_ns < LONGEST_NAP_NS ? own->nap_ns : LONGEST_NAP_NS;
    own->spin_state = state;
    own->spin_turn_ns = turn;
    own->spin_cpu_ns = own->cpu_ns;
    if (process.translated == 1)
        return;
    if (own->nap_ns)
        SYS(SYS_nanosleep, &(struct timespec){ .tv_nsec = own->nap_ns });
    else
        SYS(SYS_sched_yield);
}

static long call_yield(struct guest_thread *thread, const struct system_call *call)
{
    (void)call;
    machine_spin(thread);
    return process.translated == 1 ? SYS(SYS_sched_yield) : 0;
}

static long call_about_machine(struct guest_thread *thread, const struct system_call *call)
{
    const uint64_t *arguments = call->arguments;
    long result = call->number == SYS_sched_setaffinity ? 0 : sys_call_for_program(call);
    if (result < 0)
        return result;
    switch (call->number) {
    case SYS_uname:
        /* The last two fields, of which the first names the architecture, stay. */
        memcpy((void *)arguments[0],
               &(struct utsname){ "Linux", "localhost", VIRTUAL_KERNEL, "#1", "", "" },
               offsetof(struct utsname, machine));
        return 0;
    case SYS_sysinfo:
        *(struct sysinfo *)arguments[0] = (struct sysinfo){
            .uptime = (long)((BOOTED_NS + clock_catch_up(thread).now_ns) / SECOND),
            .totalram = (uint64_t)VIRTUAL_MEMORY_KB << 10,
            .freeram = (uint64_t)VIRTUAL_MEMORY_KB << 10,
            .procs = 1,
            .mem_unit = 1,
        };
        return 0;
    case SYS_sched_getaffinity:
        *(uint8_t *)memset((void *)arguments[2], 0, (size_t)result) = 1;
        return sizeof(uint64_t);
    case SYS_getcpu:
        for (size_t i = 0; i < 2; i++)
            if (arguments[i])
                *(uint32_t *)arguments[i] = 0;
        return 0;
    case SYS_getrandom:
        random_fill(&thread->machine.random, (void *)arguments[0], (size_t)result);
        return result;
    default:
        return result;
    }
}

static bool sends_signal(const struct system_call *call)
{
    return call->number == SYS_kill || call->number == SYS_tkill || call->number == SYS_tgkill ||
           call->number == SYS_rt_sigqueueinfo;
}

/* "PID (NAME) STATE ..." */
static bool read_state(const char *line, void *is_running)
{
    const char *end = line + strlen(line);
    while (end > line && *end != ')')
        end--;
    *(bool *)is_running = text_has_prefix(end, ") R");
    return true;
}

/* A shell takes another path if its child ends before it has begun to wait, which is rare. */
static void let_parent_wait(void)
{
    int parent = (int)SYS(SYS_getppid);
    char path[32] = "/proc/";
    text_put(text_put_number(path + strlen(path), (uint64_t)parent), 8, "/stat");
    for (int naps = 0; parent != conditions_reader() && !conditions_are_disturbed(); naps++) {
        bool is_running = false;
        sys_each_line(path, read_state, &is_running);
        if (!is_running)
            return;
        if (naps == MOST_NAPS)
            conditions_disturb(DISTURBED_BY_PROCESSES);
        SYS(SYS_nanosleep, &(struct timespec){ .tv_nsec = LONGEST_NAP_NS });
    }
}

static long call_absent(struct guest_thread *thread, const struct system_call *call)
{
    (void)thread;
    (void)call;
    return -ENOSYS;
}

static bool sets_host(const struct system_call *call)
{
    for (size_t i = 0; i < COUNT_OF(host_setters); i++)
        if (call->number == host_setters[i])
            return true;
    uint32_t request = (uint32_t)call->arguments[1];
    return call->number == SYS_ioctl &&
           (request == RTC_SET_TIME || request == RTC_ALM_SET || request == RTC_WKALM_SET);
}

static long call_forbidden(struct guest_thread *thread, const struct system_call *call)
{
    (void)thread;
    (void)call;
    return -EPERM;
}

static void prepare_child(struct guest_thread *thread, uint64_t flags)
{
    clock_catch_up(thread);
    thread->machine.child_random = random_next(&thread->machine.random);
    if ((flags & (CLONE_VM | CLONE_VFORK)) == CLONE_VM)
        conditions_disturb(DISTURBED_BY_THREADS);
    else if (virtual_clock.children++)
        conditions_disturb(DISTURBED_BY_PROCESSES);
}

syscall_handler *machine_handler(struct guest_thread *thread, const struct system_call *call)
{
    if (!machine_is_virtual())
        return NULL;
    process_ids_follow(call, sends_signal(call));
    if (sends_signal(call))
        note_sent_signal(thread, call);
    if (sets_host(call))
        return call_forbidden;
    switch (call->number) {
    case SYS_uname:
    case SYS_sysinfo:
    case SYS_sched_getaffinity:
    case SYS_sched_setaffinity:
    case SYS_getcpu:
    case SYS_getrandom:
        return call_about_machine;
    case SYS_sched_yield:
        return call_yield;
    case SYS_rseq:   /* it tells the real CPU */
    case SYS_clone3: /* containers often lack it */
        return call_absent;
    case SYS_rt_sigaction:
        return sigaction_handler(call);
    case SYS_io_uring_setup:
        conditions_disturb(DISTURBED_BY_READS);
        return NULL;
    case SYS_clone:
        prepare_child(thread, call->arguments[0]);
        return NULL;
    case SYS_exit:
    case SYS_exit_group:
        clock_note_exit(thread);
        let_parent_wait();
        return NULL;
    default: {
        syscall_handler *handler = clock_handler(call);
        handler = handler ? handler : waits_handler(thread, call);
        handler = handler ? handler : files_handler(call);
        return handler ? handler : streams_handler(thread, call);
    }
    }
}
