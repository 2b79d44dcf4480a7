/* From TALLY_PATH and a processor's id to its folder. */
#include "catalog/vendor.h"

#include "base/text.h"

#include <limits.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    VENDOR_MOST_BYTES = 16 << 20,
    LONGEST_PATTERN = 200,
};

struct folder_loader {
    struct tables *tables;
    const struct tables *standard;
    const char *core;
    struct file_text text;
};

/* The same part, and at least the pattern's variant and revision. */
static bool midr_matches(uint64_t pattern, uint64_t midr)
{
    const uint64_t version = 0xf0000f;
    return (pattern & ~version) == (midr & ~version) && (pattern & version) <= (midr & version);
}

int vendor_id_matches(const char *pattern, const char *id, struct tally_error *why)
{
    uint64_t wanted, midr;
    if (text_starts(pattern, "0x") && text_to_u64(pattern, &wanted))
        return text_to_u64(id, &midr) && midr_matches(wanted, midr);
    /* The stepping counts only if the pattern has one. Repeat counts could take regcomp minutes. */
    char whole[LONGEST_PATTERN + 32];
    snprintf(whole, sizeof whole, "^(%s)(-[0-9A-F]+)?$", pattern);
    regex_t expression;
    int problem = strlen(pattern) > LONGEST_PATTERN || strpbrk(pattern, "{\\")
                      ? REG_BADPAT
                      : regcomp(&expression, whole, REG_EXTENDED | REG_ICASE | REG_NOSUB);
    if (problem == REG_ESPACE)
        return fail_memory(why);
    if (problem)
        return fail(why, TALLY_E_INVALID,
                    "'%.80s' is no pattern for processors, as GenuineIntel-6-A[DE] is", pattern);
    bool matches = regexec(&expression, id, 0, NULL, 0) == 0;
    regfree(&expression);
    return matches;
}

static int load_file(void *context, const char *path, struct tally_error *why)
{
    struct folder_loader *loader = context;
    if (text_equal(basename(path), "metricgroups.json"))
        return 0;
    int status = tables_read_file(&loader->text, path, VENDOR_MOST_BYTES, why);
    return status < 0
               ? status
               : vendor_parse(loader->tables, loader->standard, path, loader->text.bytes.items,
                              loader->text.bytes.count, loader->core, why);
}

/* The files beside the mapfile hold the architecture's standard events. */
static int load_folder(struct tables *tables, const char *root, const char *folder,
                       const char *core, struct tally_error *why)
{
    struct tables standard = { 0 };
    struct folder_loader loader = { .tables = &standard, .standard = &standard };
    int status = tables_each_file(root, ".json", load_file, &loader, why);
    if (status == 0)
        status = tables_finish(&standard, why);
    loader.tables = tables;
    loader.core = core;
    if (status == 0)
        status = tables_each_file(folder, ".json", load_file, &loader, why);
    tables_free(&standard);
    free(loader.text.bytes.items);
    return status;
}

/* A cell of a mapfile's line, which a spreadsheet may have put in quotes. */
static char *take_cell(char **line)
{
    char *cell = *line ? text_trim(strsep(line, ",")) : NULL;
    size_t length = cell ? strlen(cell) : 0;
    if (length < 2 || *cell != '"' || cell[length - 1] != '"')
        return cell;
    cell[length - 1] = '\0';
    return cell + 1;
}

/* Sets *name if the line is for the choice. */
static int read_line(char *line, const struct vendor_choice *choice, const char **name,
                     struct tally_error *why)
{
    if (!line[strspn(line, ", \t")] || *text_trim(line) == '#')
        return 0;
    const char *pattern = take_cell(&line);
    take_cell(&line);
    const char *folder = take_cell(&line);
    if (!folder || !*folder)
        return fail(why, TALLY_E_INVALID, "expected ID,VERSION,FOLDER,TYPE");
    int found = choice->name ? text_equal(basename(folder), choice->name)
                             : vendor_id_matches(pattern, choice->id, why);
    if (found > 0 && !text_equal(pattern, "Family-model"))
        *name = folder;
    return found < 0 ? found : 0;
}

static int load_mapped(struct tables *tables, const char *root, const struct vendor_choice *choice,
                       struct vendor_found *found, struct tally_error *why)
{
    struct file_text text = { 0 };
    const char *mapfile = found->mapfile = arena_printf(&tables->arena, "%s/mapfile.csv", root);
    int status =
        mapfile ? tables_read_file(&text, mapfile, TABLE_MOST_BYTES, why) : fail_memory(why);
    if (status < 0) {
        free(text.bytes.items);
        return status;
    }
    const char *start = text_skip_bom(text.bytes.items), *name = NULL;
    if (!start || strlen(text.bytes.items) < text.bytes.count)
        status = fail(why, TALLY_E_INVALID, "this is UTF-16 or not text; save it as UTF-8");
    unsigned line = status < 0;
    for (char *rest = start ? text.bytes.items + (start - text.bytes.items) : NULL;
         status == 0 && rest && !name; line++) {
        bool ends_in_two = text_starts(rest + strcspn(rest, "\r\n"), "\r\n");
        status = read_line(strsep(&rest, "\r\n"), choice, &name, why);
        rest = ends_in_two ? rest + 1 : rest;
    }
    const char *folder = name ? arena_printf(&tables->arena, "%s/%s", root, name) : NULL;
    struct stat file;
    if (folder && (stat(folder, &file) < 0 || !S_ISDIR(file.st_mode)))
        status = strstr(name, ".json")
                     ? fail(why, TALLY_E_INVALID,
                            "this names a file, as Intel's perfmon does; run its "
                            "scripts/create_perf_json.py, and name the folder that it writes")
                     : fail(why, TALLY_E_INVALID,
                            "there is no folder %s, as Linux's pmu-events has", folder);
    if (status < 0)
        error_prefix(why, "%s:%u: ", mapfile, line);
    else if (name)
        status = folder ? load_folder(tables, root, folder, choice->core, why) : fail_memory(why);
    found->folder = found->folder ? found->folder : folder;
    free(text.bytes.items);
    return status;
}

static bool has_mapfile(const char *folder)
{
    char mapfile[PATH_MAX + 16];
    snprintf(mapfile, sizeof mapfile, "%s/mapfile.csv", folder);
    return access(mapfile, F_OK) == 0;
}

static int stop_at_file(void *context, const char *path, struct tally_error *why)
{
    (void)context, (void)path, (void)why;
    return 1;
}

/* In one processor's folder, too, the mapfile above it chooses: another's codes would count
 * something else. Arm's folders lie two deep. */
static int load_from_above(struct tables *tables, const char *path,
                           const struct vendor_choice *choice, struct vendor_found *found,
                           struct tally_error *why)
{
    char root[PATH_MAX];
    int has_json = tables_each_file(path, ".json", stop_at_file, NULL, why);
    if (has_json <= 0)
        return has_json;
    for (const char *const *up = (const char *[]){ "..", "../..", NULL }; *up; up++) {
        snprintf(root, sizeof root, "%s/%s", path, *up);
        if (has_mapfile(root))
            return load_mapped(tables, root, choice, found, why);
    }
    return 0;
}

/* A path may stop anywhere on the way from Linux's top folder to the mapfile. */
static int load_path(struct tables *tables, char *path, const struct vendor_choice *choice,
                     struct vendor_found *found, struct tally_error *why)
{
    bool is_mapfile = text_equal(basename(path), "mapfile.csv");
    size_t length = strlen(path) - (is_mapfile ? strlen("mapfile.csv") : 0);
    while (length > 1 && path[length - 1] == '/')
        length--;
    path[length] = '\0';
    if (is_mapfile || has_mapfile(path))
        return load_mapped(tables, length ? path : ".", choice, found, why);

    static const char *const ways[] = { "/tools/perf/pmu-events/arch/x86",
                                        "/tools/perf/pmu-events/arch/arm64" };
    int status = 0;
    for (size_t i = 0; status == 0 && i < COUNT_OF(ways); i++) {
        if (choice->id && i != text_starts(choice->id, "0x"))
            continue;
        for (const char *way = ways[i]; way; way = strchr(way + 1, '/')) {
            char root[PATH_MAX];
            snprintf(root, sizeof root, "%s%s", path, way);
            if (has_mapfile(root)) {
                status = load_mapped(tables, root, choice, found, why);
                break;
            }
        }
    }
    return status < 0 ? status : load_from_above(tables, path, choice, found, why);
}

/* A metric lies under another if it is in that one's group, as in tma_retiring_group. */
static int find_parents(struct tables *tables, size_t first, struct tally_error *why)
{
    struct map metrics = { 0 };
    struct definition *start = tables->definitions.items + first;
    const struct definition *end = tables->definitions.items + tables->definitions.count;
    bool has_memory = true;
    for (const struct definition *metric = start; metric < end; metric++)
        if (metric->is_metric)
            has_memory &= map_put_pointer(&metrics, text_hash(metric->name), metric->name);
    for (struct definition *metric = start; metric < end; metric++) {
        for (const char *group = metric->group; group && !metric->parent;
             group = strchr(group, ';')) {
            group += *group == ';';
            char name[128];
            int length = (int)strcspn(group, ";") - (int)strlen("_group");
            if (length <= 0 || !text_starts(group + length, "_group"))
                continue;
            snprintf(name, sizeof name, "%.*s", length, group);
            if (!text_equal(name, metric->name))
                metric->parent = map_get_pointer(&metrics, text_hash(name));
        }
    }
    map_free(&metrics);
    return has_memory ? 0 : fail_memory(why);
}

int vendor_load(struct tables *tables, const struct vendor_choice *choice,
                struct vendor_found *found, struct tally_error *why)
{
    size_t first = tables->definitions.count;
    char *paths = arena_strdup(&tables->arena, secure_getenv("TALLY_PATH"));
    int status = tables->arena.exhausted ? fail_memory(why) : 0;
    for (char *path; status == 0 && (path = strsep(&paths, ":"));)
        if (*path)
            status = load_path(tables, path, choice, found, why);
    return status < 0 || first == tables->definitions.count ? status
                                                            : find_parents(tables, first, why);
}
