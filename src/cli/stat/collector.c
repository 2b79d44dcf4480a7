#include "cli/stat/collector.h"

#include "results/accumulate.h"
#include "results/read.h"

#include <unistd.h>

int regions_collect(struct result *run, int channel, struct tally_error *why)
{
    if (channel < 0)
        return 0;
    FILE *file = fdopen(channel, "r");
    if (!file) {
        close(channel);
        return fail_memory(why);
    }
    int status = 0;
    while (status == 0 && ungetc(getc(file), file) != EOF) {
        struct result process;
        struct tally_error cause;
        if (result_read(&process, file, &cause) < 0)
            result_warn(run, "one process's regions are lost: %s", cause.message);
        else
            status = result_accumulate(run, &process, ADD_PROCESS, why);
        result_free(&process);
        while (getc(file) > 0)
            continue;
    }
    fclose(file);
    return status;
}
