#include "cli/decode/ibs.h"

#include "base/settings.h"
#include "base/text.h"
#include "output/grid.h"
#include "output/number.h"
#include "sample/ibs/ibs.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static int take_setting(void *identity, const char *key, const char *value, struct tally_error *why)
{
    int status = ibs_take_setting(identity, key, value, why);
    return status > 0 ? fail(why, TALLY_E_NOT_FOUND,
                             "IBS has no setting '%.100s'; there are family, model and caps", key)
                      : status;
}

static int open_decoder(struct tally_ibs **ibs, const char *settings, struct warnings *warnings,
                        struct tally_error *why)
{
    struct ibs_identity cpu = { 0 };
    int status = settings_parse(settings, take_setting, &cpu, why);
    if (status < 0)
        return status;
    if (!cpu.family && (!cpu.caps || cpu.model))
        return fail(why, TALLY_E_INVALID,
                    "IBS registers differ by processor; name the one that took the sample, as in "
                    "--set family=zen4, or --set family=0x19 --set model=0x11");
    status = ibs_open_as(ibs, cpu, why);
    bool model_matters = cpu.family == 0x15 || cpu.family >= 0x19;
    if (status == 0 && (!cpu.family || (model_matters && !cpu.has_model)))
        warnings_add(warnings, "assuming %s; --set family= and --set model= say which it is",
                     tally_ibs_processor(*ibs)->title);
    return status;
}

static int take_register(void *context, const char *name, const char *value,
                         struct tally_error *why)
{
    struct tally_ibs_registers *registers = context;
    struct words all = { 0 };
    size_t which = 0;
    for (; which < IBS_REGISTERS && !text_equal(name, ibs_register_names[which]); which++)
        words_item(&all, ibs_register_names[which], which, IBS_REGISTERS, "and");
    if (which == IBS_REGISTERS)
        return fail(why, TALLY_E_NOT_FOUND, "IBS has no register '%.100s'; there are %s", name,
                    all.text);
    if (registers->given >> which & 1)
        return fail(why, TALLY_E_INVALID, "%s is given twice", name);
    registers->given |= 1U << which;
    /* perf's dump has 16 digits without a prefix. */
    bool is_bare_hex = strspn(value, "0123456789abcdefABCDEF") == 16 && !value[16];
    if (ibs_read_number(is_bare_hex ? words_of("0x%s", value).text : value,
                        &registers->values[which]))
        return 0;
    return fail(why, TALLY_E_INVALID,
                "%s takes a number of at most 64 bits, such as 0x1f; not '%.100s'", name, value);
}

static int decode_registers(const struct tally_ibs *ibs, const char *text,
                            struct tally_ibs_sample *sample, struct warnings *warnings,
                            struct tally_error *why)
{
    struct tally_ibs_registers *registers = &sample->registers;
    int status = settings_parse(text, take_register, registers, why);
    if (status < 0)
        return status;
    if (!registers->given)
        return fail(why, TALLY_E_INVALID,
                    "give the registers of a sample: data=0x... data2=0x... data3=0x... for an op, "
                    "or fetch_ctl=0x...");
    bool is_op = registers->given >> TALLY_IBS_OP_CTL;
    if (is_op && registers->given % (1U << TALLY_IBS_OP_CTL))
        return fail(why, TALLY_E_INVALID,
                    "these registers belong to a fetch and to an op; decode one sample at a time");
    ibs_decode(ibs, is_op ? TALLY_IBS_OP : TALLY_IBS_FETCH, sample);

    const struct tally_ibs_processor *cpu = tally_ibs_processor(ibs);
    for (size_t i = 0; i < IBS_REGISTERS; i++)
        if (registers->values[i] & cpu->reserved_bits[i])
            warnings_add(warnings, "%s: bits 0x%" PRIx64 " are reserved on %s, and ignored",
                         ibs_register_names[i], registers->values[i] & cpu->reserved_bits[i],
                         cpu->title);
    if (sample->void_reason)
        warnings_add(warnings, "this sample counts towards no event: %s", sample->void_reason);
    return warnings->arena->exhausted ? fail_memory(why) : 0;
}

static const char *why_invalid(const struct tally_ibs_field *field)
{
    if (field->validity == TALLY_IBS_VALID)
        return NULL;
    return field->erratum ? field->erratum : "not set by this sample";
}

/* Steps to the next field whose register was given. Start from 0. */
static bool next_field(const struct tally_ibs_sample *sample, size_t *index,
                       struct tally_ibs_field *field)
{
    while (tally_ibs_field(sample, (*index)++, field))
        if (field->validity != TALLY_IBS_MISSING)
            return true;
    return false;
}

/* Steps to the next event that the sample counts towards. */
static const struct tally_ibs_event *next_event(const struct tally_ibs_sample *sample,
                                                size_t *index, uint64_t *amount)
{
    while (*index < tally_ibs_event_count(sample->decoder))
        if (tally_ibs_counts(sample, (*index)++, amount))
            return tally_ibs_event(sample->decoder, *index - 1);
    return NULL;
}

/* `amount` is ignored for an absent event. */
static void write_event(struct data_writer *json, const struct tally_ibs_event *event,
                        uint64_t amount)
{
    data_begin_object(json, NULL);
    data_text(json, "code", event->code ? HEX_TEXT(event->code) : NULL);
    data_text(json, "name", event->name);
    data_count_if(json, "value", !event->absent, amount);
    if (event->absent)
        data_text(json, "reason", event->absent);
    data_end_object(json);
}

static void write_fields(struct data_writer *json, const struct tally_ibs_sample *sample)
{
    struct tally_ibs_field field;
    data_begin_object(json, "fields");
    for (size_t i = 0; next_field(sample, &i, &field);) {
        if (field.form == TALLY_IBS_NUMBER || why_invalid(&field))
            data_count_if(json, field.name, !why_invalid(&field), field.value);
        else
            data_text(json, field.name, ibs_value_text(field.form, field.value).text);
    }
    data_end_object(json);
    data_begin_object(json, "invalid");
    for (size_t i = 0; next_field(sample, &i, &field);) {
        if (!why_invalid(&field))
            continue;
        data_begin_object(json, field.name);
        data_text(json, "bits", HEX_TEXT(field.bits));
        data_text(json, "reason", why_invalid(&field));
        data_end_object(json);
    }
    data_end_object(json);
}

static void write_json(struct data_writer *json, const struct tally_ibs_sample *sample,
                       const struct warnings *warnings)
{
    const struct tally_ibs_processor *cpu = tally_ibs_processor(sample->decoder);
    const struct tally_ibs_event *event;
    uint64_t amount;
    data_begin_document(json);
    data_text(json, "sample", ibs_kind_names[sample->kind]);
    data_text(json, "processor", cpu->name);
    data_text(json, "caps", HEX_TEXT(cpu->caps));
    data_begin_list(json, "derived");
    for (size_t i = 0; (event = next_event(sample, &i, &amount));)
        write_event(json, event, amount);
    data_end_list(json);
    data_begin_list(json, "absent");
    for (size_t i = 0; (event = tally_ibs_event(sample->decoder, i)); i++)
        if (event->absent && event->kind == sample->kind)
            write_event(json, event, 0);
    data_end_list(json);
    write_fields(json, sample);
    data_text(json, "source", sample->source);
    data_texts(json, "warnings", warnings->list.items, warnings->list.count);
    data_end_object(json);
}

static void write_csv(const struct tally_ibs_sample *sample, const struct output *out)
{
    CSV_ROW(out, "kind", "register", "name", "value", "note");
    const struct tally_ibs_event *event;
    uint64_t amount;
    for (size_t i = 0; (event = next_event(sample, &i, &amount));)
        CSV_ROW(out, "derived", NULL, event->name, words_of("%" PRIu64, amount).text,
                event->code ? HEX_TEXT(event->code) : NULL);
    struct tally_ibs_field field;
    for (size_t i = 0; next_field(sample, &i, &field);)
        CSV_ROW(out, "field", ibs_register_names[field.in], field.name,
                why_invalid(&field) ? NULL : ibs_value_text(field.form, field.value).text,
                why_invalid(&field));
}

static int print_table(const struct tally_ibs_sample *sample, const struct output *out,
                       struct tally_error *why)
{
    static const struct grid_column columns[4] = { [2] = { NULL, true } };
    struct grid grid = { .columns = columns, .column_count = COUNT_OF(columns), .indent = 2 };
    const struct tally_ibs_processor *cpu = tally_ibs_processor(sample->decoder);
    fprintf(out->file, "IBS %s sample of %s (capabilities 0x%" PRIx32 ")\n",
            ibs_kind_names[sample->kind], cpu->title, cpu->caps);
    if (sample->source)
        fprintf(out->file, "A load that was answered by %s%s.\n", sample->source,
                sample->data_source.remote ? ", remotely" : "");

    fputs(sample->void_reason ? "" : "\nDerived events\n", out->file);
    const struct tally_ibs_event *event;
    uint64_t amount;
    for (size_t i = 0; (event = next_event(sample, &i, &amount));) {
        grid_text(&grid, STYLE_DIM, event->code ? HEX_TEXT(event->code) : NULL);
        grid_text(&grid, STYLE_BOLD, event->name);
        grid_text(&grid, STYLE_PLAIN, number_count(amount).text);
        grid_text(&grid, STYLE_DIM, event->amount ? "cycles" : NULL);
    }
    int status = grid_print(&grid, out, why);

    fputs("\nFields\n", out->file);
    struct tally_ibs_field field;
    for (size_t i = 0, shown = IBS_REGISTERS; next_field(sample, &i, &field); shown = field.in) {
        const char *invalid = why_invalid(&field);
        enum style style = field.value ? STYLE_PLAIN : STYLE_DIM;
        grid_text(&grid, STYLE_BOLD, field.in == shown ? NULL : ibs_register_names[field.in]);
        grid_text(&grid, style, field.name);
        grid_text(&grid, style, invalid ? "-" : ibs_value_text(field.form, field.value).text);
        grid_format(&grid, style, invalid ? "(%s)" : "%s", invalid ? invalid : field.description);
    }
    int last = grid_print(&grid, out, why);
    return status < 0 ? status : last;
}

int decode_ibs(const struct model_command *command, const char *registers, struct tally_error *why)
{
    struct arena arena = { 0 };
    struct warnings warnings = { .arena = &arena };
    struct tally_ibs_sample sample = { 0 };
    struct tally_ibs *ibs = NULL;
    int status = open_decoder(&ibs, command->opts.settings, &warnings, why);
    if (status == 0 && (status = decode_registers(ibs, registers, &sample, &warnings, why)) == 0) {
        if (command->format == FORMAT_JSON)
            write_json(&(struct data_writer){ .file = command->out.file }, &sample, &warnings);
        else if (command->format == FORMAT_CSV)
            write_csv(&sample, &command->out);
        else
            status = print_table(&sample, &command->out, why);
        command_warn(command, warnings.list.items, warnings.list.count);
    }
    tally_ibs_close(ibs);
    free(warnings.list.items);
    arena_free(&arena);
    return status;
}
