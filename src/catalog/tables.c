#include "catalog/tables.h"

#include "base/embedded.h"
#include "base/text.h"
#include "base/words.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

extern const struct embedded_file builtin_tables[], core_tables[];

/* ENOENT or EACCES must not become their usual codes, which would say that an event is unknown or
 * forbidden. */
static int cannot_read(const char *path, struct tally_error *why)
{
    if (error_is_shortage(errno))
        return fail_errno(why, "TALLY_PATH: cannot read %s", path);
    return fail(why, TALLY_E_INVALID, "TALLY_PATH: cannot read %s: %s", path, strerror(errno));
}

int tables_read_file(struct file_text *text, const char *path, size_t most_bytes,
                     struct tally_error *why)
{
    enum {
        STEP = 1 << 16
    };
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return cannot_read(path, why);
    int status = 0;
    text->bytes.count = 0;
    for (ssize_t got = 1; status == 0 && got;) {
        if (!array_reserve(&text->bytes, text->bytes.count + STEP + 1))
            status = fail_memory(why);
        else if ((got = read(fd, text->bytes.items + text->bytes.count, STEP)) < 0)
            status = errno == EINTR ? 0 : cannot_read(path, why);
        else if ((text->bytes.count += (size_t)got) > most_bytes)
            status = fail(why, TALLY_E_LIMIT, "%s: such a file takes at most %zu MiB; split it",
                          path, most_bytes >> 20);
        else
            text->bytes.items[text->bytes.count] = '\0';
    }
    close(fd);
    return status;
}

static int by_name(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

int tables_each_file(const char *folder, const char *ending,
                     int (*use)(void *context, const char *path, struct tally_error *why),
                     void *context, struct tally_error *why)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, by_name);
    if (count < 0)
        return errno == ENOTDIR ? use(context, folder, why) : cannot_read(folder, why);
    int status = 0;
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        char path[PATH_MAX + sizeof entries[i]->d_name];
        snprintf(path, sizeof path, "%s/%s", folder, name);
        if (status == 0 && *name != '.' && strrchr(name, '.') &&
            text_equal(strrchr(name, '.'), ending))
            status = use(context, path, why);
        free(entries[i]);
    }
    free(entries);
    return status;
}

/* Without tables, it only stops at the first one. */
static int load_file(void *tables, const char *path, struct tally_error *why)
{
    if (text_equal(basename(path), "mapfile.csv"))
        return 0;
    if (!tables)
        return TALLY_E_STATE;
    struct file_text text = { 0 };
    int status = tables_read_file(&text, path, TABLE_MOST_BYTES, why);
    if (status == 0)
        status = tables_parse(tables, path, text.bytes.items, text.bytes.count, true, why);
    free(text.bytes.items);
    const char *ending = strrchr(path, '.');
    if (status < 0 && ending && list_find(".json,.xz,.gz,.tar", ending) >= 0)
        return fail(why, TALLY_E_INVALID,
                    "TALLY_PATH: %s is not a table; for a vendor's events, name the unpacked "
                    "folder pmu-events",
                    path);
    return status;
}

static int load_users(struct tables *tables, struct tally_error *why)
{
    const char *variable = secure_getenv("TALLY_PATH");
    char *paths = variable ? strdup(variable) : NULL;
    int status = variable && !paths ? fail_memory(why) : 0;
    for (char *rest = paths, *path; status == 0 && (path = strsep(&rest, ":"));)
        if (*path)
            status = tables_each_file(path, ".tbl", load_file, tables, why);
    free(paths);
    return status;
}

bool tables_have_users(void)
{
    return load_users(NULL, NULL) < 0;
}

static int rank(const struct definition *definition)
{
    return (definition->from_user ? 0 : 2) + (definition->pmus ? 0 : 1);
}

static bool put_in_order(struct tables *tables)
{
    size_t count = tables->definitions.count, sorted = 1;
    while (sorted < count &&
           rank(&tables->definitions.items[sorted - 1]) <= rank(&tables->definitions.items[sorted]))
        sorted++;
    if (sorted >= count)
        return true;
    struct definition *ordered = calloc(count, sizeof *ordered);
    if (!ordered)
        return false;
    size_t placed = 0;
    for (int wanted = 0; placed < count; wanted++)
        for (size_t i = 0; i < count; i++)
            if (rank(&tables->definitions.items[i]) == wanted)
                ordered[placed++] = tables->definitions.items[i];
    free(tables->definitions.items);
    tables->definitions.items = ordered;
    tables->definitions.capacity = count;
    return true;
}

int tables_finish(struct tables *tables, struct tally_error *why)
{
    if (!put_in_order(tables))
        return fail_memory(why);
    struct definition *ordered = tables->definitions.items;
    for (size_t count = tables->definitions.count; count--;) {
        uint64_t hash = text_hash(ordered[count].name);
        ordered[count].next = map_get_pointer(&tables->first_by_hash, hash);
        if (!map_put_pointer(&tables->first_by_hash, hash, &ordered[count]))
            return fail_memory(why);
    }
    return 0;
}

int tables_load_with(struct tables *tables, const char *pattern, struct tally_error *why)
{
    *tables = (struct tables){ 0 };
    char wanted[64];
    snprintf(wanted, sizeof wanted, "*/%s.tbl", pattern);
    int status = load_users(tables, why);
    for (const struct embedded_file *file = core_tables; status == 0 && file->name; file++)
        if (*pattern && fnmatch(wanted, file->name, 0) == 0)
            status = tables_parse(tables, file->name, file->text, file->size, false, why);
    for (const struct embedded_file *file = builtin_tables; status == 0 && file->name; file++)
        status = tables_parse(tables, file->name, file->text, file->size, false, why);
    return status < 0 ? status : tables_finish(tables, why);
}

int tables_load(struct tables *tables, struct tally_error *why)
{
    return tables_load_with(tables, "", why);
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

struct definition tables_complete(const struct tables *tables, const struct definition *definition)
{
    struct definition whole = *definition;
    for (const struct definition *other = NULL;
         !whole.from_vendor && (other = tables_find(tables, whole.name, other));) {
        whole.unit = whole.unit ? whole.unit : other->unit;
        whole.description = whole.description ? whole.description : other->description;
        whole.group = whole.group ? whole.group : other->group;
        whole.parent = whole.parent ? whole.parent : other->parent;
    }
    return whole;
}

struct tally_event_info tables_describe(const struct tables *tables,
                                        const struct definition *definition)
{
    struct definition whole = tables_complete(tables, definition);
    struct tally_event_info info = { .name = whole.name,
                                     .description = whole.description,
                                     .kind = TALLY_KIND_GENERIC,
                                     .pmu = whole.pmu,
                                     .group = whole.group,
                                     .unit = whole.unit };
    if (whole.is_metric)
        info.kind = TALLY_KIND_METRIC;
    else if (whole.encoding)
        info.kind = TALLY_KIND_NATIVE;
    else if (whole.from_user || text_starts(info.name, "PAPI_"))
        info.kind = TALLY_KIND_PRESET;
    return info;
}

bool definition_is_in_group(const struct definition *definition, const char *group)
{
    for (const char *at = definition->group; at && *group; at = strchr(at, ';')) {
        at += *at == ';';
        if (text_starts(at, group) && strchr(";", at[strlen(group)]))
            return true;
    }
    return false;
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
