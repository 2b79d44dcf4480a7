#include "results/read.h"

#include "base/text.h"
#include "output/data_writer.h"
#include "output/output.h"
#include "results/conditions.h"
#include "results/read_papi.h"

#include <dirent.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

struct result_reader {
    struct json_reader json;
    struct result *result;
    json_t *head; /* the document's members so far, but for its regions */
    bool has_regions;
    bool is_papi;
};

#define damaged(reader, ...) fail((reader)->json.why, TALLY_E_DAMAGED, __VA_ARGS__)

static const char *name_in(const struct result_reader *reader, const json_t *object,
                           const char *key)
{
    return result_keep_unescaped(reader->result, json_text(object, key));
}

static double real_in(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

static pid_t id_in(const json_t *object, const char *key)
{
    return (pid_t)(json_integer_value(json_object_get(object, key)) & INT32_MAX);
}

static bool is_absent(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return !value || json_is_null(value);
}

/* Leaves *count alone if the key is absent. */
static int read_count(const struct result_reader *reader, const json_t *object, const char *key,
                      double most, uint64_t *count)
{
    double value = real_in(object, key);
    if (is_absent(object, key))
        return 0;
    if (!(value >= 0 && value <= most && value == floor(value)))
        return damaged(reader, "\"%s\" is not a whole number from 0 to %.0f", key, most);
    *count = (uint64_t)value;
    return 0;
}

static int read_measure(const struct result_reader *reader, const json_t *entry,
                        struct scope *scope, enum measure_kind kind)
{
    /* A row of merge has figures over the ranks in place of a value. */
    bool is_merged = json_object_get(entry, "outlier_count") != NULL;
    const char *key = !is_merged ? "value" : kind == MEASURE_METRIC ? "mean" : "total";
    reader->result->is_merged |= is_merged;
    struct tally_reading reading = { .name = name_in(reader, entry, "name"),
                                     .value = real_in(entry, key),
                                     .has_raw = !is_absent(entry, "raw") };
    if (!reading.name)
        return damaged(reader, "an event or metric has no \"name\"");
    int status = json_read_marks(entry, reader->result, &reading, reader->json.why);
    if (status == 0 && isnan(reading.value) && !json_is_null(json_object_get(entry, key)))
        status = damaged(reader, "\"%s\" is neither a number nor null", key);
    uint64_t runs = 1;
    const struct {
        const char *key;
        uint64_t *count;
    } counts[] = { { "raw", &reading.raw },
                   { "enabled_ns", &reading.enabled_ns },
                   { "running_ns", &reading.running_ns },
                   { "runs", &runs } };
    for (size_t i = 0; status == 0 && i < COUNT_OF(counts); i++)
        status = read_count(reader, entry, counts[i].key, 0x1p63, counts[i].count);
    if (status < 0) {
        error_prefix(reader->json.why, "%.100s: ", reading.name);
        return status;
    }

    struct measure *measure =
        result_add_measure(reader->result, scope, kind, &reading, real_in(entry, "exclusive"));
    if (!measure)
        return fail_memory(reader->json.why);
    double deviation = real_in(entry, "stddev");
    if (runs > 1 && deviation >= 0)
        measure->runs = (struct spread){ runs, reading.value, deviation, NAN, NAN };
    if (isnan(reading.value) || reading.quality == TALLY_QUALITY_NONE)
        measure_withdraw(reader->result, measure,
                         reading.reason ? reading.reason : "the file gives no reason");
    return 0;
}

/* stat 1.0 saved metrics without a source, so they take the one that sets their terms apart. */
static void infer_metric_sources(struct scope *scope)
{
    enum tally_source source = TALLY_SOURCE_NONE;
    for (size_t i = 0; i < scope->measures.count; i++) {
        struct measure *measure = &scope->measures.items[i];
        struct tally_reading *reading = &measure->reading;
        if (reading->quality == TALLY_QUALITY_NONE)
            continue;
        if (measure->kind == MEASURE_EVENT && reading->source > source)
            source = reading->source;
        if (measure->kind == MEASURE_METRIC && reading->source == TALLY_SOURCE_NONE) {
            reading->source = source;
            reading->translated = reading->reason && strstr(reading->reason, "translator");
        }
    }
}

static int read_counts(const struct result_reader *reader, const json_t *object,
                       struct scope *scope)
{
    const json_t *events = json_object_get(object, "events");
    const json_t *metrics = json_object_get(object, "metrics");
    if (!scope)
        return fail_memory(reader->json.why);
    if (!json_is_array(events) || !(is_absent(object, "metrics") || json_is_array(metrics)))
        return damaged(reader, "\"events\" or \"metrics\" is not a list");
    int status = read_count(reader, object, "calls", 0x1p63, &scope->calls);
    scope->elapsed_ns = fmax(real_in(object, "elapsed_ns"), 0);
    for (size_t i = 0; status == 0 && i < json_array_size(events); i++)
        status = read_measure(reader, json_array_get(events, i), scope, MEASURE_EVENT);
    for (size_t i = 0; status == 0 && i < json_array_size(metrics); i++)
        status = read_measure(reader, json_array_get(metrics, i), scope, MEASURE_METRIC);
    infer_metric_sources(scope);
    return status;
}

static int add_region(const struct result_reader *reader, const json_t *entry)
{
    struct result *result = reader->result;
    const char *name = name_in(reader, entry, "name");
    if (!name)
        return damaged(reader, "a region has no \"name\"");
    /* Release 1.0 wrote the byte 0xff and the text \xff alike. The second is taken as the text. */
    if (result_find_region(result, name))
        name = json_text(entry, "name");
    if (result_find_region(result, name))
        return damaged(reader, "region '%.100s' occurs twice", name);
    struct scope *region = result_add_region(result, name);
    int status = read_counts(reader, entry, region);
    if (status == 0)
        region->parent = name_in(reader, entry, "parent");
    if (status < 0)
        error_prefix(reader->json.why, "region '%.100s': ", name);
    return status;
}

static int read_region(void *context, const char *key)
{
    (void)key;
    struct result_reader *reader = context;
    json_t *entry;
    int status = json_read_value(&reader->json, &entry);
    if (status == 0)
        status = add_region(reader, entry);
    json_decref(entry);
    return status;
}

static int check_kind(const struct result_reader *reader)
{
    const json_t *head = reader->head;
    bool has_counts = reader->has_regions || reader->is_papi || !is_absent(head, "events");
    if (!has_counts && !is_absent(head, "event_definitions") && !is_absent(head, "threads"))
        return damaged(reader, "\"threads\" comes first; keep the order that PAPI wrote");
    if (!has_counts || !is_absent(head, "confidence"))
        return damaged(reader, "it is no result of `tally stat --format json`, of regions or of "
                               "PAPI_hl_*");
    if (!is_absent(head, "version") && real_in(head, "version") != JSON_FORMAT_VERSION)
        return damaged(reader, "its \"version\" is not %d; a later tally may read it",
                       JSON_FORMAT_VERSION);
    return 0;
}

static int read_member(void *context, const char *key)
{
    struct result_reader *reader = context;
    if (strcmp(key, "regions") == 0 && json_peek(&reader->json) == '[') {
        reader->has_regions = true;
        int status = check_kind(reader);
        return status < 0 ? status : json_read_members(&reader->json, read_region, reader);
    }
    const json_t *definitions = json_object_get(reader->head, "event_definitions");
    if (strcmp(key, "threads") == 0 && definitions) {
        reader->is_papi = true;
        return read_papi_threads(&reader->json, definitions, reader->result);
    }
    json_t *value;
    int status = json_read_value(&reader->json, &value);
    if (status == 0 && json_object_set_new(reader->head, key, value) < 0)
        return fail_memory(reader->json.why);
    return status;
}

static int read_origin(const struct result_reader *reader)
{
    struct result *result = reader->result;
    const json_t *head = reader->head;
    uint64_t number = 0;
    uint64_t count = 0;
    int status = read_count(reader, head, "rank", INT32_MAX, &number);
    if (status == 0)
        status = read_count(reader, head, "ranks", INT32_MAX, &count);
    if (status == 0 && count && number >= count)
        status = damaged(reader, "\"rank\" is not below \"ranks\"");
    result->rank = (struct rank){ .known = !is_absent(head, "rank"),
                                  .number = (uint32_t)number,
                                  .count = (uint32_t)count };
    const char *host = name_in(reader, head, "host");
    text_copy(result->rank.host, sizeof result->rank.host, host ? host : "");
    const json_t *processor = json_object_get(head, "processor");
    result->processor = (struct machine_identity){ name_in(reader, processor, "id"),
                                                   name_in(reader, processor, "model"),
                                                   name_in(reader, processor, "features"),
                                                   name_in(reader, processor, "tunables") };
    result_read_conditions(result, head);
    result->program = name_in(reader, head, "program");
    result->pid = id_in(head, "pid");
    result->is_child = json_is_true(json_object_get(head, "child"));
    result->is_merged |= !is_absent(head, "missing_ranks");
    result->is_exclusive = json_is_true(json_object_get(head, "exclusive"));
    result->is_partial =
        real_in(head, "missing_count") > 0 || json_array_size(json_object_get(head, "left_out"));

    result->exit_status = id_in(head, "exit_status");
    if (result->exit_status)
        result_warn(result, "its command exited with %d", result->exit_status);
    const json_t *warnings = json_object_get(head, "warnings");
    for (size_t i = 0; i < json_array_size(warnings); i++) {
        const char *warning = json_string_value(json_array_get(warnings, i));
        if (warning)
            result_warn(result, "%s", result_keep_unescaped(result, warning));
    }
    return status;
}

/* Steps over a byte-order mark, and names what users give by mistake. */
static int check_start(struct result_reader *reader)
{
    FILE *file = reader->json.file;
    char start[8] = "";
    size_t size = fread(start, 1, sizeof start - 1, file);
    if (ferror(file))
        return fail_errno(reader->json.why, "cannot read it");
    const char *text = text_skip_bom(start);
    if (!text)
        return damaged(reader, "it is in UTF-16; save it as UTF-8");
    if (strcmp(text, "PERFILE") == 0)
        return damaged(reader, "it is a recording, which `tally report` reads");
    while (start + size > text)
        ungetc((unsigned char)start[--size], file);
    if (json_peek(&reader->json) == EOF)
        return damaged(reader, "it is empty");
    if (json_peek(&reader->json) != '{')
        return damaged(reader, "it is not JSON; save results with `tally stat --format json -o "
                               "FILE` or TALLY_OUTPUT");
    return 0;
}

static int read_document(struct result_reader *reader)
{
    int status = reader->head ? check_start(reader) : fail_memory(reader->json.why);
    if (status == 0)
        status = json_read_members(&reader->json, read_member, reader);
    if (status == 0)
        status = check_kind(reader);
    if (status == 0)
        status = read_origin(reader);
    if (status == 0 && !is_absent(reader->head, "events"))
        status = read_counts(reader, reader->head, &reader->result->whole);
    return status == 0 && reader->result->exhausted ? fail_memory(reader->json.why) : status;
}

int result_load(struct result *result, const char *path, size_t file_count, struct tally_error *why)
{
    *result = (struct result){ 0 };
    FILE *file = fopen(path, "re");
    if (!file)
        return fail_errno(why, "cannot read it");
    struct result_reader reader = { { file, 1, why }, result, .head = json_object() };
    int status = read_document(&reader);
    if (status == 0 && json_peek(&reader.json) != EOF)
        status = damaged(&reader, "line %d: more follows the document, as after `stat -I`",
                         reader.json.line);
    if (status == 0 && reader.is_papi && !json_object_get(reader.head, "rank"))
        read_papi_rank(result, path, file_count);
    json_decref(reader.head);
    fclose(file);
    return status;
}

int result_protect(const char *output, struct tally_error *why)
{
    if (!output_replaces(output))
        return 0;
    struct result earlier;
    struct tally_error cause;
    int status = result_load(&earlier, output, 1, &cause);
    bool holds_counts = status == 0 && !earlier.is_merged;
    result_free(&earlier);
    if (status == TALLY_E_NO_MEMORY || status == TALLY_E_LIMIT)
        return error_copy(why, &cause);
    if (holds_counts)
        return fail(why, TALLY_E_INVALID,
                    "%s holds counts, which would be lost; give -o another name", output);
    return 0;
}

int path_list_add(struct path_list *list, const char *path, struct tally_error *why)
{
    DIR *folder = opendir(path);
    if (!folder && error_is_shortage(errno))
        return fail_errno(why, "cannot read %s", path);
    if (!folder)
        return array_push(&list->paths, path) ? 0 : fail_memory(why);
    size_t before = list->paths.count;
    const char *slash = path[strlen(path) - 1] == '/' ? "" : "/";
    for (const struct dirent *entry; (entry = readdir(folder));) {
        const char *extension = strrchr(entry->d_name, '.');
        if (*entry->d_name == '.' || !extension || !text_equal(extension, ".json"))
            continue;
        const char *whole = arena_printf(&list->arena, "%s%s%s", path, slash, entry->d_name);
        list->arena.exhausted |= !whole || !array_push(&list->paths, whole);
    }
    closedir(folder);
    if (list->arena.exhausted)
        return fail_memory(why);
    return list->paths.count > before ? 0
                                      : fail(why, TALLY_E_NOT_FOUND, "%s holds no *.json", path);
}

static int by_name(const void *a, const void *b)
{
    return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

void path_list_sort(struct path_list *list)
{
    if (list->paths.count)
        qsort(list->paths.items, list->paths.count, sizeof(const char *), by_name);
}

void path_list_free(struct path_list *list)
{
    free(list->paths.items);
    arena_free(&list->arena);
}
