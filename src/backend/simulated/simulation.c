#include "backend/simulated/simulation.h"

#include "base/settings.h"
#include "base/suggest.h"
#include "base/text.h"
#include "base/words.h"
#include "plan/models.h"
#include "sample/ibs/ibs.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

extern const struct embedded_file simulated_tables[];

enum {
    BUNDLE_BYTES = 16,
};

struct settings_reader {
    struct simulation *simulation;
    const char *variant;
    uint64_t signature;
    const char *generation; /* of IBS, by name */
    uint64_t family, model, caps;
};

struct model_search {
    struct arena *arena;
    const char *found;
};

static int find_model(void *context, const char *key, const char *value, struct tally_error *why)
{
    (void)why;
    struct model_search *search = context;
    if (text_equal(key, "simulate"))
        search->found = arena_strdup(search->arena, value);
    return 0;
}

const char *simulation_asked_for(const char *settings, enum tally_backend backend,
                                 struct arena *arena)
{
    struct model_search search = { arena, NULL };
    struct tally_error why;
    if (settings && settings_parse(settings, find_model, &search, &why) == TALLY_E_NO_MEMORY)
        arena->exhausted = true;
    const char *variable = secure_getenv("TALLY_PMU");
    if (search.found || !variable || !*variable ||
        (backend != TALLY_BACKEND_DEFAULT && backend != TALLY_BACKEND_REGISTERS))
        return search.found;
    return arena_strdup(arena, variable);
}

static void append(struct simulation *simulation, const char **settings, const char *key,
                   const char *value)
{
    const char *longer = arena_printf(&simulation->arena, "%s%s=%s,", *settings, key, value);
    *settings = longer ? longer : *settings;
}

/* x86 functions do not keep to bundles, so a code range is widened to whole ones. */
static int take_range(struct simulation *simulation, const char *key, const char *value,
                      struct tally_error *why)
{
    size_t kind = text_equal(key, "irange") ? CODE_RANGE : DATA_RANGE;
    struct words text = words_of("%s", value);
    char *rest = text.text;
    uint64_t start, end;
    if (!text_to_word(text_trim(strsep(&rest, "-")), &start) || !rest ||
        !text_to_word(text_trim(rest), &end) || start >= end || end > UINT64_MAX - BUNDLE_BYTES)
        return fail(why, TALLY_E_INVALID,
                    "%s takes START-END, as in 0x1130-0x1180, where END is the first address past "
                    "the range; not '%.100s'",
                    key, value);
    simulation->ranges[kind].start = start;
    simulation->ranges[kind].end = end;
    uint64_t odd = kind == CODE_RANGE ? BUNDLE_BYTES - 1 : 0;
    append(simulation, &simulation->driver_settings, key,
           words_of("0x%" PRIx64 "-0x%" PRIx64, start & ~odd, (end + odd) & ~odd).text);
    return 0;
}

/* These three return 1 if the key is not theirs. */
static int take_itanium_setting(struct settings_reader *reader, const char *key, const char *value,
                                struct tally_error *why)
{
    static const struct {
        const char *key, *what;
    } meaningless[] = {
        { "opcm", "the opcode matchers compare IA-64 instructions" },
        { "opcode", "the opcode matchers compare IA-64 instructions" },
        { "ipear.", "the IP-EAR records IA-64 bundles" },
        { "btb.ds", "this asks for the state of the Itanium's own branch predictor" },
        { "btb.tar", "this chooses among the Itanium's own branch predictors" },
        { "btb.bpt", "this chooses among the Itanium's own branch predictors" },
        { "btb.bac", "this chooses among the Itanium's own branch predictors" },
    };
    struct simulation *simulation = reader->simulation;
    for (size_t i = 0; i < COUNT_OF(meaningless); i++)
        if (text_starts(key, meaningless[i].key))
            return fail(why, TALLY_E_UNSUPPORTED, "%.100s: %s, which has no meaning for x86 code",
                        key, meaningless[i].what);
    if (list_find("irange,drange", key) >= 0)
        return take_range(simulation, key, value, why);
    struct words head = words_of("%.*s", (int)strcspn(key, "."), key);
    if (list_find("irange,drange,dear,iear,btb,threshold,system", head.text) < 0)
        return 1;
    append(simulation, &simulation->driver_settings, key, value);
    return 0;
}

static int take_x86_setting(struct settings_reader *reader, const char *key, const char *value,
                            struct tally_error *why)
{
    struct simulation *simulation = reader->simulation;
    if (text_equal(key, "signature"))
        return value_parse(&reader->signature, key, value, 1, 0xfff, NULL, why);
    if (text_equal(key, "variant"))
        reader->variant = arena_strdup(&simulation->arena, value);
    else if (text_equal(key, "taken"))
        append(simulation, &simulation->driver_settings, key, value);
    else
        return 1;
    return 0;
}

static int take_ibs_setting(struct settings_reader *reader, const char *key, const char *value,
                            struct tally_error *why)
{
    uint64_t *numbers[] = { &reader->family, &reader->model, &reader->caps };
    int which = list_find("family,model,caps", key);
    if (which < 0)
        return 1;
    if (which > 0 || (*value >= '0' && *value <= '9'))
        return value_parse(numbers[which], key, value, which == 0, UINT32_MAX, NULL, why);
    reader->generation = arena_strdup(&reader->simulation->arena, value);
    return 0;
}

static int take_setting(void *context, const char *key, const char *value, struct tally_error *why)
{
    struct settings_reader *reader = context;
    struct simulation *simulation = reader->simulation;
    if (text_equal(key, "simulate"))
        return 0;
    if (text_equal(key, "trace-registers")) {
        uint64_t traces = 0;
        int status = value_parse(&traces, key, value, 0, 1, NULL, why);
        simulation->traces = traces;
        return status;
    }
    simulation->has_data_range |= text_equal(key, "drange");
    int status = simulation->family == SIMULATED_X86 ? take_x86_setting(reader, key, value, why)
                 : simulation->family == SIMULATED_IBS
                     ? take_ibs_setting(reader, key, value, why)
                     : take_itanium_setting(reader, key, value, why);
    if (status > 0)
        append(simulation, &simulation->soft_settings, key, value);
    return status > 0 ? 0 : status;
}

static int open_generation(struct tally_ibs **ibs, const char *name, struct tally_error *why)
{
    struct words names = { 0 };
    int status;
    for (size_t i = 0; (status = ibs_open_generation(ibs, i, why)) > 0; i++) {
        if (text_equal(tally_ibs_processor(*ibs)->name, name))
            return 0;
        words_format(&names, " %s,", tally_ibs_processor(*ibs)->name);
        tally_ibs_close(*ibs);
    }
    return status < 0 ? status
                      : fail(why, TALLY_E_INVALID,
                             "family takes a number such as 0x19, or one of%s not '%.100s'",
                             names.text, name);
}

static int choose_generation(struct simulation *simulation, const struct settings_reader *reader,
                             struct tally_error *why)
{
    bool is_usual = !reader->family && !reader->caps;
    uint32_t family = is_usual ? simulation->signature >> 8 : (uint32_t)reader->family;
    uint32_t model =
        is_usual && !reader->model ? simulation->signature & 0xff : (uint32_t)reader->model;
    struct tally_ibs *real;
    int status = reader->generation ? open_generation(&real, reader->generation, why)
                                    : ibs_open(&real, family, model, (uint32_t)reader->caps, why);
    if (status < 0)
        return status;
    simulation->title =
        arena_printf(&simulation->arena, "AMD %s", tally_ibs_processor(real)->title);
    status = ibs_open_simulated(&simulation->ibs, tally_ibs_processor(real), why);
    tally_ibs_close(real);
    return status;
}

/* The first row of the model, or that of its variant. `row_count` if there is none. */
static size_t find_row(const struct tsv *models, const char *model, const char *variant)
{
    size_t row = 0;
    while (row < models->row_count &&
           (!text_equal(tsv_text(models, row, "model"), model) ||
            (variant && !text_equal(tsv_text(models, row, "variant"), variant))))
        row++;
    return row;
}

static int refuse_model(const struct tsv *models, const char *name, struct tally_error *why)
{
    struct suggestions nearest = { .typed = name };
    error_set(why, TALLY_E_NOT_FOUND, "tally cannot simulate '%.100s'; it has", name);
    for (size_t row = 0; row < models->row_count; row++) {
        const char *model = tsv_text(models, row, "model");
        if (find_row(models, model, NULL) != row)
            continue;
        suggest_offer(&nearest, model);
        error_append(why, "%s %s", !row ? "" : row + 1 < models->row_count ? "," : " and", model);
    }
    suggest_append(&nearest, why);
    return TALLY_E_NOT_FOUND;
}

static int choose_processor(struct simulation *simulation, const struct tsv *models,
                            const struct settings_reader *reader, struct tally_error *why)
{
    size_t row = find_row(models, simulation->model, reader->variant);
    if (row == models->row_count)
        return fail(why, TALLY_E_INVALID, "%s has no variant '%.100s'", simulation->model,
                    reader->variant);
    simulation->title = tsv_text(models, row, "title");
    simulation->vendor = tsv_text(models, row, "vendor");
    simulation->signature =
        (uint32_t)(reader->signature ? reader->signature : tsv_number(models, row, "signature"));
    simulation->sampled_event = tsv_text(models, row, "sampled_event");
    simulation->memory_event = tsv_text(models, row, "memory_event");
    struct processor_identity identity;
    if (reader->signature && !(identify_x86(&identity, simulation->vendor, simulation->signature) &&
                               text_equal(identity.model, simulation->model)))
        return fail(why, TALLY_E_INVALID, "no processor of the model %s has the signature %#x",
                    simulation->model, (unsigned)simulation->signature);
    int status = tsv_load(&simulation->feeds, simulated_tables, tsv_text(models, row, "feeds"),
                          &simulation->arena, why);
    return status == 0 && simulation->family == SIMULATED_IBS
               ? choose_generation(simulation, reader, why)
               : status;
}

int simulation_open(struct simulation *simulation, const char *simulated, const char *settings,
                    struct tally_error *why)
{
    *simulation = (struct simulation){ .driver_settings = "", .soft_settings = "" };
    struct tsv models;
    int status = tsv_load(&models, simulated_tables, "models.tsv", &simulation->arena, why);
    if (status < 0)
        return status;
    size_t length = strcspn(simulated, ",");
    struct words name = words_of("%.*s", (int)length, simulated);
    struct settings_reader reader = { .simulation = simulation };
    const struct pmu_model *planned = model_named(name.text, &reader.variant);
    size_t row = find_row(&models, planned ? planned->name : text_trim(name.text), NULL);
    if (row == models.row_count)
        return refuse_model(&models, name.text, why);
    simulation->model = tsv_text(&models, row, "model");
    simulation->tables = planned ? planned->tables : NULL;
    simulation->family =
        (enum simulated_family)list_find(SIMULATED_FAMILY_NAMES, tsv_text(&models, row, "family"));
    status = settings_parse(simulated + length, take_setting, &reader, why);
    if (status == 0)
        status = settings_parse(settings, take_setting, &reader, why);
    if (status == 0)
        status = choose_processor(simulation, &models, &reader, why);
    simulation->has_soft_filter = settings_first_filter(simulation->soft_settings);
    return simulation->arena.exhausted ? fail_memory(why) : status;
}

void simulation_close(struct simulation *simulation)
{
    tally_ibs_close(simulation->ibs);
    arena_free(&simulation->arena);
}
