/* A program that closes the library's descriptors, and gets their numbers for files of its own. */
#include "record/calls.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <tally/sampling.h>

enum {
    MOST_NUMBERS = 1024,
    EVENTFD_VALUE = 77,
};

static const char data[] = "The program's own data, which is longer than any read of the counters.";

/* One of the program's files. It has something waiting to be read, or is an event that is off. */
struct own_file {
    int (*open)(void);
    void (*assert_untouched)(int fd);
};

static void write_data(int fd)
{
    assert_int_equal(write(fd, data, sizeof data), sizeof data);
}

static int open_regular_file(void)
{
    int fd = memfd_create("own", 0);
    write_data(fd);
    assert_int_equal(lseek(fd, 0, SEEK_SET), 0);
    return fd;
}

static int fill_pair(const int ends[2])
{
    write_data(ends[1]);
    close(ends[1]);
    return ends[0];
}

static int open_pipe(void)
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    return fill_pair(ends);
}

static int open_socket(void)
{
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    return fill_pair(ends);
}

static void assert_data_waits(int fd)
{
    char text[sizeof data + 1];
    assert_int_equal(read(fd, text, sizeof text), sizeof data);
    assert_string_equal(text, data);
}

static int open_eventfd(void)
{
    return eventfd(EVENTFD_VALUE, EFD_NONBLOCK);
}

static void assert_value_waits(int fd)
{
    eventfd_t value;
    assert_int_equal(eventfd_read(fd, &value), 0);
    assert_int_equal(value, EVENTFD_VALUE);
}

/* It looks as much like the library's as a program's event could: same format, same signal. */
static int open_event(bool disabled)
{
    struct perf_event_attr attr = { .size = sizeof attr,
                                    .type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_PAGE_FAULTS,
                                    .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED |
                                                   PERF_FORMAT_TOTAL_TIME_RUNNING | PERF_FORMAT_ID,
                                    .disabled = disabled,
                                    .exclude_kernel = 1 };
    int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
    assert_int_equal(fcntl(fd, F_SETSIG, SIGURG), 0);
    return fd;
}

static bool event_counts(int fd)
{
    uint64_t before[4], after[4];
    assert_int_equal(read(fd, before, sizeof before), sizeof before);
    touch(fresh_pages(1), 1);
    assert_int_equal(read(fd, after, sizeof after), sizeof after);
    return after[0] > before[0];
}

static int open_stopped_event(void)
{
    return open_event(true);
}

static void assert_event_is_stopped(int fd)
{
    assert_false(event_counts(fd));
}

static int open_running_event(void)
{
    return open_event(false);
}

static void assert_event_runs(int fd)
{
    assert_true(event_counts(fd));
}

static const struct own_file own_files[] = {
    { open_regular_file, assert_data_waits },
    { open_pipe, assert_data_waits },
    { open_socket, assert_data_waits },
    { open_eventfd, assert_value_waits },
    { open_stopped_event, assert_event_is_stopped },
    { open_running_event, assert_event_runs },
};

#define EACH_OWN_FILE(kind)                                                                        \
    for (size_t kind = 0; (kind) < sizeof own_files / sizeof *own_files; (kind)++)

struct numbers {
    int items[MOST_NUMBERS];
    size_t count;
};

/* The library's descriptors: events, the epoll of a sampled set, and the sockets of a launch. */
static struct numbers find_numbers(void)
{
    struct numbers numbers = { 0 };
    DIR *folder = opendir("/proc/self/fd");
    assert_non_null(folder);
    for (const struct dirent *entry; (entry = readdir(folder));) {
        char link[64] = "";
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (readlinkat(dirfd(folder), entry->d_name, link, sizeof link - 1) > 0 &&
            (strstr(link, "anon_inode:") || strstr(link, "socket:")) && fd > STDERR_FILENO &&
            fcntl(fd, F_GETFD) & FD_CLOEXEC && numbers.count < MOST_NUMBERS)
            numbers.items[numbers.count++] = fd;
    }
    closedir(folder);
    assert_true(numbers.count > 0);
    return numbers;
}

static void put_at(const struct numbers *numbers, int fd)
{
    for (size_t i = 0; i < numbers->count; i++)
        assert_int_equal(dup2(fd, numbers->items[i]), numbers->items[i]);
}

/* Puts one of the program's files in the place of each of the library's descriptors. */
static struct numbers take_over(size_t kind)
{
    struct numbers numbers = find_numbers();
    int fd = own_files[kind].open();
    put_at(&numbers, fd);
    close(fd);
    return numbers;
}

static void assert_untouched(const struct numbers *numbers, size_t kind)
{
    own_files[kind].assert_untouched(numbers->items[0]);
    for (size_t i = 0; i < numbers->count; i++)
        assert_int_equal(close(numbers->items[i]), 0);
}

#define assert_lost(call) assert_refused(call, TALLY_E_SYSTEM, "the program closed")

static void use_lost_set(struct tally_set *set)
{
    struct tally_reading readings[2];
    int64_t counts[2];
    assert_lost(tally_set_read_counts(set, counts, &why));
    assert_int_equal(why.system_errno, EBADF);
    assert_lost(tally_set_read(set, readings, 2, &why));
    assert_lost(tally_set_reset(set, &why));
    assert_lost(tally_set_stop(set, &why));
    assert_not_counted(set, 0, "closes tally's file descriptors");
    assert_lost(tally_set_start(set, &why));
    assert_not_counted(set, 0, "closes tally's file descriptors");
}

TEST(a_counting_set_leaves_the_program_s_files_alone)
{
    skip_unless("software-events");
    EACH_OWN_FILE(kind)
    {
        for (int variety = 0; variety < 4; variety++) {
            struct tally_set *set =
                START_SET(.events = variety & 1 ? "page-faults,task-clock" : "page-faults",
                          .scope = variety & 2 ? TALLY_SCOPE_PROCESS : TALLY_SCOPE_THREAD);
            struct numbers numbers = take_over(kind);
            use_lost_set(set);
            tally_set_close(set);
            assert_untouched(&numbers, kind);
        }
    }
}

TEST(a_single_dup2_in_a_tight_loop_of_reads_is_seen)
{
    skip_unless("software-events");
    for (int round = 0; round < 100; round++) {
        struct tally_set *set = START_SET(.events = "task-clock");
        struct numbers numbers = find_numbers();
        int fd = open_pipe();
        int64_t count;
        for (int i = 0; i < 100 + round; i++)
            tally_set_read_counts(set, &count, NULL);
        dup2(fd, numbers.items[0]);
        assert_lost(tally_set_read_counts(set, &count, &why));
        tally_set_close(set);
        assert_data_waits(fd);
        close(fd);
        assert_int_equal(close(numbers.items[0]), 0);
    }
}

TEST(a_group_that_lost_one_member_gives_no_count)
{
    skip_unless("software-events");
    struct tally_set *set = START_SET(.events = "page-faults,task-clock");
    struct numbers numbers = find_numbers();
    assert_int_equal(close(numbers.items[1]), 0);
    int64_t counts[2];
    assert_lost(tally_set_read_counts(set, counts, &why));
    tally_set_close(set);
    assert_int_equal(close(numbers.items[0]), -1);
}

TEST(a_later_set_with_the_same_numbers_is_left_alone)
{
    skip_unless("breakpoints");
    struct tally_set *lost = START_SET(.events = breakpoints(1));
    struct numbers numbers = find_numbers();
    assert_int_equal(close(numbers.items[0]), 0);
    struct tally_set *later = START_SET(.events = breakpoints(1));
    assert_int_equal(find_numbers().items[0], numbers.items[0]);
    use_lost_set(lost);
    tally_set_close(lost);
    write_watched(0, 50);
    assert_int_equal(exact_at(later, 0), 50);
    tally_set_close(later);
}

TEST(a_forked_child_closes_only_what_it_inherited)
{
    skip_unless("software-events");
    struct tally_set *set = START_SET(.events = "page-faults,task-clock");
    pid_t child = fork();
    if (child == 0) {
        struct numbers numbers = take_over(0);
        tally_set_close(set);
        _exit(close(numbers.items[0]) || close(numbers.items[1]));
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    touch(fresh_pages(10), 10);
    assert_true(exact_at(set, 0) >= 10);
    tally_set_close(set);
}

/* The ring's mapping keeps the event alive, so it goes on sending signals. */
TEST(overflow_leaves_the_program_s_files_alone)
{
    skip_unless("software-events");
    EACH_OWN_FILE(kind)
    {
        struct calls calls = { 0 };
        struct tally_overflow_opts opts = every(1, &calls);
        opts.signal = kind % 2 ? SIGURG : SIGUSR1;
        struct tally_set *set = OPEN_SET(.events = "page-faults:u");
        assert_int_equal(arm(set, 0, opts), TALLY_OVERFLOW_INTERRUPT);
        start_set(set);
        struct numbers numbers = take_over(kind);
        touch(fresh_pages(10), 10);
        use_lost_set(set);
        tally_set_close(set);
        touch(fresh_pages(10), 10);
        assert_untouched(&numbers, kind);
    }
}

TEST(sampling_leaves_the_program_s_files_alone)
{
    skip_unless("software-events");
    EACH_OWN_FILE(kind)
    {
        struct tally_set *set;
        struct tally_samples *samples;
        struct tally_sampling_opts opts = { .size = sizeof opts, .period = 1 };
        assert_ok(tally_set_open_sampling(
            &set, &samples, KERNEL_OPTS(.events = "page-faults:u", .scope = TALLY_SCOPE_PROCESS),
            &opts, &why));
        start_set(set);
        touch(fresh_pages(10), 10);
        struct numbers numbers = take_over(kind);
        assert_int_equal(tally_set_sampling_fd(set), -1);
        use_lost_set(set);
        size_t in_work = 0;
        for (const struct tally_sample *sample; tally_samples_next(samples, &sample, &why) > 0;)
            in_work += LIES_IN(touching, sample->address);
        assert_int_equal(in_work, 10);
        tally_set_close(set);
        tally_samples_close(samples);
        assert_untouched(&numbers, kind);
    }
}

static void put_socket_everywhere(void *socket)
{
    struct numbers numbers = find_numbers();
    put_at(&numbers, *(int *)socket);
}

TEST(a_failed_exec_writes_to_no_socket_of_the_program)
{
    skip_unless("software-events");
    /* It passes for a program until the exec, which finds no interpreter. */
    int script = memfd_create("script", 0);
    assert_true(dprintf(script, "#!/no/such/interpreter\n") > 0);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", script);
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);

    struct tally_set *set = OPEN_SET(.events = "page-faults", .scope = TALLY_SCOPE_COMMAND);
    struct tally_launch_opts opts = { .size = sizeof opts,
                                      .argv = (char *[]){ path, NULL },
                                      .prepare = put_socket_everywhere,
                                      .context = &ends[0] };
    pid_t child;
    int status;
    assert_ok(tally_set_launch(set, &opts, &child, &why));
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(WEXITSTATUS(status), 127);
    assert_int_equal(read(ends[1], &status, sizeof status), -1);
    tally_set_close(set);
    close(script);
    close(ends[0]);
    close(ends[1]);
}

static atomic_bool is_reading;

static void *read_until_it_fails(void *set)
{
    int64_t count;
    while (tally_set_read_counts(set, &count, NULL) >= 0)
        is_reading = true;
    return NULL;
}

TEST(another_thread_may_close_and_open_in_the_middle_of_a_read)
{
    skip_unless("software-events");
    for (int round = 0; round < 20; round++) {
        struct tally_set *set = START_SET(.events = "task-clock");
        struct numbers numbers = find_numbers();
        pthread_t reader;
        is_reading = false;
        assert_int_equal(pthread_create(&reader, NULL, read_until_it_fails, set), 0);
        while (!is_reading)
            sched_yield();
        close(numbers.items[0]);
        int fd = open_pipe();
        pthread_join(reader, NULL);
        tally_set_close(set);
        assert_data_waits(fd);
        close(fd);
    }
}

TEST_MAIN(cmocka_unit_test(a_counting_set_leaves_the_program_s_files_alone),
          cmocka_unit_test(a_single_dup2_in_a_tight_loop_of_reads_is_seen),
          cmocka_unit_test(a_group_that_lost_one_member_gives_no_count),
          cmocka_unit_test(a_later_set_with_the_same_numbers_is_left_alone),
          cmocka_unit_test(a_forked_child_closes_only_what_it_inherited),
          cmocka_unit_test(overflow_leaves_the_program_s_files_alone),
          cmocka_unit_test(sampling_leaves_the_program_s_files_alone),
          cmocka_unit_test(a_failed_exec_writes_to_no_socket_of_the_program),
          cmocka_unit_test(another_thread_may_close_and_open_in_the_middle_of_a_read))
