/* Reads the columns of data/pmu that all families have in common. */
#include "plan/pmu.h"

#include <string.h>

static bool is_absent(const struct tally_pmu *pmu, const struct tsv *table, size_t row)
{
    const char *only_on = tsv_text(table, row, "only_on");
    return *only_on && list_find(only_on, pmu->model->name) < 0;
}

static void load_layouts(struct tally_pmu *pmu, struct register_field *next)
{
    const struct tsv *table = &pmu->tables[TABLE_FIELDS];
    for (size_t first = 0; first < table->row_count; first++) {
        const char *name = tsv_text(table, first, "layout");
        if (pmu_layout(pmu, name))
            continue;
        struct register_layout *layout = &pmu->layouts[pmu->layout_count++];
        *layout = (struct register_layout){ name, .fields = next };
        for (size_t row = first; row < table->row_count; row++) {
            if (strcmp(tsv_text(table, row, "layout"), name) != 0)
                continue;
            *next = (struct register_field){ .name = tsv_text(table, row, "name"),
                                             .low = (uint8_t)tsv_number(table, row, "low"),
                                             .width = (uint8_t)tsv_number(table, row, "width") };
            layout->bits |= bits_below(next->width) << next->low;
            layout->field_count++;
            next++;
        }
    }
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
        pmu->info.width = bits_count(reg->layout->bits);
    }
}

static int load_registers(struct tally_pmu *pmu, struct tally_error *why)
{
    const struct tsv *table = &pmu->tables[TABLE_REGISTERS];
    for (size_t row = 0; row < table->row_count; row++) {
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
                             .reset = tsv_number(table, row, "reset"),
                             .fixed = tsv_number(table, row, "fixed"),
                             .use = tsv_text(table, row, "use"),
                             .index = pmu->register_count++,
                             .row = row };
        wire_register(pmu, reg);
    }
    return 0;
}

static void load_masks(const struct tsv *table, struct event_mask *masks)
{
    for (size_t row = 0; row < table->row_count; row++)
        masks[row] = (struct event_mask){
            .name = tsv_text(table, row, "name"),
            .other_name = tsv_text(table, row, "other_name"),
            .description = tsv_text(table, row, "description"),
            .value = (uint32_t)tsv_number(table, row, "value"),
            .kind = (enum mask_kind)list_find("bit,choice,tag,metric,marker",
                                              tsv_text(table, row, "kind")),
            .is_default = tsv_number(table, row, "default"),
        };
}

static void load_events(struct tally_pmu *pmu, const struct event_mask *masks)
{
    const struct tsv *table = &pmu->tables[TABLE_EVENTS];
    for (size_t row = 0; row < pmu->event_count; row++) {
        uint32_t scale = (uint32_t)tsv_number(table, row, "scale");
        struct pmu_event *event = &pmu->events[row];
        *event = (struct pmu_event){ .name = tsv_text(table, row, "name"),
                                     .other_name = tsv_text(table, row, "other_name"),
                                     .description = tsv_text(table, row, "description"),
                                     .supports = tsv_text(table, row, "supports"),
                                     .code = (uint32_t)tsv_number(table, row, "code"),
                                     .umask = (uint32_t)tsv_number(table, row, "umask"),
                                     .counters = (uint32_t)tsv_bits(table, row, "counters"),
                                     .scale = scale ? scale : 1,
                                     .row = row,
                                     .unconfirmed = tsv_number(table, row, "unconfirmed"),
                                     .absent = is_absent(pmu, table, row) };
        /* The masks of one group follow each other. */
        const char *group = tsv_text(table, row, "masks");
        for (size_t i = 0; *group && i < pmu->tables[TABLE_MASKS].row_count; i++)
            if (strcmp(tsv_text(&pmu->tables[TABLE_MASKS], i, "group"), group) == 0 &&
                !event->mask_count++)
                event->masks = &masks[i];
    }
}

int pmu_load_tables(struct tally_pmu *pmu, struct tally_error *why)
{
    static const char *const files[TABLE_COUNT] = { "fields", "registers", "events", "masks",
                                                    "model",  "banks",     "replay", "aliases" };
    struct arena *arena = &pmu->arena;
    for (size_t i = 0; i < TABLE_COUNT; i++) {
        const char *folder = i == TABLE_ALIASES ? "pmu" : pmu->model->tables;
        struct tally_error cause;
        int status = tsv_load(&pmu->tables[i], pmu_tables,
                              words_of("/%s/%s.tsv", folder, files[i]).text, arena, &cause);
        if (status < 0 && status != TALLY_E_NOT_FOUND)
            return error_copy(why, &cause);
    }
    size_t field_count = pmu->tables[TABLE_FIELDS].row_count;
    pmu->event_count = pmu->tables[TABLE_EVENTS].row_count;
    pmu->events = arena_alloc(arena, pmu->event_count, sizeof *pmu->events);
    pmu->layouts = arena_alloc(arena, field_count, sizeof *pmu->layouts);
    struct register_field *fields = arena_alloc(arena, field_count, sizeof *fields);
    struct event_mask *masks =
        arena_alloc(arena, pmu->tables[TABLE_MASKS].row_count, sizeof *masks);
    if (arena->exhausted)
        return fail_memory(why);

    pmu->info.model = pmu->model->name;
    pmu->info.title = pmu->model->title;
    pmu->info.longest_period = bits_below(pmu->model->period_bits);
    load_layouts(pmu, fields);
    load_masks(&pmu->tables[TABLE_MASKS], masks);
    load_events(pmu, masks);
    return load_registers(pmu, why);
}
