#include "base/suggest.h"
#include "cli/verb.h"

#include <signal.h>
#include <string.h>

/* The build lists the folders beside this file in verbs.inc. */
#define VERB(name) extern const struct verb name##_verb;
#include "verbs.inc"
#undef VERB

static const struct verb *const verbs[] = {
#define VERB(name) &name##_verb,
#include "verbs.inc"
#undef VERB
    NULL
};

static void print_help(FILE *file)
{
    fputs("usage: tally VERB [OPTIONS]\n\n"
          "Counts and samples what the processor did. Start with: tally stat -- COMMAND\n\n",
          file);
    for (const struct verb *const *verb = verbs; *verb; verb++)
        fprintf(file, "  %-9s %s\n", (*verb)->name, (*verb)->summary);
    fputs("\nEach verb explains itself with --help.\n", file);
}

static const struct verb *find_verb(const char *name)
{
    struct suggestions nearest = { .typed = name };
    for (const struct verb *const *verb = verbs; *verb; verb++) {
        if (strcmp((*verb)->name, name) == 0)
            return *verb;
        suggest_offer(&nearest, (*verb)->name);
    }
    struct tally_error why;
    error_set(&why, TALLY_E_NOT_FOUND, "there is no verb '%.200s'", name);
    if (!suggest_append(&nearest, &why))
        error_append(&why, "; see tally --help");
    complain("%s", why.message);
    return NULL;
}

static void do_nothing(int signal)
{
    (void)signal;
}

/* Past the limit on a file's size, a write is to fail and not to kill. Unlike ignoring the signal,
 * a handler does not pass to a command that we run. */
static void survive_large_files(void)
{
    struct sigaction earlier;
    if (sigaction(SIGXFSZ, NULL, &earlier) == 0 && earlier.sa_handler == SIG_DFL)
        signal(SIGXFSZ, do_nothing);
}

int main(int argc, char **argv)
{
    /* Results go to standard error too, and should not take a system call a character. */
    static char error_buffer[BUFSIZ];
    setvbuf(stderr, error_buffer, _IOLBF, sizeof error_buffer);
    survive_large_files();

    if (argc < 2) {
        print_help(stderr);
        return EXIT_MISUSE;
    }
    if (strcmp(argv[1], "--version") == 0) {
        printf("tally %s\n", tally_version());
        return finish_printing();
    }
    bool help = strcmp(argv[1], "help") == 0 || strcmp(argv[1], "--help") == 0 ||
                strcmp(argv[1], "-h") == 0;
    if (help && argc == 2) {
        print_help(stdout);
        return finish_printing();
    }
    const struct verb *verb = find_verb(argv[help ? 2 : 1]);
    if (!verb)
        return EXIT_MISUSE;
    if (!help)
        return verb->run(
            &(struct command_line){ .verb = verb, .argc = argc - 1, .argv = argv + 1 });
    fputs(verb->help, stdout);
    return finish_printing();
}
