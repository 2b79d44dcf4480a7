/*
 * Prints a line for each sample of a recording: its event and its stack.
 *
 *     cc stacks.c $(pkg-config --cflags --libs tally-report) -o stacks && ./stacks perf.data
 */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <tally/recording.h>
#include <tally/symbols.h>

static void print_frame(const struct tally_frame *frame)
{
    if (frame->function)
        printf(" %s", frame->function);
    else
        printf(" %s+0x%" PRIx64, frame->dso, frame->offset);
    if (frame->file) {
        const char *slash = strrchr(frame->file, '/');
        printf(" (%s:%" PRIu32 ")", slash ? slash + 1 : frame->file, frame->line);
    }
}

static int print_samples(struct tally_samples *samples, struct tally_symbols *symbols,
                         struct tally_error *why)
{
    const struct tally_record *record;
    int status;
    while ((status = tally_samples_next_record(samples, &record, why)) > 0) {
        if (tally_symbols_follow(symbols, record, why) < 0)
            return why->code;
        if (record->kind != TALLY_RECORD_SAMPLE)
            continue;
        const struct tally_frame *frames;
        size_t count;
        if (tally_symbols_frames(symbols, &record->sample, &frames, &count, why) < 0)
            return why->code;
        fputs(tally_samples_event(samples, record->sample.event)->name, stdout);
        for (size_t i = 0; i < count; i++) {
            print_frame(&frames[i]);
            fputs(i + 1 < count ? " <" : "\n", stdout);
        }
    }
    return status;
}

int main(int argc, char **argv)
{
    struct tally_error why;
    struct tally_samples *samples;
    struct tally_symbols *symbols = NULL;
    struct tally_recording_opts file = { .size = sizeof file,
                                         .path = argc > 1 ? argv[1] : "perf.data" };
    int status = tally_recording_open(&samples, &file, &why);
    if (status == 0) {
        struct tally_symbols_opts names = { .size = sizeof names,
                                            .origin = tally_samples_origin(samples),
                                            .flags = TALLY_SYMBOLS_LINES | TALLY_SYMBOLS_INLINED };
        status = tally_symbols_open(&symbols, &names, &why);
    }
    if (status == 0)
        status = print_samples(samples, symbols, &why);
    if (status < 0)
        fprintf(stderr, "%s\n", why.message);
    tally_symbols_close(symbols);
    tally_samples_close(samples);
    return status < 0;
}
