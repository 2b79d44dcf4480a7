/* Takes known numbers of page faults in known places, so that sampling them all is exact. */
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define OWN_FRAME __attribute__((noinline))

enum {
    PAGE = 4096
};

static volatile char *fresh;
static volatile char table[64 * PAGE] __attribute__((aligned(PAGE)));

static inline __attribute__((always_inline)) void touch(void)
{
    volatile char *page = fresh;
    fresh = page + PAGE;
    *page = 1; /* the faulting line */
}

static OWN_FRAME void leaf(int pages)
{
    while (pages--)
        touch();
}

static OWN_FRAME void left(void)
{
    leaf(30);
}

static OWN_FRAME void right(int depth)
{
    if (depth)
        right(depth - 1);
    else
        leaf(20);
}

static OWN_FRAME void handler(int number)
{
    leaf(number == SIGUSR1 ? 7 : 0);
}

static OWN_FRAME int compare(const void *a, const void *b)
{
    leaf(5);
    return *(const char *)a - *(const char *)b;
}

static OWN_FRAME void fill_table(void)
{
    for (size_t at = 0; at < sizeof table; at += PAGE)
        table[at] = 1;
}

int main(void)
{
    fresh =
        mmap(NULL, (size_t)100 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    left();
    right(2);
    signal(SIGUSR1, handler);
    raise(SIGUSR1);
    char pair[] = { 2, 1 };
    qsort(pair, sizeof pair, 1, compare);
    if (fork() == 0)
        fill_table();
    else
        wait(NULL);
    return 0;
}
