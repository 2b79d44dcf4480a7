/* papi_hl_output/rank_N.json, as PAPI's scripts read it: numbers are strings, lists are objects. */
#include "papi/regions.h"

#include "base/rank.h"
#include "output/json.h"
#include "papi/machine.h"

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

static json_t *as_string(int64_t value)
{
    return value == TALLY_NO_COUNT ? json_null() : json_sprintf("%" PRId64, value);
}

static void put_numbered(json_t **object, const char *prefix, size_t number, json_t *value)
{
    char key[32];
    snprintf(key, sizeof key, "%s%zu", prefix, number);
    json_put(object, key, value);
}

static json_t *describe_column(const struct hl_region *region, size_t column, size_t row_size)
{
    const int64_t *values = &region->rows.items[column];
    if (region->rows.count == row_size)
        return as_string(*values);
    json_t *parts = json_pack("{so}", "region_value", as_string(*values));
    for (size_t row = 1; row < region->rows.count / row_size; row++)
        put_numbered(&parts, "read_", row, as_string(values[row * row_size]));
    return parts;
}

static json_t *describe_region(const struct hl_run *run, const struct hl_region *region)
{
    json_t *result =
        json_pack("{sososo}", "name", json_of_text(region->name), "parent_region_id",
                  as_string(region->parent), "region_count", as_string((int64_t)region->passes));
    size_t size = hl_row_size(run);
    json_put(&result, "cycles", describe_column(region, COLUMN_CYCLES, size));
    json_put(&result, "real_time_nsec", describe_column(region, COLUMN_REAL_NS, size));
    for (size_t i = 0; i < run->events.count; i++)
        json_put(&result, run->events.items[i].name,
                 describe_column(region, COLUMN_EVENTS + i, size));
    return result;
}

static json_t *describe_thread(const struct hl_run *run, struct hl_thread *thread)
{
    json_t *regions = json_object();
    pthread_mutex_lock(&thread->lock);
    for (size_t i = 0; i < thread->regions.count; i++)
        if (thread->regions.items[i].passes)
            put_numbered(&regions, "", i, describe_region(run, &thread->regions.items[i]));
    if (thread->open.count)
        say("region '%s' was begun and not ended; that pass is left out",
            thread->regions.items[thread->open.items[0].region].name);
    pthread_mutex_unlock(&thread->lock);
    return json_pack("{so}", "regions", regions);
}

static json_t *describe_run(const struct hl_run *run)
{
    json_t *events = json_object();
    for (size_t i = 0; i < run->events.count; i++) {
        const struct hl_event *event = &run->events.items[i];
        json_put(&events, event->name,
                 json_pack("{ssssss?ss}", "component", COMPONENT_NAME, "type",
                           event->is_instant ? "instant" : "delta", "source",
                           tally_source_name(event->source), "quality",
                           tally_quality_name(event->quality)));
    }
    json_t *threads = json_object();
    for (size_t i = 0; i < run->threads.count; i++)
        put_numbered(&threads, "", i, describe_thread(run, run->threads.items[i]));
    const PAPI_hw_info_t *machine = hardware();
    return json_pack("{sosososososo}", "papi_version",
                     json_sprintf("7.%d.0.0", PAPI_VERSION_MINOR(library_version)), "cpu_info",
                     json_of_text(machine->model_string), "max_cpu_rate_mhz",
                     as_string(machine->cpu_max_mhz), "min_cpu_rate_mhz",
                     as_string(machine->cpu_min_mhz), "event_definitions", events, "threads",
                     threads);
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

static int save(const struct hl_run *run, const json_t *document, char *folder,
                struct tally_error *why)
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
    json_dumpf(document, out.file, JSON_INDENT(2));
    fputc('\n', out.file);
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
    json_t *document = describe_run(run);
    if (!document) {
        say("regions are not written: out of memory");
        return;
    }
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
    bool is_saved = save(run, document, folder, &why) == 0;
    if (turn >= 0)
        close(turn);

    if (!is_saved)
        say("%s; the regions go to standard output", why.message);
    if (!is_saved || variable_is_on("PAPI_REPORT")) {
        json_dumpf(document, stdout, JSON_INDENT(2));
        putchar('\n');
    }
    json_decref(document);
}
