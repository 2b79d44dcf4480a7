#include "results/saved.h"

#include "base/text.h"
#include "output/json.h"

#include <dirent.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

struct reader {
    struct saved *saved;
    bool with_threads;
    struct tally_error *why;
};

#define damaged(reader, ...) fail((reader)->why, TALLY_E_DAMAGED, __VA_ARGS__)

static const char *text_of(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static const char *copy_of(const struct reader *reader, const json_t *object, const char *key)
{
    return arena_strdup(&reader->saved->results.arena, text_of(object, key));
}

static double real_of(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

static bool is_absent(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return !value || json_is_null(value);
}

/* What is absent leaves *count alone. */
static int read_count(const struct reader *reader, const json_t *object, const char *key,
                      double most, uint64_t *count)
{
    double value = real_of(object, key);
    if (is_absent(object, key))
        return 0;
    if (!(value >= 0 && value <= most && value == floor(value)))
        return damaged(reader, "\"%s\" is not a whole number from 0 to %.0f", key, most);
    *count = (uint64_t)value;
    return 0;
}

/* The position of a word among the `count` that `name_of` gives; -1 if it is none of them. */
#define FIND_WORD(result, word, name_of, count)                                                    \
    do {                                                                                           \
        (result) = (word) ? -1 : 0;                                                                \
        for (unsigned at = 0; (word) && at < (count); at++)                                        \
            if (name_of(at) && text_equal(word, name_of(at)))                                      \
                (result) = (int)at;                                                                \
    } while (0)

static int read_marks(const struct reader *reader, const json_t *entry,
                      struct tally_reading *reading)
{
    const char *words[] = { text_of(entry, "source"), text_of(entry, "quality"),
                            text_of(entry, "rings") };
    int found[COUNT_OF(words)];
    FIND_WORD(found[0], words[0], tally_source_name, TALLY_SOURCE_SOFT + 1);
    FIND_WORD(found[1], words[1], tally_quality_name, TALLY_QUALITY_NONE + 1);
    FIND_WORD(found[2], words[2], tally_rings_name, TALLY_RING_BOTH + 1);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (found[i] < 0)
            return damaged(reader, "'%.100s' is no source, quality or ring", words[i]);
    reading->source = (enum tally_source)found[0];
    reading->quality = (enum tally_quality)found[1];
    reading->rings = (uint32_t)found[2];
    reading->reason = copy_of(reader, entry, "reason");
    reading->translated = json_is_true(json_object_get(entry, "translated"));
    return 0;
}

static int read_measure(const struct reader *reader, const json_t *entry, struct measure *measure)
{
    struct tally_reading *reading = &measure->reading;
    if (!text_of(entry, "name"))
        return damaged(reader, "an event or metric has no \"name\"");
    const char *unit = copy_of(reader, entry, "unit");
    reading->name = copy_of(reader, entry, "name");
    reading->unit = unit ? unit : "";
    reading->value = real_of(entry, "value");
    reading->has_raw = !is_absent(entry, "raw");
    measure->exclusive = real_of(entry, "exclusive");
    measure->deviation = real_of(entry, "stddev");
    measure->runs = 1;

    int status = read_marks(reader, entry, reading);
    if (status == 0 && isnan(reading->value) && !json_is_null(json_object_get(entry, "value")))
        status = damaged(reader, "\"value\" is neither a number nor null");
    const struct {
        const char *key;
        uint64_t *count;
    } counts[] = { { "raw", &reading->raw },
                   { "enabled_ns", &reading->enabled_ns },
                   { "running_ns", &reading->running_ns },
                   { "runs", &measure->runs } };
    for (size_t i = 0; status == 0 && i < COUNT_OF(counts); i++)
        status = read_count(reader, entry, counts[i].key, 0x1p63, counts[i].count);
    if (status < 0)
        error_prefix(reader->why, "%.100s: ", text_of(entry, "name"));

    if (isnan(reading->value) || reading->quality == TALLY_QUALITY_NONE) {
        reading->quality = TALLY_QUALITY_NONE;
        reading->value = measure->exclusive = NAN;
        reading->reason = reading->reason ? reading->reason : "the file gives no reason";
    }
    if (measure->runs < 2 || !(measure->deviation >= 0)) {
        measure->runs = 1;
        measure->deviation = 0;
    }
    return status;
}

/* stat gives a metric no source, so it takes the one that sets its terms apart. */
static void infer_metric_marks(struct region_sheet *sheet, size_t event_count)
{
    enum tally_source source = TALLY_SOURCE_NONE;
    for (size_t i = 0; i < sheet->count; i++) {
        struct tally_reading *reading = &sheet->measures[i].reading;
        if (reading->quality == TALLY_QUALITY_NONE)
            continue;
        if (i < event_count && reading->source > source)
            source = reading->source;
        if (i >= event_count && reading->source == TALLY_SOURCE_NONE) {
            reading->source = source;
            reading->translated = reading->reason && strstr(reading->reason, "translator");
        }
    }
}

static int read_sheet(const struct reader *reader, const json_t *object, struct region_sheet *sheet)
{
    const json_t *events = json_object_get(object, "events");
    const json_t *metrics = json_object_get(object, "metrics");
    if (!json_is_array(events) || !(is_absent(object, "metrics") || json_is_array(metrics)))
        return damaged(reader, "\"events\" or \"metrics\" is not a list");
    size_t event_count = json_array_size(events);
    size_t count = event_count + json_array_size(metrics);
    sheet->measures = arena_alloc(&reader->saved->results.arena, count, sizeof *sheet->measures);
    int status = sheet->measures ? read_count(reader, object, "calls", 0x1p63, &sheet->calls)
                                 : fail_memory(reader->why);
    for (; status == 0 && sheet->count < count; sheet->count++) {
        size_t at = sheet->count;
        sheet->measures[at].is_metric = at >= event_count;
        status = read_measure(reader,
                              at < event_count ? json_array_get(events, at)
                                               : json_array_get(metrics, at - event_count),
                              &sheet->measures[at]);
    }
    if (status == 0)
        infer_metric_marks(sheet, event_count);
    return status;
}

static pid_t id_of(const json_t *object, const char *key)
{
    return (pid_t)(json_integer_value(json_object_get(object, key)) & INT32_MAX);
}

static int read_region(const struct reader *reader, const json_t *entry)
{
    struct region_results *results = &reader->saved->results;
    const char *name = text_of(entry, "name");
    if (!name)
        return damaged(reader, "a region has no \"name\"");
    struct region *region = region_results_find(results, name);
    if (!region)
        return fail_memory(reader->why);
    if (region->total.measures)
        return damaged(reader, "region '%.100s' occurs twice", name);
    region->parent = copy_of(reader, entry, "parent");
    int status = read_sheet(reader, entry, &region->total);

    const json_t *threads = reader->with_threads ? json_object_get(entry, "threads") : NULL;
    for (size_t i = 0; status == 0 && i < json_array_size(threads); i++) {
        const json_t *thread = json_array_get(threads, i);
        struct region_sheet sheet = { .pid = id_of(thread, "pid"),
                                      .tid = id_of(thread, "tid"),
                                      .comm = copy_of(reader, thread, "comm") };
        status = read_sheet(reader, thread, &sheet);
        results->arena.exhausted |= !array_push(&region->threads, sheet);
    }
    if (status < 0)
        error_prefix(reader->why, "region '%.100s': ", name);
    return status;
}

static int read_origin(const struct reader *reader, const json_t *document)
{
    struct region_results *results = &reader->saved->results;
    uint64_t number = 0;
    uint64_t count = 0;
    int status = read_count(reader, document, "rank", INT32_MAX, &number);
    if (status == 0)
        status = read_count(reader, document, "ranks", INT32_MAX, &count);
    if (status == 0 && count && number >= count)
        status = damaged(reader, "\"rank\" is not below \"ranks\"");
    results->rank = (struct rank){ .known = !is_absent(document, "rank"),
                                   .number = (uint32_t)number,
                                   .count = (uint32_t)count };
    const char *host = text_of(document, "host");
    text_copy(results->rank.host, sizeof results->rank.host, host ? host : "");
    results->program = copy_of(reader, document, "program");
    results->pid = id_of(document, "pid");
    results->is_child = json_is_true(json_object_get(document, "child"));

    reader->saved->exit_status = id_of(document, "exit_status");
    if (reader->saved->exit_status)
        region_results_warn(results, "its command exited with %d", reader->saved->exit_status);
    const json_t *warnings = json_object_get(document, "warnings");
    for (size_t i = 0; i < json_array_size(warnings); i++)
        if (json_is_string(json_array_get(warnings, i)))
            region_results_warn(results, "%s", json_string_value(json_array_get(warnings, i)));
    return status;
}

static int read_document(const struct reader *reader, const json_t *document)
{
    const json_t *regions = json_object_get(document, "regions");
    bool has_whole = !is_absent(document, "events");
    if ((!has_whole && !json_is_array(regions)) || !is_absent(document, "missing_ranks") ||
        !is_absent(document, "confidence"))
        return damaged(reader, "it is no result of `tally stat --format json` or of regions");
    if (!is_absent(document, "version") && real_of(document, "version") != JSON_FORMAT_VERSION)
        return damaged(reader, "its \"version\" is not %d; a later tally may read it",
                       JSON_FORMAT_VERSION);
    int status = read_origin(reader, document);
    if (status == 0 && has_whole)
        status = read_sheet(reader, document, &reader->saved->whole);
    for (size_t i = 0; status == 0 && i < json_array_size(regions); i++)
        status = read_region(reader, json_array_get(regions, i));
    return status == 0 && reader->saved->results.arena.exhausted ? fail_memory(reader->why)
                                                                 : status;
}

static int explain_syntax(const struct reader *reader, const char *text, const json_error_t *error)
{
    if (!text[strspn(text, " \t\r\n")])
        return damaged(reader, "it is empty");
    if (strncmp(text, "PERFILE", 7) == 0)
        return damaged(reader, "it is a recording, which `tally report` reads");
    if (strncmp(text, "\xff\xfe", 2) == 0 || strncmp(text, "\xfe\xff", 2) == 0)
        return damaged(reader, "it is in UTF-16; save it as UTF-8");
    if (text[strspn(text, " \t\r\n")] != '{')
        return damaged(reader, "it is not JSON; save results with `tally stat --format json -o "
                               "FILE` or TALLY_OUTPUT");
    if (json_error_code(error) == json_error_end_of_input_expected)
        return damaged(reader, "line %d: more follows the document, as after `stat -I`",
                       error->line);
    if (json_error_code(error) == json_error_premature_end_of_input)
        return damaged(reader, "it is cut short at line %d", error->line);
    return damaged(reader, "line %d: %s", error->line, error->text);
}

static int parse(const struct reader *reader, const char *text, size_t size)
{
    size_t mark = strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    json_error_t error;
    errno = 0;
    json_t *document = json_loadb(text + mark, size - mark, 0, &error);
    /* Jansson takes a lack of memory for a fault in the text. */
    if (!document && errno == ENOMEM)
        return fail_memory(reader->why);
    int status =
        document ? read_document(reader, document) : explain_syntax(reader, text + mark, &error);
    json_decref(document);
    return status;
}

int saved_parse(struct saved *saved, const char *text, size_t size, struct tally_error *why)
{
    *saved = (struct saved){ 0 };
    return parse(&(struct reader){ saved, true, why }, text, size);
}

/* No JSON holds a zero byte, so this reads all of it, and little of anything else. */
static int parse_file(const struct reader *reader, FILE *file)
{
    int first = ungetc(getc(file), file);
    if (first != EOF && !strchr("{ \t\r\n\xef", first)) {
        char head[16] = "";
        return parse(reader, head, fread(head, 1, sizeof head - 1, file));
    }
    char *text = NULL;
    size_t capacity = 0;
    ssize_t size = ferror(file) ? -1 : getdelim(&text, &capacity, '\0', file);
    int status = size < 0 && !feof(file)
                     ? fail_errno(reader->why, "cannot read it")
                     : parse(reader, size > 0 ? text : "", size > 0 ? (size_t)size : 0);
    free(text);
    return status;
}

int saved_load(struct saved *saved, const char *path, struct tally_error *why)
{
    *saved = (struct saved){ 0 };
    FILE *file = fopen(path, "re");
    if (!file)
        return fail_errno(why, "cannot read it");
    int status = parse_file(&(struct reader){ saved, false, why }, file);
    fclose(file);
    return status;
}

int saved_protect(const char *output, struct tally_error *why)
{
    struct stat file;
    if (!output || stat(output, &file) < 0 || !S_ISREG(file.st_mode))
        return 0;
    struct saved saved;
    struct tally_error cause;
    int status = saved_load(&saved, output, &cause);
    saved_free(&saved);
    if (status == TALLY_E_NO_MEMORY || status == TALLY_E_LIMIT)
        return error_copy(why, &cause);
    return status < 0 ? 0
                      : fail(why, TALLY_E_INVALID,
                             "%s holds counts, which would be lost; give -o another name", output);
}

void saved_free(struct saved *saved)
{
    region_results_free(&saved->results);
    *saved = (struct saved){ 0 };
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
