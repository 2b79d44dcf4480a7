/* A recording through to a report. The input's last two bytes choose the view and the format. */
#ifndef TALLY_TESTS_FUZZ_REPORTS_H
#define TALLY_TESTS_FUZZ_REPORTS_H

#include "base/array.h"
#include "fuzz/fuzz.h"
#include "report/report.h"

static inline void fuzz_report(const uint8_t *data, size_t size, const struct report_opts *views,
                               size_t view_count)
{
    if (size < 2)
        return;
    struct memory_file file = memory_file(data, size - 2);
    struct report_opts opts = views[data[size - 2] % view_count];
    opts.format = (enum report_format)(data[size - 1] % (REPORT_SCRIPT + 1));
    opts.path = file.path;
    opts.root = "/dev/null"; /* so that no path in the input names a file */

    struct tally_error why = { 0 };
    struct output out;
    require(output_open(&out, "/dev/null", stdout, &why) == 0);
    struct report *report;
    if (succeeded(report_open(&report, &opts, &why), &why) &&
        succeeded(report_read(report, &out, &why), &why) &&
        succeeded(report_write(report, &why), &why)) {
        touch(report_damage(report));
        for (size_t i = 0; report_note_at(report, i); i++)
            touch(report_note_at(report, i));
    }
    report_close(report);
    output_discard(&out);
    close(file.fd);
}

#endif
