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

struct progress_line {
    uint64_t next;
    bool shown;
};

static void show_progress(void *context, uint64_t samples, uint64_t bytes, uint64_t all)
{
    struct progress_line *progress = context;
    uint64_t now = clock_now_ns();
    if (now < progress->next)
        return;
    *progress = (struct progress_line){ now + REFRESH_NS, true };
    fprintf(stderr, "\rreading: %s samples, ", number_count(samples).text);
    if (all >= bytes && all)
        fprintf(stderr, "%.0f%%\033[K", 100 * (double)bytes / (double)all);
    else
        fprintf(stderr, "%sB\033[K", number_si((double)bytes).text);
    fflush(stderr);
}

static int read_and_write(struct report *report, const struct report_opts *opts, const char *path,
                          const struct stat *recording, struct tally_error *why)
{
    /* Names, addresses and the command line are as private as the recording that holds them. */
    struct output out;
    int status = output_open_private(&out, path, stdout, recording, why);
    if (status < 0)
        return status;
    if (opts->format >= REPORT_PPROF && isatty(fileno(out.file)))
        status = fail(why, TALLY_E_INVALID, "this format is not for a terminal; add -o FILE");
    if (status == 0)
        status = report_read(report, &out, why);
    const struct progress_line *progress = opts->context;
    if (progress->shown) {
        fputs("\r\033[K", stderr);
        fflush(stderr);
    }
    if (status == 0)
        status = report_write(report, why);
    return output_finish(&out, status, why);
}

/* False for a pipe or a folder, whose modes do not say who may read the samples. */
static bool stat_recording(const char *path, struct stat *file)
{
    if (strcmp(path, "-") == 0)
        return fstat(STDIN_FILENO, file) == 0 && S_ISREG(file->st_mode);
    return stat(path, file) == 0 && S_ISREG(file->st_mode);
}

int run_report(struct report_opts opts, const char *path)
{
    struct stat recording, output;
    bool is_file = stat_recording(opts.path, &recording);
    if (is_file && path && stat(path, &output) == 0 && output.st_dev == recording.st_dev &&
        output.st_ino == recording.st_ino)
        return complain("%s is the recording itself; write the report elsewhere", path);
    struct progress_line progress = { .next = clock_now_ns() + QUIET_NS };
    opts.context = &progress;
    opts.progress = isatty(STDERR_FILENO) ? show_progress : NULL;

    struct tally_error why;
    struct report *report;
    int status = report_open(&report, &opts, &why);
    if (status == 0)
        status = read_and_write(report, &opts, path, is_file ? &recording : NULL, &why);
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
