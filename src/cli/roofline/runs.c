/* The two runs of a command: a native one for its times, and one on the soft PMU for its work. */
#include "base/clock.h"
#include "base/system_files.h"
#include "base/text.h"
#include "cli/roofline/input.h"
#include "cli/roofline/model.h"
#include "cli/supervisor.h"
#include "region/channel.h"
#include "results/accumulate.h"
#include "set/meter.h"
#include "symbol/symbols.h"

#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    SAMPLE_PERIOD_NS = 100000,
    POLL_PERIOD_NS = 2000000,
    WAKE_PERIOD_NS = 100000000,
    FAIR_PART = 10, /* a thread takes part in a row with a tenth of the busiest one's work */
};

/* What one thread did in one row, in one of the runs. */
struct thread_part {
    size_t row;
    int32_t tid;
    double seconds, flops, cycles;
    uint64_t first_ns, last_ns; /* of its native samples; 0 without any */
};

/* The elapsed times of a region in each process of the native run. */
struct region_times {
    double longest, sum;
    unsigned processes;
};

struct runs {
    struct roofline *roofline;
    char *const *command;
    struct supervisor supervisor;
    struct tally_symbols *symbols;
    bool is_soft;                  /* the second run has begun */
    struct tally_samples *samples; /* of the current run; NULL if the kernel gives none */
    struct map row_of_function;    /* plus one, and so are the parts */
    struct map part_of_thread;
    ARRAY(struct thread_part) parts;
    struct map times_of_region; /* by a hash of the name */
    struct result regions;      /* of the run on the soft PMU */
};

static bool add_row(struct roofline *roofline, enum row_kind kind, const char *name,
                    const char *dso)
{
    struct arena *arena = &roofline->arena;
    struct roofline_row row = { .kind = kind,
                                .name = arena_strdup(arena, name),
                                .dso = arena_strdup(arena, dso) };
    arena->exhausted |= !array_push(&roofline->rows, row);
    return !arena->exhausted;
}

/* Both runs use one table of symbols, so their names are equal pointers. 0 without memory. */
static size_t function_of(struct runs *runs, const struct tally_sample *sample)
{
    struct tally_symbols *symbols = runs->symbols;
    struct site *site = symbols_sample_site(symbols, symbols_thread(symbols, sample), sample);
    const struct symbol_name *name = symbols_function(symbols, site);
    const char *dso = site->binary->kind == BINARY_JIT ? "[JIT]" : site->binary->name;
    uint64_t key = hash_word((uintptr_t)name) ^ (uintptr_t)dso;
    size_t number = map_get(&runs->row_of_function, key);
    if (number)
        return number;
    number = runs->roofline->rows.count;
    struct words nameless = words_of(*dso == '[' ? "%s" : "[%s]", dso);
    if (!add_row(runs->roofline, ROW_FUNCTION, name ? name->shown : nameless.text, dso) ||
        !map_put(&runs->row_of_function, key, number))
        return 0;
    return number;
}

static uint64_t part_key(size_t row, bool is_soft, int32_t tid)
{
    return (uint64_t)row << 33 | (uint64_t)is_soft << 32 | (uint32_t)tid;
}

static void extend_span(struct thread_part *part, uint64_t first_ns, uint64_t last_ns)
{
    part->first_ns = part->last_ns && part->first_ns < first_ns ? part->first_ns : first_ns;
    part->last_ns = part->last_ns > last_ns ? part->last_ns : last_ns;
}

static bool add_to_row(struct runs *runs, size_t number, const struct tally_sample *sample)
{
    uint64_t key = part_key(number, runs->is_soft, sample->tid);
    size_t place = map_get(&runs->part_of_thread, key);
    if (!place && (!array_push(&runs->parts, (struct thread_part){ number, .tid = sample->tid }) ||
                   !map_put(&runs->part_of_thread, key, place = runs->parts.count)))
        return false;
    struct thread_part *part = &runs->parts.items[place - 1];
    struct roofline_row *row = &runs->roofline->rows.items[number];
    double amount = (double)sample->period;
    if (!runs->is_soft) {
        if (number != ROW_PROGRAM)
            extend_span(part, sample->time, sample->time);
        part->seconds += amount / 1e9;
        row->cpu_seconds += amount / 1e9;
        row->samples++;
    } else if (sample->event < WORK_COUNTS) {
        row->counts[sample->event] += amount;
        part->flops += sample->event == WORK_FLOPS ? amount : 0;
        part->cycles += sample->event == WORK_CYCLES ? amount : 0;
    }
    return true;
}

static int take_samples(void *context, struct tally_error *why)
{
    struct runs *runs = context;
    const struct tally_record *record;
    int status = 0;
    while (runs->samples && (status = tally_samples_next_record(runs->samples, &record, why)) > 0) {
        if (record->kind == TALLY_RECORD_LOST || record->kind == TALLY_RECORD_THROTTLE)
            warnings_add(&runs->roofline->notes,
                         "samples were lost, so the %s of functions are low",
                         runs->is_soft ? "counts" : "times");
        if (record->kind != TALLY_RECORD_SAMPLE) {
            tally_symbols_follow(runs->symbols, record, NULL);
            continue;
        }
        size_t function = function_of(runs, &record->sample);
        if (!function || !add_to_row(runs, function, &record->sample) ||
            !add_to_row(runs, ROW_PROGRAM, &record->sample))
            return fail_memory(why);
    }
    return status;
}

static int add_regions(void *context, const struct result *process, struct tally_error *why)
{
    struct runs *runs = context;
    if (runs->is_soft)
        return result_accumulate(&runs->regions, process, ADD_PROCESS, why);
    for (size_t i = 0; i < process->regions.count; i++) {
        const struct scope *region = &process->regions.items[i];
        uint64_t key = text_hash(region->name);
        struct region_times *times = map_get_pointer(&runs->times_of_region, key);
        if (!times && (!(times = arena_alloc(&runs->roofline->arena, 1, sizeof *times)) ||
                       !map_put_pointer(&runs->times_of_region, key, times)))
            return fail_memory(why);
        times->longest = fmax(times->longest, region->elapsed_ns / 1e9);
        times->sum += region->elapsed_ns / 1e9;
        times->processes++;
    }
    return 0;
}

static int run_once(struct runs *runs, struct tally_set *set,
                    const struct tally_set_opts *of_regions, struct tally_error *why)
{
    struct supervisor *supervisor = &runs->supervisor;
    struct region_channel channel;
    channel_open(&channel, &(struct channel_request){ false, runs->is_soft, *of_regions });
    struct polling polling = { take_samples, runs, runs->is_soft ? POLL_PERIOD_NS : WAKE_PERIOD_NS,
                               runs->samples };
    int status = supervisor_launch(supervisor, set, runs->command, NULL, why);
    if (status == 0)
        status = supervisor_follow(supervisor, set, polling, why);
    if (status == 0)
        status = take_samples(runs, why);
    if (status == 0)
        status = channel_collect(&channel, add_regions, runs, why);
    channel_close(&channel);
    return status == 0 && supervisor->interrupted ? fail(why, TALLY_E_STATE, "interrupted")
                                                  : status;
}

/* Past the kernel's limit, samples would be left out, and the time with them. */
static uint64_t sample_period(void)
{
    long long most = 0;
    sysfile_number(NULL, &most, "/proc/sys/kernel/perf_event_max_sample_rate");
    uint64_t least_period = most > 0 ? 2000000000 / (uint64_t)most : 0;
    return least_period > SAMPLE_PERIOD_NS ? least_period : SAMPLE_PERIOD_NS;
}

static void note_times(struct roofline *roofline, const struct supervisor *supervisor)
{
    double elapsed = supervisor->elapsed_ns, busy = supervisor->user_ns + supervisor->system_ns;
    roofline->rows.items->seconds = elapsed / 1e9;
    if (roofline->times_are_modelled)
        roofline->rows.items->cpu_seconds = supervisor->user_ns / 1e9;
    const char *where = "that is in the times of the program and its regions, but of no function";
    if (elapsed > 2e7 && busy < 0.7 * elapsed)
        warnings_add(&roofline->notes,
                     "the program waited, or had no CPU, for %.0f%% of its time; %s",
                     100 - 100 * busy / elapsed, where);
    else if (elapsed > 2e7 && supervisor->system_ns > 0.3 * busy)
        warnings_add(&roofline->notes, "the kernel took %.0f%% of the CPU time; %s",
                     100 * supervisor->system_ns / busy, where);
}

static int run_natively(struct runs *runs, struct tally_error *why)
{
    struct tally_set_opts opts = { .size = sizeof opts,
                                   .events = "cpu-clock:u",
                                   .scope = TALLY_SCOPE_COMMAND,
                                   .backend = TALLY_BACKEND_KERNEL };
    struct tally_sampling_opts sampling = { .size = sizeof sampling, .period = sample_period() };
    struct tally_set *set;
    int status = tally_set_open_sampling(&set, &runs->samples, &opts, &sampling, why);
    opts.events = "duration_time";
    if (status < 0) {
        warnings_add(
            &runs->roofline->notes,
            "the functions' times are the program's user time, divided by modelled cycles, "
            "because the kernel gives no samples: %s",
            why->message);
        runs->roofline->times_are_modelled = true;
        status = tally_set_open(&set, &opts, why);
    }
    if (status == 0)
        status = run_once(runs, set, &opts, why);
    note_times(runs->roofline, &runs->supervisor);
    runs->roofline->exit_status = runs->supervisor.exit_status;
    tally_samples_close(runs->samples);
    tally_set_close(set);
    return status;
}

static int run_translated(struct runs *runs, struct tally_set *set,
                          const struct tally_set_opts *opts, struct tally_error *why)
{
    int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (nowhere < 0)
        return fail_errno(why, "cannot hide the second run's output");
    runs->supervisor.streams[STDOUT_FILENO] = runs->supervisor.streams[STDERR_FILENO] = nowhere;
    runs->is_soft = true;
    int status = run_once(runs, set, opts, why);
    close(nowhere);
    if (status < 0)
        return status;
    if (set_reading(set, 0).quality == TALLY_QUALITY_NONE)
        return fail(why, TALLY_E_UNSUPPORTED, "the soft PMU cannot count this command: %s",
                    set_reading(set, 0).reason);
    if (runs->supervisor.exit_status != runs->roofline->exit_status)
        return fail(why, TALLY_E_STATE,
                    "the command exited with %d when it was timed and with %d when it was counted; "
                    "a roofline needs two runs that do the same",
                    runs->roofline->exit_status, runs->supervisor.exit_status);
    return 0;
}

static int by_row(const void *left, const void *right)
{
    const struct thread_part *a = left, *b = right;
    return (a->row > b->row) - (a->row < b->row);
}

/* Threads are judged by their FLOPs if there are any, so that those that only wait do not count. */
static unsigned count_threads(const struct thread_part *first, const struct thread_part *end)
{
    double flops = 0, cycles = 0;
    for (const struct thread_part *part = first; part < end; part++) {
        flops = fmax(flops, part->flops);
        cycles = fmax(cycles, part->cycles);
    }
    unsigned count = 0;
    for (const struct thread_part *part = first; part < end; part++)
        count += flops > 0 ? FAIR_PART * part->flops >= flops : FAIR_PART * part->cycles >= cycles;
    return count;
}

/* A shell lives beside each of its commands, so only functions with real work make a span. */
static void find_working_spans(struct runs *runs)
{
    const struct roofline_row *rows = runs->roofline->rows.items;
    size_t work = rows->counts[WORK_FLOPS] > 0 ? WORK_FLOPS : WORK_CYCLES;
    for (size_t i = 0; i < runs->parts.count; i++) {
        const struct thread_part *part = &runs->parts.items[i];
        size_t whole = map_get(&runs->part_of_thread, part_key(ROW_PROGRAM, false, part->tid));
        if (whole && part->last_ns && 100 * rows[part->row].counts[work] > rows->counts[work])
            extend_span(&runs->parts.items[whole - 1], part->first_ns, part->last_ns);
    }
}

/* How many threads were within their spans, in the middle of any one. */
static unsigned count_overlap(const struct thread_part *first, const struct thread_part *end)
{
    unsigned most = 0, limit = ceilings_cpu_count();
    for (const struct thread_part *part = first; part < end && part < first + 1024 && most < limit;
         part++) {
        uint64_t middle = part->first_ns / 2 + part->last_ns / 2;
        unsigned count = 0;
        for (const struct thread_part *other = first; other < end && part->last_ns; other++)
            count += other == part || (other->first_ns <= middle && middle <= other->last_ns);
        most = count > most ? count : most;
    }
    return most;
}

static void add_up_parts(struct runs *runs)
{
    struct roofline *roofline = runs->roofline;
    struct thread_part *first = runs->parts.items;
    if (!first)
        return;
    find_working_spans(runs);
    qsort(first, runs->parts.count, sizeof *first, by_row);
    const struct thread_part *all_end = first + runs->parts.count;
    const struct roofline_row *program = roofline->rows.items;
    for (struct thread_part *end = first; first < all_end; first = end) {
        struct roofline_row *row = &roofline->rows.items[first->row];
        for (; end < all_end && end->row == first->row; end++)
            if (row != program)
                row->seconds = fmax(row->seconds, end->seconds);
        row->threads = count_threads(first, end);
        if (row == program)
            roofline->most_at_once = count_overlap(first, end);
        else if (roofline->times_are_modelled)
            row->cpu_seconds =
                program->cpu_seconds * row->counts[WORK_CYCLES] / program->counts[WORK_CYCLES];
    }
}

/* NULL, or why the scope has no counts. */
static const char *read_counts(const struct scope *scope, double counts[WORK_COUNTS])
{
    if (scope->measures.count != WORK_COUNTS ||
        strcmp(scope->measures.items->reading.name, "flops") != 0)
        return "TALLY_EVENTS or TALLY_METRICS has replaced its events";
    for (size_t i = 0; i < WORK_COUNTS; i++) {
        const struct tally_reading *reading = &scope->measures.items[i].reading;
        if (reading->quality == TALLY_QUALITY_NONE)
            return reading->reason ? reading->reason : "it was not counted";
        counts[i] = reading->value;
    }
    return NULL;
}

/* Processes may be in it side by side, as ranks are, or in turn. */
static double region_seconds(const struct runs *runs, const struct roofline_row *row)
{
    const struct region_times *times =
        map_get_pointer(&runs->times_of_region, text_hash(row->name));
    if (!times || !(times->longest > 0))
        return NAN;
    unsigned most = runs->roofline->most_at_once;
    double share_at_once = most && most < row->threads ? (double)most / row->threads : 1;
    double in_turn = times->sum / fmax(1, share_at_once * times->processes);
    return fmax(times->longest, fmin(in_turn, runs->roofline->rows.items->seconds));
}

static void add_region(struct runs *runs, const struct scope *region)
{
    struct roofline *roofline = runs->roofline;
    double counts[WORK_COUNTS];
    const char *reason = read_counts(region, counts);
    if (reason)
        warnings_add(&roofline->notes, "the region %s is left out: %s", region->name, reason);
    struct thread_part *parts =
        arena_alloc(&roofline->arena, region->threads.count + 1, sizeof *parts);
    if (reason || !parts || !add_row(roofline, ROW_REGION, region->name, NULL))
        return;
    struct roofline_row *row = &roofline->rows.items[roofline->rows.count - 1];
    memcpy(row->counts, counts, sizeof counts);
    for (size_t i = 0; i < region->threads.count; i++)
        if (!read_counts(&region->threads.items[i], counts))
            parts[i] =
                (struct thread_part){ .flops = counts[WORK_FLOPS], .cycles = counts[WORK_CYCLES] };
    row->threads = count_threads(parts, parts + region->threads.count);
    row->seconds = region_seconds(runs, row);
}

static int run_twice(struct runs *runs, struct tally_error *why)
{
    /* First, so that a refusal comes before a long run. */
    struct tally_set *set;
    struct tally_samples *samples;
    struct tally_set_opts opts = { .size = sizeof opts,
                                   .events = WORK_EVENTS,
                                   .settings = runs->roofline->settings,
                                   .scope = TALLY_SCOPE_COMMAND,
                                   .backend = TALLY_BACKEND_SOFT };
    struct tally_sampling_opts exact = { .size = sizeof exact, .flags = TALLY_SAMPLING_EXACT };
    int status = tally_set_open_sampling(&set, &samples, &opts, &exact, why);
    if (status < 0)
        return status;
    struct repeated_input input;
    int *fd = &runs->supervisor.streams[STDIN_FILENO];
    status = repeated_input_first(&input, fd, why);
    if (status == 0)
        status = run_natively(runs, why);
    if (status == 0)
        status = repeated_input_again(&input, fd, why);
    runs->samples = samples;
    if (status == 0)
        status = run_translated(runs, set, &opts, why);
    repeated_input_close(&input);
    tally_samples_close(samples);
    tally_set_close(set);
    return status;
}

int roofline_run(struct roofline *roofline, char *const *command, struct tally_error *why)
{
    struct runs runs = { .roofline = roofline, .command = command };
    int status = supervisor_open(&runs.supervisor, why);
    if (status == 0)
        status = add_row(roofline, ROW_PROGRAM, "whole program", NULL)
                     ? tally_symbols_open(&runs.symbols, NULL, why)
                     : fail_memory(why);
    if (status == 0)
        status = run_twice(&runs, why);
    if (status == 0)
        add_up_parts(&runs);
    for (size_t i = 0; status == 0 && i < runs.regions.regions.count; i++)
        add_region(&runs, &runs.regions.regions.items[i]);
    result_free(&runs.regions);
    map_free(&runs.times_of_region);
    free(runs.parts.items);
    map_free(&runs.part_of_thread);
    map_free(&runs.row_of_function);
    tally_symbols_close(runs.symbols);
    /* Ctrl-C is to end the measuring of the ceilings. */
    sigprocmask(SIG_SETMASK, &runs.supervisor.earlier_mask, NULL);
    supervisor_close(&runs.supervisor);
    return status;
}
