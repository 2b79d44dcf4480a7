/*
 * The chart, with logarithmic axes. A row has one speed and an intensity for each level, so it is
 * a line of dots, each of which belongs under the roof of its colour.
 */
#include "cli/roofline/model.h"

#include "output/number.h"
#include "output/safe_text.h"

#include <math.h>
#include <string.h>

enum {
    WIDTH = 980,
    LEFT = 64,
    RIGHT = 820,
    TOP = 64,
    BOTTOM = 524,
    KEY_TOP = 604,
    ROW_HEIGHT = 20,
    MOST_SHOWN = 24,
    LETTER_WIDTH = 7,
};

static const char style[] =
    "svg{font:12px system-ui,sans-serif}text{fill:#1f2328}.dim{fill:#656d76}"
    ".title{font-size:16px;font-weight:600}.end{text-anchor:end}.middle{text-anchor:middle}"
    ".grid{stroke:#eaecef}.frame{fill:none;stroke:#8c959f}"
    ".l1{color:#0072b2}.l2{color:#009e73}.llc{color:#c77c00}.memory{color:#cc3311}"
    ".compute{color:#424a53}.tinted{fill:currentColor}"
    ".roof{stroke:currentColor;stroke-width:2;fill:none}.lower{stroke-width:1;stroke-dasharray:6 4}"
    ".single{stroke-width:1;stroke-dasharray:1 3}"
    ".link{stroke:#afb8c1}.gap{stroke:currentColor;stroke-dasharray:2 3}"
    "circle{stroke:currentColor;stroke-width:1.5;fill:#fff}circle.tinted{fill:currentColor}"
    ".name{paint-order:stroke;stroke:#fff;stroke-width:3px}"
    ".rows:hover .row:not(:hover){opacity:.25}";

/* In powers of ten. */
struct axis {
    double least, most;
};

struct chart {
    FILE *file;
    const struct roofline *roofline;
    struct axis x, y;
    bool has_precision[2];
    double top_peak;
    size_t count;
    struct label {
        double x, y, width;
    } labels[MOST_SHOWN];
};

static void put_text(FILE *file, const char *text)
{
    for (size_t length; *text; text += length + (text[length] != '\0')) {
        length = strcspn(text, "<>&\"");
        safe_print_part(file, text, length);
        if (text[length])
            fprintf(file, "&#%d;", text[length]);
    }
}

static double x_of(const struct chart *chart, double intensity)
{
    return LEFT +
           (RIGHT - LEFT) * (log10(intensity) - chart->x.least) / (chart->x.most - chart->x.least);
}

static double y_of(const struct chart *chart, double gflops)
{
    return BOTTOM -
           (BOTTOM - TOP) * (log10(gflops) - chart->y.least) / (chart->y.most - chart->y.least);
}

static void include(struct axis *axis, double value)
{
    axis->least = fmin(axis->least, log10(value) - 0.3);
    axis->most = fmax(axis->most, log10(value) + 0.3);
}

static double intensity_of(const struct roofline_row *row, enum ceiling_kind level)
{
    return row->counts[WORK_FLOPS] / row->bytes[level];
}

/* A row that does next to no arithmetic would only stretch the axes. */
static bool has_dots(const struct roofline_row *row)
{
    return row->gflops > 1e-4 && intensity_of(row, row->tightest) > 1e-4;
}

static void choose_range(struct chart *chart)
{
    const struct roofline *roofline = chart->roofline;
    const struct ceiling *ceilings = roofline->ceilings.of;
    chart->x = chart->y = (struct axis){ INFINITY, -INFINITY };
    for (size_t i = 0; i < roofline->rows.count && chart->count < MOST_SHOWN; i++) {
        const struct roofline_row *row = &roofline->rows.items[chart->count++];
        if (!has_dots(row))
            continue;
        chart->has_precision[row->own_peak >= CEILING_SP_SCALAR] = true;
        include(&chart->x, fmin(intensity_of(row, row->tightest), 100));
        include(&chart->y, row->gflops);
    }
    chart->has_precision[0] |= !chart->has_precision[1];
    chart->has_precision[1] |= !roofline->command;
    for (size_t i = LEVEL_COUNT; i < CEILING_COUNT; i++)
        if (chart->has_precision[i >= CEILING_SP_SCALAR])
            chart->top_peak = fmax(chart->top_peak, ceilings[i].value);
    include(&chart->x, chart->top_peak / ceilings[CEILING_L1].value / 16);
    include(&chart->x, chart->top_peak / ceilings[CEILING_MEMORY].value * 16);
    include(&chart->y, chart->top_peak);
    include(&chart->y, 2 * ceilings[CEILING_MEMORY].value * pow(10, chart->x.least));
}

static void put_line(FILE *file, const char *class, double x1, double y1, double x2, double y2)
{
    fprintf(file, "<path class=\"%s\" d=\"M%.1f %.1fL%.1f %.1f\"/>\n", class, x1, y1, x2, y2);
}

static void put_label(FILE *file, const char *class, double x, double y, const char *text)
{
    fprintf(file, "<text class=\"%s\" x=\"%.1f\" y=\"%.1f\">", class, x, y);
    put_text(file, text);
    fputs("</text>\n", file);
}

/* A power of ten gets a line across the chart and a number; other values get a tick. */
static void draw_ticks(const struct chart *chart, double value, bool is_power)
{
    FILE *file = chart->file;
    const char *class = is_power ? "grid" : "frame";
    double x = x_of(chart, value), y = y_of(chart, value);
    if (x >= LEFT && x <= RIGHT) {
        put_line(file, class, x, is_power ? TOP : BOTTOM - 4, x, BOTTOM);
        if (is_power)
            put_label(file, "dim middle", x, BOTTOM + 18, number_plain(value).text);
    }
    if (y >= TOP && y <= BOTTOM) {
        put_line(file, class, LEFT, y, is_power ? RIGHT : LEFT + 4, y);
        if (is_power)
            put_label(file, "dim end", LEFT - 8, y + 4, number_plain(value).text);
    }
}

static void draw_axes(const struct chart *chart)
{
    FILE *file = chart->file;
    for (int power = -6; power < 9; power++)
        for (int digit = 1; digit < 10; digit++)
            draw_ticks(chart, digit * pow(10, power), digit == 1);
    fprintf(file, "<rect class=\"frame\" x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\"/>\n", LEFT,
            TOP, RIGHT - LEFT, BOTTOM - TOP);
    put_label(file, "middle", (LEFT + RIGHT) / 2.0, BOTTOM + 40,
              "FLOPs for each byte that a level moves");
    fprintf(file,
            "<text class=\"middle\" transform=\"translate(20 %d) rotate(-90)\">GFLOP/s</text>\n",
            (TOP + BOTTOM) / 2);
}

/* Up to a peak, and from where it enters the frame. Returns that intensity. */
static double draw_slope(const struct chart *chart, const char *class, double bandwidth,
                         double peak)
{
    double from = fmax(pow(10, chart->x.least), pow(10, chart->y.least) / bandwidth);
    put_line(chart->file, class, x_of(chart, from), y_of(chart, from * bandwidth),
             x_of(chart, peak / bandwidth), y_of(chart, peak));
    return from;
}

static void draw_roofs(const struct chart *chart)
{
    FILE *file = chart->file;
    const struct ceiling *ceilings = chart->roofline->ceilings.of;
    double angle = atan2(y_of(chart, 10) - y_of(chart, 1), x_of(chart, 10) - x_of(chart, 1));
    double labelled[LEVEL_COUNT];
    for (size_t level = 0; level < LEVEL_COUNT; level++) {
        double bandwidth = ceilings[level].value;
        fprintf(file, "<g class=\"%s\">\n", ceiling_names[level]);
        double from = draw_slope(chart, "roof", bandwidth, chart->top_peak);
        /* Where two roofs lie close, the lower one has its name underneath. */
        labelled[level] = y_of(chart, bandwidth);
        bool is_close = level && labelled[level] - labelled[level - 1] < 18;
        fprintf(file,
                "<text class=\"tinted\" transform=\"translate(%.1f %.1f) rotate(%.1f)\" x=\"16\" "
                "y=\"%d\">%s %s GB/s</text></g>\n",
                x_of(chart, from), y_of(chart, from * bandwidth), angle * 180 / M_PI,
                is_close ? 14 : -5, ceiling_names[level], number_real(bandwidth).text);
    }
    /* From the top down, so that a name can move out of the way of the one before. */
    double free_from = 0;
    bool is_drawn[CEILING_COUNT] = { false };
    for (;;) {
        size_t next = 0;
        for (size_t i = LEVEL_COUNT; i < CEILING_COUNT; i++)
            if (!is_drawn[i] && chart->has_precision[i >= CEILING_SP_SCALAR] &&
                ceilings[i].value > (next ? ceilings[next].value : 0))
                next = i;
        if (!next)
            break;
        is_drawn[next] = true;
        double peak = ceilings[next].value, y = y_of(chart, peak);
        put_line(file, free_from > 0 ? "compute roof lower" : "compute roof",
                 fmax(LEFT, x_of(chart, peak / ceilings[CEILING_L1].value)), y, RIGHT, y);
        free_from = fmax(y + 4, free_from + 14);
        put_label(file, "", RIGHT + 6, free_from,
                  words_of("%s %s GFLOP/s", ceiling_names[next], number_real(peak).text).text);
    }
}

/* The roofs of memory and of computing, for the rows that one thread ran. */
static void draw_single_roof(const struct chart *chart)
{
    const struct ceiling *single = chart->roofline->single.of;
    const struct ceiling *peaks =
        &single[chart->has_precision[1] ? CEILING_SP_SCALAR : CEILING_DP_SCALAR];
    double peak = fmax(peaks[1].value, peaks[2].value), bandwidth = single[CEILING_MEMORY].value;
    draw_slope(chart, "memory roof single", bandwidth, peak);
    put_line(chart->file, "compute roof single", x_of(chart, peak / bandwidth), y_of(chart, peak),
             RIGHT, y_of(chart, peak));
    put_label(chart->file, "dim end", RIGHT - 6, y_of(chart, peak) + 14, "one thread");
}

/* Beside the dot, and below any earlier name that is in the way. */
static void draw_name(struct chart *chart, size_t index, const char *name, double x, double y)
{
    double width = LETTER_WIDTH * (double)safe_print(NULL, name);
    struct label label = { fmin(x + 8, RIGHT - width), y + 17, width };
    for (size_t i = 0; i < index; i++) {
        const struct label *other = &chart->labels[i];
        if (fabs(other->y - label.y) < 13 && other->x < label.x + width &&
            label.x < other->x + other->width) {
            label.y = other->y + 13.5;
            i = SIZE_MAX;
        }
    }
    chart->labels[index] = label;
    put_label(chart->file, "name", label.x, label.y, name);
}

static void draw_dots(struct chart *chart, size_t index, const char *name)
{
    FILE *file = chart->file;
    const struct roofline_row *row = &chart->roofline->rows.items[index];
    double y = y_of(chart, row->gflops), x[LEVEL_COUNT], least = RIGHT, most = LEFT;
    for (enum ceiling_kind level = 0; level < LEVEL_COUNT; level++) {
        x[level] = x_of(chart, intensity_of(row, level));
        if (level == row->tightest)
            x[level] = fmin(x[level], RIGHT);
        if (x[level] >= LEFT && x[level] <= RIGHT) {
            least = fmin(least, x[level]);
            most = fmax(most, x[level]);
        }
    }
    put_line(file, "link", least, y, most, y);
    double bound = row->counts[WORK_FLOPS] / row->bound_seconds / 1e9;
    put_line(file, words_of("gap %s", row->bound_name).text, x[row->tightest], y, x[row->tightest],
             y_of(chart, bound));
    /* The tightest level's comes last, so that it lies on top. */
    for (size_t i = 1; i <= LEVEL_COUNT; i++) {
        enum ceiling_kind level = (row->tightest + i) % LEVEL_COUNT;
        if (x[level] < LEFT || x[level] > RIGHT)
            continue;
        fprintf(file, "<circle class=\"%s%s\" cx=\"%.1f\" cy=\"%.1f\" r=\"%s\"><title>",
                ceiling_names[level], i == LEVEL_COUNT ? " tinted" : "", x[level], y,
                i == LEVEL_COUNT ? "5" : "3");
        put_text(file, row->name);
        fprintf(file, "\n%s: %sB, %s FLOPs a byte</title></circle>\n", ceiling_names[level],
                number_si(row->bytes[level]).text, number_real(intensity_of(row, level)).text);
    }
    draw_name(chart, index, name, x[row->tightest], y);
}

/* A line of the table below the chart. */
static void draw_key(FILE *file, double y, const char *class, const struct row_texts *texts,
                     const char *bound)
{
    put_label(file, class, LEFT + 4, y, texts->name.text);
    const struct words right = words_of("%s end", class);
    put_label(file, right.text, 440, y, texts->time.text);
    put_label(file, right.text, 495, y, texts->threads.text);
    put_label(file, right.text, 560, y, texts->gflops.text);
    put_label(file, bound ? words_of("end tinted %s", bound).text : right.text, 625, y,
              texts->bound.text);
    put_label(file, right.text, 690, y, texts->reached.text);
    put_label(file, "dim", 710, y, texts->remark.text);
}

static void draw_row(struct chart *chart, size_t index)
{
    const struct roofline_row *row = &chart->roofline->rows.items[index];
    const struct row_texts texts = row_texts(chart->roofline, row);
    double y = KEY_TOP + ROW_HEIGHT * (double)(index + 1);
    fputs("<g class=\"row\">\n", chart->file);
    if (has_dots(row))
        draw_dots(chart, index, texts.name.text);
    fprintf(chart->file, "<rect x=\"%d\" y=\"%.0f\" width=\"%d\" height=\"%d\" fill=\"%s\"/>\n",
            LEFT, y - 14, WIDTH - 2 * LEFT, ROW_HEIGHT, index % 2 ? "#fff" : "#f6f8fa");
    draw_key(chart->file, y, "", &texts, row->bound_name);
    fputs("</g>\n", chart->file);
}

static void draw_heading(const struct chart *chart)
{
    const struct roofline *roofline = chart->roofline;
    const char *command = roofline->command ? roofline->command : "this machine";
    unsigned threads = roofline->ceilings.threads;
    put_label(chart->file, "title", LEFT, 28,
              words_of("Roofline of %s", words_cut(command, 90).text).text);
    struct words line = words_of("Ceilings of %u thread%s.", threads, threads == 1 ? "" : "s");
    if (chart->count)
        words_add(&line, " Each dot belongs under the roof of its colour, and the filled one is "
                         "nearest to its roof. Traffic beyond l1 is modelled.");
    put_label(chart->file, "dim", LEFT, 48, line.text);
}

void roofline_print_chart(const struct roofline *roofline, const struct output *out, bool as_page)
{
    FILE *file = out->file;
    struct chart chart = { .file = file, .roofline = roofline };
    choose_range(&chart);
    size_t height = chart.count ? KEY_TOP + ROW_HEIGHT * (chart.count + 1) : BOTTOM + 56;
    if (as_page)
        fputs("<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
              "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
              "<link rel=\"icon\" href=\"data:,\">\n<title>tally roofline</title>\n"
              "<style>body{max-width:1200px;margin:auto;font:14px system-ui,sans-serif}"
              "svg{width:100%;height:auto}p{margin:0 6.5% 1em}</style>\n",
              file);
    fprintf(file,
            "<svg%s width=\"%d\" height=\"%zu\" viewBox=\"0 0 %d %zu\">\n<style>%s</style>\n"
            "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
            as_page ? "" : " xmlns=\"http://www.w3.org/2000/svg\"", WIDTH, height, WIDTH, height,
            style);
    draw_heading(&chart);
    draw_axes(&chart);
    draw_roofs(&chart);
    if (roofline->single.threads)
        draw_single_roof(&chart);
    const struct row_texts titles = { .time = words_of("time"),
                                      .threads = words_of("threads"),
                                      .gflops = words_of("GFLOP/s"),
                                      .bound = words_of("bound"),
                                      .reached = words_of("reached") };
    if (chart.count)
        draw_key(file, KEY_TOP, "dim", &titles, NULL);
    fputs("<g class=\"rows\">\n", file);
    for (size_t i = 0; i < chart.count; i++)
        draw_row(&chart, i);
    fputs("</g>\n</svg>\n", file);
    for (size_t i = 0; as_page && i < roofline->notes.list.count; i++) {
        fputs("<p>Note: ", file);
        put_text(file, roofline->notes.list.items[i]);
        fputs(".</p>\n", file);
    }
    fputs(as_page ? "</html>\n" : "", file);
}
