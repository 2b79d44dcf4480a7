/* A function's instructions, each with its counts. */
#include "report/annotate/annotation.h"

#include "symbol/code.h"

#include <stdlib.h>

enum {
    LARGEST_FUNCTION = 1 << 20 /* in bytes; of a larger one, only what has counts is listed */
};

struct listing_cursor {
    struct annotation *annotation;
    const struct site_cost *const *next; /* the first cost that no row has taken yet */
    const struct site_cost *const *end;
    uint64_t offset; /* behind the last row */
};

/* Only a site with counts of its own is known to be the start of an instruction. */
static uint64_t next_known_start(const struct listing_cursor *cursor, uint64_t after, uint64_t end)
{
    for (const struct site_cost *const *cost = cursor->next;
         cost < cursor->end && (*cost)->site->offset < end; cost++)
        if ((*cost)->own.samples && (*cost)->site->offset > after)
            return (*cost)->site->offset;
    return end;
}

static void take_costs(struct listing_cursor *cursor, struct annotated_cost *sum)
{
    struct annotation *annotation = cursor->annotation;
    for (; cursor->next < cursor->end && (*cursor->next)->site->offset < cursor->offset;
         cursor->next++) {
        const struct site_cost *cost = *cursor->next;
        counts_add_one(annotation, &sum->counts, cost->event,
                       report_amount(annotation->report, cost->event, cost->own));
        counts_add_one(annotation, &sum->callees, cost->event,
                       report_amount(annotation->report, cost->event, cost->callees));
    }
    annotated_cost_add(annotation, &annotation->cost, *sum);
}

static void add_row(struct listing_cursor *cursor, const struct code_extent *extent,
                    uint64_t offset, bool decodes)
{
    struct annotation *annotation = cursor->annotation;
    struct report *report = annotation->report;
    struct binary *binary = annotation->function->site->binary;
    /* A site that stands for no real place is not among its binary's. */
    struct site *counted = cursor->next < cursor->end ? (*cursor->next)->site : NULL;
    uint64_t within = offset - extent->offset;
    struct annotated_instruction row = {
        .site = counted && counted->offset == offset
                    ? counted
                    : symbols_site_in(report->symbols, binary, offset),
        .address = extent->address + within,
        .target_row = NO_ROW,
        .loop = NO_ROW,
        .follows_on = annotation->instructions.count && cursor->offset == offset,
    };
    symbols_expand(report->symbols, row.site);
    struct disassembly decoded = { .size = 1 };
    if (decodes && !disassemble(extent->machine, report->opts->att_syntax, extent->bytes + within,
                                extent->size - within, row.address, &decoded))
        decoded = (struct disassembly){ .size = 1, .flow = FLOW_END, .text = "(bad)" };
    if (decodes) {
        row.text = pool_strdup(annotation->pool, decoded.text);
        row.flow = decoded.flow;
        row.target = decoded.target;
        uint64_t named = decoded.target ? decoded.target : decoded.data;
        if (named && (named - extent->address >= extent->size || row.flow == FLOW_CALL))
            row.label = symbols_code_label(report->symbols, binary, named);
    }
    /* Data among the code, or a jump over a prefix, puts a start inside what was decoded. */
    cursor->offset = next_known_start(cursor, offset, offset + decoded.size);
    take_costs(cursor, &row.cost);
    /* A site at the very end of the address space. */
    if (cursor->offset < offset)
        cursor->next = cursor->end;
    pool_push(annotation->pool, &annotation->instructions, row);
}

static bool can_decode(struct annotation *annotation, const struct code_extent *extent,
                       uint64_t offset)
{
    static const char *const causes[] = {
        [BINARY_FILE] = "the file that was recorded is not here",
        [BINARY_VDSO] = "the recorded kernel is not the one that runs here",
        [BINARY_JIT] = "the bytes of generated code are known only from a jitdump file",
    };
    enum binary_kind kind = annotation->function->site->binary->kind;
    struct tally_error why;
    if (!extent->bytes || offset - extent->offset >= extent->size)
        error_set(&why, TALLY_E_NOT_FOUND, "%s",
                  kind < COUNT_OF(causes) && causes[kind]
                      ? causes[kind]
                      : "a recording does not hold their bytes");
    else if (disassembler_load(extent->machine, &why) == 0)
        return true;
    warnings_add(&annotation->notes, "instructions of %s are shown by their address alone: %s",
                 annotation->function->site->binary->name, why.message);
    return false;
}

static int by_offset(const void *offset, const void *row)
{
    return compare_counts(*(const uint64_t *)offset,
                          ((const struct annotated_instruction *)row)->site->offset);
}

static void link_jumps(struct annotation *annotation)
{
    struct annotated_instruction *rows = annotation->instructions.items;
    for (size_t i = 0; i < annotation->instructions.count; i++) {
        uint64_t offset = rows[i].site->offset + (rows[i].target - rows[i].address);
        const struct annotated_instruction *target =
            rows[i].target && rows[i].flow != FLOW_CALL
                ? bsearch(&offset, rows, annotation->instructions.count, sizeof *rows, by_offset)
                : NULL;
        if (target && target->address == rows[i].target) {
            rows[i].target_row = (size_t)(target - rows);
            rows[i].label = NULL;
        }
    }
}

/* A function may have several parts, such as a cold one. Each that has counts is listed whole. */
void instructions_list(struct annotation *annotation)
{
    const struct costed_function *function = annotation->function;
    struct listing_cursor cursor = { annotation, function->costs,
                                     function->costs + function->cost_count, 0 };
    while (cursor.next < cursor.end) {
        const struct site *site = (*cursor.next)->site;
        struct code_extent extent;
        bool has_bounds = symbols_code_extent(annotation->report->symbols, site, &extent);
        bool decodes = can_decode(annotation, &extent, site->offset);
        if (!decodes || !has_bounds || extent.size > LARGEST_FUNCTION) {
            add_row(&cursor, &extent, site->offset, decodes && (*cursor.next)->own.samples);
            continue;
        }
        for (uint64_t offset = extent.offset > cursor.offset ? extent.offset : cursor.offset;
             offset - extent.offset < extent.size; offset = cursor.offset)
            add_row(&cursor, &extent, offset, true);
    }
    link_jumps(annotation);
}
