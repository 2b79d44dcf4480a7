/*
 * Puts the command on a scripted kernel. SCRIPT names the folder that is its /proc and /sys, and
 * that holds a file `script` with these lines (see scripted.py):
 *
 *   pmu TYPE CPUS COUNTERS IS_CORE HAS_TOP_DOWN
 *   rate TYPE CONFIG COUNT LOOP    in each tick, or each turn of that loop of `doctor --verify`
 *   alias CONFIG RAW               a generic event counts as that raw one does
 *   run CPU TICKS                  what every run does
 *   user PARANOID                  the user has no privileges
 *
 * Other events get a rate that adds up over the bits of their mask. Every event that is open at the
 * end of a run is appended to the file `opened`.
 */
#include "support/scripted_kernel.h"

#include "base/array.h"
#include "base/map.h"
#include "base/text.h"
#include "base/words.h"
#include "cli/doctor/known_loops.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tally/tally.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
int __real_tally_set_stop(struct tally_set *set, struct tally_error *why);
int __wrap_tally_set_stop(struct tally_set *set, struct tally_error *why);
void __real_known_loop_run(const struct known_loop *loop, uint64_t turns);
void __wrap_known_loop_run(const struct known_loop *loop, uint64_t turns);

static struct map rates, aliases;
static struct {
    int cpu;
    size_t ticks;
} stays[4];
static size_t stay_count;
static const char *loop_name = "";
static uint64_t loop_turns = 1;

static uint64_t key_of(uint64_t type, uint64_t config, const char *loop)
{
    return hash_word(hash_word(type + 1) ^ config) ^ text_hash(loop);
}

static uint64_t rate_of(const struct scripted_event *event)
{
    uint64_t config = event->attr.config, type = event->pmu ? event->pmu->type : event->attr.type;
    if (event->attr.type == PERF_TYPE_HARDWARE && map_get(&aliases, (uint32_t)config))
        config = map_get(&aliases, (uint32_t)config);
    else if (event->attr.type == PERF_TYPE_HARDWARE || event->attr.type == PERF_TYPE_HW_CACHE)
        config = (uint32_t)config | UINT64_C(1) << 62;
    /* libpfm4 sets the bits that the kernel owns. */
    config &= type == PERF_TYPE_RAW ? ~UINT64_C(0x530000) : UINT64_MAX;
    uint64_t listed = map_get(&rates, key_of(type, config, loop_name));
    if (listed || *loop_name)
        return listed ? (listed - 1) * loop_turns : 0;
    uint64_t rate = 0, rest = key_of(type, config & ~UINT64_C(0xff00), "") ^ event->attr.config1;
    for (uint64_t bit = 0; bit < 8; bit++)
        if (config >> 8 >> bit & 1 || !(config & 0xff00))
            rate += 1000 + hash_word(rest + bit + 8 * (uint64_t) !(config & 0xff00)) % 9000;
    return rate;
}

static void read_line(char *line)
{
    const char *word = strsep(&line, " ");
    uint64_t numbers[5] = { 0 };
    for (size_t i = 0; line && i < (text_equal(word, "rate") ? 3 : COUNT_OF(numbers)); i++)
        text_to_u64(strsep(&line, " "), &numbers[i]);
    if (text_equal(word, "pmu")) {
        script.pmus[script.pmu_count++] = (struct scripted_pmu){ .type = (uint32_t)numbers[0],
                                                                 .cpus = numbers[1],
                                                                 .counters = numbers[2],
                                                                 .is_core = numbers[3],
                                                                 .has_fixed = numbers[3] == 2,
                                                                 .has_top_down = numbers[4] };
    } else if (text_equal(word, "rate")) {
        map_put(&rates, key_of(numbers[0], numbers[1], line ? line : ""), numbers[2] + 1);
    } else if (text_equal(word, "alias")) {
        map_put(&aliases, numbers[0], numbers[1]);
    } else if (text_equal(word, "run")) {
        stays[stay_count].cpu = (int)numbers[0];
        stays[stay_count++].ticks = numbers[1];
    } else if (text_equal(word, "user")) {
        script.privileged = false;
        script.paranoid = (int)numbers[0];
    }
}

__attribute__((constructor)) static void read_script(void)
{
    script = (struct script){ .rate = rate_of, .forgets = true, .privileged = true };
    const char *root = getenv("SCRIPT");
    FILE *file = root ? fopen(words_of("%s/script", root).text, "re") : NULL;
    if (!file || !text_copy(script.root, sizeof script.root, root))
        abort();
    for (char line[128]; fgets(line, sizeof line, file);)
        read_line(text_trim(line));
    fclose(file);
}

int __wrap_tally_set_stop(struct tally_set *set, struct tally_error *why)
{
    if (*loop_name)
        return __real_tally_set_stop(set, why);
    FILE *log = fopen(words_of("%s/opened", script.root).text, "ae");
    for (size_t i = 0; log && i < script.event_count; i++) {
        struct scripted_event *event = &script.events[i];
        event->is_enabled |= event->attr.enable_on_exec;
        if (event->is_open)
            fprintf(log, "%td %u %llu %llu\n", event->leader - script.events, event->attr.type,
                    event->attr.config, event->attr.config1);
    }
    if (log)
        fclose(log);
    for (size_t i = 0; i < stay_count; i++) {
        script.cpu = stays[i].cpu;
        script_run(stays[i].ticks);
    }
    return __real_tally_set_stop(set, why);
}

void __wrap_known_loop_run(const struct known_loop *loop, uint64_t turns)
{
    __real_known_loop_run(loop, turns);
    loop_name = loop->name;
    loop_turns = turns;
    if (script.event_count)
        script_run(1);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
