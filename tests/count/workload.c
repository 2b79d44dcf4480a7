/* usage: workload PAGES...   Faults in that many pages in each of as many threads, named tN. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

static void *touch_pages(void *argument)
{
    char name[16];
    snprintf(name, sizeof name, "t%s", (const char *)argument);
    prctl(PR_SET_NAME, name);
    size_t page = (size_t)getpagesize();
    size_t size = strtoul(argument, NULL, 10) * page;
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        abort();
    madvise(memory, size, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < size; at += page)
        memory[at] = 1;
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t threads[256];
    int count = 0;
    for (; count + 1 < argc && count < 256; count++)
        if (pthread_create(&threads[count], NULL, touch_pages, argv[count + 1]) != 0)
            return 1;
    while (count--)
        pthread_join(threads[count], NULL);
    return 0;
}
