#include "output/csv.h"

#include "output/number.h"
#include "output/safe_text.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static void begin_field(struct csv *csv)
{
    if (csv->in_row)
        fputc(',', csv->file);
    csv->in_row = true;
}

void csv_text(struct csv *csv, const char *text)
{
    begin_field(csv);
    if (!text || !*text)
        return;
    bool quoted = strpbrk(text, ",;\"") != NULL;
    if (quoted)
        fputc('"', csv->file);
    if (strchr("=+-@", text[strspn(text, " ")]))
        fputc('\'', csv->file);
    for (const char *quote; (quote = strchr(text, '"')); text = quote + 1) {
        safe_print_part(csv->file, text, (size_t)(quote - text));
        fputs("\"\"", csv->file);
    }
    safe_print(csv->file, text);
    if (quoted)
        fputc('"', csv->file);
}

void csv_count(struct csv *csv, uint64_t count)
{
    begin_field(csv);
    fprintf(csv->file, "%" PRIu64, count);
}

void csv_real(struct csv *csv, double value)
{
    begin_field(csv);
    if (isfinite(value))
        fputs(number_plain(value).text, csv->file);
}

void csv_marks(struct csv *csv, const struct tally_reading *reading)
{
    csv_text(csv, reading->unit);
    csv_text(csv, tally_rings_name(reading->rings));
    csv_text(csv, tally_source_name(reading->source));
    csv_text(csv, tally_quality_name(reading->quality));
    csv_text(csv, reading->reason);
}

void csv_end_row(struct csv *csv)
{
    fputc('\n', csv->file);
    csv->in_row = false;
}
