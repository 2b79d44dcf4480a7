#include "catalog/tables.h"

#include "base/embedded.h"
#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern const struct embedded_file builtin_tables[];

/* ENOENT or EACCES must not become their usual codes, which would say that an event is unknown or
 * forbidden. */
static int cannot_read(const char *path, struct tally_error *why)
{
    if (error_is_shortage(errno))
        return fail_errno(why, "TALLY_PATH: cannot read %s", path);
    return fail(why, TALLY_E_INVALID, "TALLY_PATH: cannot read %s: %s", path, strerror(errno));
}

static int load_file(struct tables *tables, const char *path, struct tally_error *why)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return cannot_read(path, why);
    char *text = malloc(TABLE_MOST_BYTES + 1);
    size_t size = text ? fread(text, 1, TABLE_MOST_BYTES + 1, file) : 0;
    int status;
    if (!text)
        status = fail_memory(why);
    else if (ferror(file))
        status = cannot_read(path, why);
    else if (size > TABLE_MOST_BYTES)
        status = fail(why, TALLY_E_LIMIT, "%s: a table takes at most 1 MiB; split it", path);
    else
        status = tables_parse(tables, path, text, size, true, why);
    free(text);
    fclose(file);
    return status;
}

static int is_table(const struct dirent *entry)
{
    const char *ending = strrchr(entry->d_name, '.');
    return entry->d_name[0] != '.' && ending && text_equal(ending, ".tbl");
}

static int by_name(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

static int load_path(struct tables *tables, const char *path, struct tally_error *why)
{
    struct dirent **entries;
    int count = scandir(path, &entries, is_table, by_name);
    if (count < 0 && errno == ENOTDIR)
        return load_file(tables, path, why);
    if (count < 0)
        return cannot_read(path, why);
    int status = 0;
    for (int i = 0; i < count; i++) {
        const char *file = arena_printf(&tables->arena, "%s/%s", path, entries[i]->d_name);
        if (status == 0)
            status = file ? load_file(tables, file, why) : fail_memory(why);
        free(entries[i]);
    }
    free(entries);
    return status;
}

static int rank(const struct definition *definition)
{
    return (definition->from_user ? 0 : 2) + (definition->pmus ? 0 : 1);
}

int tables_finish(struct tables *tables, struct tally_error *why)
{
    size_t count = tables->definitions.count;
    struct definition *ordered = calloc(count + 1, sizeof *ordered);
    if (!ordered)
        return fail_memory(why);
    size_t placed = 0;
    for (int wanted = 0; placed < count; wanted++)
        for (size_t i = 0; i < count; i++)
            if (rank(&tables->definitions.items[i]) == wanted)
                ordered[placed++] = tables->definitions.items[i];
    free(tables->definitions.items);
    tables->definitions.items = ordered;
    tables->definitions.capacity = count;
    while (count--) {
        uint64_t hash = text_hash(ordered[count].name);
        ordered[count].next = map_get_pointer(&tables->first_by_hash, hash);
        if (!map_put_pointer(&tables->first_by_hash, hash, &ordered[count]))
            return fail_memory(why);
    }
    return 0;
}

int tables_load(struct tables *tables, struct tally_error *why)
{
    *tables = (struct tables){ 0 };
    char *paths = arena_strdup(&tables->arena, secure_getenv("TALLY_PATH"));
    int status = tables->arena.exhausted ? fail_memory(why) : 0;
    for (char *path; status == 0 && (path = strsep(&paths, ":"));)
        if (*path)
            status = load_path(tables, path, why);
    for (const struct embedded_file *file = builtin_tables; status == 0 && file->name; file++)
        status = tables_parse(tables, file->name, file->text, file->size, false, why);
    return status < 0 ? status : tables_finish(tables, why);
}

void tables_free(struct tables *tables)
{
    free(tables->definitions.items);
    map_free(&tables->first_by_hash);
    arena_free(&tables->arena);
    *tables = (struct tables){ 0 };
}

const struct definition *tables_find(const struct tables *tables, const char *name,
                                     const struct definition *after)
{
    const struct definition *found =
        after ? after->next : map_get_pointer(&tables->first_by_hash, text_hash(name));
    while (found && !text_equal(found->name, name))
        found = found->next;
    return found;
}

struct tally_event_info tables_describe(const struct tables *tables,
                                        const struct definition *definition)
{
    struct tally_event_info info = { .name = definition->name,
                                     .description = definition->description,
                                     .kind = TALLY_KIND_GENERIC,
                                     .group = definition->group,
                                     .unit = definition->unit };
    if (definition->is_metric)
        info.kind = TALLY_KIND_METRIC;
    else if (definition->from_user || text_starts(info.name, "PAPI_"))
        info.kind = TALLY_KIND_PRESET;
    for (const struct definition *other = NULL; (other = tables_find(tables, info.name, other));) {
        info.unit = info.unit ? info.unit : other->unit;
        info.description = info.description ? info.description : other->description;
        info.group = info.group ? info.group : other->group;
    }
    return info;
}

const struct definition *tables_next_in_order(const struct tables *tables, size_t *cursor)
{
    size_t count = tables->definitions.count;
    while (*cursor < 2 * count) {
        bool first_round = *cursor < count;
        const struct definition *definition =
            &tables->definitions.items[(*cursor)++ - (first_round ? 0 : count)];
        if (first_round == (!definition->pmus && !definition->from_user))
            return definition;
    }
    return NULL;
}
