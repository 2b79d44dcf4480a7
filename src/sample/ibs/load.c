/* Builds a decoder from the tables. */
#include "sample/ibs/decoder.h"

#include "base/opts.h"
#include "base/words.h"

#include <stdlib.h>
#include <string.h>

/* The processors that OProfile knew. */
#define EARLY_CPUS "10h,12h,14h,15h:00-0f"

const char *const ibs_kind_names[IBS_KINDS] = { "fetch", "op" };
const char *const ibs_register_names[IBS_REGISTERS] = {
    "fetch_ctl", "fetch_linaddr", "fetch_physaddr", "fetch_extd_ctl", "op_ctl",    "op_rip", "data",
    "data2",     "data3",         "dc_linaddr",     "dc_physaddr",    "br_target", "data4",
};

const char *tally_ibs_register_name(enum tally_ibs_register which)
{
    return (size_t)which < IBS_REGISTERS ? ibs_register_names[which] : NULL;
}

typedef int row_loader(struct tally_ibs *ibs, const struct tsv *table, size_t row,
                       struct tally_error *why);

static int faulty(const struct tsv *table, size_t row, struct tally_error *why)
{
    return fail(why, TALLY_E_INVALID, "row %zu of %s is faulty", row + 1, table->name);
}

static bool cell_is(const struct tsv *table, size_t row, const char *column, const char *text)
{
    return strcmp(tsv_text(table, row, column), text) == 0;
}

static const char *cell_or_null(const struct tsv *table, size_t row, const char *column)
{
    const char *text = tsv_text(table, row, column);
    return *text ? text : NULL;
}

static enum tally_ibs_kind kind_of_row(const struct tsv *table, size_t row)
{
    return cell_is(table, row, "sample", "op") ? TALLY_IBS_OP : TALLY_IBS_FETCH;
}

static bool set_form(struct ibs_field *field, const char *name)
{
    static const struct {
        const char *name;
        uint8_t form;
        uint8_t scale;
        bool zero_is_none;
    } forms[] = {
        { "", TALLY_IBS_NUMBER, SCALE_NONE, false },
        { "x16", TALLY_IBS_NUMBER, SCALE_TIMES_16, false },
        { "x128", TALLY_IBS_NUMBER, SCALE_STEPS_OF_128, false },
        { "log", TALLY_IBS_NUMBER, SCALE_POWER_OF_2, true },
        { "page", TALLY_IBS_PAGE_SIZE, SCALE_NONE, false },
        { "address", TALLY_IBS_ADDRESS, SCALE_NONE, false },
        { "address0", TALLY_IBS_ADDRESS, SCALE_NONE, true },
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        if (strcmp(name, forms[i].name) != 0)
            continue;
        field->form = forms[i].form;
        field->scale = forms[i].scale;
        field->zero_is_none = forms[i].zero_is_none;
        return true;
    }
    return false;
}

static int load_field(struct tally_ibs *ibs, const struct tsv *table, size_t row,
                      struct tally_error *why)
{
    const char *register_name = tsv_text(table, row, "register");
    size_t which = ibs_register_named(register_name, strlen(register_name));
    uint64_t bits;
    if (which == IBS_REGISTERS || *ibs_parse_bits(tsv_text(table, row, "bits"), &bits) || !bits)
        return faulty(table, row, why);

    enum tally_ibs_kind kind = ibs_kind_of((enum tally_ibs_register)which);
    struct ibs_layout *layout = &ibs->layouts[kind];
    const char *name = tsv_text(table, row, "name");
    size_t index = ibs_field_index(ibs, kind, name);
    struct ibs_field *field = &layout->fields[index];
    uint8_t low = (uint8_t)__builtin_ctzll(bits);
    if (field->name) {
        field->high_shift = (uint8_t)(low - __builtin_popcountll(field->low_mask));
        field->high_mask = bits >> field->high_shift;
    } else if (!cell_or_null(table, row, "description")) {
        return 0; /* the upper bits of a field that is absent */
    } else {
        *field = (struct ibs_field){ .name = name,
                                     .description = tsv_text(table, row, "description"),
                                     .valid_when = tsv_text(table, row, "valid_when"),
                                     .low_mask = bits >> low,
                                     .low_shift = low,
                                     .in = (uint8_t)which };
        layout->fields_in[which] |= BIT(index);
        int role = list_find(IBS_ROLE_NAMES, tsv_text(table, row, "role"));
        if (role >= 0)
            layout->roles[role] = (uint8_t)index;
        if (++layout->field_count == IBS_FIELDS_MOST ||
            !set_form(field, tsv_text(table, row, "form")))
            return faulty(table, row, why);
    }
    field->flags |= ibs_flags_in(which, bits);
    ibs->processor.reserved_bits[which] &= ~bits;
    return 0;
}

static int load_source(struct tally_ibs *ibs, const struct tsv *table, size_t row,
                       struct tally_error *why)
{
    struct ibs_source source = { .name = tsv_text(table, row, "name"),
                                 .title = tsv_text(table, row, "title") };
    for (enum tally_level level = TALLY_LEVEL_L1; tally_level_name(level); level++)
        if (cell_is(table, row, "level", tally_level_name(level)))
            source.level = (uint8_t)level;
    if (!cell_is(table, row, "node", "RmtNode"))
        source.node = cell_is(table, row, "node", "remote") ? NODE_REMOTE : NODE_LOCAL;
    uint64_t code = tsv_number(table, row, "code");
    if (code >= IBS_SOURCE_CODES || !source.level)
        return faulty(table, row, why);
    ibs->sources[code] = source;
    return 0;
}

static void include_field(struct ibs_rule *rule, const struct ibs_layout *layout, size_t index)
{
    rule->result[0] |= BIT(index);
    rule->result[1] |= layout->fields[index].flags;
}

static int prepare_layout(struct tally_ibs *ibs, enum tally_ibs_kind kind, struct tally_error *why)
{
    struct ibs_layout *layout = &ibs->layouts[kind];
    layout->derived_flags = FLAG_NEVER | FLAG_NO_ADDRESS | FLAG_ACCESS | FLAG_LOCAL;
    if (layout->roles[ROLE_REMOTE] < layout->field_count)
        layout->derived_flags |= FLAG_REMOTE;

    int status = 0;
    for (size_t i = 0; i < layout->field_count && status == 0; i++) {
        struct ibs_condition condition = { .kind = kind, .text = layout->fields[i].valid_when };
        include_field(&condition.rule, layout, i);
        status = ibs_compile(ibs, &condition, &layout->valid_if, why);
    }
    return status;
}

static int load_exception(struct tally_ibs *ibs, const struct tsv *table, size_t row,
                          struct tally_error *why)
{
    struct ibs_condition condition = { .kind = kind_of_row(table, row),
                                       .text = tsv_text(table, row, "when"),
                                       .rule.reason = cell_or_null(table, row, "reason") };
    struct ibs_layout *layout = &ibs->layouts[condition.kind];
    if (cell_is(table, row, "verdict", "void"))
        return ibs_compile(ibs, &condition, &layout->void_if, why);

    for (char *names = arena_strdup(&ibs->arena, tsv_text(table, row, "fields")); names;) {
        size_t index = ibs_field_index(ibs, condition.kind, strsep(&names, " "));
        if (index == layout->field_count)
            continue;
        include_field(&condition.rule, layout, index);
        if (!*condition.text)
            layout->fields[index].never_valid = condition.rule.reason;
    }
    return ibs_compile(ibs, &condition, &layout->invalid_if, why);
}

static int load_page_size(struct tally_ibs *ibs, const struct tsv *table, size_t row,
                          struct tally_error *why)
{
    const char *name = tsv_text(table, row, "size");
    uint64_t flag = ibs_derived_flag_named(name);
    if (flag < FLAG_PAGE_4K)
        return faulty(table, row, why);
    char *unit;
    uint64_t bytes = strtoull(name + strlen("Page"), &unit, 10);
    bytes <<= *unit == 'K' ? 10 : *unit == 'M' ? 20 : 30;

    struct ibs_condition condition = { .kind = kind_of_row(table, row),
                                       .text = tsv_text(table, row, "when"),
                                       .needs_validity = true,
                                       .rule.result = { flag, bytes } };
    struct ibs_layout *layout = &ibs->layouts[condition.kind];
    int status = ibs_compile(ibs, &condition, &layout->page_sizes, why);
    layout->derived_flags |= condition.never_true ? 0 : flag;
    return status;
}

static int load_event(struct tally_ibs *ibs, const struct tsv *table, size_t row,
                      struct tally_error *why)
{
    if (ibs->event_count == IBS_EVENTS_MOST)
        return faulty(table, row, why);
    size_t index = ibs->event_count++;
    enum tally_ibs_kind kind = kind_of_row(table, row);
    struct ibs_layout *layout = &ibs->layouts[kind];
    bool is_early = ibs_is_among(ibs, EARLY_CPUS);
    const char *early_rule = is_early ? cell_or_null(table, row, "early_rule") : NULL;
    struct tally_ibs_event *event = &ibs->events[index];
    *event = (struct tally_ibs_event){
        .name = tsv_text(table, row, "name"),
        .description = tsv_text(table, row, "description"),
        .rule = early_rule ? early_rule : cell_or_null(table, row, "rule"),
        .amount = cell_or_null(table, row, "amount"),
        .code = (uint32_t)tsv_number(table, row, "code"),
        .kind = kind,
    };
    if (is_early && !event->code) {
        event->absent = "it is defined for later processors";
        return 0;
    }
    if (event->amount) {
        ibs->amounts[index] = (uint8_t)ibs_field_index(ibs, kind, event->amount);
        ibs_event_set_add(&ibs->summed, index);
    }
    if (event->amount && ibs->amounts[index] == layout->field_count) {
        event->absent = ibs_explain_missing(ibs, event->amount);
        return 0;
    }

    struct ibs_condition condition = { .kind = kind,
                                       .text = event->rule ? event->rule : "",
                                       .needs_validity = true };
    condition.rule.result[index / 64] = BIT(index % 64);
    int status = ibs_compile(ibs, &condition, &layout->events, why);
    event->absent = condition.never_true;
    return status;
}

/* Loads the rows that concern the processor. */
static int load(struct tally_ibs *ibs, struct tsv *table, const char *name, row_loader *load_row,
                struct tally_error *why)
{
    int status = tsv_load(table, ibs_tables, name, &ibs->arena, why);
    for (size_t row = 0; status == 0 && row < table->row_count; row++)
        if (ibs_row_applies(ibs, table, row) &&
            !(ibs->is_simulated && cell_is(table, row, "simulated", "no")))
            status = load_row(ibs, table, row, why);
    return status;
}

static int load_all(struct tally_ibs *ibs, struct tally_error *why)
{
    struct tsv table;
    memset(ibs->processor.reserved_bits, 0xff, sizeof ibs->processor.reserved_bits);
    for (size_t kind = 0; kind < IBS_KINDS; kind++)
        memset(ibs->layouts[kind].roles, IBS_NO_FIELD, ROLE_COUNT);
    int status = load(ibs, &ibs->all_fields, "fields.tsv", load_field, why);
    if (status == 0)
        status = load(ibs, &ibs->all_sources, "sources.tsv", load_source, why);
    if (status == 0)
        status = prepare_layout(ibs, TALLY_IBS_FETCH, why);
    if (status == 0)
        status = prepare_layout(ibs, TALLY_IBS_OP, why);
    if (status == 0)
        status = load(ibs, &table, "exceptions.tsv", load_exception, why);
    if (status == 0)
        status = load(ibs, &table, "page_sizes.tsv", load_page_size, why);
    if (status == 0)
        status = load(ibs, &table, "events.tsv", load_event, why);
    return status == 0 && ibs->arena.exhausted ? fail_memory(why) : status;
}

int ibs_open_as(struct tally_ibs **ibs, struct ibs_identity identity, struct tally_error *why)
{
    *ibs = calloc(1, sizeof **ibs);
    if (!*ibs)
        return fail_memory(why);
    int status = ibs_identify(*ibs, identity, why);
    if (status == 0)
        status = load_all(*ibs, why);
    if (status < 0) {
        tally_ibs_close(*ibs);
        *ibs = NULL;
    }
    return status;
}

int ibs_open(struct tally_ibs **ibs, uint32_t family, uint32_t model, uint32_t caps,
             struct tally_error *why)
{
    return ibs_open_as(ibs, (struct ibs_identity){ family, model, .caps = caps }, why);
}

int tally_ibs_open(struct tally_ibs **ibs, const struct tally_ibs_opts *opts,
                   struct tally_error *why)
{
    *ibs = NULL;
    struct tally_ibs_opts ours;
    int status = opts_import(&ours, sizeof ours, opts, why);
    return status < 0 ? status : ibs_open(ibs, ours.family, ours.model, ours.caps, why);
}

void tally_ibs_close(struct tally_ibs *ibs)
{
    if (!ibs)
        return;
    for (struct ibs_layout *layout = ibs->layouts; layout < ibs->layouts + IBS_KINDS; layout++) {
        free(layout->valid_if.items);
        free(layout->invalid_if.items);
        free(layout->void_if.items);
        free(layout->page_sizes.items);
        free(layout->events.items);
    }
    arena_free(&ibs->arena);
    free(ibs);
}
