/* Reads the columns of data/pmu that all families have in common. */
#include "base/text.h"
#include "base/words.h"
#include "plan/pmu.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int pmu_load_table(struct tally_pmu *pmu, struct tsv *table, const char *file,
                   struct tally_error *why)
{
    char path[64];
    snprintf(path, sizeof path, "/%s/%s", pmu->model->tables, file);
    return tsv_load(table, pmu_tables, path, &pmu->arena, why);
}

static bool is_absent(const struct tally_pmu *pmu, const struct tsv *table, size_t row)
{
    const char *only_on = tsv_text(table, row, "only_on");
    return *only_on && list_find(only_on, pmu->model->name) < 0;
}

const struct register_layout *pmu_layout(const struct tally_pmu *pmu, const char *name)
{
    for (size_t i = 0; i < pmu->layout_count; i++)
        if (text_equal(pmu->layouts[i].name, name))
            return &pmu->layouts[i];
    return NULL;
}

static int load_layouts(struct tally_pmu *pmu, struct tally_error *why)
{
    struct tsv table;
    int status = pmu_load_table(pmu, &table, "fields.tsv", why);
    if (status < 0)
        return status;
    pmu->layouts = arena_alloc(&pmu->arena, table.row_count, sizeof *pmu->layouts);
    struct register_field *next = arena_alloc(&pmu->arena, table.row_count, sizeof *next);
    if (!pmu->layouts || !next)
        return fail_memory(why);

    for (size_t first = 0; first < table.row_count; first++) {
        const char *name = tsv_text(&table, first, "layout");
        if (pmu_layout(pmu, name))
            continue;
        struct register_field *fields = next;
        for (size_t row = first; row < table.row_count; row++)
            if (strcmp(tsv_text(&table, row, "layout"), name) == 0)
                *next++ =
                    (struct register_field){ .name = tsv_text(&table, row, "name"),
                                             .low = (uint8_t)tsv_number(&table, row, "low"),
                                             .width = (uint8_t)tsv_number(&table, row, "width") };
        pmu->layouts[pmu->layout_count++] =
            (struct register_layout){ name, fields, (size_t)(next - fields) };
    }
    return 0;
}

static void wire_register(struct tally_pmu *pmu, struct reg *reg)
{
    if (reg->role == ROLE_SELECTOR)
        reg->resource = pmu_add_resource(pmu, NULL);
    if (reg->role == ROLE_CONTROL) {
        pmu->control_layout = reg->layout;
        EACH_BIT (counter, reg->counters)
            pmu->control_of[counter] = reg;
    }
    if (reg->role == ROLE_COUNT) {
        pmu->count_of[bits_next(reg->counters, -1)] = reg;
        pmu->info.counters |= reg->counters;
        pmu->info.width = bits_count(field_bits(reg->layout, "count"));
    }
}

static int load_registers(struct tally_pmu *pmu, struct tally_error *why)
{
    const struct tsv *table = &pmu->register_table;
    int status = pmu_load_table(pmu, &pmu->register_table, "registers.tsv", why);
    for (size_t row = 0; status >= 0 && row < table->row_count; row++) {
        if (is_absent(pmu, table, row))
            continue;
        int role = list_find("count,control,selector,shared", tsv_text(table, row, "role"));
        const struct register_layout *layout = pmu_layout(pmu, tsv_text(table, row, "layout"));
        if (role < 0 || !layout || pmu->register_count == REGISTERS_MOST)
            return fail(why, TALLY_E_INVALID, "%s: cannot use row %zu", table->name, row + 1);
        struct reg *reg = &pmu->registers[pmu->register_count];
        *reg = (struct reg){ .name = tsv_text(table, row, "name"),
                             .layout = layout,
                             .address = (uint32_t)tsv_number(table, row, "address"),
                             .counters = (uint32_t)tsv_bits(table, row, "counters"),
                             .role = (enum register_role)role,
                             .resource = NO_RESOURCE,
                             .index = pmu->register_count++,
                             .row = row };
        wire_register(pmu, reg);
    }
    return status;
}

/* The rows of one group follow each other. */
static void attach_masks(struct pmu_event *event, const char *group, const struct tsv *table,
                         const struct event_mask *masks)
{
    for (size_t row = 0; row < table->row_count; row++) {
        if (strcmp(tsv_text(table, row, "group"), group) == 0) {
            if (!event->mask_count++)
                event->masks = &masks[row];
        } else if (event->mask_count) {
            return;
        }
    }
}

static int load_masks(struct tally_pmu *pmu, struct tally_error *why)
{
    struct tsv table;
    int status = pmu_load_table(pmu, &table, "masks.tsv", why);
    if (status < 0)
        return status == TALLY_E_NOT_FOUND ? 0 : status;
    struct event_mask *masks = arena_alloc(&pmu->arena, table.row_count, sizeof *masks);
    if (!masks)
        return fail_memory(why);
    for (size_t row = 0; row < table.row_count; row++)
        masks[row] = (struct event_mask){
            .name = tsv_text(&table, row, "name"),
            .other_name = tsv_text(&table, row, "other_name"),
            .description = tsv_text(&table, row, "description"),
            .value = (uint32_t)tsv_number(&table, row, "value"),
            .kind = (enum mask_kind)list_find("bit,choice,tag,metric,marker",
                                              tsv_text(&table, row, "kind")),
            .is_default = tsv_number(&table, row, "default"),
        };
    for (size_t row = 0; row < pmu->event_count; row++) {
        const char *group = tsv_text(&pmu->event_table, row, "masks");
        if (*group)
            attach_masks(&pmu->events[row], group, &table, masks);
    }
    return 0;
}

static int compare_names(const void *left, const void *right)
{
    const char *a = ((const struct event_name *)left)->name;
    const char *b = ((const struct event_name *)right)->name;
    while (*a && text_lower(*a) == text_lower(*b)) {
        a++;
        b++;
    }
    return text_lower(*a) - text_lower(*b);
}

const struct pmu_event *pmu_event(const struct tally_pmu *pmu, const char *name)
{
    const struct event_name wanted = { .name = name };
    const struct event_name *found =
        bsearch(&wanted, pmu->names, pmu->name_count, sizeof wanted, compare_names);
    return found ? found->event : NULL;
}

static int load_events(struct tally_pmu *pmu, struct tally_error *why)
{
    const struct tsv *table = &pmu->event_table;
    int status = pmu_load_table(pmu, &pmu->event_table, "events.tsv", why);
    if (status < 0)
        return status;
    pmu->event_count = table->row_count;
    pmu->events = arena_alloc(&pmu->arena, table->row_count, sizeof *pmu->events);
    pmu->names = arena_alloc(&pmu->arena, 2 * table->row_count, sizeof *pmu->names);
    if (!pmu->events || !pmu->names)
        return fail_memory(why);

    for (size_t row = 0; row < table->row_count; row++) {
        struct pmu_event *event = &pmu->events[row];
        *event = (struct pmu_event){ .name = tsv_text(table, row, "name"),
                                     .other_name = tsv_text(table, row, "other_name"),
                                     .description = tsv_text(table, row, "description"),
                                     .code = (uint32_t)tsv_number(table, row, "code"),
                                     .umask = (uint32_t)tsv_number(table, row, "umask"),
                                     .counters = (uint32_t)tsv_bits(table, row, "counters"),
                                     .row = row,
                                     .absent = is_absent(pmu, table, row) };
        event->scale =
            *tsv_text(table, row, "scale") ? (uint32_t)tsv_number(table, row, "scale") : 1;
        pmu->names[pmu->name_count++] = (struct event_name){ event->name, event };
        if (*event->other_name)
            pmu->names[pmu->name_count++] = (struct event_name){ event->other_name, event };
    }
    qsort(pmu->names, pmu->name_count, sizeof *pmu->names, compare_names);
    return load_masks(pmu, why);
}

int pmu_load_tables(struct tally_pmu *pmu, struct tally_error *why)
{
    pmu->info.model = pmu->model->name;
    pmu->info.title = pmu->model->title;
    pmu->info.longest_period = bits_below(pmu->model->period_bits);
    int status = load_layouts(pmu, why);
    if (status >= 0)
        status = load_registers(pmu, why);
    if (status >= 0)
        status = load_events(pmu, why);
    if (status >= 0)
        status = tsv_load(&pmu->aliases, pmu_tables, "pmu/aliases.tsv", &pmu->arena, why);
    return status;
}
