#include "backend/simulated/simulation.h"

#include "base/settings.h"
#include "base/suggest.h"
#include "base/text.h"
#include "base/words.h"
#include "plan/models.h"
#include "sample/ibs/decoder.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

extern const struct embedded_file simulated_tables[];

struct settings_reader {
    struct simulation *simulation;
    const char *variant;
    uint64_t signature;
    struct ibs_identity ibs;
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
    struct itanium_range *range = &simulation->ranges[kind];
    int status = itanium_range_parse(range, key, value, why);
    uint64_t odd = kind == CODE_RANGE ? BUNDLE_BYTES - 1 : 0;
    uint64_t end = range->end + odd < odd ? UINT64_MAX : range->end + odd;
    const struct words widened =
        words_of("0x%" PRIx64 "-0x%" PRIx64, range->start & ~odd, end & ~odd);
    append(simulation, &simulation->driver_settings, key, range->end ? widened.text : "none");
    return status;
}

/* These two return 1 if the key is not theirs. */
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
    if (text_equal(key, "drange"))
        simulation->has_data_range = !text_equal(value, "none");
    int status = simulation->family == SIMULATED_X86 ? take_x86_setting(reader, key, value, why)
                 : simulation->family == SIMULATED_IBS
                     ? ibs_take_setting(&reader->ibs, key, value, why)
                     : take_itanium_setting(reader, key, value, why);
    /* To the decoder, a family of 0 is one that was not given. */
    if (simulation->family == SIMULATED_IBS && status == 0 && text_equal(key, "family") &&
        !reader->ibs.family)
        return fail(why, TALLY_E_INVALID, "there is no family 0; name one such as 0x19 or zen4");
    if (status > 0)
        append(simulation, &simulation->soft_settings, key, value);
    return status > 0 ? 0 : status;
}

static int open_ibs(struct simulation *simulation, struct ibs_identity identity,
                    struct tally_error *why)
{
    identity.is_simulated = true;
    if (!identity.family && !identity.caps) {
        identity.family = simulation->signature >> 8;
        identity.model = identity.has_model ? identity.model : simulation->signature & 0xff;
    }
    int status = ibs_open_as(&simulation->ibs, identity, why);
    if (status == 0)
        simulation->title = arena_printf(&simulation->arena, "AMD %s", simulation->ibs->real_title);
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
               ? open_ibs(simulation, reader->ibs, why)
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
