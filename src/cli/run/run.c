/* tally run: runs a command with the PAPI drop-ins, and on the soft PMU serves its perf events. */
#include "cli/pmu_option.h"
#include "cli/repeatable.h"
#include "cli/supervisor.h"

#include "backend/soft/service.h"
#include "base/array.h"
#include "base/path_search.h"
#include "base/text.h"
#include "set/meter.h"
#include "set/set.h"

#include <fcntl.h>
#include <gelf.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* What a program's dynamic section says about PAPI. */
struct linkage {
    char soname[64]; /* "" if it names no libpapi */
    bool has_rpath;  /* DT_RPATH, which the loader puts before LD_LIBRARY_PATH */
};

/* Beside the command in a build tree, and among the libraries once installed. */
static int find_drop_ins(char *folder, struct tally_error *why)
{
    static const char *const places[] = { ".", BINDIR_TO_LIBDIR };
    char self[PATH_MAX];
    if (!realpath("/proc/self/exe", self))
        return fail_errno(why, "cannot tell where tally is installed");
    const char *home = dirname(self);
    char path[PATH_MAX];
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        snprintf(path, sizeof path, "%s/%s/tally-papi", home, places[i]);
        if (!realpath(path, folder))
            continue;
        if (strpbrk(folder, ":;"))
            return fail(why, TALLY_E_INVALID, "the loader takes no ':' or ';' in a path: %s",
                        folder);
        return 0;
    }
    return fail(why, TALLY_E_NOT_FOUND, "the PAPI drop-ins are missing from %s", path);
}

static void read_dynamic_section(Elf *elf, Elf_Scn *section, struct linkage *linkage)
{
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNAMIC)
        return;
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Dyn entry;
    for (int i = 0; data && gelf_getdyn(data, i, &entry); i++) {
        const char *name =
            entry.d_tag == DT_NEEDED ? elf_strptr(elf, header.sh_link, entry.d_un.d_val) : NULL;
        if (name && text_starts(name, "libpapi.so"))
            text_copy(linkage->soname, sizeof linkage->soname, name);
        linkage->has_rpath |= entry.d_tag == DT_RPATH;
    }
}

static void read_linkage(const char *path, struct linkage *linkage)
{
    int fd = eaccess(path, X_OK) == 0 ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (fd < 0)
        return;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));)
        read_dynamic_section(elf, section, linkage);
    elf_end(elf);
    close(fd);
}

static struct linkage linkage_of(const char *word)
{
    struct linkage linkage = { 0 };
    char path[PATH_MAX];
    read_linkage(path_search(path, word) == 0 ? path : word, &linkage);
    return linkage;
}

static int prepend(const char *variable, const char *path, struct tally_error *why)
{
    const char *rest = command_getenv(variable);
    char *value;
    if (asprintf(&value, "%s%s%s", path, rest && *rest ? ":" : "", rest ? rest : "") < 0)
        return fail_memory(why);
    command_setenv(variable, value);
    free(value);
    return 0;
}

/* The program may come after a launcher and its options, so any word may name it. */
static int prepare_loader(char *const *command, bool is_served, struct tally_error *why)
{
    char folder[PATH_MAX];
    int status = find_drop_ins(folder, why);
    if (status == 0 && is_served && !command_getenv("PAPI_CSV_EVENT_FILE")) {
        char presets[PATH_MAX];
        snprintf(presets, sizeof presets, "%s/served-presets.csv", folder);
        command_setenv("PAPI_CSV_EVENT_FILE", presets);
    }
    struct linkage linkage = { 0 };
    char *const *word = command;
    while (status == 0 && *word && !*linkage.soname)
        linkage = linkage_of(*word++);
    if (status == 0 && *linkage.soname) {
        char drop_in[PATH_MAX];
        snprintf(drop_in, sizeof drop_in, "%s/%s", folder, linkage.soname);
        if (access(drop_in, R_OK) < 0)
            return fail(
                why, TALLY_E_UNSUPPORTED,
                "%s needs %s, and tally stands in for libpapi.so.6.0 and 7.0 to 7.2; rebuild it "
                "with the flags of 'pkg-config --cflags --libs tally-papi'",
                word[-1], linkage.soname);
        if (linkage.has_rpath && strchr(drop_in, ' '))
            return fail(why, TALLY_E_INVALID,
                        "%s has an RPATH, and the loader cannot preload a path with a space: %s",
                        word[-1], drop_in);
        if (linkage.has_rpath)
            status = prepend("LD_PRELOAD", drop_in, why);
    }
    return status < 0 ? status : prepend("LD_LIBRARY_PATH", folder, why);
}

static void describe_service(const struct session *served, bool is_quiet)
{
    struct words text = { 0 };
    soft_describe_service(served, &text);
    if (text.length && !is_quiet)
        fprintf(stderr, "tally: %s\n", text.text);
    if (soft_service_failure(served))
        fprintf(stderr, "tally: some events had no count: %s\n", soft_service_failure(served));
}

static int run_command(char *const *command, const struct tally_set_opts *opts)
{
    struct tally_error why;
    struct supervisor supervisor;
    if (supervisor_open(&supervisor, &why) < 0)
        return complain("%s", why.message);
    struct tally_set *set;
    int status = tally_set_open(&set, opts, &why);
    struct session *served = status == 0 && set_translates(set) ? set->parts->session : NULL;
    if (served)
        soft_serve(served);
    if (status == 0)
        status = supervisor_launch(&supervisor, set, command, NULL, &why);
    if (status == 0) {
        supervisor_wait(&supervisor, NO_DEADLINE, -1);
        repeatable_report(set);
        const char *quiet = command_getenv("TALLY_QUIET");
        if (served)
            describe_service(served, quiet && *quiet && !text_equal(quiet, "0"));
    }
    int exit_status = exit_status_of(status, &why);
    tally_set_close(set);
    supervisor_close(&supervisor);
    return supervisor.exit_status ? supervisor.exit_status : exit_status;
}

static int run(struct command_line *line)
{
    const char *backend_name = NULL;
    struct tally_set_opts opts = { .size = sizeof opts, .scope = TALLY_SCOPE_COMMAND };
    struct pmu_choice pmu = { 0 };
    bool quiet = false;
    const struct option_spec specs[] = {
        { "backend", .text = &backend_name, .backend = &opts.backend },
        PMU_OPTIONS(&pmu),
        { "set", .settings = &opts.settings },
        REPEATABLE_OPTIONS,
        { "quiet", 'q', .flag = &quiet },
        { 0 },
    };
    options_parse(line, specs, NULL);
    option_require(*line->operands, "name a command, as in: tally run -- ./program");
    pmu_choice_apply(&pmu, &opts, NULL);
    option_require(pmu.model || !opts.settings, "--set goes with --pmu");
    const char *simulated = pmu.model ? strchr(opts.settings, '=') + 1 : NULL;
    opts.settings = NULL;
    repeatable_apply(&opts);
    if (opts.backend == TALLY_BACKEND_SOFT) {
        opts.events = "instructions";
        backend_name = "soft";
    }
    if (backend_name)
        command_setenv("TALLY_BACKEND", backend_name);
    if (simulated)
        command_setenv("TALLY_PMU", simulated);
    if (quiet)
        command_setenv("TALLY_QUIET", "1");
    struct tally_error why;
    if (prepare_loader(line->operands, opts.backend == TALLY_BACKEND_SOFT, &why) < 0)
        return complain("%s", why.message);
    return run_command(line->operands, &opts);
}

const struct verb run_verb = {
    .name = "run",
    .summary = "give counters to a program that uses PAPI or perf_event_open",
    .help =
        "usage: tally run [OPTIONS] -- COMMAND [ARGUMENT...]\n\n"
        "Runs a command so that it, and all that it starts, load tally in place of\n"
        "libpapi.so.6.0, 7.0, 7.1 or 7.2. Exits as the command does.\n\n"
        "      --backend NAME     auto, kernel or soft. With soft, the soft PMU also serves the\n"
        "                         hardware and cache events that the command opens "
        "itself\n" PMU_HELP
        "      --set KEY=VALUE    ... with this setting, such as l1d=16k,4,64\n" REPEATABLE_HELP
        "  -q, --quiet            do not say when a count comes from software or a model\n\n"
        "Examples:\n"
        "  tally run -- papi_avail -a\n"
        "  tally run --backend soft -- perf stat -e instructions,branches -- ./program\n",
    .runs_command = true,
    .run = run,
};
