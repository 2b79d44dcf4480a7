/* The helpers that look at this machine: the PATH search and /proc/cpuinfo. */
#include "support/test.h"

#include "base/path_search.h"
#include "base/processor.h"
#include "base/system_files.h"
#include "base/text.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static const char *file_content; /* of every file; NULL makes the open fail with open_errno */
static int open_errno;

int sysfile_open(const char *path)
{
    (void)path;
    errno = open_errno;
    int fd = file_content ? memfd_create("file", 0) : -1;
    if (fd >= 0)
        assert_true(pwrite(fd, file_content, strlen(file_content), 0) >= 0);
    return fd;
}

TEST(an_x86_processor_is_identified)
{
    file_content = "processor\t: 0\nvendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: 143\n"
                   "model name\t: Xeon\nstepping\t: 8\ncpu MHz\t\t: 2000.5\n"
                   "flags\t\t: fpu avx2 avx512f\n\nprocessor\t: 1\nmodel\t\t: 1\n";
    struct processor processor;
    assert_int_equal(processor_read(&processor, NULL), 0);
    assert_string_equal(processor.id, "GenuineIntel-6-8F-8");
    assert_string_equal(processor.name, "Xeon");
    assert_int_equal(processor.mhz, 2000);
    assert_true(processor_has(&processor, "fpu") && processor_has(&processor, "avx512f"));
    assert_false(processor_has(&processor, "avx"));
}

TEST(an_arm_processor_is_identified)
{
    file_content =
        "processor\t: 0\nFeatures\t: fp sve\nCPU implementer\t: 0x41\n"
        "CPU architecture: 8\nCPU variant\t: 0x0\nCPU part\t: 0xd49\nCPU revision\t: 3\n";
    struct processor processor;
    assert_int_equal(processor_read(&processor, NULL), 0);
    assert_string_equal(processor.id, "0x410fd493");
    assert_true(processor_has(&processor, "sve") && !processor.is_x86);
}

TEST(a_lack_of_descriptors_is_not_taken_for_absence)
{
    struct tally_error why;
    char text[8];
    file_content = NULL;
    open_errno = ENOENT;
    assert_int_equal(sysfile_text(&why, text, sizeof text, "/sys/x"), 0);
    open_errno = EMFILE;
    assert_refused(sysfile_text(&why, text, sizeof text, "/sys/x"), TALLY_E_LIMIT, "/sys/x");
}

TEST(the_path_search_answers_as_execvp_does)
{
    char path[PATH_MAX];
    setenv("PATH", "/nowhere:/etc:/bin", 1);
    assert_int_equal(path_search(path, "sh"), 0);
    assert_string_equal(path, "/bin/sh");
    assert_int_equal(path_search(path, "group"), EACCES);
    assert_int_equal(path_search(path, "no such program"), ENOENT);
    assert_int_equal(path_search(path, ""), ENOENT);
}

TEST(a_byte_order_mark_is_skipped_or_refused)
{
    assert_string_equal(text_skip_bom("\xef\xbb\xbf{}"), "{}");
    assert_string_equal(text_skip_bom("\xef\xbb"), "\xef\xbb");
    assert_null(text_skip_bom("\xff\xfe{"));
    assert_null(text_skip_bom("\xfe\xff"));
}

TEST_MAIN(cmocka_unit_test(an_x86_processor_is_identified),
          cmocka_unit_test(an_arm_processor_is_identified),
          cmocka_unit_test(a_lack_of_descriptors_is_not_taken_for_absence),
          cmocka_unit_test(the_path_search_answers_as_execvp_does),
          cmocka_unit_test(a_byte_order_mark_is_skipped_or_refused))
