/* From registers to a sample, its fields and its derived events. */
#include "sample/ibs/decoder.h"

#include "base/suggest.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* Or-s the results of the rules that are true, without branches: samples are unpredictable. */
static inline struct ibs_event_set gather(const ibs_rules *rules, uint64_t flags, uint64_t known)
{
    struct ibs_event_set sum = { { 0 } };
    for (size_t i = 0; i < rules->count; i++) {
        const struct ibs_rule *rule = &rules->items[i];
        uint64_t holds = -(uint64_t)ibs_holds(&rule->test, flags, known);
        sum.words[0] |= rule->result[0] & holds;
        sum.words[1] |= rule->result[1] & holds;
    }
    return sum;
}

static inline const struct ibs_rule *first_that_holds(const ibs_rules *rules,
                                                      const struct tally_ibs_sample *sample)
{
    for (size_t i = 0; i < rules->count; i++)
        if (ibs_holds(&rules->items[i].test, sample->inner[INNER_FLAGS],
                      sample->inner[INNER_VALID_FLAGS]))
            return &rules->items[i];
    return NULL;
}

static inline const struct ibs_layout *layout_of(const struct tally_ibs_sample *sample)
{
    return &sample->decoder->layouts[sample->kind];
}

static inline uint64_t bits_of(const struct tally_ibs_sample *sample, const struct ibs_field *field)
{
    return ibs_field_get(field, sample->registers.values[field->in]);
}

/* False, and 0, unless the field is valid. */
static inline bool read_field(const struct tally_ibs_sample *sample, size_t index, uint64_t *value)
{
    const struct ibs_field *field = &layout_of(sample)->fields[index];
    uint64_t bits = bits_of(sample, field);
    bool valid = (sample->inner[INNER_VALID_FIELDS] >> index & 1) & (bits || !field->zero_is_none);
    if (field->scale == SCALE_TIMES_16)
        bits *= 16;
    else if (field->scale == SCALE_STEPS_OF_128)
        bits = (bits + 1) * 128;
    else if (field->scale == SCALE_POWER_OF_2)
        bits = UINT64_C(1) << (bits & 63) >> 1;
    *value = bits & -(uint64_t)valid;
    return valid;
}

static inline void set_member(struct tally_ibs_sample *sample, enum ibs_role role, uint64_t *member,
                              enum tally_ibs_member bit)
{
    sample->has |= read_field(sample, layout_of(sample)->roles[role], member) ? bit : 0;
}

/* A flag that is not valid is neither set nor clear. */
static inline bool flag_is(const struct tally_ibs_sample *sample, enum ibs_role role, bool set)
{
    const struct ibs_layout *layout = layout_of(sample);
    uint64_t flags = set ? sample->inner[INNER_FLAGS] : ~sample->inner[INNER_FLAGS];
    return flags & sample->inner[INNER_VALID_FLAGS] & layout->fields[layout->roles[role]].flags;
}

static void find_valid_fields(struct tally_ibs_sample *sample)
{
    const struct ibs_layout *layout = layout_of(sample);
    uint64_t flags = 0, given_flags = 0, given_fields = 0;
#pragma GCC unroll 16
    for (size_t which = 0; which < IBS_REGISTERS; which++) {
        bool wanted = ibs_kind_of((enum tally_ibs_register)which) == sample->kind;
        uint64_t given = -(uint64_t)(wanted & (sample->registers.given >> which & 1));
        flags |= ibs_flags_in(which, sample->registers.values[which] & given);
        given_flags |= ibs_flags_in(which, given);
        given_fields |= layout->fields_in[which] & given;
    }
    size_t address = layout->roles[ROLE_ADDRESS];
    if ((given_fields >> address & 1) && !bits_of(sample, &layout->fields[address]))
        flags |= FLAG_NO_ADDRESS;

    struct ibs_event_set valid = gather(&layout->valid_if, flags, 0);
    struct ibs_event_set invalid = gather(&layout->invalid_if, flags, 0);
    sample->inner[INNER_FLAGS] = flags;
    sample->inner[INNER_VALID_FIELDS] = valid.words[0] & ~invalid.words[0] & given_fields;
    sample->inner[INNER_VALID_FLAGS] = valid.words[1] & ~invalid.words[1] & given_flags;
}

static void find_page_size(struct tally_ibs_sample *sample)
{
    const struct ibs_rule *rule = first_that_holds(&layout_of(sample)->page_sizes, sample);
    if (!rule)
        return;
    sample->inner[INNER_FLAGS] |= rule->result[0];
    sample->page_size = (uint32_t)rule->result[1];
    sample->has |= TALLY_IBS_HAS_PAGE_SIZE;
}

/* The level beyond L2 that supplied the data, if the sample tells. */
static enum tally_level find_source(struct tally_ibs_sample *sample)
{
    uint64_t code;
    read_field(sample, layout_of(sample)->roles[ROLE_SOURCE], &code);
    const struct ibs_source *source = &sample->decoder->sources[code % IBS_SOURCE_CODES];
    if (!source->name)
        return TALLY_LEVEL_UNKNOWN;
    bool remote = source->node == NODE_BY_FIELD ? flag_is(sample, ROLE_REMOTE, true)
                                                : source->node == NODE_REMOTE;
    sample->inner[INNER_FLAGS] |= remote ? FLAG_REMOTE : FLAG_LOCAL;
    sample->source = source->title;
    sample->data_source.remote = remote;
    sample->data_source.modified = flag_is(sample, ROLE_OWNED, false);
    return source->level;
}

static void find_level(struct tally_ibs_sample *sample)
{
    struct tally_data_source *data = &sample->data_source;
    enum tally_level far = find_source(sample);
    if (flag_is(sample, ROLE_UNCACHED, true) && far != TALLY_LEVEL_IO) {
        /* The flags of the caches mean nothing for such an access. */
        data->level = TALLY_LEVEL_UNCACHED;
        data->remote = data->modified = false;
        sample->source = NULL;
    } else if (far) {
        data->level = (uint8_t)far;
    } else if (!flag_is(sample, ROLE_L1_MISS, true)) {
        data->level = TALLY_LEVEL_L1;
    } else if (flag_is(sample, ROLE_L2_MISS, false)) {
        data->level = TALLY_LEVEL_L2;
    } else if (flag_is(sample, ROLE_IN_FLIGHT, true)) {
        data->level = TALLY_LEVEL_FILL_BUFFER;
    } else {
        data->level = flag_is(sample, ROLE_L2_MISS, true) ? TALLY_LEVEL_L2 : TALLY_LEVEL_L1;
        data->missed = true;
    }
}

static void describe_access(struct tally_ibs_sample *sample)
{
    struct tally_data_source *data = &sample->data_source;
    data->access = (flag_is(sample, ROLE_LOAD, true) ? TALLY_ACCESS_LOAD : 0) |
                   (flag_is(sample, ROLE_STORE, true) ? TALLY_ACCESS_STORE : 0);
    if (!data->access)
        return;
    sample->inner[INNER_FLAGS] |= FLAG_ACCESS;
    sample->has |= TALLY_IBS_HAS_DATA_SOURCE;
    data->access |= flag_is(sample, ROLE_PREFETCH, true) ? TALLY_ACCESS_PREFETCH : 0;
    data->locked = flag_is(sample, ROLE_LOCKED, true);
    if (flag_is(sample, ROLE_L1_TLB_MISS, false))
        data->tlb = TALLY_TLB_L1;
    else if (flag_is(sample, ROLE_L1_TLB_MISS, true))
        data->tlb = flag_is(sample, ROLE_L2_TLB_MISS, true) ? TALLY_TLB_MISS : TALLY_TLB_L2;
    set_member(sample, ROLE_WIDTH, &sample->width, TALLY_IBS_HAS_WIDTH);
    find_level(sample);
}

static void describe_branch(struct tally_ibs_sample *sample)
{
    if (!flag_is(sample, ROLE_BRANCH, true))
        return;
    sample->has |= TALLY_IBS_HAS_BRANCH;
    sample->branch = (flag_is(sample, ROLE_MISPREDICTED, true) ? TALLY_BRANCH_MISPREDICTED
                                                               : TALLY_BRANCH_PREDICTED) |
                     (flag_is(sample, ROLE_TAKEN, true) ? 0 : TALLY_BRANCH_NOT_TAKEN);
    set_member(sample, ROLE_BRANCH_TARGET, &sample->branch_target, TALLY_IBS_HAS_BRANCH_TARGET);
}

void ibs_decode(const struct tally_ibs *ibs, enum tally_ibs_kind kind,
                struct tally_ibs_sample *sample)
{
    sample->decoder = ibs;
    sample->kind = kind;
    sample->source = NULL;
    sample->has = sample->page_size = sample->branch = 0;
    sample->branch_target = sample->latency = sample->width = 0;
    sample->data_source = (struct tally_data_source){ 0 };
    find_valid_fields(sample);

    const struct ibs_rule *voided = first_that_holds(&ibs->layouts[kind].void_if, sample);
    sample->void_reason = voided ? voided->reason : NULL;
    set_member(sample, ROLE_ADDRESS, &sample->address, TALLY_IBS_HAS_ADDRESS);
    set_member(sample, ROLE_DATA_ADDRESS, &sample->data_address, TALLY_IBS_HAS_DATA_ADDRESS);
    set_member(sample, ROLE_PHYSICAL_ADDRESS, &sample->physical_address,
               TALLY_IBS_HAS_PHYSICAL_ADDRESS);
    set_member(sample, ROLE_PERIOD, &sample->period, TALLY_IBS_HAS_PERIOD);
    if (kind == TALLY_IBS_OP || flag_is(sample, ROLE_COMPLETED, true))
        set_member(sample, ROLE_LATENCY, &sample->latency, TALLY_IBS_HAS_LATENCY);
    find_page_size(sample);
    describe_access(sample);
    describe_branch(sample);
}

void tally_ibs_decode(const struct tally_ibs *ibs, enum tally_ibs_kind kind,
                      const struct tally_ibs_registers *registers, struct tally_ibs_sample *sample)
{
    sample->registers = *registers;
    ibs_decode(ibs, ibs_either_kind(kind), sample);
}

static const char *erratum_of(const struct tally_ibs_sample *sample, size_t index)
{
    const ibs_rules *rules = &layout_of(sample)->invalid_if;
    for (size_t i = 0; i < rules->count; i++) {
        const struct ibs_rule *rule = &rules->items[i];
        if (rule->reason && (rule->result[0] >> index & 1) &&
            ibs_holds(&rule->test, sample->inner[INNER_FLAGS], 0))
            return rule->reason;
    }
    return NULL;
}

bool tally_ibs_field(const struct tally_ibs_sample *sample, size_t index,
                     struct tally_ibs_field *field)
{
    if (index >= layout_of(sample)->field_count)
        return false;
    const struct ibs_field *own = &layout_of(sample)->fields[index];
    *field = (struct tally_ibs_field){
        .name = own->name, .description = own->description, .in = own->in, .form = own->form
    };
    if (!(sample->registers.given >> own->in & 1)) {
        field->validity = TALLY_IBS_MISSING;
        return true;
    }
    field->bits = bits_of(sample, own);
    bool valid = read_field(sample, index, &field->value);
    if (valid && own->form == TALLY_IBS_PAGE_SIZE) {
        field->value = sample->page_size;
        valid = sample->page_size != 0;
    }
    if (!valid) {
        field->erratum = erratum_of(sample, index);
        field->validity = field->erratum ? TALLY_IBS_ERRATUM : TALLY_IBS_STALE;
    }
    return true;
}

bool tally_ibs_field_named(const struct tally_ibs_sample *sample, const char *name,
                           struct tally_ibs_field *field)
{
    return tally_ibs_field(sample, ibs_field_index(sample->decoder, sample->kind, name), field);
}

const char *ibs_field_name(const struct tally_ibs *ibs, enum tally_ibs_kind kind, size_t index)
{
    const struct ibs_layout *layout = &ibs->layouts[kind];
    return index < layout->field_count ? layout->fields[index].name : NULL;
}

size_t ibs_field_index(const struct tally_ibs *ibs, enum tally_ibs_kind kind, const char *name)
{
    const struct ibs_layout *layout = &ibs->layouts[kind];
    size_t index = 0;
    while (index < layout->field_count && !text_equal(layout->fields[index].name, name))
        index++;
    return index;
}

struct ibs_text ibs_value_text(enum tally_ibs_form form, uint64_t value)
{
    struct ibs_text result;
    unsigned steps = value >> 30 ? 3 : value >> 20 ? 2 : 1;
    if (form == TALLY_IBS_PAGE_SIZE)
        snprintf(result.text, sizeof result.text, "%" PRIu64 "%cB", value >> 10 * steps,
                 " KMG"[steps]);
    else
        snprintf(result.text, sizeof result.text,
                 form == TALLY_IBS_ADDRESS ? "0x%" PRIx64 : "%" PRIu64, value);
    return result;
}

size_t tally_ibs_event_count(const struct tally_ibs *ibs)
{
    return ibs->event_count;
}

const struct tally_ibs_event *tally_ibs_event(const struct tally_ibs *ibs, size_t index)
{
    return index < ibs->event_count ? &ibs->events[index] : NULL;
}

int tally_ibs_event_find(const struct tally_ibs *ibs, const char *name, size_t *index,
                         struct tally_error *why)
{
    uint64_t code;
    bool by_code = text_to_u64(name, &code) && code;
    for (*index = 0; *index < ibs->event_count; ++*index) {
        const struct tally_ibs_event *event = &ibs->events[*index];
        if (by_code ? event->code == code : text_equal(event->name, name))
            return 0;
    }
    struct suggestions nearest = { .typed = name };
    for (size_t i = 0; i < ibs->event_count; i++)
        suggest_offer(&nearest, ibs->events[i].name);
    error_set(why, TALLY_E_NOT_FOUND, "IBS has no derived event '%s'", name);
    if (!suggest_append(&nearest, why))
        error_append(why, "; `tally list --pmu ibs` shows them all");
    return TALLY_E_NOT_FOUND;
}

int ibs_choose_events(struct ibs_choice *choice, const char *names, struct tally_error *why)
{
    *choice = (struct ibs_choice){ .count = 0 };
    struct tally_ibs *ibs;
    int status = ibs_open_any(&ibs, why);
    while (status == 0 && *names) {
        char name[SUGGEST_LONGEST];
        size_t length = strcspn(names, ",+"), index;
        snprintf(name, sizeof name, "%.*s", (int)length, names);
        names += length + (names[length] != '\0');
        status = tally_ibs_event_find(ibs, text_trim(name), &index, why);
        if (status == 0 && !ibs_event_set_has(&choice->set, index)) {
            ibs_event_set_add(&choice->set, index);
            choice->order[choice->count++] = (uint8_t)index;
            choice->kinds |= 1U << ibs->events[index].kind;
        }
    }
    tally_ibs_close(ibs);
    if (status == 0 && !choice->count)
        return fail(why, TALLY_E_INVALID, "the list of derived events is empty");
    return status;
}

struct ibs_event_set ibs_events_of(const struct tally_ibs_sample *sample)
{
    if (sample->void_reason)
        return (struct ibs_event_set){ { 0 } };
    return gather(&layout_of(sample)->events, sample->inner[INNER_FLAGS],
                  sample->inner[INNER_VALID_FLAGS]);
}

static uint64_t ibs_amount(const struct tally_ibs_sample *sample, size_t index)
{
    uint64_t amount = 1;
    if (ibs_event_set_has(&sample->decoder->summed, index))
        read_field(sample, sample->decoder->amounts[index], &amount);
    return amount;
}

bool tally_ibs_counts(const struct tally_ibs_sample *sample, size_t index, uint64_t *amount)
{
    const struct tally_ibs_event *event = tally_ibs_event(sample->decoder, index);
    struct ibs_event_set events = ibs_events_of(sample);
    bool holds = event && ibs_event_set_has(&events, index);
    *amount = holds ? ibs_amount(sample, index) : 0;
    /* OProfile counts the latencies of loads even where they are 0, and no others. */
    return holds && (*amount || (event->code && event->rule));
}

void ibs_add(const struct tally_ibs_sample *sample, const struct ibs_event_set *events,
             uint64_t *totals)
{
    for (size_t word = 0; word < COUNT_OF(events->words); word++) {
        uint64_t summed = sample->decoder->summed.words[word];
        for (uint64_t left = events->words[word] & ~summed; left; left &= left - 1)
            totals[word * 64 + (size_t)__builtin_ctzll(left)]++;
        for (uint64_t left = events->words[word] & summed; left; left &= left - 1) {
            size_t index = word * 64 + (size_t)__builtin_ctzll(left);
            totals[index] += ibs_amount(sample, index);
        }
    }
}

void tally_ibs_add(const struct tally_ibs_sample *sample, uint64_t *totals)
{
    struct ibs_event_set events = ibs_events_of(sample);
    ibs_add(sample, &events, totals);
}
