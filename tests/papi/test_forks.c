/* A fork that finds another thread in the middle of a call. */
#include "papi/helpers.h"

#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <tally/tally.h>

static atomic_bool pauses, is_adding;
static sem_t paused, forked;

/* Stands between the two libraries. A fork should wait for it, so the pause ends by itself. */
__attribute__((visibility("default"))) int tally_set_add(struct tally_set *set, const char *events,
                                                         struct tally_error *why)
{
    __typeof__(tally_set_add) *add;
    *(void **)&add = dlsym(RTLD_NEXT, "tally_set_add");
    is_adding = true;
    if (pauses) {
        sem_post(&paused);
        usleep(200000);
    }
    int status = add(set, events, why);
    is_adding = false;
    return status;
}

static void *add_two_events(void *unused)
{
    int set = set_of("page-faults");
    pauses = true;
    assert_papi(PAPI_add_named_event(set, "task-clock"));
    sem_wait(&forked); /* a thread that ends holds the sanitizer's locks */
    return unused;
}

/* The child's PAPI_shutdown frees the sets of all threads. */
TEST(a_child_inherits_no_set_that_is_half_changed)
{
    skip_unless("software-events");
    sem_init(&paused, 0, 0);
    sem_init(&forked, 0, 0);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, add_two_events, NULL), 0);
    sem_wait(&paused);
    pid_t child = fork();
    if (child == 0) {
        PAPI_shutdown();
        _exit(is_adding);
    }
    sem_post(&forked);
    assert_int_equal(pthread_join(thread, NULL), 0);
    assert_child_succeeds(child);
    PAPI_shutdown();
}

TEST_MAIN(cmocka_unit_test(a_child_inherits_no_set_that_is_half_changed))
