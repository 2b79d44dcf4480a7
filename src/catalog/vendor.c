/* From TALLY_PATH and a processor's id to its folder. */
#include "catalog/vendor.h"

#include "base/text.h"
#include "base/words.h"
#include "catalog/user_files.h"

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
    const char *id;   /* of the processor whose folder is wanted */
    const char *name; /* or else the folder's name */
    const char *core; /* where types of core have folders of their own, the PMU of this one */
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
    int status = file_text_read(&loader->text, path, VENDOR_MOST_BYTES, why);
    return status < 0
               ? status
               : vendor_parse(loader->tables, loader->standard, path, loader->text.bytes.items,
                              loader->text.bytes.count, loader->core, why);
}

/* The files beside the mapfile hold the architecture's standard events. */
static int load_folder(const struct folder_loader *choice, const char *root, const char *folder,
                       struct tally_error *why)
{
    struct tables standard = { 0 };
    struct folder_loader loader = { .tables = &standard, .standard = &standard };
    int status = folder_each_file(root, ".json", load_file, &loader, why);
    if (status == 0)
        status = tables_finish(&standard, why);
    loader.tables = choice->tables;
    loader.core = choice->core;
    if (status == 0)
        status = folder_each_file(folder, ".json", load_file, &loader, why);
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
static int read_line(char *line, const struct folder_loader *choice, const char **name,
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

static int load_mapped(struct folder_loader *choice, const char *root, struct tally_error *why)
{
    struct tables *tables = choice->tables;
    struct file_text *text = &choice->text;
    const char *mapfile = tables->mapfile = arena_printf(&tables->arena, "%s/mapfile.csv", root);
    int status = mapfile ? file_text_read(text, mapfile, TABLE_MOST_BYTES, why) : fail_memory(why);
    if (status < 0 ||
        (status = file_text_clean(text->bytes.items, text->bytes.count, mapfile, why)) < 0)
        return status;
    const char *name = NULL;
    unsigned line = 0;
    for (char *rest = text->bytes.items; status == 0 && rest && !name; line++)
        status = read_line(strsep(&rest, "\n"), choice, &name, why);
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
        status = folder ? load_folder(choice, root, folder, why) : fail_memory(why);
    tables->folder = tables->folder ? tables->folder : folder;
    return status;
}

static int stop_at_file(void *context, const char *path, struct tally_error *why)
{
    (void)context, (void)path, (void)why;
    return 1;
}

static bool has_mapfile(char root[PATH_MAX], const char *path, const char *way)
{
    char mapfile[PATH_MAX + 16];
    snprintf(root, PATH_MAX, "%s%s", path, way);
    snprintf(mapfile, sizeof mapfile, "%s/mapfile.csv", root);
    return access(mapfile, F_OK) == 0;
}

/* An entry of TALLY_PATH may stop anywhere on the way from Linux's top folder to the mapfile. In a
 * processor's folder, too, the mapfile chooses: another's codes would count something else. */
static int load_entry(void *context, const char *entry, struct tally_error *why)
{
    static const char *const ways[] = { "/tools/perf/pmu-events/arch/x86",
                                        "/tools/perf/pmu-events/arch/arm64" };
    struct folder_loader *choice = context;
    char path[PATH_MAX], root[PATH_MAX];
    bool is_mapfile = text_equal(basename(entry), "mapfile.csv");
    size_t length = strlen(entry) - (is_mapfile ? strlen("mapfile.csv") : 0);
    while (length > 1 && entry[length - 1] == '/')
        length--;
    text_copy(path, length + 1, entry);
    if (is_mapfile || has_mapfile(root, path, ""))
        return load_mapped(choice, length ? path : ".", why);

    int status = 0;
    for (size_t i = 0; status == 0 && i < COUNT_OF(ways); i++) {
        const char *way = choice->name || i == text_starts(choice->id, "0x") ? ways[i] : NULL;
        while (way && !has_mapfile(root, path, way))
            way = strchr(way + 1, '/');
        status = way ? load_mapped(choice, root, why) : 0;
    }
    if (status < 0 || (status = folder_each_file(path, ".json", stop_at_file, NULL, why)) <= 0)
        return status;
    /* Arm's folders lie two deep. */
    return has_mapfile(root, path, "/..") || has_mapfile(root, path, "/../..")
               ? load_mapped(choice, root, why)
               : 0;
}

/* A metric lies under another if it is in that one's group, as in tma_retiring_group. */
static const char *find_parent(const struct tables *tables, const struct definition *metric)
{
    for (const char *group = metric->group; group; group = strchr(group, ';')) {
        group += *group == ';';
        int length = (int)strcspn(group, ";") - (int)strlen("_group");
        const struct definition *parent =
            length > 0 && text_starts(group + length, "_group")
                ? tables_find_metric(tables, words_of("%.*s", length, group).text)
                : NULL;
        if (parent && !text_equal(parent->name, metric->name))
            return parent->name;
    }
    return NULL;
}

static int load_all(struct tables *tables, const void *context, struct tally_error *why)
{
    const struct vendor_choice *choice = context;
    bool are_alike = true;
    for (size_t i = 1; i < choice->type_count; i++)
        are_alike &= text_equal(choice->types[i].id, choice->types[0].id);
    struct folder_loader loader = { .tables = tables, .name = choice->name };
    int status = 0;
    for (size_t i = 0; status == 0 && i < (are_alike ? 1 : choice->type_count); i++) {
        loader.id = choice->types[i].id;
        loader.core = are_alike ? NULL : choice->types[i].pmu;
        status = search_path_each(load_entry, &loader, why);
    }
    free(loader.text.bytes.items);
    if (status == 0)
        status = tables_finish(tables, why);
    for (size_t i = 0; status == 0 && i < tables->definitions.count; i++)
        tables->definitions.items[i].parent = find_parent(tables, &tables->definitions.items[i]);
    return status;
}

int vendor_load(const struct tables **tables, const struct vendor_choice *choice,
                struct tally_error *why)
{
    const char *path = secure_getenv("TALLY_PATH");
    struct words cores = words_of("%s", choice->name ? choice->name : "");
    for (size_t i = 0; i < choice->type_count; i++)
        words_format(&cores, " %s %s", choice->types[i].id, choice->types[i].pmu);
    char *key;
    if (asprintf(&key, "%s:%s", cores.text, path ? path : "") < 0)
        return fail_memory(why);
    int status = tables_share(tables, key, load_all, choice, why);
    free(key);
    return status;
}
