/* Decodes the registers of one IBS op sample, on any machine. */
#include <inttypes.h>
#include <stdio.h>
#include <tally/ibs.h>

int main(void)
{
    struct tally_ibs_opts zen4 = { .size = sizeof zen4, .family = 0x19, .model = 0x11 };
    struct tally_error why;
    struct tally_ibs *ibs;
    if (tally_ibs_open(&ibs, &zen4, &why) < 0) {
        fprintf(stderr, "%s\n", why.message);
        return 1;
    }

    struct tally_ibs_registers registers = {
        .given = 1 << TALLY_IBS_DATA2 | 1 << TALLY_IBS_DATA3,
        .values = { [TALLY_IBS_DATA2] = 0x13, [TALLY_IBS_DATA3] = 0x19001160081 },
    };
    struct tally_ibs_sample sample;
    tally_ibs_decode(ibs, TALLY_IBS_OP, &registers, &sample);
    if (sample.source && sample.has & TALLY_IBS_HAS_LATENCY)
        printf("a load waited %" PRIu64 " cycles for %s\n", sample.latency, sample.source);

    struct tally_ibs_field field;
    for (size_t i = 0; tally_ibs_field(&sample, i, &field); i++)
        if (field.validity == TALLY_IBS_VALID && field.value)
            printf("  %s = %" PRIu64 "\n", field.name, field.value);

    uint64_t amount;
    for (size_t i = 0; i < tally_ibs_event_count(ibs); i++)
        if (tally_ibs_counts(&sample, i, &amount))
            printf("  %s += %" PRIu64 "\n", tally_ibs_event(ibs, i)->name, amount);

    tally_ibs_close(ibs);
    return 0;
}
