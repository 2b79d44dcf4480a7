/* The settings of the Itanium models, from text and back. A later value replaces an earlier one. */
#include "base/settings.h"
#include "base/text.h"
#include "plan/itanium/itanium.h"

#include <inttypes.h>
#include <string.h>

/* The fields of the branch trace's filter, with words for their values. */
static const struct {
    const char *name;
    const char *words;
} btb_fields[] = {
    { "tm", "none,not-taken,taken,all" },
    { "ptm", "none,mispredicted,predicted,all" },
    { "ppm", "none,mispredicted,predicted,all" },
    { "brt", "all,ip-relative,return,indirect" },
    { "ds", NULL },
    { "tar", NULL },
    { "bpt", NULL },
    { "bac", NULL },
};

struct reader {
    const struct tally_pmu *pmu;
    const struct itanium *own;
    struct settings *settings;
    bool has_umask[EAR_COUNT];
    bool has_mask[MATCHER_COUNT];

    /* The setting at hand. */
    const char *key;
    const char *value;
    struct tally_error *why;
};

static int refuse_key(const struct reader *reader)
{
    const struct itanium *own = reader->own;
    struct words keys = { 0 };
    words_add(&keys, own->fine_page ? "irange, irange.invert, irange.nofine" : "irange");
    words_add(&keys, ", drange, opcm0.units, opcm0.match, opcm0.mask, the same for opcm1, "
                     "dear.mode, dear.umask, iear.mode, iear.umask");
    for (size_t i = 0; i < COUNT_OF(btb_fields); i++)
        if (itanium_field_most(own->units[UNIT_BTB], btb_fields[i].name))
            words_format(&keys, ", btb.%s", btb_fields[i].name);
    return fail(reader->why, TALLY_E_INVALID,
                "%s has no setting '%.100s'; it has %s%s, threshold and system",
                reader->pmu->model->name, reader->key, keys.text,
                own->units[UNIT_IPEAR] ? ", ipear.delay" : "");
}

static int read_number(const struct reader *reader, uint64_t *number, uint64_t most)
{
    return value_parse(number, reader->key, reader->value, 0, most, NULL, reader->why);
}

static int read_flag(const struct reader *reader, bool *flag)
{
    uint64_t number = 0;
    int status = read_number(reader, &number, 1);
    *flag = number;
    return status;
}

static int read_range(const struct reader *reader, struct range *range, uint64_t grain)
{
    *range = (struct range){ 0 };
    if (text_equal(reader->value, "none"))
        return 0;
    char text[64];
    char *end = text;
    bool fits = text_copy(text, sizeof text, reader->value);
    const char *start = strsep(&end, "-");
    if (!fits || !end || !text_to_word(start, &range->start) || !text_to_word(end, &range->end))
        return fail(reader->why, TALLY_E_INVALID,
                    "%s takes START-END, as in 0x4000-0x4800, or none; not '%.100s'", reader->key,
                    reader->value);
    if (range->start >= range->end)
        return fail(reader->why, TALLY_E_INVALID,
                    "%s %s is empty: its end, which it leaves out, must lie above its start",
                    reader->key, reader->value);
    if ((range->start | range->end) % grain)
        return fail(reader->why, TALLY_E_INVALID,
                    "%s %s is not aligned: code comes in bundles, so both bounds must be "
                    "multiples of %d",
                    reader->key, reader->value, BUNDLE_BYTES);
    return 0;
}

static int read_irange(const struct reader *reader, const char *part)
{
    struct settings *settings = reader->settings;
    if (text_equal(part, "nofine"))
        return read_flag(reader, &settings->nofine);
    if (text_equal(part, "invert"))
        return read_flag(reader, &settings->invert);
    if (*part)
        return refuse_key(reader);
    int status = read_range(reader, &settings->irange, BUNDLE_BYTES);
    if (!settings->irange.end)
        settings->invert = settings->nofine = false;
    return status;
}

static int read_slots(const struct reader *reader, uint64_t *units)
{
    *units = 0;
    size_t known = 0;
    for (const char *at = reader->value; *at; at++) {
        for (size_t bit = 0; SLOT_LETTERS[bit]; bit++) {
            if (text_lower(*at) == text_lower(SLOT_LETTERS[bit])) {
                *units |= BIT(bit);
                known++;
            }
        }
    }
    if (known && known == strlen(reader->value))
        return 0;
    return fail(reader->why, TALLY_E_INVALID,
                "%s takes some of the letters M, I, F and B, not '%.100s'", reader->key,
                reader->value);
}

static int read_matcher(struct reader *reader, size_t index, const char *part)
{
    struct matcher *matcher = &reader->settings->matchers[index];
    const struct reg *reg = reader->own->masks[index];
    uint64_t every_bit = itanium_field_most(reg, "mask");
    if (!matcher->on)
        *matcher = (struct matcher){ true, itanium_field_most(reg, "units"), 0, every_bit };
    if (text_equal(part, "units"))
        return read_slots(reader, &matcher->units);
    if (text_equal(part, "mask")) {
        reader->has_mask[index] = true;
        return read_number(reader, &matcher->mask, every_bit);
    }
    if (!text_equal(part, "match"))
        return refuse_key(reader);
    if (!reader->has_mask[index])
        matcher->mask = 0;
    return read_number(reader, &matcher->match, every_bit);
}

static int read_ear(struct reader *reader, enum unit unit, const char *part)
{
    struct capture *capture = &reader->settings->ears[unit];
    const struct reg *reg = reader->own->units[unit];
    uint64_t number = 0;
    int status;
    capture->on = true;
    if (text_equal(part, "mode")) {
        bool has_alat = itanium_field_most(reg, "mode") >= EAR_ALAT;
        status = value_parse(&number, reader->key, reader->value, 0, 0,
                             has_alat ? EAR_MODE_NAMES : "cache,tlb", reader->why);
        capture->mode = (enum ear_mode)number;
    } else if (text_equal(part, "umask")) {
        status = read_number(reader, &number, itanium_field_most(reg, "umask"));
        capture->umask = (uint32_t)number;
        reader->has_umask[unit] = true;
    } else {
        status = refuse_key(reader);
    }
    return status;
}

static int read_btb(const struct reader *reader, const char *part)
{
    struct settings *settings = reader->settings;
    const struct reg *reg = reader->own->units[UNIT_BTB];
    size_t i = 0;
    while (i < COUNT_OF(btb_fields) && !text_equal(part, btb_fields[i].name))
        i++;
    if (i == COUNT_OF(btb_fields))
        return refuse_key(reader);
    const char *name = btb_fields[i].name;
    uint64_t most = itanium_field_most(reg, name);
    /* Montecito has no ds, and behaves as if it were 0. */
    if (!most && strcmp(reader->value, "0") != 0)
        return refuse_key(reader);

    int word = btb_fields[i].words ? list_find(btb_fields[i].words, reader->value) : -1;
    uint64_t number = (uint64_t)word;
    int status = word < 0 ? read_number(reader, &number, most) : 0;
    if (status < 0 && btb_fields[i].words)
        error_append(reader->why, "; in words: %s", btb_fields[i].words);
    settings->btb = true;
    settings->btb_filter &= ~field_bits(reg->layout, name);
    settings->btb_filter |= field_put(reg->layout, name, number);
    return status;
}

static int take_setting(void *context, const char *key, const char *value, struct tally_error *why)
{
    struct reader *reader = context;
    struct settings *settings = reader->settings;
    const struct reg *ipear = reader->own->units[UNIT_IPEAR];
    reader->key = key;
    reader->value = value;
    reader->why = why;
    const char *dot = strchr(key, '.');
    const char *part = dot ? dot + 1 : "";

    if (text_equal(key, "irange") || text_starts(key, "irange."))
        return read_irange(reader, part);
    if (text_equal(key, "drange"))
        return read_range(reader, &settings->drange, 1);
    if (text_starts(key, "opcm0.") || text_starts(key, "opcm1."))
        return read_matcher(reader, text_starts(key, "opcm1."), part);
    if (text_starts(key, "dear."))
        return read_ear(reader, UNIT_DEAR, part);
    if (text_starts(key, "iear."))
        return read_ear(reader, UNIT_IEAR, part);
    if (text_starts(key, "btb."))
        return read_btb(reader, part);
    if (ipear && text_equal(key, "ipear.delay")) {
        settings->ipear = true;
        return read_number(reader, &settings->ipear_delay, itanium_field_most(ipear, "delay"));
    }
    if (text_equal(key, "system"))
        return read_flag(reader, &settings->system);
    if (!text_equal(key, "threshold"))
        return refuse_key(reader);
    uint64_t threshold = 0;
    int status = read_number(reader, &threshold,
                             field_get(reader->pmu->control_layout, "threshold", UINT64_MAX));
    settings->threshold = (uint8_t)threshold;
    return status;
}

static int check_together(const struct tally_pmu *pmu, struct tally_error *why)
{
    const struct itanium *own = pmu->own;
    const struct settings *settings = &own->settings;
    if (settings->invert && !itanium_field_most(own->masks[0], "inv"))
        return fail(why, TALLY_E_UNSUPPORTED, "%s cannot invert a range", pmu->model->name);
    if (settings->invert && !settings->irange.end)
        return fail(why, TALLY_E_INVALID, "irange.invert needs an irange");

    /* The top bit of this field chooses the mode as well. */
    const struct reg *iear = own->units[UNIT_IEAR];
    uint64_t most = itanium_field_most(iear, "umask") >> itanium_field_most(iear, "cache");
    if (settings->ears[UNIT_IEAR].mode == EAR_TLB && settings->ears[UNIT_IEAR].umask > most)
        return fail(why, TALLY_E_INVALID,
                    "in tlb mode, iear.umask takes a number from 0 to %" PRIu64, most);

    if (settings->btb && stops_trace(own, &settings->ears[UNIT_DEAR]))
        return fail(why, TALLY_E_CONFLICT, "%s; drop dear.mode or the btb settings",
                    pmu->keys[own->trace_key].rule);
    if (settings->btb && settings->ipear)
        return fail(why, TALLY_E_CONFLICT,
                    "the IP-EAR and the branch trace record into the same registers; drop "
                    "ipear.delay or the btb settings");
    return 0;
}

int itanium_read_settings(struct tally_pmu *pmu, const char *text, struct tally_error *why)
{
    struct itanium *own = pmu->own;
    struct reader reader = { .pmu = pmu, .own = own, .settings = &own->settings };
    own->settings.btb_filter = own->usual_btb_filter;
    int status = settings_parse(text, take_setting, &reader, why);
    for (size_t unit = 0; unit < EAR_COUNT; unit++) {
        struct capture *capture = &own->settings.ears[unit];
        if (!reader.has_umask[unit])
            capture->umask = own->usual_umasks[unit][capture->mode];
    }
    return status < 0 ? status : check_together(pmu, why);
}

uint32_t itanium_needed_support(const struct settings *settings)
{
    return (settings->irange.end ? BIT32(SUPPORT_IRANGE) : 0) |
           (settings->drange.end ? BIT32(SUPPORT_DRANGE) : 0) |
           (settings->matchers[0].on || settings->matchers[1].on ? BIT32(SUPPORT_OPCM) : 0);
}

static void write_matcher(struct words *words, unsigned index, const struct matcher *matcher)
{
    words_format(words, ",opcm%u.units=", index);
    for (size_t bit = strlen(SLOT_LETTERS); bit--;)
        if (matcher->units & BIT(bit))
            words_format(words, "%c", SLOT_LETTERS[bit]);
    words_format(words, ",opcm%u.match=0x%" PRIx64 ",opcm%u.mask=0x%" PRIx64, index, matcher->match,
                 index, matcher->mask);
}

static void write_capture(struct words *words, const char *name, const struct capture *capture)
{
    if (!capture->on)
        return;
    words_format(words, ",%s.mode=", name);
    list_word(words, EAR_MODE_NAMES, capture->mode);
    words_format(words, ",%s.umask=0x%" PRIx32, name, capture->umask);
}

static void write_range(struct words *words, const char *name, const struct range *range)
{
    if (range->end)
        words_format(words, ",%s=0x%" PRIx64 "-0x%" PRIx64, name, range->start, range->end);
}

void itanium_write_settings(struct words *words, const struct tally_pmu *pmu,
                            const struct settings *settings)
{
    const struct layout *btb = ((const struct itanium *)pmu->own)->units[UNIT_BTB]->layout;
    struct words list = { 0 };
    write_range(&list, "irange", &settings->irange);
    words_add(&list, settings->invert ? ",irange.invert=1" : "");
    words_add(&list, settings->nofine ? ",irange.nofine=1" : "");
    write_range(&list, "drange", &settings->drange);
    for (unsigned i = 0; i < MATCHER_COUNT; i++)
        if (settings->matchers[i].on)
            write_matcher(&list, i, &settings->matchers[i]);
    write_capture(&list, "dear", &settings->ears[UNIT_DEAR]);
    write_capture(&list, "iear", &settings->ears[UNIT_IEAR]);
    for (size_t i = 0; settings->btb && i < COUNT_OF(btb_fields); i++)
        if (field_bits(btb, btb_fields[i].name))
            words_format(&list, ",btb.%s=%" PRIu64, btb_fields[i].name,
                         field_get(btb, btb_fields[i].name, settings->btb_filter));
    if (settings->ipear)
        words_format(&list, ",ipear.delay=%" PRIu64, settings->ipear_delay);
    if (settings->threshold)
        words_format(&list, ",threshold=%u", settings->threshold);
    words_add(&list, settings->system ? ",system=1" : "");
    words_add(words, list.length ? list.text + 1 : "");
}
