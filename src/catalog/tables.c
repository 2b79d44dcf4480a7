#include "catalog/tables.h"

#include "base/embedded.h"
#include "base/text.h"
#include "base/words.h"
#include "catalog/user_files.h"

#include <fnmatch.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

extern const struct embedded_file builtin_tables[], core_tables[];

/* Without tables, it only stops at the first one. */
static int load_file(void *tables, const char *path, struct tally_error *why)
{
    if (text_equal(basename(path), "mapfile.csv"))
        return 0;
    if (!tables)
        return TALLY_E_STATE;
    struct file_text text = { 0 };
    int status = file_text_read(&text, path, TABLE_MOST_BYTES, why);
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

static int load_entry(void *tables, const char *path, struct tally_error *why)
{
    return folder_each_file(path, ".tbl", load_file, tables, why);
}

bool tables_have_users(void)
{
    return search_path_each(load_entry, NULL, NULL) < 0;
}

static const struct definition *first_with_hash(const struct tables *tables, uint64_t hash)
{
    const struct definition *first = map_get_pointer(&tables->first_by_hash, hash);
    return first || !tables->built_in ? first : first_with_hash(tables->built_in, hash);
}

/* Each name's list is built from its end: ours, the lines for any PMU, and those for named ones. */
int tables_finish(struct tables *tables, struct tally_error *why)
{
    for (int for_named = 0; for_named <= 1; for_named++) {
        for (size_t i = tables->definitions.count; i--;) {
            struct definition *definition = &tables->definitions.items[i];
            if (for_named != (definition->pmus != NULL))
                continue;
            uint64_t hash = text_hash(definition->name);
            definition->next = first_with_hash(tables, hash);
            if (!map_put_pointer(&tables->first_by_hash, hash, definition))
                return fail_memory(why);
        }
    }
    return 0;
}

struct shared_tables {
    struct tables tables;
    struct shared_tables *older;
    char key[];
};

/* The list takes no lock, so that a fork cannot leave one held. Threads that miss the same key at
 * the same time each load it, and all but the first drop their copy. */
int tables_share(const struct tables **tables, const char *key, tables_loader *load,
                 const void *context, struct tally_error *why)
{
    static struct shared_tables *_Atomic newest;
    struct shared_tables *own = NULL;
    int status = 0;
    for (struct shared_tables *head = newest; status == 0;) {
        const struct shared_tables *found = head;
        while (found && strcmp(found->key, key) != 0)
            found = found->older;
        if (found) {
            *tables = &found->tables;
            break;
        }
        if (!own && (own = calloc(1, sizeof *own + strlen(key) + 1))) {
            memcpy(own->key, key, strlen(key));
            status = load(&own->tables, context, why);
        }
        if (!own)
            return fail_memory(why);
        own->older = head;
        if (status == 0 && atomic_compare_exchange_strong(&newest, &head, own)) {
            *tables = &own->tables;
            return 0;
        }
    }
    if (own)
        tables_free(&own->tables);
    free(own);
    return status;
}

static int load_built_in(struct tables *tables, const void *maker, struct tally_error *why)
{
    const struct words wanted = words_of("*/%s.tbl", (const char *)maker);
    int status = 0;
    for (const struct embedded_file *file = core_tables; status == 0 && file->name; file++)
        if (fnmatch(wanted.text, file->name, 0) == 0)
            status = tables_parse(tables, file->name, file->text, file->size, false, why);
    for (const struct embedded_file *file = builtin_tables; status == 0 && file->name; file++)
        status = tables_parse(tables, file->name, file->text, file->size, false, why);
    return status < 0 ? status : tables_finish(tables, why);
}

int tables_load_with(struct tables *tables, const char *maker, struct tally_error *why)
{
    *tables = (struct tables){ 0 };
    int status = search_path_each(load_entry, tables, why);
    if (status == 0)
        status = tables_share(&tables->built_in, maker, load_built_in, maker, why);
    if (status == 0)
        status = tables_finish(tables, why);
    if (status < 0)
        tables_free(tables);
    return status;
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
    const struct definition *found = after ? after->next : first_with_hash(tables, text_hash(name));
    while (found && !text_equal(found->name, name))
        found = found->next;
    return found;
}

const struct definition *tables_find_metric(const struct tables *tables, const char *name)
{
    const struct definition *found = tables_find(tables, name, NULL);
    while (found && found->from_vendor && !found->is_metric)
        found = tables_find(tables, name, found);
    return found && found->is_metric ? found : NULL;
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
    size_t ours = tables->built_in ? tables->built_in->definitions.count : 0;
    size_t added = tables->definitions.count;
    while (*cursor < ours + added + ours) {
        size_t at = (*cursor)++;
        if (at >= ours && at < ours + added)
            return &tables->definitions.items[at - ours];
        const struct definition *definition =
            &tables->built_in->definitions.items[at < ours ? at : at - ours - added];
        if ((at < ours) == !definition->pmus)
            return definition;
    }
    return NULL;
}
