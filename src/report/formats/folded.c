/* A line for each stack, "outer;inner COUNT", as flame-graph tools read it. */
#include "output/safe_text.h"
#include "report/formats/formats.h"

#include <inttypes.h>
#include <string.h>

/* The format cannot escape its separator, so a semicolon in a name becomes a colon. */
void folded_print_name(FILE *file, const char *name)
{
    for (const char *end; (end = strchr(name, ';')); name = end + 1) {
        safe_print_part(file, name, (size_t)(end - name));
        fputc(':', file);
    }
    safe_print(file, name);
}

/* Each key of a group becomes a frame, with its semicolon. The keys of a label make one frame. */
static const char *spell(struct report *report, const struct key_groups *grouping, size_t index)
{
    bool is_group = grouping == &report->stacks->groups;
    struct pool_text text;
    FILE *file = pool_text_begin(&text);
    for (size_t i = 0; i < grouping->keys.count; i++) {
        const struct report_key *key = grouping->keys.keys[i];
        if (key->column.roles & COLUMN_DETAIL ||
            (key->column.roles & COLUMN_SECTION && report->sampled_events == 1 &&
             !keys_have(&report->keys, "event")))
            continue;
        struct number room;
        const char *name = key_text(report, key, key_groups_values(grouping, index)[i], &room);
        fputs(!is_group && i ? " " : "", file);
        folded_print_name(file, name && *name ? name : UNKNOWN_NAME);
        fputs(is_group ? ";" : "", file);
    }
    return pool_text_end(report->pool, &text);
}

static const char **spell_all(struct report *report, const struct key_groups *grouping)
{
    const char **texts = pool_alloc(report->pool, key_groups_count(grouping), sizeof *texts);
    for (size_t i = 0; i < key_groups_count(grouping); i++)
        texts[i] = spell(report, grouping, i);
    return texts;
}

int folded_write(struct report *report, struct tally_error *why)
{
    const struct stacks *stacks = report->stacks;
    const char **groups = spell_all(report, &stacks->groups);
    const char **labels = spell_all(report, &stacks->labels);
    enum report_weight weight = report->opts->weight;
    if (weight == WEIGHT_PERIOD && report->passed.samples && !report->passed.period)
        return fail(why, TALLY_E_UNSUPPORTED, "the samples hold no periods to weigh stacks by");
    FILE *file = report->out->file;
    bool callers = report->opts->view == VIEW_CALLERS;
    for (size_t i = 0; i < stacks->weights.count; i++) {
        struct labelled_stack stack = stacks_at(stacks, i);
        fputs_unlocked(groups[stack.group], file);
        for (uint32_t depth = 0; depth < stack.depth; depth++) {
            fputs_unlocked(labels[stack.labels[callers ? depth : stack.depth - 1 - depth]], file);
            fputc_unlocked(depth + 1 < stack.depth ? ';' : ' ', file);
        }
        uint64_t event = key_groups_event(&stacks->groups, stack.group);
        fprintf(file, "%" PRIu64 "\n",
                weight == WEIGHT_SAMPLES ? stack.weight.samples
                                         : report_amount(report, event, stack.weight));
    }
    return 0;
}
