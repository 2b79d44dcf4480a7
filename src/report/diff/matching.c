#include "report/diff/matching.h"

#include "base/text.h"
#include "report/diff/names.h"

#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_COMM = 15,
    SAME_WORD = 1 << 20, /* in a score of likeness, where a function in common is worth 2 */
};

#define JIT_NAME "[JIT]"

const char *matching_text(struct matching *matching, const char *text)
{
    size_t number = pool_intern(matching->pool, &matching->texts, text, strlen(text));
    return matching->texts.keys.items[number].bytes;
}

static void remember(struct matching *matching, struct map *map, const void *key, uint64_t value)
{
    pool_put(matching->pool, map, (uintptr_t)key, value);
}

/* Parameters count only where they must, so that a function whose signature changed still matches.
 */
static void find_overloads(struct matching *matching, const struct map *names)
{
    for (size_t i = 0; i < names->capacity; i++) {
        const struct symbol_name *name = (const void *)(uintptr_t)names->slots[i].value;
        if (name && name->shown != name->brief)
            remember(matching, &matching->overloaded, matching_text(matching, name->brief), 1);
    }
}

const char *matching_function(struct matching *matching, const struct symbol_name *name)
{
    const char *known = name ? map_get_pointer(&matching->functions, (uintptr_t)name) : NULL;
    if (known || !name)
        return known;
    bool is_overloaded =
        map_get(&matching->overloaded, (uintptr_t)matching_text(matching, name->brief));
    char *text = pool_strdup(matching->pool, is_overloaded ? name->full : name->brief);
    function_name_settle(text);
    known = matching_text(matching, text);
    remember(matching, &matching->functions, name, (uintptr_t)known);
    return known;
}

/* The binaries, or else the source files, that a recording's samples lie in. */
struct sampled_places {
    ARRAY(struct sampled_place {
        const char *name;
        const struct site *site;
        const char *file;
        bool is_paired;
    })
    places;
    struct map by_name;     /* these two plus one */
    struct map by_function; /* the first place that has it */
};

/* Every binary has these. */
static bool says_nothing(const char *function)
{
    return *function == '_' || strstr(function, "@plt") || strstr(function, "register_tm_clones") ||
           strcmp(function, "frame_dummy") == 0;
}

static void add_place(struct matching *matching, struct sampled_places *list,
                      const struct site *site, const char *file, const struct symbol_name *name)
{
    const char *text = matching_text(matching, file ? file : site->binary->name);
    size_t number = pool_number(matching->pool, &list->by_name, (uintptr_t)text);
    if (number == list->places.count)
        pool_push(matching->pool, &list->places, (struct sampled_place){ text, site, file, false });
    const char *function = matching_function(matching, name);
    if (function && !says_nothing(function) && !map_get(&list->by_function, (uintptr_t)function))
        remember(matching, &list->by_function, function, number + 1);
}

static void list_places(struct matching *matching, int side, bool of_files,
                        struct sampled_places *list)
{
    struct tally_symbols *symbols = matching->reports[side]->symbols;
    for (size_t i = 0; i < symbols->sites.count; i++) {
        struct site *site = symbols->sites.items[i];
        if (!of_files && site->binary->kind == BINARY_FILE)
            add_place(matching, list, site, NULL, symbols_function(symbols, site));
        for (size_t depth = 0; of_files && depth < site->frame_count; depth++)
            if (site->frames[depth].file)
                add_place(matching, list, site, site->frames[depth].file, site->frames[depth].name);
    }
}

/* Files are alike by the end of their paths, and binaries up to a version or a hash. Any two
 * programs may be the same one. */
static uint64_t likeness(const char *a, const char *b, bool of_files)
{
    if (!of_files) {
        size_t stem = strcspn(a, ".-");
        bool are_programs = !strstr(a, ".so") && !strstr(b, ".so");
        return (stem == strcspn(b, ".-") && strncmp(a, b, stem) == 0 ? SAME_WORD : 0U) +
               are_programs;
    }
    uint64_t words = 0;
    for (const char *left = a + strlen(a), *right = b + strlen(b);; left--, right--) {
        words += (left == a || left[-1] == '/') && (right == b || right[-1] == '/');
        if (left == a || right == b || left[-1] != right[-1])
            return words * SAME_WORD;
    }
}

struct pair_candidate {
    struct sampled_place *places[RECORDINGS];
    uint64_t score;
};

static int by_score(const void *left, const void *right)
{
    const struct pair_candidate *a = left, *b = right;
    int order = compare_counts(b->score, a->score);
    for (int side = 0; !order && side < RECORDINGS; side++)
        order = strcmp(a->places[side]->name, b->places[side]->name);
    return order;
}

static void add_pair(struct matching *matching, struct sampled_place *a, struct sampled_place *b)
{
    if (a->is_paired || b->is_paired)
        return;
    a->is_paired = b->is_paired = true;
    struct place_pair pair = { { a->name, b->name }, { a->site, b->site }, { a->file, b->file } };
    pool_push(matching->pool, &matching->pairs, pair);
    remember(matching, &matching->pair_of_name, a->name, matching->pairs.count);
}

static void pair_the_rest(struct matching *matching, struct sampled_places *lists, bool of_files)
{
    struct map shared = { 0 };
    const struct map *functions = &lists[BEFORE].by_function;
    for (size_t i = 0; i < functions->capacity; i++) {
        const struct map_slot *slot = &functions->slots[i];
        uint64_t other = slot->value ? map_get(&lists[AFTER].by_function, slot->key) : 0;
        if (other)
            pool_add(matching->pool, &shared, (slot->value - 1) << 32 | (other - 1), 2);
    }
    ARRAY(struct pair_candidate) candidates = { 0 };
    for (uint64_t i = 0; i < lists[BEFORE].places.count; i++) {
        struct sampled_place *a = &lists[BEFORE].places.items[i];
        for (uint64_t k = 0; !a->is_paired && k < lists[AFTER].places.count; k++) {
            struct sampled_place *b = &lists[AFTER].places.items[k];
            uint64_t score =
                b->is_paired ? 0
                             : likeness(a->name, b->name, of_files) + map_get(&shared, i << 32 | k);
            if (score)
                pool_push(matching->pool, &candidates, (struct pair_candidate){ { a, b }, score });
        }
    }
    if (candidates.count)
        qsort(candidates.items, candidates.count, sizeof *candidates.items, by_score);
    for (size_t i = 0; i < candidates.count; i++)
        add_pair(matching, candidates.items[i].places[BEFORE], candidates.items[i].places[AFTER]);
}

static void pair_places(struct matching *matching, bool of_files)
{
    struct sampled_places lists[RECORDINGS] = { 0 };
    for (int side = 0; side < RECORDINGS; side++)
        list_places(matching, side, of_files, &lists[side]);
    for (size_t i = 0; i < lists[BEFORE].places.count; i++) {
        struct sampled_place *place = &lists[BEFORE].places.items[i];
        uint64_t same = map_get(&lists[AFTER].by_name, (uintptr_t)place->name);
        if (same)
            add_pair(matching, place, &lists[AFTER].places.items[same - 1]);
    }
    pair_the_rest(matching, lists, of_files);
}

void matching_build(struct matching *matching, bool with_files)
{
    for (int side = 0; side < RECORDINGS; side++)
        find_overloads(matching, &matching->reports[side]->symbols->names);
    pair_places(matching, false);
    matching->binary_pairs = matching->pairs.count;
    if (with_files)
        pair_places(matching, true);
}

const struct place_pair *matching_pair(struct matching *matching, const char *name_in_a)
{
    uint64_t number =
        map_get(&matching->pair_of_name, (uintptr_t)matching_text(matching, name_in_a));
    return number ? &matching->pairs.items[number - 1] : NULL;
}

const char *matching_place(struct matching *matching, int side, const char *name)
{
    if (!name)
        return NULL;
    const struct place_pair *pair = side == BEFORE ? matching_pair(matching, name) : NULL;
    name = pair ? pair->names[AFTER] : name;
    return matching_text(matching, text_starts(name, JIT_NAME) ? JIT_NAME : name);
}

const char *matching_command(struct matching *matching, int side, const char *name)
{
    for (size_t i = 0; name && side == BEFORE && i < matching->binary_pairs; i++) {
        const char *const *names = matching->pairs.items[i].names;
        if (names[BEFORE] != names[AFTER] && strncmp(name, names[BEFORE], LONGEST_COMM) == 0)
            return matching_text(matching, words_of("%.*s", LONGEST_COMM, names[AFTER]).text);
    }
    return name ? matching_text(matching, name) : NULL;
}
