/*
 * One function with its counts: by instruction, by loop and by source line. It is plain data, for
 * any format to print.
 *
 * Every list of counts has an amount for each event of the recording, as report_amount() gives it.
 * A list that would be all zero is NULL; counts_at() reads either.
 */
#ifndef TALLY_REPORT_ANNOTATE_ANNOTATION_H
#define TALLY_REPORT_ANNOTATE_ANNOTATION_H

#include "report/annotate/disassembler/disassembler.h"
#include "report/annotate/source_file.h"
#include "report/views/site_costs.h"

#define NO_ROW SIZE_MAX

struct annotated_cost {
    uint64_t *counts;
    uint64_t *callees; /* of the functions that it calls, if the samples have callers */
};

struct annotated_instruction {
    struct annotated_cost cost;
    struct site *site; /* its frames are filled in */
    uint64_t address;
    const char *text;  /* NULL if its bytes are not known */
    const char *label; /* of the function or variable that it names, or NULL */
    enum control_flow flow;
    uint64_t target;    /* of a direct call, branch or jump; otherwise 0 */
    size_t target_row;  /* if a branch or jump stays in the function */
    size_t loop;        /* the innermost one that holds it, or NO_ROW */
    bool follows_on;    /* it starts where the row before it ends */
    const char *source; /* the text of its innermost frame's line, or NULL */
};

struct annotated_loop {
    struct annotated_cost cost; /* with the loops inside it */
    size_t header;              /* the row at which it is entered */
    size_t parent;              /* or NO_ROW */
    size_t depth;
    size_t instructions;
    uint64_t iterations; /* ABSENT unless every instruction was counted */
    const char *file;    /* NULL if it has no lines */
    uint32_t first_line;
    uint32_t last_line;
    bool is_inlined; /* those are lines of an inlined function */
};

struct annotated_line {
    struct annotated_cost cost; /* with the functions that are inlined there */
    uint64_t *self;             /* without them */
    uint32_t number;            /* 0 for code that belongs to no line */
    const char *text;           /* NULL if the source is not shown */
    size_t last_row;            /* that was added, plus one */
};

/* The lines that the function itself, or one that is inlined into it, has in one file. */
struct annotated_source {
    struct annotated_cost cost;
    struct annotated_cost innermost; /* without the functions that are inlined into it */
    const struct symbol_name *name;
    bool inlined;
    const struct source_file *file;
    ARRAY(struct annotated_line) lines; /* in order, with some of those around them */
    size_t last_row;
};

struct annotation {
    struct report *report;
    const struct costed_function *function;
    struct annotated_cost cost;
    ARRAY(struct annotated_instruction) instructions; /* by address */
    ARRAY(struct annotated_loop) loops;     /* each before those inside it, and hotter ones first */
    ARRAY(struct annotated_source) sources; /* its own, and then the inlined ones, hotter first */
    struct warnings notes;
    struct pool *pool; /* its own; free it early if many are made */
};

/* `function` is one of report->costs. */
struct annotation annotation_build(struct report *report, const struct costed_function *function);
/* Its steps, each in the file that its name starts with. */
void instructions_list(struct annotation *annotation);
void loops_find(struct annotation *annotation);
void lines_gather(struct annotation *annotation);

static inline uint64_t counts_at(const uint64_t *counts, size_t event)
{
    return counts ? counts[event] : 0;
}

/* These make a list when it is first needed. */
void counts_add_one(struct annotation *annotation, uint64_t **sum, size_t event, uint64_t amount);
void counts_add(struct annotation *annotation, uint64_t **sum, const uint64_t *more);
void annotated_cost_add(struct annotation *annotation, struct annotated_cost *sum,
                        struct annotated_cost more);

/* The largest share, in percent, that it and its callees have of any of the function's events. */
double annotation_heat(const struct annotation *annotation, struct annotated_cost cost);
/* Whether a listing shows it: by the options, or else if its heat reaches `usual_least`. */
bool annotation_is_warm(const struct annotation *annotation, struct annotated_cost cost,
                        double usual_least);
/* The same for a source. An inlined function that only passes a call on is left out. */
bool annotation_shows(const struct annotation *annotation, const struct annotated_source *source);

#endif
