/* PAPI writes a record for each pass through a region; tally's PAPI layer writes one for each
 * region and parent, with the passes in "region_count". Numbers are strings in both. */
#include "results/read_papi.h"

#include "base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Stands for a record that another one names as its parent. It may be absent, if it never ended. */
#define NOT_YET_READ UINT64_MAX

enum {
    DEEPEST_NESTING = 4096
};

struct papi_record {
    size_t region; /* its index in the result */
    size_t parent; /* the index of the record around it, plus 1; 0 for none */
};

struct papi_reader {
    struct json_reader *json;
    const json_t *definitions;
    struct result *result;
    ARRAY(struct papi_record) records; /* of the current thread */
    struct map numbers;                /* from a record's id to its index plus 1 */
};

/* NaN for anything but a whole number. Reads within a region add a level to the value. */
static double number_of(const json_t *value)
{
    const char *text =
        json_is_object(value) ? json_text(value, "region_value") : json_string_value(value);
    uint64_t number;
    return text && text_to_u64(text, &number) ? (double)number : NAN;
}

/* Adds one value of a record to its region, and takes it out of the exclusive value of `outer`. */
static int add_value(const struct papi_reader *reader, struct scope *region, struct scope *outer,
                     bool is_recursive, const char *name, double value)
{
    struct result *result = reader->result;
    const json_t *definition = json_object_get(reader->definitions, name);
    const char *type = json_text(definition, "type");
    bool is_instant = type && strcmp(type, "instant") == 0;
    struct measure like = { .kind = is_instant ? MEASURE_METRIC : MEASURE_EVENT,
                            .reading.name = result_keep_unescaped(result, name) };
    struct measure *sum = scope_find(region, &like, 0);
    if (!sum) {
        int status = json_read_marks(definition, result, &like.reading, reader->json->why);
        if (strcmp(name, "real_time_nsec") == 0)
            like.reading.unit = "ns";
        sum = result_add_measure(result, region, like.kind, &like.reading, is_instant ? NAN : 0);
        if (status < 0 || !sum)
            return status < 0 ? status : fail_memory(reader->json->why);
    }
    /* A level, such as a temperature, cannot be added up: the last one stands. */
    if (is_instant)
        sum->reading.value = value;
    else if (!is_recursive)
        sum->reading.value += value;
    sum->runs.mean = sum->runs.least = sum->runs.most = sum->reading.value;
    sum->exclusive += value;
    if (isnan(value) || sum->reading.quality == TALLY_QUALITY_NONE)
        measure_withdraw(result, sum, "the file holds no count for it");
    struct measure *around = outer ? scope_find(outer, &like, 0) : NULL;
    if (around)
        around->exclusive -= value;
    return 0;
}

static bool lies_within_itself(const struct papi_reader *reader, struct papi_record record)
{
    size_t region = record.region;
    for (int depth = 0; record.parent && depth < DEEPEST_NESTING; depth++) {
        record = reader->records.items[record.parent - 1];
        if (record.region == region)
            return true;
    }
    return false;
}

static int add_record(struct papi_reader *reader, const char *id, json_t *entry)
{
    struct result *result = reader->result;
    const char *name = result_keep_unescaped(result, json_text(entry, "name"));
    uint64_t number;
    if (!name || !id || !text_to_u64(id, &number))
        return fail(reader->json->why, TALLY_E_DAMAGED, "a region has no \"name\" or no number");
    struct scope *region = result_add_region(result, name);
    if (!region)
        return fail_memory(reader->json->why);
    struct papi_record record = { (size_t)(region - result->regions.items), 0 };
    const char *parent = json_text(entry, "parent_region_id");
    uint64_t parent_number;
    if (map_get(&reader->numbers, number) == NOT_YET_READ)
        return fail(reader->json->why, TALLY_E_DAMAGED,
                    "record %.20s comes after one inside it; keep the order that PAPI wrote", id);
    if (parent && text_to_u64(parent, &parent_number)) {
        uint64_t known = map_get(&reader->numbers, parent_number);
        record.parent = known == NOT_YET_READ ? 0 : (size_t)known;
        result->exhausted |= !known && !map_put(&reader->numbers, parent_number, NOT_YET_READ);
    }
    if (!array_push(&reader->records, record) ||
        !map_put(&reader->numbers, number, reader->records.count))
        return fail_memory(reader->json->why);

    struct scope *outer =
        record.parent ? &result->regions.items[reader->records.items[record.parent - 1].region]
                      : NULL;
    if (outer && !region->calls)
        region->parent = outer->name;
    double passes = number_of(json_object_get(entry, "region_count"));
    region->calls += passes < 0x1p63 ? (uint64_t)passes : 1;
    bool is_recursive = lies_within_itself(reader, record);
    int status = 0;
    for (void *at = json_object_iter(entry); status == 0 && at;
         at = json_object_iter_next(entry, at)) {
        const char *key = json_object_iter_key(at);
        if (strcmp(key, "cycles") == 0 || strcmp(key, "real_time_nsec") == 0 ||
            json_object_get(reader->definitions, key))
            status = add_value(reader, region, outer, is_recursive, key,
                               number_of(json_object_iter_value(at)));
    }
    return status;
}

static int read_record(void *context, const char *id)
{
    struct papi_reader *reader = context;
    json_t *entry;
    int status = json_read_value(reader->json, &entry);
    if (status == 0)
        status = add_record(reader, id, entry);
    json_decref(entry);
    return status;
}

static int read_thread_member(void *context, const char *key)
{
    struct papi_reader *reader = context;
    if (key && strcmp(key, "regions") == 0)
        return json_read_members(reader->json, read_record, reader);
    json_t *other;
    int status = json_read_value(reader->json, &other);
    json_decref(other);
    return status;
}

static int read_thread(void *context, const char *id)
{
    (void)id;
    struct papi_reader *reader = context;
    int status = json_read_members(reader->json, read_thread_member, reader);
    reader->records.count = 0;
    map_free(&reader->numbers);
    return status;
}

int read_papi_threads(struct json_reader *json, const json_t *definitions, struct result *result)
{
    struct papi_reader reader = { .json = json, .definitions = definitions, .result = result };
    int status = json_read_members(json, read_thread, &reader);
    free(reader.records.items);
    return status;
}

void read_papi_rank(struct result *result, const char *path, size_t file_count)
{
    const char *name = basename(path);
    if (!text_starts(name, "rank_"))
        return;
    char *end;
    unsigned long number = strtoul(name + strlen("rank_"), &end, 10);
    if (end == name + strlen("rank_") || number >= 2 * file_count - 1)
        return;
    result->rank.known = true;
    result->rank.number = (uint32_t)number;
    /* A second process of one rank writes rank_N-HOST-PID.json. */
    result->is_child = *end == '-';
    if (result->is_child)
        result->pid = (pid_t)strtol(strrchr(name, '-') + 1, NULL, 10);
}
