/* The settings of the Itanium models, from text and back. A later value replaces an earlier one. */
#include "base/settings.h"
#include "base/text.h"
#include "plan/itanium/itanium.h"

#include <inttypes.h>
#include <string.h>

enum setting_form {
    FORM_DECIMAL, /* or one of its words, if it has any */
    FORM_HEX,
    FORM_WORD,
    FORM_SLOTS, /* some of SLOT_LETTERS */
    FORM_RANGE,
};

/* One key, and where its value lies in a struct itanium_settings. */
struct itanium_key {
    const char *name;
    enum setting_form form;
    void *place;       /* a struct itanium_range, or a uint64_t with the value in `bits` */
    uint64_t bits;     /* 0 if the model lacks the setting */
    bool *turns_on;    /* the unit that the setting belongs to, or NULL */
    const char *words; /* for its values, or NULL */
};

struct itanium_keys {
    const struct tally_pmu *pmu;
    struct itanium_key all[25];
    uint32_t given; /* bits by index */
};

static struct itanium_keys keys_of(const struct tally_pmu *pmu, struct itanium_settings *to)
{
    const struct itanium *ia64 = itanium_of(pmu);
    const struct reg *dear = ia64->units[UNIT_DEAR];
    const struct reg *iear = ia64->units[UNIT_IEAR];
    const struct reg *ipear = ia64->units[UNIT_IPEAR];
    const struct register_layout *btb = ia64->units[UNIT_BTB]->layout;
    uint64_t slots = itanium_field_most(ia64->masks[0], "units");
    uint64_t opcode = itanium_field_most(ia64->masks[0], "mask");
    struct opcode_matcher *opcm = to->matchers;
    struct ear_setup *ears = to->ears;
    const char *predictions = "none,mispredicted,predicted,all";
    /* clang-format off */
    return (struct itanium_keys){ pmu, {
        { "irange", FORM_RANGE, &to->irange, 1, NULL, NULL },
        { "irange.invert", FORM_DECIMAL, &to->invert, 1, NULL, NULL },
        { "irange.nofine", FORM_DECIMAL, &to->nofine, 1, NULL, NULL },
        { "drange", FORM_RANGE, &to->drange, 1, NULL, NULL },
        { "opcm0.units", FORM_SLOTS, &opcm[0].units, slots, &opcm[0].on, NULL },
        { "opcm0.match", FORM_HEX, &opcm[0].match, opcode, &opcm[0].on, NULL },
        { "opcm0.mask", FORM_HEX, &opcm[0].mask, opcode, &opcm[0].on, NULL },
        { "opcm1.units", FORM_SLOTS, &opcm[1].units, slots, &opcm[1].on, NULL },
        { "opcm1.match", FORM_HEX, &opcm[1].match, opcode, &opcm[1].on, NULL },
        { "opcm1.mask", FORM_HEX, &opcm[1].mask, opcode, &opcm[1].on, NULL },
        { "dear.mode", FORM_WORD, &ears[UNIT_DEAR].mode, 3, &ears[UNIT_DEAR].on,
          itanium_field_most(dear, "mode") >= EAR_ALAT ? EAR_MODE_NAMES : "cache,tlb" },
        { "dear.umask", FORM_HEX, &ears[UNIT_DEAR].umask, itanium_field_most(dear, "umask"),
          &ears[UNIT_DEAR].on, NULL },
        { "iear.mode", FORM_WORD, &ears[UNIT_IEAR].mode, 3, &ears[UNIT_IEAR].on, "cache,tlb" },
        { "iear.umask", FORM_HEX, &ears[UNIT_IEAR].umask, itanium_field_most(iear, "umask"),
          &ears[UNIT_IEAR].on, NULL },
        { "btb.tm", FORM_DECIMAL, &to->btb_filter, field_bits(btb, "tm"), &to->btb,
          "none,not-taken,taken,all" },
        { "btb.ptm", FORM_DECIMAL, &to->btb_filter, field_bits(btb, "ptm"), &to->btb, predictions },
        { "btb.ppm", FORM_DECIMAL, &to->btb_filter, field_bits(btb, "ppm"), &to->btb, predictions },
        { "btb.brt", FORM_DECIMAL, &to->btb_filter, field_bits(btb, "brt"), &to->btb,
          "all,ip-relative,return,indirect" },
        { "btb.ds", FORM_DECIMAL, &to->btb_filter, field_bits(btb, "ds"), &to->btb, NULL },
        { "btb.tar", FORM_DECIMAL, &to->btb_filter, field_bits(btb, "tar"), &to->btb, NULL },
        { "btb.bpt", FORM_DECIMAL, &to->btb_filter, field_bits(btb, "bpt"), &to->btb, NULL },
        { "btb.bac", FORM_DECIMAL, &to->btb_filter, field_bits(btb, "bac"), &to->btb, NULL },
        { "ipear.delay", FORM_DECIMAL, &to->ipear_delay,
          ipear ? itanium_field_most(ipear, "delay") : 0, &to->ipear, NULL },
        { "threshold", FORM_DECIMAL, &to->threshold,
          field_get(pmu->control_layout, "threshold", UINT64_MAX), NULL, NULL },
        { "system", FORM_DECIMAL, &to->system, 1, NULL, NULL },
    }, 0 };
    /* clang-format on */
}

static int shift_of(const struct itanium_key *key)
{
    return key->bits ? __builtin_ctzll(key->bits) : 0;
}

static int read_number(const struct itanium_key *key, const char *name, const char *value,
                       uint64_t *number, struct tally_error *why)
{
    if (key->form == FORM_SLOTS) {
        if (!*value || value[strspn(value, "MIFBmifb")])
            return fail(why, TALLY_E_INVALID,
                        "%s takes some of the letters M, I, F and B, not '%.100s'", name, value);
        for (size_t bit = 0; SLOT_LETTERS[bit]; bit++)
            if (strchr(value, SLOT_LETTERS[bit]) || strchr(value, text_lower(SLOT_LETTERS[bit])))
                *number |= BIT(bit);
        return 0;
    }
    bool is_word = key->form == FORM_WORD || (key->words && list_find(key->words, value) >= 0);
    int status = value_parse(number, name, value, 0, key->bits >> shift_of(key),
                             is_word ? key->words : NULL, why);
    if (status < 0 && key->words && !is_word)
        error_append(why, "; in words: %s", key->words);
    return status;
}

static int refuse_key(const struct itanium_keys *keys, const char *name, struct tally_error *why)
{
    struct words known = { 0 };
    for (size_t i = 0; i < COUNT_OF(keys->all); i++)
        if (keys->all[i].bits)
            words_item(&known, keys->all[i].name, i, COUNT_OF(keys->all), "and");
    return fail(why, TALLY_E_INVALID, "%s has no setting '%.100s'; it has %s",
                keys->pmu->model->name, name, known.text);
}

static int take_setting(void *context, const char *name, const char *value, struct tally_error *why)
{
    struct itanium_keys *keys = context;
    struct itanium_settings *settings = &((struct itanium *)keys->pmu->family_data)->settings;
    size_t i = 0;
    while (i < COUNT_OF(keys->all) && !text_equal(name, keys->all[i].name))
        i++;
    const struct itanium_key *key = &keys->all[i];
    /* A model that lacks a filter of the branch trace behaves as if it were 0. */
    if (i == COUNT_OF(keys->all) ||
        (!key->bits && (key->turns_on != &settings->btb || strcmp(value, "0") != 0)))
        return refuse_key(keys, name, why);
    keys->given |= BIT32(i);
    if (key->turns_on)
        *key->turns_on = true;

    if (key->form == FORM_RANGE) {
        int status = itanium_range_parse(key->place, name, value, why);
        if (status == 0 && (settings->irange.start | settings->irange.end) % BUNDLE_BYTES)
            return fail(why, TALLY_E_INVALID,
                        "%s %s is not aligned: code comes in bundles, so both bounds must be "
                        "multiples of %d",
                        name, value, BUNDLE_BYTES);
        if (key->place == &settings->irange && !settings->irange.end)
            settings->invert = settings->nofine = false;
        return status;
    }
    uint64_t number = 0;
    int status = read_number(key, name, value, &number, why);
    uint64_t *word = key->place;
    *word = (*word & ~key->bits) | (number << shift_of(key) & key->bits);
    return status;
}

static bool is_given(const struct itanium_keys *keys, const uint64_t *place)
{
    EACH_BIT (i, keys->given)
        if (keys->all[i].place == place)
            return true;
    return false;
}

static int check_together(const struct tally_pmu *pmu, struct tally_error *why)
{
    const struct itanium *ia64 = pmu->family_data;
    const struct itanium_settings *settings = &ia64->settings;
    if (settings->invert && !itanium_field_most(ia64->masks[0], "inv"))
        return fail(why, TALLY_E_UNSUPPORTED, "%s cannot invert a range", pmu->model->name);
    if (settings->invert && !settings->irange.end)
        return fail(why, TALLY_E_INVALID, "irange.invert needs an irange");

    /* The top bit of this field chooses the mode as well. */
    const struct reg *iear = ia64->units[UNIT_IEAR];
    uint64_t most = itanium_field_most(iear, "umask") >> itanium_field_most(iear, "cache");
    if (settings->ears[UNIT_IEAR].mode == EAR_TLB && settings->ears[UNIT_IEAR].umask > most)
        return fail(why, TALLY_E_INVALID,
                    "in tlb mode, iear.umask takes a number from 0 to %" PRIu64, most);

    if (settings->btb && stops_trace(ia64, &settings->ears[UNIT_DEAR]))
        return fail(why, TALLY_E_CONFLICT, "%s; drop dear.mode or the btb settings",
                    pmu->resource_rules[ia64->trace_resource]);
    if (settings->btb && settings->ipear)
        return fail(why, TALLY_E_CONFLICT,
                    "the IP-EAR and the branch trace record into the same registers; drop "
                    "ipear.delay or the btb settings");
    return 0;
}

int itanium_read_settings(struct tally_pmu *pmu, const char *text, struct tally_error *why)
{
    struct itanium *ia64 = pmu->family_data;
    struct itanium_settings *settings = &ia64->settings;
    struct itanium_keys keys = keys_of(pmu, settings);
    settings->btb_filter = model_number(pmu, "btb");
    int status = settings_parse(text, take_setting, &keys, why);
    static const char *const usual_umasks[EAR_COUNT][EAR_ALAT + 1] = {
        { "dear_cache", "dear_tlb", "" }, { "iear_cache", "iear_tlb", "" }
    };
    for (size_t unit = 0; unit < EAR_COUNT; unit++) {
        struct ear_setup *ear = &settings->ears[unit];
        if (!is_given(&keys, &ear->umask))
            ear->umask = model_number(pmu, usual_umasks[unit][ear->mode]);
    }
    for (size_t i = 0; i < MATCHER_COUNT; i++) {
        struct opcode_matcher *matcher = &settings->matchers[i];
        if (!is_given(&keys, &matcher->units))
            matcher->units = itanium_field_most(ia64->masks[i], "units");
        if (!is_given(&keys, &matcher->mask) && !is_given(&keys, &matcher->match))
            matcher->mask = itanium_field_most(ia64->masks[i], "mask");
    }
    return status < 0 ? status : check_together(pmu, why);
}

uint32_t itanium_needed_support(const struct itanium_settings *settings)
{
    return (settings->irange.end ? BIT32(SUPPORT_IRANGE) : 0) |
           (settings->drange.end ? BIT32(SUPPORT_DRANGE) : 0) |
           (settings->matchers[0].on || settings->matchers[1].on ? BIT32(SUPPORT_OPCM) : 0);
}

static void write_setting(struct words *words, const struct itanium_key *key)
{
    const char *comma = words->length ? "," : "";
    if (key->form == FORM_RANGE) {
        const struct itanium_range *range = key->place;
        if (range->end)
            words_format(words, "%s%s=0x%" PRIx64 "-0x%" PRIx64, comma, key->name, range->start,
                         range->end);
        return;
    }
    uint64_t number = (*(const uint64_t *)key->place & key->bits) >> shift_of(key);
    if (!key->bits || !(key->turns_on ? *key->turns_on : number))
        return;
    words_format(words, "%s%s=", comma, key->name);
    if (key->form == FORM_WORD) {
        list_word(words, key->words, number);
    } else if (key->form == FORM_SLOTS) {
        for (size_t bit = strlen(SLOT_LETTERS); bit--;)
            if (number & BIT(bit))
                words_format(words, "%c", SLOT_LETTERS[bit]);
    } else {
        words_format(words, key->form == FORM_HEX ? "0x%" PRIx64 : "%" PRIu64, number);
    }
}

struct words itanium_write_settings(const struct tally_pmu *pmu, struct itanium_settings settings)
{
    const struct itanium_keys keys = keys_of(pmu, &settings);
    struct words words = { 0 };
    for (size_t i = 0; i < COUNT_OF(keys.all); i++)
        write_setting(&words, &keys.all[i]);
    return words;
}
