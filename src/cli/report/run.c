#include "cli/report/run.h"

#include "base/error.h"
#include "base/file_status.h"
#include "cli/verb.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A report exits when memory runs out, and must not leave its draft behind. */
static struct output report_output;

static void discard_output(void)
{
    output_discard(&report_output);
}

/* False for a pipe or a folder, whose modes do not say who may read the samples. */
static bool stat_recording(const char *path, struct stat *file)
{
    if (strcmp(path, "-") == 0)
        return fstat(STDIN_FILENO, file) == 0 && S_ISREG(file->st_mode);
    return stat(path, file) == 0 && S_ISREG(file->st_mode);
}

int report_open_output(struct output **out, const char *path, const struct report_opts *opts,
                       size_t count, struct tally_error *why)
{
    struct stat first, recording, output;
    bool is_shareable = stat_recording(opts->path, &first);
    for (size_t i = 0; i < count; i++) {
        bool is_file = stat_recording(opts[i].path, &recording);
        if (is_file && path && stat(path, &output) == 0 && is_same_file(&output, &recording))
            return fail(why, TALLY_E_INVALID,
                        "%s is the recording itself; write the report elsewhere", path);
        is_shareable = is_shareable && is_file;
        if (is_shareable)
            first.st_mode &=
                recording.st_mode & ~(mode_t)(recording.st_gid == first.st_gid ? 0 : S_IRWXG);
    }
    /* Names, addresses and the command line are as private as the recording that holds them. */
    *out = &report_output;
    atexit(discard_output);
    int status = output_open_private(*out, path, stdout, is_shareable ? &first : NULL, why);
    bool is_text = opts->format != REPORT_PPROF && opts->format != REPORT_HTML;
    if (status < 0 || is_text || !isatty(fileno(report_output.file)))
        return status;
    return fail(why, TALLY_E_INVALID, "this format is not for a terminal; add -o FILE");
}

int run_report(struct report_opts opts, const char *path)
{
    struct tally_error why;
    struct report *report;
    struct output *out;
    opts.shows_progress = isatty(STDERR_FILENO);
    int status = report_open(&report, &opts, &why);
    if (status == 0)
        status = report_open_output(&out, path, &opts, 1, &why);
    if (status == 0) {
        status = report_read(report, out, &why);
        status = output_finish(out, status < 0 ? status : report_write(report, &why), &why);
    }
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
