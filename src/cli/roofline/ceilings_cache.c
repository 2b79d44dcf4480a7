/* Ceilings are kept in the cache's folder: a file for each machine and number of threads. */
#include "base/cache_folder.h"
#include "base/processor.h"
#include "base/system_files.h"
#include "base/text.h"
#include "cli/roofline/ceilings.h"
#include "output/number.h"
#include "output/output.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <tally/tally.h>
#include <time.h>
#include <unistd.h>

enum {
    KEPT_SECONDS = 7 * 24 * 3600,
    KEPT_SECONDS_IF_DISTURBED = 600,
};

/* The nodes of a cluster share a home folder, and a virtual machine can move. */
static bool name_file(char path[PATH_MAX], unsigned threads)
{
    struct processor processor;
    char host[256] = "";
    if (!cache_folder(path, PATH_MAX - 64, "ceilings", true) ||
        processor_read(&processor, NULL) < 0)
        return false;
    gethostname(host, sizeof host - 1);
    const char *const parts[] = { tally_version(), host, processor.id, processor.name,
                                  processor.features };
    uint64_t hash = 0;
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        hash = 31 * hash + text_hash(parts[i]);
    snprintf(path + strlen(path), 64, "/%016" PRIx64 "-%u-of-%u", hash, threads,
             ceilings_cpu_count());
    return true;
}

/* Each line is a ceiling's name, value and bits. A last one may say "disturbed". */
static bool load(struct ceilings *ceilings, const char *path)
{
    char text[1024];
    struct stat file;
    if (stat(path, &file) < 0 || sysfile_text(NULL, text, sizeof text, "%s", path) <= 0)
        return false;
    char *at = text;
    for (enum ceiling_kind i = 0; i < CEILING_COUNT; i++) {
        at += strspn(at, "\n");
        if (!text_starts(at, ceiling_names[i]))
            return false;
        double value = text_to_double(at + strlen(ceiling_names[i]), &at);
        ceilings->of[i] = (struct ceiling){ value, (unsigned)strtoul(at, &at, 10) };
        bool may_lack = i == CEILING_DP_FMA || i == CEILING_SP_FMA;
        if (!isfinite(value) || value < 0 || (value == 0 && !may_lack))
            return false;
    }
    ceilings->is_disturbed = strstr(at, "disturbed");
    return time(NULL) - file.st_mtime <
           (ceilings->is_disturbed ? KEPT_SECONDS_IF_DISTURBED : KEPT_SECONDS);
}

static void keep(const struct ceilings *ceilings, const char *path)
{
    struct output out;
    if (output_open(&out, path, NULL, NULL) < 0)
        return;
    for (size_t i = 0; i < CEILING_COUNT; i++)
        fprintf(out.file, "%s %s %u\n", ceiling_names[i], number_plain(ceilings->of[i].value).text,
                ceilings->of[i].bits);
    fputs(ceilings->is_disturbed ? "disturbed\n" : "", out.file);
    output_close(&out, NULL);
}

int ceilings_get(struct ceilings *ceilings, unsigned threads, bool afresh, struct tally_error *why)
{
    char path[PATH_MAX];
    bool has_file = name_file(path, threads);
    *ceilings = (struct ceilings){ .threads = threads, .was_kept = true };
    if (has_file && !afresh && load(ceilings, path))
        return 0;
    int status = ceilings_measure(ceilings, threads, why);
    if (status == 0 && has_file)
        keep(ceilings, path);
    return status;
}
