// Scenes for the exact profile, each chosen by its name. The work is in assembly, so that its
// counts do not depend on the compiler.
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <fcntl.h>
#include <initializer_list>
#include <poll.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>
#include <valgrind/callgrind.h>

#define KEPT extern "C" __attribute__((noinline, used))
#define FUNCTION(name, body)                                                                       \
    ".type " #name ", @function\n" #name ":\n" body "\n.size " #name ", . - " #name "\n"

// Each takes 2 * n + 1 instructions.
#define SPIN "1: dec %rdi; jnz 1b; ret"
__asm__(".text\n" FUNCTION(spin, SPIN) FUNCTION(set_up, SPIN) FUNCTION(tear_down, SPIN)
        // Three tail calls: a jump, a conditional one, and running on into the next function.
        FUNCTION(jumps, "nop; jmp branches") FUNCTION(branches, "test %rdi, %rdi; jnz falls; ret")
            FUNCTION(falls, "nop") FUNCTION(lands, "jmp spin")
        // These call each other n times without using the stack.
        FUNCTION(ping, "dec %rdi; jnz pong; ret") FUNCTION(pong, "jmp ping")
        // Each turn leaves for the cold part, which calls and then jumps back.
        FUNCTION(hot, "push %rbx; mov %rdi, %rbx; .Lturn: jmp hot.cold;"
                      ".Lback: dec %rbx; jnz .Lturn; pop %rbx; ret")
            FUNCTION(hot.cold, "mov $1, %edi; call spin; jmp .Lback")
        // In C++, the cold part has its function's name.
        FUNCTION(_Z5splitl, "jmp _Z5splitl.cold; .Lrejoin: ret")
            FUNCTION(_Z5splitl.cold, "call spin; jmp .Lrejoin")
        // So have two kinds of destructor, of which one calls the other.
        FUNCTION(_ZN4PairD0Ev, "call _ZN4PairD2Ev; ret") FUNCTION(_ZN4PairD2Ev, "jmp set_up"));

extern "C" {
void spin(long), set_up(long), tear_down(long), jumps(long), ping(long), hot(long);
void destroy_pair(long) __asm__("_ZN4PairD0Ev");
}
void split(long);

static long size;
static volatile long sink;
static sigjmp_buf target;

KEPT long fibonacci(long n)
{
    long sum = n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
    return sink = sum;
}

KEPT void odd(long n);

KEPT void even(long n)
{
    n ? odd(n - 1) : spin(1000);
    sink = n;
}

KEPT void odd(long n)
{
    even(n - 1);
    sink = n;
}

// They call each other at random, which makes more chains than a profile keeps.
template <int N> __attribute__((noinline)) void wander(int depth);
template <int... N> static void choose(int depth)
{
    static void (*const all[])(int) = { wander<N>... };
    static unsigned long state;
    state = state * 6364136223846793005 + 1442695040888963407;
    all[(state >> 33) % sizeof...(N)](depth);
}

template <int N> void wander(int depth)
{
    depth ? choose<0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11>(depth - 1) : spin(1);
    if (!depth)
        destroy_pair(1);
    sink = N;
}

KEPT void escape(bool throws, int depth)
{
    if (depth)
        escape(throws, depth - 1);
    else if (throws)
        throw 1;
    else
        siglongjmp(target, 1);
    sink = depth;
}

KEPT void catcher(bool throws)
{
    try {
        if (!sigsetjmp(target, 1))
            escape(throws, 5);
    } catch (int) {
        sink = 0;
    }
    spin(1000);
    sink = 1;
}

KEPT void handler(int number)
{
    set_up(100);
    if (number == SIGUSR2)
        siglongjmp(target, 1);
}

KEPT void raiser(int number)
{
    if (!sigsetjmp(target, 1))
        raise(number);
    spin(1000);
    sink = 1;
}

static void signals(bool own_stack)
{
    char room[1 << 16];
    stack_t stack = { room, 0, sizeof room };
    struct sigaction action = {};
    action.sa_handler = handler;
    action.sa_flags = own_stack ? SA_ONSTACK : 0;
    sigaltstack(&stack, nullptr);
    sigaction(SIGUSR1, &action, nullptr);
    sigaction(SIGUSR2, &action, nullptr);
    for (long i = 0; i < size; i++)
        raiser(i % 2 ? SIGUSR1 : SIGUSR2);
}

// The handler's stack begins at this function's stack pointer.
KEPT void owner()
{
    stack_t stack = { nullptr, 0, 1 << 16 };
    struct sigaction action = {};
    action.sa_handler = handler;
    action.sa_flags = SA_ONSTACK;
    sigaction(SIGUSR2, &action, nullptr);
    void *volatile room = __builtin_alloca(2 * stack.ss_size);
    __asm__ volatile("mov %%rsp, %0" : "=r"(stack.ss_sp) : "r"(room));
    sigaltstack(&stack, nullptr);
    if (!sigsetjmp(target, 1))
        raise(SIGUSR2);
    fibonacci(size);
    sink = 1;
}

static volatile long ticks;

KEPT void tick(int)
{
    set_up(1);
    ticks = ticks + 1;
    // On a slow machine the ticks would otherwise leave the loop no time to end.
    const itimerval never = {};
    if (ticks == size)
        setitimer(ITIMER_REAL, &never, nullptr);
}

static void storm()
{
    const itimerval often = { { 0, 200 }, { 0, 200 } };
    signal(SIGALRM, tick);
    setitimer(ITIMER_REAL, &often, nullptr);
    do {
        jumps(1);
        ping(3);
        hot(2);
    } while (ticks < size);
}

static ucontext_t contexts[4];
static int running;

KEPT void switch_to(int other)
{
    int own = running;
    running = other;
    swapcontext(&contexts[own], &contexts[other]);
    sink = 1;
}

KEPT void yield(int to)
{
    switch_to(to);
    tear_down(10);
    sink = 1;
}

/* The first resumes the second, which goes straight back to the thread's own stack. */
KEPT void coroutine(int next)
{
    for (long i = 0; i < size; i++) {
        set_up(10);
        yield(next);
    }
}

/* One stack lies below the thread's own, and one within it. */
KEPT void coroutines(bool is_first_higher)
{
    static char low[1 << 16];
    char high[sizeof low];
    for (int i = 1; i <= 2; i++) {
        getcontext(&contexts[i]);
        contexts[i].uc_stack = { (i == 1) == is_first_higher ? high : low, 0, sizeof low };
        contexts[i].uc_link = &contexts[0];
        makecontext(&contexts[i], reinterpret_cast<void (*)()>(coroutine), 1, i == 1 ? 2 : 0);
    }
    for (long i = 0; i <= size; i++) {
        switch_to(1);
        spin(10);
    }
}

/* Leaves a child that sleeps, and then writes the outcome of that to a file. */
static void leave_child()
{
    int ends[2];
    char byte = 0;
    if (pipe(ends) || fork()) {
        sink = read(ends[0], &byte, 1);
        return;
    }
    spin(size);
    close(STDERR_FILENO);
    if (const char *outcome = getenv("OUTCOME"))
        dup2(open(outcome, O_WRONLY), STDOUT_FILENO);
    sink = write(ends[1], &byte, 1);
    printf("%d\n", poll(nullptr, 0, 300));
}

KEPT void *worker(void *stays)
{
    spin(size);
    sink = 1;
    while (stays)
        pause();
    return nullptr;
}

static void family(const char *self)
{
    pthread_t thread;
    spin(size);
    pthread_create(&thread, nullptr, worker, nullptr);
    pthread_join(thread, nullptr);
    sink = 0;
    pthread_create(&thread, nullptr, worker, &thread);
    while (!sink)
        usleep(1000);
    if (!fork()) {
        spin(size);
        execl("/nowhere", "nothing", nullptr);
        spin(size);
        execl(self, self, "spin", "1000", nullptr);
    }
    wait(nullptr);
}

KEPT void *calls_for_ever(void *)
{
    for (;;) {
        spin(300);
        set_up(100);
    }
}

KEPT void *starts_threads_for_ever(void *)
{
    for (pthread_t thread;;)
        if (!pthread_create(&thread, nullptr, worker, nullptr))
            pthread_join(thread, nullptr);
}

// Other threads are at work while the counts are zeroed, and while the process ends.
static void busy(const char *self, bool dies)
{
    pthread_t thread;
    for (auto *work : { calls_for_ever, starts_threads_for_ever, starts_threads_for_ever })
        pthread_create(&thread, nullptr, work, nullptr);
    for (long i = 0; i < size; i++) {
        usleep(1000);
        CALLGRIND_ZERO_STATS;
    }
    if (dies)
        raise(SIGTERM);
    execl(self, self, "spin", "1", nullptr);
}

static void generated()
{
    static const unsigned char loop[] = { 0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3 };
    void *code =
        mmap(reinterpret_cast<void *>(0x10000000), 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    reinterpret_cast<void (*)(long)>(memcpy(code, loop, sizeof loop))(size);
}

static void plugins(char **paths)
{
    for (long times = 1; *paths; paths++, times *= 10) {
        void *library = dlopen(*paths, RTLD_NOW);
        for (long i = 0; i < times; i++)
            reinterpret_cast<int (*)()>(dlsym(library, "plugin_work"))();
        dlclose(library);
    }
}

KEPT void *set_up_aside(void *)
{
    set_up(size);
    return nullptr;
}

// Lower-case letters do work, and capitals make requests.
static void requests(const char *script, char **libraries)
{
    for (pthread_t thread; *script; script++) {
        switch (*script) {
        case 'u':
            set_up(size);
            break;
        case 't':
            pthread_create(&thread, nullptr, set_up_aside, nullptr);
            pthread_join(thread, nullptr);
            break;
        case 'p':
            plugins(libraries);
            break;
        case 'w':
            spin(size);
            break;
        case 'd':
            tear_down(size);
            break;
        case 'B':
            CALLGRIND_START_INSTRUMENTATION;
            break;
        case 'E':
            CALLGRIND_STOP_INSTRUMENTATION;
            break;
        case 'T':
            CALLGRIND_TOGGLE_COLLECT;
            break;
        case 'Z':
            CALLGRIND_ZERO_STATS;
            break;
        default:
            CALLGRIND_DUMP_STATS;
        }
    }
}

int main(int, char **argv)
{
    auto is = [&](const char *name) { return strcmp(argv[1], name) == 0; };
    size = strtol(argv[2], nullptr, 10);
    if (is("spin") || is("signalled"))
        spin(size);
    if (is("signalled"))
        raise(static_cast<int>(strtol(argv[3], nullptr, 10)));
    if (is("recursion")) {
        fibonacci(size);
        even(2 * size);
    }
    if (is("tails")) {
        jumps(size);
        ping(size);
        hot(size);
    }
    for (long i = 0; i < size && is("wander"); i++)
        wander<0>(12);
    for (long i = 0; i < size && (is("longjmp") || is("throw")); i++)
        catcher(is("throw"));
    if (is("signals") || is("signal-stack"))
        signals(is("signal-stack"));
    if (is("own-signal-stack"))
        owner();
    if (is("storm"))
        storm();
    if (is("one-name")) {
        split(size);
        destroy_pair(size);
    }
    if (is("coroutines") || is("high-coroutines"))
        coroutines(is("high-coroutines"));
    if (is("outlives"))
        leave_child();
    if (is("family"))
        family(argv[0]);
    if (is("busy-exec") || is("busy-death"))
        busy(argv[0], is("busy-death"));
    if (is("generated"))
        generated();
    if (is("plugins"))
        plugins(argv + 3);
    if (is("requests"))
        requests(argv[3], argv + 4);
    return 0;
}
