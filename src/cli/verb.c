#include "cli/verb.h"

#include "base/array.h"
#include "base/suggest.h"
#include "base/text.h"
#include "output/safe_text.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int complain(const char *format, ...)
{
    char message[2048];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    fputs("tally: ", stderr);
    safe_print(stderr, message);
    fputc('\n', stderr);
    fflush(stderr);
    return EXIT_MISUSE;
}

int exit_status_of(int status, const struct tally_error *why)
{
    return status < 0 ? complain("%s", why->message) : EXIT_OK;
}

int finish_printing(void)
{
    struct tally_error why;
    return exit_status_of(output_close(&(struct output){ .file = stdout }, &why), &why);
}

static int explain_unknown(const struct verb *verb, const char *argument,
                           const struct option *options)
{
    struct tally_error why;
    if (strncmp(argument, "--", 2) != 0) {
        error_set(&why, TALLY_E_INVALID, "%s has no option -%c", verb->name, optopt);
    } else if (optopt) {
        error_set(&why, TALLY_E_INVALID, "%.*s takes no value", (int)strcspn(argument, "="),
                  argument);
    } else {
        char name[SUGGEST_LONGEST];
        snprintf(name, sizeof name, "%.*s", (int)strcspn(argument, "="), argument);
        error_set(&why, TALLY_E_INVALID, "%s has no option %s", verb->name, name);
        struct suggestions nearest = { .typed = name };
        for (; options->name; options++) {
            char known[SUGGEST_LONGEST];
            snprintf(known, sizeof known, "--%s", options->name);
            suggest_offer(&nearest, known);
        }
        if (suggest_append(&nearest, &why))
            return complain("%s", why.message);
    }
    return complain("%s; see tally %s --help", why.message, verb->name);
}

int next_option(const struct verb *verb, int argc, char **argv, const char *letters,
                const struct option *options)
{
    bool in_order = *letters == '+';
    char specification[128];
    snprintf(specification, sizeof specification, "%s:%s", in_order ? "+" : "", letters + in_order);

    int before = optind;
    int option = getopt_long(argc, argv, specification, options, NULL);
    if (option != '?' && option != ':')
        return option;

    const char *argument = argv[optind > before ? optind - 1 : optind];
    if (option == ':')
        exit(complain("%s needs a value; see tally %s --help", argument, verb->name));
    if (strcmp(argument, "--help") != 0 && strcmp(argument, "-h") != 0)
        exit(explain_unknown(verb, argument, options));
    fputs(verb->help, stdout);
    exit(finish_printing());
}

size_t option_choice(const char *option, const char *value, const char *const *choices,
                     size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (text_equal(value, choices[i]))
            return i;
    struct tally_error why;
    error_set(&why, TALLY_E_INVALID, "%s takes %s", option, choices[0]);
    for (size_t i = 1; i < count; i++)
        error_append(&why, "%s%s", i + 1 < count ? ", " : " or ", choices[i]);
    exit(complain("%s, not '%s'", why.message, value));
}

void option_check_output(const char *path)
{
    if (!output_replaces(path))
        return;
    char head[8] = "";
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    bool has_head = read(fd, head, sizeof head) == sizeof head;
    close(fd);
    bool is_program = memcmp(head, ELFMAG, SELFMAG) == 0;
    if (has_head && (is_program || memcmp(head, "PERFILE2", sizeof head) == 0))
        exit(complain("%s is a %s, which would be lost; name another file for the results", path,
                      is_program ? "program" : "recording"));
}

size_t option_format_among(const char *value, const char *output, const char *const *names,
                           size_t count)
{
    option_check_output(output);
    if (value)
        return option_choice("--format", value, names, count);
    const char *dot = output ? strrchr(output, '.') : NULL;
    for (size_t i = 0; dot && i < count; i++)
        if (text_equal(text_equal(dot, ".md") ? "markdown" : dot + 1, names[i]))
            return i;
    return 0;
}

enum format option_format(const char *value, const char *output)
{
    static const char *const names[] = { "table", "json", "csv" };
    return (enum format)option_format_among(value, output, names, COUNT_OF(names));
}

enum tally_backend option_backend(const char *value)
{
    static const char *const names[] = { "auto", "kernel", "soft", "registers" };
    return (enum tally_backend)(TALLY_BACKEND_AUTO +
                                option_choice("--backend", value, names, COUNT_OF(names)));
}

uint64_t option_number(const char *option, const char *value, uint64_t least, uint64_t most)
{
    uint64_t number;
    if (!text_to_u64(value, &number) || number < least || number > most)
        exit(complain("%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'", option,
                      least, most, value));
    return number;
}

void option_join(char **list, const char *value)
{
    char *joined;
    if (asprintf(&joined, "%s%s%s", *list ? *list : "", *list ? "," : "", value) < 0)
        exit(complain("out of memory"));
    free(*list);
    *list = joined;
}

void option_setting(char **settings, const char *key, const char *value)
{
    if (!key && !strchr(value, '='))
        exit(complain("--set takes KEY=VALUE, not '%s'", value));
    char *setting;
    if (asprintf(&setting, "%s%s%s", key ? key : "", key ? "=" : "", value) < 0)
        exit(complain("out of memory"));
    option_join(settings, setting);
    free(setting);
}
