/* The parts of the registers backend that scripted_x86.c replaces. No msr device is opened. */
#include "support/test.h"

#include "backend/registers/device.h"
#include "base/array.h"
#include "plan/models.h"

#include <errno.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

TEST(a_registers_address_is_its_offset_in_the_file)
{
    int fd = memfd_create("registers", 0);
    uint64_t value = 0;
    assert_int_equal(device_write(fd, 0xc0010000, 0x1122334455), 0);
    assert_int_equal(lseek(fd, 0, SEEK_END), 0xc0010008);
    assert_int_equal(device_read(fd, 0xc0010000, &value), 0);
    assert_int_equal(value, 0x1122334455);
    assert_int_equal(device_read(fd, 0xc0010004, &value), -EIO);
    close(fd);
    assert_int_equal(device_read(fd, 0, &value), -EBADF);
}

static void post_if_masked(void *semaphore)
{
    sigset_t blocked;
    pthread_sigmask(SIG_SETMASK, NULL, &blocked);
    if (sigismember(&blocked, SIGINT))
        sem_post(semaphore);
}

TEST(the_ticker_ticks_without_signals_and_stops_at_once)
{
    sem_t ticks;
    sem_init(&ticks, 0, 0);
    struct ticker *ticker;
    assert_int_equal(ticker_start(&ticker, 1000, post_if_masked, &ticks), 0);
    for (int i = 0; i < 3; i++)
        sem_wait(&ticks);
    ticker_stop(ticker, false);

    sem_init(&ticks, 0, 0);
    assert_int_equal(ticker_start(&ticker, UINT64_C(1000000000000), post_if_masked, &ticks), 0);
    ticker_stop(ticker, false);
    assert_int_equal(sem_trywait(&ticks), -1);
}

TEST(only_the_old_processors_are_recognised)
{
    static const struct {
        const char *vendor;
        uint32_t signature;
        const char *model;
    } cases[] = {
        { "GenuineIntel", 0x543, "p5" },       { "GenuineIntel", 0x1632, "p6" },
        { "GenuineIntel", 0xf29, "netburst" }, { "GenuineIntel", 0xf65, "netburst_p" },
        { "AuthenticAMD", 0x6a0, "k7" },       { "AuthenticAMD", 0xf48, NULL },
        { "GenuineIntel", 0x6d8, NULL },       { "GenuineIntel", 0x590, NULL },
        { "GenuineIntel", 0x10676, NULL },     { "GenuineIntel", 0x400f10, NULL },
        { "CentaurHauls", 0x673, NULL },       { "", 0, NULL },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct processor_identity identity;
        assert_int_equal(identify_x86(&identity, cases[i].vendor, cases[i].signature),
                         cases[i].model != NULL);
        if (cases[i].model)
            assert_string_equal(identity.model, cases[i].model);
    }
}

TEST_MAIN(cmocka_unit_test(a_registers_address_is_its_offset_in_the_file),
          cmocka_unit_test(the_ticker_ticks_without_signals_and_stops_at_once),
          cmocka_unit_test(only_the_old_processors_are_recognised))
