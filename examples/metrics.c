/* Metrics, and what to do about events that this machine cannot count. */
#include <stdio.h>
#include <tally/tally.h>

enum {
    ROOM = 16
};

int main(void)
{
    struct tally_set_opts opts = {
        .size = sizeof opts,
        .metrics = "ipc,branch",
        .flags = TALLY_SET_KEEP_REFUSED,
    };
    struct tally_error why;
    struct tally_set *set;
    if (tally_set_open(&set, &opts, &why) < 0 || tally_set_start(set, &why) < 0) {
        fprintf(stderr, "%s\n", why.message);
        return 1;
    }
    for (volatile int i = 0; i < 1000000; i++)
        continue;
    tally_set_stop(set, NULL);

    struct tally_metric metrics[ROOM];
    int count = tally_set_metrics(set, metrics, ROOM, NULL);
    for (int i = 0; i < count; i++) {
        if (metrics[i].quality == TALLY_QUALITY_NONE)
            printf("%-18s none: %s\n", metrics[i].name, metrics[i].reason);
        else
            printf("%-18s %.3g %s (%s)\n", metrics[i].name, metrics[i].value, metrics[i].unit,
                   tally_quality_name(metrics[i].quality));
    }
    tally_set_close(set);
    return 0;
}
