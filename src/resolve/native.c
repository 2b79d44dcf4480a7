/* From a native event's name to its PMU's terms. */
#include "resolve/cores.h"

#include "base/text.h"
#include "base/words.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* A name, taken apart. */
struct native_name {
    const char *pmu;   /* NULL if it names none */
    const char *event; /* with its masks and libpfm4's modifiers */
    const char *terms;
    const char *modifiers;
};

struct native_lookup {
    struct cores *cores;
    const struct tables *tables;
    const struct core_type *core; /* NULL takes any definition */
    struct tally_error *why;
    int status;
};

static const struct definition *find(struct native_lookup *lookup, const char *name)
{
    const struct definition *native = NULL;
    while (lookup->status == 0 && (native = tables_find(lookup->tables, name, native))) {
        int match = !native->encoding ? 0
                    : lookup->core ? cores_match(lookup->cores, native, lookup->core, lookup->why)
                                   : 1;
        if (match > 0)
            return native;
        lookup->status = match;
    }
    return NULL;
}

static uint64_t term_of(const struct definition *native, const char *term)
{
    const char *found = strstr(native->encoding, term);
    return found ? strtoull(found + strlen(term), NULL, 0) : 0;
}

/* libpfm4's c=2, i=1, e=1 and t=1. A bare i is one too; a bare e is perf's modifier. */
static bool add_modifier(struct words *terms, const char *part)
{
    static const char letters[] = "ciet";
    static const char *const names[] = { "cmask", "inv", "edge", "any" };
    const char *letter = *part ? strchr(letters, *part) : NULL;
    if (!letter || (part[1] != '=' && (part[1] || *part != 'i')))
        return false;
    words_format(terms, ",%s%s", names[letter - letters], part + 1);
    return true;
}

/* Gives the terms of EVENT[:MASK...][:MODIFIER...], and perf's modifiers behind them. */
static const struct definition *encode(struct native_lookup *lookup, const char *event,
                                       struct words *terms, struct words *modifiers)
{
    struct words copy = words_of("%s", event), more = { 0 };
    char *rest = copy.text;
    const char *head = strsep(&rest, ":");
    const struct definition *first = NULL;
    uint64_t masks = 0;
    for (const char *part; (part = strsep(&rest, ":"));) {
        const struct definition *masked = find(lookup, words_of("%s.%s", head, part).text);
        if (masked && first && lookup->core &&
            term_of(masked, "event=") != term_of(first, "event="))
            return NULL;
        if (masked) {
            first = first ? first : masked;
            masks |= term_of(masked, "umask=");
        } else if (!add_modifier(&more, part)) {
            if (!event_is_modifiers(part))
                return NULL;
            words_add(modifiers, part);
        }
    }
    if (!first && !(first = find(lookup, head)))
        return NULL;
    *terms = words_of("%s", first->encoding);
    if (masks && masks != term_of(first, "umask="))
        words_format(terms, ",umask=0x%" PRIx64, masks);
    words_add(terms, more.text);
    return first;
}

static bool is_uncore(const struct cores *cores, const struct definition *native)
{
    return native->pmu && !text_starts(native->pmu, "cpu_") && !cores_find(cores, native->pmu);
}

static void add_variant(struct native_lookup *lookup, const struct native_name *name,
                        struct words *text, struct words *modifiers,
                        struct native_spelling *spelling)
{
    struct words terms, own = { 0 };
    const struct definition *native = encode(lookup, name->event, &terms, &own);
    if (!native || (text->length && is_uncore(lookup->cores, native)))
        return;
    const char *pmu = lookup->core && !is_uncore(lookup->cores, native) ? lookup->core->pmu
                      : name->pmu                                       ? name->pmu
                      : native->pmu                                     ? native->pmu
                                                                        : "cpu";
    words_format(text, "%s%s/%s%s%s/", text->length ? "+" : "", pmu, terms.text,
                 *name->terms ? "," : "", name->terms);
    *modifiers = own;
    spelling->definition = spelling->definition ? spelling->definition : native;
    spelling->has_own_terms = *name->terms || strchr(name->event, '=');
}

static int spell(struct native_lookup *lookup, const struct native_name *name,
                 const struct core_type *only, struct native_spelling *spelling)
{
    struct words text = { 0 }, modifiers = { 0 }, unused = { 0 };
    lookup->core = NULL;
    const struct definition *any = encode(lookup, name->event, &unused, &modifiers);
    if (!any)
        return 0;
    struct cores *cores = lookup->cores;
    if ((lookup->status = cores_read(cores, lookup->why)) < 0)
        return lookup->status;
    bool names_one = name->pmu && !text_equal(name->pmu, "cpu");
    only = names_one ? cores_find(cores, name->pmu) : only;
    for (size_t i = 0; i < cores->count; i++) {
        lookup->core = &cores->types[i];
        if (only ? only == lookup->core : !names_one)
            add_variant(lookup, name, &text, &modifiers, spelling);
    }
    /* A vendor's event for an uncore, or for a type of core that is not there. */
    lookup->core = NULL;
    if (!text.length && any->from_vendor && (!only || is_uncore(cores, any)))
        add_variant(lookup, name, &text, &modifiers, spelling);
    if (lookup->status < 0 || !text.length)
        return lookup->status;
    words_format(&text, "%s%s", modifiers.text, name->modifiers);
    if (text_copy(spelling->text, sizeof spelling->text, text.text))
        return 1;
    return fail(lookup->why, TALLY_E_LIMIT, "its terms take more than %d characters",
                EVENT_NAME_LONGEST);
}

int native_spell(struct cores *cores, const struct tables *tables, const char *name,
                 const struct core_type *only, struct native_spelling *spelling,
                 struct tally_error *why)
{
    struct native_lookup lookup = { .cores = cores, .tables = tables, .why = why };
    spelling->definition = NULL;
    struct words copy = words_of("%s", name);
    char *rest = copy.text;
    char *head = strsep(&rest, "/");
    char *terms = strsep(&rest, "/");
    /* libpfm4 puts the model in front. */
    char *model_end = strstr(head, "::");
    if (model_end) {
        *model_end = '\0';
        int status = cores_identify(cores, why);
        for (only = cores->types; status == 0 && only < cores->types + cores->count; only++)
            if (only->model && text_equal(only->model, head))
                break;
        if (status < 0 || only == cores->types + cores->count)
            return status;
        head = model_end + 2;
    }
    struct native_name parts = { NULL, head, terms ? terms : "", rest ? rest : "" };
    int found = spell(&lookup, &parts, only, spelling);
    if (found || !terms)
        return found;
    parts.pmu = head;
    parts.event = text_trim(strsep(&terms, ","));
    parts.terms = terms ? terms : "";
    return spell(&lookup, &parts, only, spelling);
}
