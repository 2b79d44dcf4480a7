/* papi_hl_output/rank_N.json, as PAPI's scripts read it: numbers are strings, lists are objects. */
#include "papi/high_level.h"

#include "base/rank.h"
#include "base/words.h"
#include "output/output.h"
#include "papi/core/library.h"
#include "papi/machine/hardware.h"
#include "results/print.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    /* How much later than the first a rank may start, and still belong to the same job. */
    RANK_SPREAD_SECONDS = 3
};

static void write_number(struct data_writer *json, const char *key, int64_t number)
{
    data_text(json, key, words_of("%" PRId64, number).text);
}

static void write_count(struct data_writer *json, const char *key, const struct profile *thread,
                        const struct profile_entry *entry, size_t column)
{
    static struct count sums[2 * MOST_COLUMNS]; /* under the library's lock */
    totals_read(thread->store, entry->totals, thread->width, sums);
    if (sums[column].failure)
        data_text(json, key, NULL);
    else
        write_number(json, key, (int64_t)sums[column].value);
}

/* Each PAPI_hl_read of a pass is one of the region's checkpoints. */
static void write_column(struct data_writer *json, const char *key, const struct profile *thread,
                         const struct profile_entry *region, size_t column)
{
    if (!region->checkpoint) {
        write_count(json, key, thread, region, column);
        return;
    }
    data_begin_object(json, key);
    write_count(json, "region_value", thread, region, column);
    int64_t number = 1;
    for (const struct profile_entry *read = region->checkpoint; read; read = read->checkpoint)
        write_count(json, words_of("read_%" PRId64, number++).text, thread, read, column);
    data_end_object(json);
}

static void write_regions(struct data_writer *json, const struct hl_events *events,
                          const struct profile *thread)
{
    data_begin_object(json, "regions");
    for (const struct profile_entry *region = thread->first; region; region = region->next) {
        if (!region->totals->calls)
            continue;
        data_begin_object(json, words_of("%" PRId64, (int64_t)region->number).text);
        data_text(json, "name", region->name);
        write_number(json, "parent_region_id",
                     region->key_parent ? (int64_t)region->key_parent->number : -1);
        write_number(json, "region_count", (int64_t)region->totals->calls);
        write_column(json, "cycles", thread, region, COLUMN_CYCLES);
        write_column(json, "real_time_nsec", thread, region, COLUMN_REAL_NS);
        for (size_t i = 0; i < events->list.count; i++)
            write_column(json, events->list.items[i].name, thread, region, COLUMN_EVENTS + i);
        data_end_object(json);
    }
    data_end_object(json);
}

static void write_definitions(struct data_writer *json, const struct hl_events *events)
{
    data_begin_object(json, "event_definitions");
    for (size_t i = 0; i < events->list.count; i++) {
        const struct hl_event *event = &events->list.items[i];
        data_begin_object(json, event->name);
        data_text(json, "component", COMPONENT_NAME);
        data_text(json, "type", events->is_instant[COLUMN_EVENTS + i] ? "instant" : "delta");
        data_text(json, "source", tally_source_name(event->source));
        data_text(json, "quality", tally_quality_name(event->quality));
        data_end_object(json);
    }
    data_end_object(json);
}

static void write_run(FILE *file, const struct hl_run *run)
{
    const PAPI_hw_info_t *machine = hardware();
    struct data_writer json = { .file = file };
    data_begin_object(&json, NULL);
    data_text(&json, "papi_version",
              words_of("%d.%d.0.0", PAPI_VERSION_MAJOR(library_version),
                       PAPI_VERSION_MINOR(library_version))
                  .text);
    data_text(&json, "cpu_info", machine->model_string);
    write_number(&json, "max_cpu_rate_mhz", machine->cpu_max_mhz);
    write_number(&json, "min_cpu_rate_mhz", machine->cpu_min_mhz);
    struct result origin = { 0 };
    result_set_origin(&origin);
    json_write_origin(&json, &origin);
    data_count(&json, "pid", (uint64_t)origin.pid);
    data_flag(&json, "child", run->is_forked);
    result_free(&origin);
    write_definitions(&json, &run->events);
    data_begin_object(&json, "threads");
    for (size_t i = 0; i < run->threads.count; i++) {
        data_begin_object(&json, words_of("%zu", i).text);
        write_regions(&json, &run->events, run->threads.items[i]);
        data_end_object(&json);
    }
    data_end_object(&json);
    data_end_object(&json);
}

static void mention_open_regions(const struct profile *thread)
{
    const struct profile_entry *region = thread->first;
    while (region && !region->totals->open_calls)
        region = region->next;
    if (region)
        say("region '%s' was begun and not ended; that pass is left out", region->name);
}

static void make_folders(char *path)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0777);
        *slash = '/';
    }
    mkdir(path, 0777);
}

/* The scripts take every file in the folder for one job's, so an earlier job's is moved aside. */
static void retire_earlier(const char *folder, struct timespec began)
{
    struct stat status;
    if (stat(folder, &status) < 0 || status.st_mtim.tv_sec > began.tv_sec ||
        (status.st_mtim.tv_sec == began.tv_sec && status.st_mtim.tv_nsec >= began.tv_nsec))
        return;
    struct tm when;
    char stamp[32], aside[PATH_MAX];
    strftime(stamp, sizeof stamp, "%Y%m%d-%H%M%S", localtime_r(&status.st_mtime, &when));
    snprintf(aside, sizeof aside, "%s-%s", folder, stamp);
    for (int copy = 2; rename(folder, aside) < 0 && (errno == ENOTEMPTY || errno == EEXIST); copy++)
        snprintf(aside, sizeof aside, "%s-%s-%d", folder, stamp, copy);
}

static int save(const struct hl_run *run, char *folder, struct tally_error *why)
{
    struct rank rank = rank_detect();
    struct timespec began = run->began;
    began.tv_sec -= rank.known ? RANK_SPREAD_SECONDS : 0;
    retire_earlier(folder, began);
    mkdir(folder, 0777);

    char path[PATH_MAX];
    unsigned number = rank.known && !run->is_forked ? rank.number : (unsigned)getpid();
    snprintf(path, sizeof path, "%s/rank_%06u.json", folder, number);
    if (access(path, F_OK) == 0)
        snprintf(path, sizeof path, "%s/rank_%06u-%s-%d.json", folder, number, rank.host, getpid());
    struct output out;
    int status = output_open(&out, path, NULL, why);
    if (status < 0)
        return status;
    write_run(out.file, run);
    status = output_close(&out, why);

    /* The file system's own stamp is coarse, and may come from another machine's clock. */
    struct timespec times[2] = { { .tv_nsec = UTIME_OMIT } };
    clock_gettime(CLOCK_REALTIME, &times[1]);
    utimensat(AT_FDCWD, folder, times, 0);
    if (status == 0 && variable_is_on("PAPI_HL_VERBOSE"))
        say("regions are written to %s", path);
    return status;
}

void hl_write(const struct hl_run *run)
{
    for (size_t i = 0; i < run->threads.count; i++)
        mention_open_regions(run->threads.items[i]);
    const char *chosen = getenv("PAPI_OUTPUT_DIRECTORY");
    char parent[PATH_MAX], folder[PATH_MAX];
    snprintf(parent, sizeof parent, "%s", chosen && *chosen ? chosen : ".");
    snprintf(folder, sizeof folder, "%s/papi_hl_output", parent);
    make_folders(parent);

    /* Ranks take turns, so that none moves aside the folder that another has just made. */
    int turn = open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (turn >= 0)
        flock(turn, LOCK_EX);
    struct tally_error why;
    bool is_saved = save(run, folder, &why) == 0;
    if (turn >= 0)
        close(turn);

    if (!is_saved)
        say("%s; the regions go to standard output", why.message);
    if (!is_saved || variable_is_on("PAPI_REPORT"))
        write_run(stdout, run);
}
