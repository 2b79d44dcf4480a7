/* The text of a source file, unless it may differ from what was compiled. */
#ifndef TALLY_REPORT_ANNOTATE_SOURCE_FILE_H
#define TALLY_REPORT_ANNOTATE_SOURCE_FILE_H

#include "report/model/view.h"

enum source_state {
    SOURCE_FOUND,
    SOURCE_MISSING,
    SOURCE_CHANGED,
};

struct source_file {
    const char *path; /* where it was compiled */
    enum source_state state;
    const char *note;   /* what the reader should know of it, or NULL */
    const char **lines; /* without their ends; none unless it was found */
    size_t line_count;
};

/* For a file of one of the site's frames. It is read once, and lasts as long as the report. */
const struct source_file *source_file_of(struct report *report, const struct site *site,
                                         const char *file);

/* Counting from 1; NULL if it has no such line. */
static inline const char *source_file_line(const struct source_file *file, uint32_t number)
{
    return number && number <= file->line_count ? file->lines[number - 1] : NULL;
}

#endif
