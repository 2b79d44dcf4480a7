/* Prints "NAME VALUE" for every usual way to learn about the machine, the moment or the layout. */
#include <cpuid.h>
#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <sys/time.h>
#include <sys/times.h>
#include <sys/uio.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#define SHOW(name, value) printf("%s %ld\n", name, (long)(value))

static void show_file(const char *path)
{
    printf("%s ", path);
    FILE *file = fopen(path, "r");
    for (int c; file && (c = getc(file)) != EOF;)
        putchar(c == '\n' ? '|' : c);
    putchar('\n');
    if (file)
        fclose(file);
}

static void show_folder(const char *path)
{
    printf("%s ", path);
    DIR *folder = opendir(path);
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        printf("%s|", entry->d_name);
    putchar('\n');
    if (folder)
        closedir(folder);
}

static void show_addresses(char **argv)
{
    int local = 0;
    char *small = malloc(10);
    char *large = malloc(1 << 20);
    SHOW("code", show_addresses);
    SHOW("library", getauxval);
    SHOW("stack", &local);
    SHOW("argument", argv[0]);
    SHOW("small", small);
    SHOW("large", large);
    SHOW("mapping", mmap(NULL, 4 << 20, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    char *grown = realloc(large, 9 << 20);
    SHOW("grown", grown);
    SHOW("thread", pthread_self());
    free(small);
    free(grown);
}

static void show_processor(void)
{
    unsigned a, b, c, d;
    for (unsigned i = 0; i < 64 * 4; i++) {
        unsigned leaf = i / 4 % 32 + (i / 4 / 32 << 31);
        __cpuid_count(leaf, i % 4, a, b, c, d);
        printf("cpuid-%x-%u %x %x %x %x\n", leaf, i % 4, a, b, c, d);
    }
    __asm__ volatile("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
    SHOW("xcr0", a);
    SHOW("avx2", !!__builtin_cpu_supports("avx2"));
    SHOW("avx512", !!__builtin_cpu_supports("avx512f"));
    uint64_t cpu;
    __asm__ volatile("rdpid %0" : "=r"(cpu));
    SHOW("rdpid", cpu);
    SHOW("getcpu", sched_getcpu());
    cpu_set_t cpus;
    sched_getaffinity(0, sizeof cpus, &cpus);
    SHOW("affinity", CPU_COUNT(&cpus) * CPU_ISSET(0, &cpus));
    SHOW("online", sysconf(_SC_NPROCESSORS_ONLN));
    SHOW("configured", sysconf(_SC_NPROCESSORS_CONF));
    SHOW("l1", sysconf(_SC_LEVEL1_DCACHE_SIZE));
    SHOW("l2", sysconf(_SC_LEVEL2_CACHE_SIZE));
    SHOW("l3", sysconf(_SC_LEVEL3_CACHE_SIZE));
    SHOW("pages", sysconf(_SC_PHYS_PAGES));
    SHOW("hwcap", getauxval(AT_HWCAP));
    SHOW("hwcap2", getauxval(AT_HWCAP2));
    SHOW("signal-stack", getauxval(AT_MINSIGSTKSZ));
    SHOW("vdso", getauxval(AT_SYSINFO_EHDR));
    show_file("/proc/cpuinfo");
    show_file("/proc/meminfo");
    show_file("/proc/self/cgroup");
    show_file("/sys/fs/cgroup/cpu.max");
    show_file("/sys/devices/system/cpu/online");
    show_file("/sys/devices/system/cpu/cpu0/cache/index2/size");
    show_file("/sys/devices/system/cpu//cpu0/../cpu1/online");
    show_folder("/sys/devices/system/cpu");
    show_folder("/sys/devices/system/cpu/cpu0/cache/");
    struct utsname names;
    uname(&names);
    printf("uname %s %s %s %s\n", names.nodename, names.release, names.version, names.machine);
}

/* Libraries choose their routines by processor. */
static void copy_memory(void)
{
    static char from[100000], to[sizeof from];
    for (volatile size_t size = 1; size < sizeof from; size = size * 3 + 1)
        memcpy(to, memset(from, 1, size), size);
    SHOW("copied", strlen(to));
}

static void show_randomness(void)
{
    uint64_t bits[2] = { 0 };
    memcpy(bits, (const void *)getauxval(AT_RANDOM), sizeof bits);
    SHOW("random-auxiliary", bits[1]);
    SHOW("random-call", getrandom(bits, sizeof bits, 0) > 0 ? bits[0] : 0);
    int fd = open("/dev/urandom", O_RDONLY);
    SHOW("random-urandom", read(fd, bits, sizeof bits) > 0 ? bits[0] : 0);
    SHOW("random-vectored",
         readv(fd, (struct iovec[]){ { bits, 3 }, { bits + 1, 8 } }, 2) > 0 ? bits[1] : 0);
    SHOW("random-device", read(open("/dev/random", O_RDONLY), bits, 8) > 0 ? bits[0] : 0);
    register uint64_t r9 __asm__("r9") = UINT64_MAX;
    uint8_t carry;
    __asm__ volatile("clc; rdrand %w0; setc %1" : "+r"(r9), "=r"(carry));
    SHOW("rdrand-keeps", (r9 >> 16 == UINT64_MAX >> 16) * carry);
    __asm__ volatile("rdrand %0; rdseed %1" : "=r"(bits[0]), "=r"(bits[1]));
    SHOW("random-rdrand", bits[0]);
    SHOW("random-rdseed", bits[1]);
    show_file("/proc/sys/kernel/random/uuid");
}

static void show_time(void)
{
    static const clockid_t clocks[] = { CLOCK_REALTIME,           CLOCK_MONOTONIC,
                                        CLOCK_MONOTONIC_COARSE,   CLOCK_BOOTTIME,
                                        CLOCK_PROCESS_CPUTIME_ID, CLOCK_THREAD_CPUTIME_ID };
    for (size_t i = 0; i < sizeof clocks / sizeof *clocks; i++) {
        struct timespec now;
        clock_gettime(clocks[i], &now);
        printf("clock-%d %ld\n", clocks[i], now.tv_sec * 1000000000 + now.tv_nsec);
    }
    struct timeval day;
    gettimeofday(&day, NULL);
    SHOW("gettimeofday", day.tv_usec);
    SHOW("time", time(NULL));
    SHOW("times", times(&(struct tms){ 0 }));
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    SHOW("usage", usage.ru_utime.tv_usec + usage.ru_maxrss + usage.ru_minflt);
    struct sysinfo system;
    sysinfo(&system);
    SHOW("uptime", system.uptime);
    unsigned low, high, cpu;
    __asm__ volatile("rdtscp" : "=a"(low), "=d"(high), "=c"(cpu));
    SHOW("rdtscp", low + cpu);
    SHOW("rdtsc", __builtin_ia32_rdtsc());
}

static void show_surroundings(void)
{
    for (int fd = 0; fd < 3; fd++) {
        struct stat status;
        fstat(fd, &status);
        printf("stream-%d %d %o %ld %ld\n", fd, isatty(fd), status.st_mode, status.st_blksize,
               lseek(fd, 0, SEEK_CUR));
    }
    struct sigaction action;
    sigaction(SIGHUP, NULL, &action);
    SHOW("hangup", action.sa_handler);
    for (char **variable = environ; *variable; variable++)
        printf("variable-%s 1\n", *variable);
}

int main(int argc, char **argv)
{
    show_addresses(argv);
    if (argc > 1) {
        uint64_t bits = 0;
        SHOW("random-call", getrandom(&bits, sizeof bits, 0) > 0 ? bits : 0);
        SHOW("time", time(NULL));
        return 0;
    }
    show_processor();
    copy_memory();
    show_randomness();
    show_time();
    show_surroundings();
    return 0;
}
