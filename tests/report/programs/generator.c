/*
 * Stands for a language runtime: generates x86-64 code that takes page faults, and names it.
 *
 * usage: generator anonymous|memfd|file|data none|map|late-map|dump
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
    PAGE = 4096,
    TOUCH = 0,
    FRAMED = 16,
    STUB = 32,
    SLOT = 16,
};

/* clang-format off */
static const unsigned char machine_code[3 * SLOT] = {
    /* Writes to each of RSI pages from RDI on, without a frame. */
    [TOUCH] = 0xc6, 0x07, 0x01, 0x48, 0x81, 0xc7, 0x00, 0x10, 0x00, 0x00, 0xff, 0xce, 0x75, 0xf2, 0xc3,
    /* These call RDX: with a frame pointer, and as Python's trampolines do without one. */
    [FRAMED] = 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd2, 0x5d, 0xc3,
    [STUB] = 0x48, 0x83, 0xec, 0x08, 0xff, 0xd2, 0x48, 0x83, 0xc4, 0x08, 0xc3,
};
/* clang-format on */

typedef void native(char *pages, int count);
typedef void generated(char *pages, int count, native *callee);

static _Alignas(PAGE) unsigned char code_buffer[PAGE] = { 1 };
static unsigned char *code;
static FILE *dump;
static volatile int after_call;

static void *must(void *result)
{
    if (!result || result == MAP_FAILED)
        abort();
    return result;
}

static unsigned char *place_code(const char *kind)
{
    if (strcmp(kind, "memfd") == 0 || strcmp(kind, "file") == 0) {
        int fd = *kind == 'm' ? memfd_create("code", 0) : open("code", O_RDWR | O_CREAT, 0600);
        must(write(fd, machine_code, sizeof machine_code) > 0 ? &fd : NULL);
        return must(mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_SHARED | MAP_POPULATE, fd, 0));
    }
    unsigned char *place =
        *kind == 'd'
            ? code_buffer
            : must(mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    memcpy(place, machine_code, sizeof machine_code);
    mprotect(place, PAGE, PROT_READ | PROT_EXEC);
    return place;
}

static void write_map(void)
{
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = must(fopen(path, "w"));
    uintptr_t start = (uintptr_t)code;
    fprintf(map, "%lx 30 dead\n%lx 30 also dead\n", start, start + FRAMED + 2);
    fprintf(map, "%lx 10 touch\n%lx 10 framed\n%lx 10 stub\n", start, start + FRAMED, start + STUB);
    fclose(map);
    puts(path);
}

static void begin_record(uint32_t kind, size_t size)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    uint64_t time = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
    fwrite((uint32_t[]){ kind, (uint32_t)size + 16 }, 4, 2, dump);
    fwrite(&time, sizeof time, 1, dump);
}

static void dump_code(const char *name, size_t offset, uint32_t line)
{
    static uint64_t index;
    uint64_t address = (uintptr_t)code + offset;
    begin_record(2, 32 + sizeof "a.script");
    fwrite((uint64_t[]){ address, 1, address, line }, 8, 4, dump);
    fwrite("a.script", sizeof "a.script", 1, dump);
    begin_record(0, 40 + strlen(name) + 1 + SLOT);
    fwrite((uint64_t[]){ 0, address, address, SLOT, index++ }, 8, 5, dump);
    fwrite(name, strlen(name) + 1, 1, dump);
    fwrite(machine_code + offset, SLOT, 1, dump);
    fflush(dump);
}

static void open_dump(void)
{
    char path[64];
    snprintf(path, sizeof path, "jit-%d.dump", getpid());
    dump = must(fopen(path, "w+"));
    fwrite((uint32_t[10]){ 0x4a695444, 1, 40, 62, 0, (uint32_t)getpid() }, 4, 10, dump);
    must(mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0));
    dump_code("touch", TOUCH, 3);
    dump_code("framed", FRAMED, 4);
    dump_code("stub", STUB, 5);
}

static __attribute__((noinline)) void called_back(char *pages, int count)
{
    for (int i = 0; i < count; i++)
        ((volatile char *)pages)[(size_t)i * PAGE] = 1;
}

static __attribute__((noinline)) void enter(size_t offset, int count)
{
    size_t size = (size_t)count * PAGE;
    char *pages = must(mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    madvise(pages, size, MADV_NOHUGEPAGE);
    ((generated *)(uintptr_t)(code + offset))(pages, count, called_back);
    after_call++;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    code = place_code(argv[1]);
    if (strcmp(argv[2], "map") == 0)
        write_map();
    if (strcmp(argv[2], "dump") == 0)
        open_dump();
    enter(TOUCH, 30);
    enter(FRAMED, 20);
    enter(STUB, 10);
    if (dump) {
        dump_code("successor", TOUCH, 9);
        enter(TOUCH, 7);
    }
    /* Until its input ends, so that a test decides how long the process lives. */
    fflush(stdout);
    while (getchar() != EOF)
        continue;
    if (strcmp(argv[2], "late-map") == 0)
        write_map();
    return 0;
}
