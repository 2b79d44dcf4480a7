#include "backend/kernel/naming/pfm.h"

#include "base/array.h"
#include "base/error.h"
#include "base/loader.h"
#include "base/suggest.h"
#include "base/text.h"
#include "catalog/naming_tables.h"

#include <dlfcn.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <perfmon/pfmlib_perf_event.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The installed library may know more models than the header that we were built with. */
enum {
    MOST_PMUS = 4096
};

#define FUNCTIONS(X)                                                                               \
    X(initialize)                                                                                  \
    X(strerror)                                                                                    \
    X(find_event)                                                                                  \
    X(get_pmu_info)                                                                                \
    X(get_event_next)                                                                              \
    X(get_event_info)                                                                              \
    X(get_event_attr_info)                                                                         \
    X(get_os_event_encoding)

/* Written once, and the same for the whole process, as libpfm4's own state is. */
static struct {
#define DECLARE(name) __typeof__(pfm_##name) *name; /* NOLINT(bugprone-macro-parentheses) */
    FUNCTIONS(DECLARE)
    bool ready;
} pfm;

static void load_once(void)
{
    void *library = loader_open("libpfm.so.4", RTLD_LAZY | RTLD_LOCAL);
    pfm.ready = library != NULL;
#define RESOLVE(name) pfm.ready = pfm.ready && (*(void **)&pfm.name = dlsym(library, "pfm_" #name));
    FUNCTIONS(RESOLVE)
    pfm.ready = pfm.ready && pfm.initialize() == PFM_SUCCESS;
}

static bool load(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_once);
    return pfm.ready;
}

/* Steps to the next PMU with events of its own. Start with *cursor 0. */
static bool next_pmu(int *cursor, pfm_pmu_info_t *pmu)
{
    while (load() && *cursor < MOST_PMUS) {
        *pmu = (pfm_pmu_info_t){ .size = PFM_PMU_INFO_ABI0 };
        if (pfm.get_pmu_info((pfm_pmu_t)(*cursor)++, pmu) == PFM_SUCCESS &&
            pmu->type != PFM_PMU_TYPE_OS_GENERIC)
            return true;
    }
    return false;
}

struct mask_list {
    ARRAY(struct tally_mask_info) masks;
};

static bool describe_event(int index, pfm_event_info_t *event, struct mask_list *list)
{
    *event = (pfm_event_info_t){ .size = PFM_EVENT_INFO_ABI0 };
    list->masks.count = 0;
    if (pfm.get_event_info(index, PFM_OS_NONE, event) != PFM_SUCCESS)
        return false;
    for (int i = 0; i < event->nattrs; i++) {
        pfm_event_attr_info_t mask = { .size = PFM_ATTR_INFO_ABI0 };
        if (pfm.get_event_attr_info(index, i, PFM_OS_NONE, &mask) == PFM_SUCCESS &&
            mask.type == PFM_ATTR_UMASK &&
            !array_push(&list->masks, (struct tally_mask_info){ mask.name, mask.desc }))
            return false;
    }
    return true;
}

static void append_masks(const char *name, struct tally_error *why)
{
    const char *model_end = strstr(name, "::");
    const char *event_start = model_end ? model_end + 2 : name;
    const char *event_end = event_start + strcspn(event_start, ":.");
    char text[SUGGEST_LONGEST];
    snprintf(text, sizeof text, "%.*s", (int)(event_end - name), name);

    pfm_event_info_t event;
    struct mask_list list = { 0 };
    if (describe_event(pfm.find_event(text), &event, &list)) {
        const char *mask = event_end + (*event_end != '\0');
        snprintf(text, sizeof text, "%.*s", (int)strcspn(mask, ":."), mask);
        struct suggestions nearest = { .typed = text };
        for (size_t i = 0; i < list.masks.count; i++)
            suggest_offer(&nearest, list.masks.items[i].name);
        bool guessed = nearest.count && nearest.best[0].distance && suggest_append(&nearest, why);
        for (size_t i = 0; !guessed && i < list.masks.count; i++)
            error_append(why, "%s%s", i ? ", " : "; its masks are ", list.masks.items[i].name);
    }
    free(list.masks.items);
}

/* *full_name is from malloc: MODEL::EVENT:MASKS:MODIFIERS, with every alias resolved. */
static int encode(const char *name, int default_rings, struct perf_event_attr *attr,
                  char **full_name)
{
    /* libpfm4 has its own, perhaps longer, copy of the struct. */
    struct perf_event_attr own = { .size = sizeof own };
    pfm_perf_encode_arg_t argument = { .attr = &own, .fstr = full_name, .size = sizeof argument };
    int status = pfm.get_os_event_encoding(name, default_rings, PFM_OS_PERF_EVENT, &argument);
    memcpy(attr, &own, PERF_ATTR_SIZE_VER1);
    return status;
}

static int correct_errata(const char *full_name, struct perf_event_attr *attr,
                          struct tally_error *why)
{
    struct arena arena = { 0 };
    struct tsv errata;
    int status = tsv_load(&errata, naming_tables, "libpfm_errata.tsv", &arena, why);
    for (size_t row = 0; status == 0 && row < errata.row_count; row++) {
        const char *event = tsv_text(&errata, row, "event");
        uint64_t bits = tsv_number(&errata, row, "bits");
        if (!text_starts(full_name, event) || !strchr(":", full_name[strlen(event)]) ||
            (attr->config & bits) != tsv_number(&errata, row, "wrong"))
            continue;
        attr->config = (attr->config & ~bits) | tsv_number(&errata, row, "right");
        if (*tsv_text(&errata, row, "config1"))
            attr->config1 = tsv_number(&errata, row, "config1");
    }
    arena_free(&arena);
    return status;
}

static int explain_unknown(const char *name, struct tally_error *why)
{
    const char *model_end = strstr(name, "::");
    pfm_pmu_info_t pmu;
    for (int cursor = 0; model_end && next_pmu(&cursor, &pmu);)
        if (!pmu.is_present && text_starts(name, pmu.name) && name + strlen(pmu.name) == model_end)
            return fail(why, TALLY_E_UNSUPPORTED,
                        "it belongs to the model %s, which this machine lacks", pmu.name);
    return fail(why, TALLY_E_NOT_FOUND, "there is no such event");
}

int native_encode(const char *name, struct perf_event_attr *attr, uint32_t *rings,
                  bool *event_exists, struct tally_error *why)
{
    *event_exists = false;
    if (!load())
        return fail(why, TALLY_E_NOT_FOUND,
                    "there is no such event, unless it is a native one: those need libpfm4");
    int status = encode(name, PFM_PLM3, attr, NULL);
    if (status == PFM_ERR_NOTFOUND || status == PFM_ERR_INVAL)
        return explain_unknown(name, why);
    *event_exists = true;
    if (status == PFM_ERR_UMASK || status == PFM_ERR_ATTR) {
        error_set(why, TALLY_E_NOT_FOUND, "%s",
                  status == PFM_ERR_UMASK ? "it needs a mask" : "it has no such mask or modifier");
        append_masks(name, why);
        return TALLY_E_NOT_FOUND;
    }
    if (status == PFM_ERR_NOTSUPP)
        return fail(why, TALLY_E_UNSUPPORTED, "the kernel has no driver for this event's PMU");
    if (status != PFM_SUCCESS)
        return fail(why, TALLY_E_INVALID, "libpfm4 refuses it: %s", pfm.strerror(status));

    /* libpfm4 does not say whether the name chose the rings. It did if another default gives the
     * same ones. */
    bool excluded_kernel = attr->exclude_kernel;
    char *full_name = NULL;
    if (encode(name, PFM_PLM3 | PFM_PLM0, attr, &full_name) != PFM_SUCCESS)
        return fail_memory(why);
    bool chosen = attr->exclude_kernel == excluded_kernel;
    *rings = (chosen && !attr->exclude_user ? TALLY_RING_USER : 0U) |
             (chosen && !attr->exclude_kernel ? TALLY_RING_KERNEL : 0U);
    status = correct_errata(full_name, attr, why);
    free(full_name);
    return status;
}

bool native_has_pmu(const char *pattern)
{
    pfm_pmu_info_t pmu;
    for (int cursor = 0; next_pmu(&cursor, &pmu);)
        if (pmu.is_present && fnmatch(pattern, pmu.name, FNM_CASEFOLD) == 0)
            return true;
    return false;
}

int native_core_pmu(const char **name, const char **description, struct tally_error *why)
{
    if (!load())
        return fail(why, TALLY_E_NOT_FOUND, "libpfm.so.4 could not be loaded");
    pfm_pmu_info_t pmu;
    for (int cursor = 0; next_pmu(&cursor, &pmu);) {
        if (pmu.is_present && pmu.type == PFM_PMU_TYPE_CORE && pmu.pmu != PFM_PMU_INTEL_X86_ARCH) {
            *name = pmu.name;
            *description = pmu.desc;
            return 0;
        }
    }
    return fail(why, TALLY_E_UNSUPPORTED, "libpfm4 has no table for this processor");
}

static int list_pmu(const pfm_pmu_info_t *pmu, struct listing *listing, struct tally_error *why)
{
    struct mask_list list = { 0 };
    int status = 0;
    for (int index = pmu->first_event; status == 0 && index >= 0;
         index = pfm.get_event_next(index)) {
        pfm_event_info_t event;
        if (!describe_event(index, &event, &list))
            continue;
        /* The boxes of an uncore all have the same events. */
        char name[2 * SUGGEST_LONGEST];
        bool qualified = pmu->type != PFM_PMU_TYPE_CORE;
        snprintf(name, sizeof name, "%s%s%s", qualified ? pmu->name : "", qualified ? "::" : "",
                 event.name);
        char code[24];
        snprintf(code, sizeof code, "0x%" PRIx64, event.code);
        struct tally_event_info info = { .name = name,
                                         .description = event.desc,
                                         .kind = TALLY_KIND_NATIVE,
                                         .pmu = pmu->name,
                                         .code = code,
                                         .masks = list.masks.items,
                                         .mask_count = list.masks.count };
        status = listing->add(listing, &info, why);
    }
    free(list.masks.items);
    return status;
}

int native_list(struct listing *listing, struct tally_error *why)
{
    pfm_pmu_info_t pmu;
    int status = 0;
    for (int cursor = 0; status == 0 && next_pmu(&cursor, &pmu);)
        if (pmu.is_present)
            status = list_pmu(&pmu, listing, why);
    return status;
}

static const char *model_at(size_t index)
{
    pfm_pmu_info_t pmu;
    for (int cursor = 0; next_pmu(&cursor, &pmu);)
        if (index-- == 0)
            return pmu.name;
    return NULL;
}

static int list_model(const char *model, struct listing *listing, struct tally_error *why)
{
    pfm_pmu_info_t pmu;
    for (int cursor = 0; next_pmu(&cursor, &pmu);)
        if (text_equal(pmu.name, model))
            return list_pmu(&pmu, listing, why);
    return fail(why, TALLY_E_NOT_FOUND, "libpfm4 has no model %s", model);
}

const struct model_catalog native_catalog = { .model = model_at, .list = list_model };
