#include "cli/report/run.h"

#include "base/clock.h"
#include "cli/verb.h"
#include "output/number.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    QUIET_NS = 400 * 1000 * 1000, /* short work shows no progress */
    REFRESH_NS = 100 * 1000 * 1000,
};

struct progress {
    uint64_t next;
    bool shown;
};

static void show_progress(void *context, uint64_t samples, uint64_t bytes, uint64_t all)
{
    struct progress *progress = context;
    uint64_t now = clock_now_ns();
    if (now < progress->next)
        return;
    *progress = (struct progress){ now + REFRESH_NS, true };
    fprintf(stderr, "\rreading: %s samples, ", number_count(samples).text);
    if (all >= bytes && all)
        fprintf(stderr, "%.0f%%\033[K", 100 * (double)bytes / (double)all);
    else
        fprintf(stderr, "%sB\033[K", number_si((double)bytes).text);
    fflush(stderr);
}

static bool is_same_file(const char *input, const char *output)
{
    struct stat a, b;
    int found = strcmp(input, "-") == 0 ? fstat(STDIN_FILENO, &a) : stat(input, &a);
    return found == 0 && S_ISREG(a.st_mode) && stat(output, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

static int read_and_write(struct report *report, const struct report_opts *opts, const char *path,
                          struct tally_error *why)
{
    struct output out;
    int status = output_open(&out, path, stdout, why);
    if (status < 0)
        return status;
    if (opts->format >= REPORT_PPROF && isatty(fileno(out.file)))
        status = fail(why, TALLY_E_INVALID, "this format is not for a terminal; add -o FILE");
    if (status == 0)
        status = report_read(report, &out, why);
    const struct progress *progress = opts->context;
    if (progress->shown) {
        fputs("\r\033[K", stderr);
        fflush(stderr);
    }
    if (status == 0)
        status = report_write(report, why);
    if (status == 0)
        return output_close(&out, why);
    output_discard(&out);
    return status;
}

int run_report(struct report_opts opts, const char *path)
{
    if (path && is_same_file(opts.path, path))
        return complain("%s is the recording itself; write the report elsewhere", path);
    struct progress progress = { .next = clock_now_ns() + QUIET_NS };
    opts.context = &progress;
    opts.progress = isatty(STDERR_FILENO) ? show_progress : NULL;

    struct tally_error why;
    struct report *report;
    int status = report_open(&report, &opts, &why);
    if (status == 0)
        status = read_and_write(report, &opts, path, &why);
    int exit_status = exit_status_of(status, &why);
    for (size_t i = 0; status == 0 && report_note_at(report, i); i++)
        complain("%s", report_note_at(report, i));
    if (status == 0 && report_damage(report)) {
        complain("%s; the report is partial", report_damage(report));
        exit_status = EXIT_GATE;
    }
    report_close(report);
    return exit_status;
}
