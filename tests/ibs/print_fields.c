/* Prints every field of every IBS sample in a recording, through the public libraries alone. */
#include <inttypes.h>
#include <stdio.h>
#include <tally/ibs.h>
#include <tally/recording.h>

static void print(const struct tally_ibs_sample *ibs)
{
    static const char *const validities[] = { "valid", "stale", "erratum", "missing" };
    struct tally_ibs_field field;
    fputs(ibs->kind == TALLY_IBS_OP ? "op" : "fetch", stdout);
    for (size_t i = 0; tally_ibs_field(ibs, i, &field); i++)
        printf(" %s,%s,%" PRIu64 ",%" PRIu64, field.name, validities[field.validity], field.value,
               field.bits);
    putchar('\n');
}

int main(int argc, char **argv)
{
    struct tally_recording_opts opts = { .size = sizeof opts, .path = argv[argc - 1] };
    struct tally_error why;
    struct tally_samples *samples;
    const struct tally_sample *sample;
    int status = tally_recording_open(&samples, &opts, &why);
    while (status >= 0 && (status = tally_samples_next(samples, &sample, &why)) > 0)
        if (sample->fields & TALLY_SAMPLE_IBS)
            print(sample->ibs);
    if (status < 0)
        fprintf(stderr, "%s\n", why.message);
    tally_samples_close(samples);
    return status < 0;
}
