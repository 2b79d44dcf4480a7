/*
 * Does what its arguments say: +NAME begins a region, -NAME ends it, ?NAME reads it, a number
 * touches that many fresh pages, "stop" and "shutdown" call those, and "fork" and "thread" have
 * the words up to "join" done there. "repeat" does them 100,000 times. "reuse" gives every low
 * descriptor to the file "data", and "check" sees that they are still open. "forking" has a thread
 * do the words in the middle of a fork, and "cancel" asks to cancel this one. Prints each failure.
 */
#include <papi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* A sanitizer would add faults of its own, for its shadow of the pages. */
static __attribute__((no_sanitize_address)) void touch(size_t pages)
{
    size_t page = (size_t)getpagesize();
    char *memory = mmap(NULL, pages * page, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, pages * page, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < pages; i++)
        memory[i * page] = 1;
}

/* The line stays in the stream's buffer until the exit. */
static void reuse_descriptors(void)
{
    closefrom(3);
    FILE *file = fopen("data", "w");
    for (int fd = 4; fd < 128; fd++)
        dup2(fileno(file), fd);
    fputs("precious\n", fdopen(dup(fileno(file)), "w"));
}

static void check_descriptors(void)
{
    for (int fd = 3; fd < 128; fd++)
        if (lseek(fd, 0, SEEK_CUR) != 0)
            printf("descriptor %d is not as it was\n", fd);
}

static void *obey(void *words);

static char **thread_words;

static void obey_in_thread(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, obey, thread_words);
    pthread_join(thread, NULL);
}

static char **obey_elsewhere(char **word)
{
    thread_words = word + 1;
    if (strcmp(*word, "thread") == 0) {
        obey_in_thread();
    } else if (strcmp(*word, "forking") == 0) {
        pthread_atfork(obey_in_thread, NULL, NULL);
        if (fork() == 0)
            exit(0);
    } else if (strcmp(*word, "repeat") == 0) {
        for (int i = 0; i < 100000; i++)
            obey(word + 1);
    } else if (fork() == 0) {
        obey(word + 1);
        exit(0);
    }
    wait(NULL);
    while (strcmp(*word, "join") != 0)
        word++;
    return word;
}

static void *obey(void *words)
{
    for (char **word = words; *word && strcmp(*word, "join") != 0; word++) {
        int status = PAPI_OK;
        if (**word == '+')
            status = PAPI_hl_region_begin(*word + 1);
        else if (**word == '-')
            status = PAPI_hl_region_end(*word + 1);
        else if (**word == '?')
            status = PAPI_hl_read(*word + 1);
        else if (**word <= '9')
            touch(strtoul(*word, NULL, 10));
        else if (strcmp(*word, "reuse") == 0)
            reuse_descriptors();
        else if (strcmp(*word, "check") == 0)
            check_descriptors();
        else if (strcmp(*word, "cancel") == 0)
            pthread_cancel(pthread_self());
        else if (strcmp(*word, "stop") == 0)
            status = PAPI_hl_stop();
        else if (strcmp(*word, "shutdown") == 0)
            PAPI_shutdown();
        else
            word = obey_elsewhere(word);
        if (status != PAPI_OK)
            printf("%s %d\n", *word, status);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    obey(argv + (argc > 0));
    return 0;
}
