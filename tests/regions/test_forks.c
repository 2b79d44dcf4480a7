/* A fork that finds another thread in the middle of a region call. */
#include "support/test.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <tally/tally.h>
#include <unistd.h>

static _Thread_local bool pauses_at_growth, pauses_in_loader, is_in_loader, awaits_fork;
static void *_Atomic moving;
static sem_t paused, forked;

/* A fork may rightly wait for this thread, so the pause ends by itself. */
static void pause_for_fork(void)
{
    pauses_at_growth = pauses_in_loader = false;
    sem_post(&paused);
    usleep(200000);
    awaits_fork = is_in_loader;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
void *__real_reallocarray(void *items, size_t count, size_t size);
void *__wrap_reallocarray(void *items, size_t count, size_t size);
void __real_free(void *block);
void __wrap_free(void *block);
int __real_dl_iterate_phdr(void *visit, void *context);
int __wrap_dl_iterate_phdr(void *visit, void *context);

void *__wrap_reallocarray(void *items, size_t count, size_t size)
{
    if ((pauses_at_growth && items) || (pauses_in_loader && is_in_loader)) {
        moving = items;
        pause_for_fork();
        moving = NULL;
    }
    return __real_reallocarray(items, count, size);
}

void __wrap_free(void *block)
{
    /* Out of the loader, the thread keeps still until the fork is done. */
    if (awaits_fork && !is_in_loader) {
        awaits_fork = false;
        sem_wait(&forked);
    }
    /* A moment later this would be the block's second free, which malloc does not always notice. */
    if (block && block == moving)
        abort();
    __real_free(block);
}

int __wrap_dl_iterate_phdr(void *visit, void *context)
{
    is_in_loader = true;
    int result = __real_dl_iterate_phdr(visit, context);
    is_in_loader = false;
    return result;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static void fork_a_region_beside(void *(*work)(void *), const char *events)
{
    setenv("TALLY_EVENTS", events, 1);
    setenv("TALLY_OUTPUT", "/dev/null", 1);
    sem_init(&paused, 0, 0);
    sem_init(&forked, 0, 0);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, work, NULL), 0);
    sem_wait(&paused);
    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        _exit(tally_region_begin("child") || tally_region_end("child"));
    }
    sem_post(&forked);
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(pthread_join(thread, NULL), 0);
    assert_int_equal(status, 0);
}

static void *nest_deeply(void *unused)
{
    tally_region_begin("level");
    pauses_at_growth = true;
    int depth = 1;
    for (; pauses_at_growth; depth++)
        tally_region_begin("level");
    sem_wait(&forked); /* a thread that ends holds the sanitizer's locks */
    while (depth--)
        tally_region_end("level");
    return unused;
}

TEST(child_frees_nothing_that_another_thread_was_moving)
{
    fork_a_region_beside(nest_deeply, "duration_time");
}

static void *begin_to_translate(void *unused)
{
    pauses_in_loader = true;
    tally_region_begin("first");
    tally_region_end("first");
    sem_post(&paused);
    return unused;
}

TEST(child_finds_the_loaders_lock_free)
{
    skip_unless("x86-64");
    setenv("TALLY_BACKEND", "soft", 1);
    fork_a_region_beside(begin_to_translate, "instructions");
}

TEST_MAIN(cmocka_unit_test(child_frees_nothing_that_another_thread_was_moving),
          cmocka_unit_test(child_finds_the_loaders_lock_free))
