#include "backend/simulated/feed.h"

#include "base/words.h"

#include <string.h>

/* No processor does this much in one cycle. */
enum {
    BEYOND_ANY_CYCLE = 15
};

static void add_event(struct soft_event *sum, const struct soft_event *event, int sign)
{
    sum->is_modelled |= event->is_modelled;
    sum->classes = 0;
    for (size_t i = 0; i < CLASS_COUNT; i++) {
        sum->weights.of[i] = (int16_t)(sum->weights.of[i] + sign * event->weights.of[i]);
        sum->classes |= sum->weights.of[i] ? CLASS_BIT(i) : 0;
    }
}

/* Names with " + " or " - " between them, or "0". */
static int add_formula(struct soft_event *sum, const char *formula, struct tally_error *why)
{
    struct words text = words_of("%s", formula);
    int sign = 1;
    for (char *rest = text.text, *word; (word = strsep(&rest, " "));) {
        struct soft_event event;
        if (strcmp(word, "+") == 0 || strcmp(word, "-") == 0)
            sign = *word == '+' ? 1 : -1;
        else if (soft_event_find(word, &event))
            add_event(sum, &event, sign);
        else if (strcmp(word, "0") != 0)
            return fail(why, TALLY_E_INVALID, "its feed names '%s', which is no soft event", word);
    }
    return 0;
}

static bool is_row_of(const struct simulation *simulation, size_t row, struct chip_signal signal)
{
    const struct tsv *table = &simulation->feeds;
    if (tsv_number(table, row, "code") != signal.code ||
        tsv_number(table, row, "unit") != signal.unit)
        return false;
    const char *models = tsv_text(table, row, "models");
    return !*models || list_find(models, simulation->model) >= 0;
}

static int refuse(const char *reason, struct tally_error *why)
{
    return fail(why, TALLY_E_UNSUPPORTED, SIMULATED_NO_FEED "%s", reason);
}

/* Each row in turn takes its bits out of the mask, until none is left. */
static int add_signal(struct soft_event *sum, const char **caveat,
                      const struct simulation *simulation, struct chip_signal signal,
                      struct tally_error *why)
{
    const struct tsv *table = &simulation->feeds;
    const char *reason = "the soft PMU and its model have no such event";
    bool is_whole = signal.mask_is_number || !signal.mask;
    const char *fed = NULL; /* the name in a row that supplied a part */
    uint64_t left = signal.mask;
    for (size_t row = 0; row < table->row_count; row++) {
        if (!is_row_of(simulation, row, signal))
            continue;
        uint64_t mask = tsv_number(table, row, "mask");
        const char *formula = tsv_text(table, row, "soft");
        bool is_taken =
            is_whole ? mask == signal.mask : mask & left && (!*formula || !(mask & ~left));
        if (!is_taken) {
            if (!is_whole && mask & left)
                reason = "the soft PMU cannot tell these masks from the others";
            continue;
        }
        const char *own_reason = tsv_text(table, row, "reason");
        if (*formula == '?')
            return refuse(own_reason, why);
        if (*formula && *own_reason) {
            *caveat = own_reason;
            sum->is_modelled = true;
        }
        int status = *formula ? add_formula(sum, formula, why) : 0;
        left &= ~mask;
        fed = *formula ? tsv_text(table, row, "name") : fed;
        if (status < 0 || !left)
            return status < 0 || fed ? status : refuse(own_reason, why);
    }
    if (fed && *fed)
        return refuse(words_of("only some of its masks can be supplied, as in %s", fed).text, why);
    return refuse(reason, why);
}

struct soft_event feed_of_accesses(const struct soft_event *event)
{
    struct soft_event part = *event;
    EACH_BIT (which, event->classes) {
        if (soft_event_has_address(&(struct soft_event){ .classes = CLASS_BIT(which) }))
            continue;
        part.classes &= ~CLASS_BIT(which);
        part.weights.of[which] = 0;
    }
    return part;
}

/* In the model a cycle has one instruction or none, and an instruction may do many of these. */
static bool may_come_in_numbers(const struct soft_event *event)
{
    struct soft_event flops;
    soft_event_find("flops", &flops);
    return event->classes & flops.classes || feed_of_accesses(event).classes;
}

int feed_find(struct soft_event *event, const char **caveat, const struct simulation *simulation,
              const struct chip_input *input, struct tally_error *why)
{
    struct soft_event sum = { 0 };
    bool is_never_above = input->compares && input->threshold >= BEYOND_ANY_CYCLE;
    if (!input->signal_count && !input->inverts)
        return refuse("its registers select no event of this thread", why);
    int status = 0;
    for (size_t i = 0; status == 0 && !is_never_above && i < input->signal_count; i++)
        status = add_signal(&sum, caveat, simulation, input->signals[i], why);
    *event = sum;
    if (status < 0 || !(input->compares || input->counts_edges))
        return status;
    if (input->counts_edges || may_come_in_numbers(&sum))
        return refuse("the soft PMU does not know in which cycle each event falls", why);
    *event = (struct soft_event){ .is_modelled = true };
    if (!input->threshold)
        add_event(event, &sum, input->inverts ? -1 : 1);
    return input->inverts ? add_formula(event, "cycles", why) : 0;
}
