/* Which processor a decoder is for, and which rows of the tables concern it. */
#include "sample/ibs/decoder.h"

#include "base/text.h"
#include "base/words.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct ibs_cpu_range {
    unsigned long family;
    unsigned long first_model;
    unsigned long last_model;
    bool and_later;
};

/* Reads "15h", "15h:00-0f" or "17h+". False for a generation's name. */
static bool parse_range(const char *text, struct ibs_cpu_range *range)
{
    if (*text < '0' || *text > '9')
        return false;
    char *end;
    *range = (struct ibs_cpu_range){ .family = strtoul(text, &end, 16), .last_model = 0xff };
    end += *end == 'h';
    range->and_later = *end == '+';
    if (*end == ':') {
        range->first_model = strtoul(end + 1, &end, 16);
        range->last_model = strtoul(end + (*end == '-'), NULL, 16);
    }
    return true;
}

bool ibs_is_among(const struct tally_ibs *ibs, const char *cpus)
{
    const struct tally_ibs_processor *cpu = &ibs->processor;
    bool among = !*cpus;
    while (*cpus && !among) {
        size_t length = strcspn(cpus, ",");
        struct ibs_cpu_range range;
        if (!parse_range(cpus, &range))
            among = cpu->name && strlen(cpu->name) == length && !strncmp(cpu->name, cpus, length);
        else if (cpu->family == range.family)
            among = cpu->model >= range.first_model && cpu->model <= range.last_model;
        else
            among = range.and_later && cpu->family > range.family;
        cpus += length + (cpus[length] == ',');
    }
    return among;
}

bool ibs_row_applies(const struct tally_ibs *ibs, const struct tsv *table, size_t row)
{
    const char *cap = tsv_text(table, row, "cap");
    bool must_be_clear = *cap == '!';
    bool is_set = ibs->processor.caps >> (strtoul(cap + must_be_clear, NULL, 10) & 31) & 1;
    return (!*cap || is_set != must_be_clear) && ibs_is_among(ibs, tsv_text(table, row, "cpus"));
}

/* The earliest generation whose usual capability word differs from `caps` in the fewest bits. */
static struct ibs_cpu_range guess(const struct tsv *processors, uint32_t caps)
{
    struct ibs_cpu_range best = { 0 };
    int least = 33;
    for (size_t row = 0; row < processors->row_count; row++) {
        int distance = __builtin_popcountll(caps ^ tsv_number(processors, row, "caps"));
        if (distance < least && parse_range(tsv_text(processors, row, "cpus"), &best))
            least = distance;
    }
    return best;
}

int ibs_identify(struct tally_ibs *ibs, struct ibs_identity identity, struct tally_error *why)
{
    uint32_t family = identity.family, model = identity.model, caps = identity.caps;
    const struct tsv *table = &ibs->processors;
    int status = tsv_load(&ibs->processors, ibs_tables, "processors.tsv", &ibs->arena, why);
    if (status < 0)
        return status;
    if (!family && !caps)
        return fail(why, TALLY_E_INVALID,
                    "IBS registers differ by processor; give its family and model, or its "
                    "capability word");
    if (model > 0xff)
        return fail(why, TALLY_E_INVALID, "a model is at most 0xff, not 0x%" PRIx32, model);

    struct tally_ibs_processor *cpu = &ibs->processor;
    *cpu = (struct tally_ibs_processor){ .family = family, .model = model, .guessed = !family };
    if (cpu->guessed) {
        struct ibs_cpu_range range = guess(table, caps);
        cpu->family = (uint32_t)range.family;
        cpu->model = (uint32_t)range.first_model;
    }
    for (size_t row = 0; row < table->row_count; row++) {
        if (!ibs_row_applies(ibs, table, row))
            continue;
        cpu->name = tsv_text(table, row, "name");
        ibs->is_simulated = identity.is_simulated;
        ibs->real_title = tsv_text(table, row, "title");
        cpu->title = arena_printf(&ibs->arena, "%s%s", ibs->is_simulated ? "simulated " : "",
                                  ibs->real_title);
        cpu->caps = caps ? caps : (uint32_t)tsv_number(table, row, "caps");
        return cpu->title ? 0 : fail_memory(why);
    }
    return fail(why, TALLY_E_UNSUPPORTED,
                "family 0x%" PRIx32 " (%" PRIu32 ") has no IBS; 0x10, 0x12 and all from 0x14 do",
                family, family);
}

/* Finds the first model of a generation, by its name or else its index. Returns 1, or 0 if there is
 * none; `names` then lists them all. */
static int find_generation(struct ibs_identity *identity, const char *name, size_t index,
                           struct words *names, struct tally_error *why)
{
    struct arena arena = { 0 };
    struct tsv table;
    int status = tsv_load(&table, ibs_tables, "processors.tsv", &arena, why);
    for (size_t row = 0; status == 0 && row < table.row_count; row++) {
        struct ibs_cpu_range range;
        words_item(names, tsv_text(&table, row, "name"), row, table.row_count, "or");
        if (!(name ? text_equal(name, tsv_text(&table, row, "name")) : row == index) ||
            !parse_range(tsv_text(&table, row, "cpus"), &range))
            continue;
        identity->family = (uint32_t)range.family;
        identity->model = identity->has_model ? identity->model : (uint32_t)range.first_model;
        identity->has_model = true;
        status = 1;
    }
    arena_free(&arena);
    return status;
}

int ibs_open_generation(struct tally_ibs **ibs, size_t index, struct tally_error *why)
{
    *ibs = NULL;
    struct ibs_identity identity = { 0 };
    int status = find_generation(&identity, NULL, index, &(struct words){ 0 }, why);
    if (status > 0)
        status = ibs_open_as(ibs, identity, why);
    return status < 0 ? status : *ibs != NULL;
}

bool ibs_read_number(const char *text, uint64_t *number)
{
    int length = (int)strnlen(text, 100);
    if (length && text_lower(text[length - 1]) == 'h')
        return text_to_u64(words_of("0x%.*s", length - 1, text).text, number);
    return text_to_word(text, number);
}

int ibs_take_setting(struct ibs_identity *identity, const char *key, const char *value,
                     struct tally_error *why)
{
    uint32_t *const members[] = { &identity->family, &identity->model, &identity->caps };
    int which = list_find("family,model,caps", key);
    if (which < 0)
        return 1;
    uint64_t number;
    if (ibs_read_number(value, &number) && number <= UINT32_MAX) {
        *members[which] = (uint32_t)number;
        identity->has_model |= members[which] == &identity->model;
        return 0;
    }
    struct words names = { 0 };
    int found = which == 0 ? find_generation(identity, value, 0, &names, why) : 0;
    if (found)
        return found < 0 ? found : 0;
    return fail(why, TALLY_E_INVALID,
                "%s takes a number of at most 32 bits, such as 0x19%s%s; not '%.100s'", key,
                names.length ? ", or one of " : "", names.text, value);
}

bool ibs_is_vendor(const char *cpu_id)
{
    return cpu_id && (text_starts(cpu_id, "AuthenticAMD") || text_starts(cpu_id, "HygonGenuine"));
}

int ibs_open_any(struct tally_ibs **ibs, struct tally_error *why)
{
    return ibs_open(ibs, 0, 0, IBS_CAP_BASICS, why);
}

const struct tally_ibs_processor *tally_ibs_processor(const struct tally_ibs *ibs)
{
    return &ibs->processor;
}
