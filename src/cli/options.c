#include "cli/options.h"

#include "base/suggest.h"
#include "base/text.h"
#include "base/words.h"

#include <elf.h>
#include <fcntl.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_OPTIONS = 64,
    FIRST_CODE = 256 /* of the options without a letter */
};

/* A verb's tables in getopt's form. */
struct option_index {
    struct option names[MOST_OPTIONS + 1];
    struct words letters;
    const struct option_spec *by_code[FIRST_CODE + MOST_OPTIONS];
};

/* Like the arguments themselves, what is made from them is never freed. */
static struct arena lasting;

char *option_copy(const char *text, size_t length)
{
    char *copy = arena_alloc(&lasting, length + 1, 1);
    option_require(copy, "out of memory");
    return strncpy(copy, text, length);
}

/* A list's room doubles, so that many values take no more than linear memory. */
static size_t room_for(size_t length)
{
    return (size_t)2 << (63 - __builtin_clzll(length | 1));
}

static void append(const char **list, const char *separator, const char *value)
{
    size_t used = strlen(*list);
    size_t length = used + strlen(separator) + strlen(value);
    char *text = length >= room_for(used) ? option_copy(*list, room_for(length)) : (char *)*list;
    stpcpy(stpcpy(text + used, separator), value);
    *list = text;
}

void option_join(const char **list, const char *value)
{
    if (*list)
        append(list, ",", value);
    else
        *list = option_copy(value, room_for(strlen(value)));
}

void option_setting(const char **settings, const char *key, const char *value)
{
    option_join(settings, key);
    append(settings, "=", value);
}

const char *options_join_operands(const struct command_line *line)
{
    const char *list = NULL;
    for (char **operand = line->operands; *operand; operand++)
        option_join(&list, *operand);
    return list;
}

void option_require(bool holds, const char *complaint)
{
    if (!holds)
        exit(complain("%s", complaint));
}

size_t option_choice(const char *option, const char *value, const char *choices)
{
    int position = list_find(choices, value);
    if (position >= 0)
        return (size_t)position;
    struct words others = { 0 };
    for (const char *comma; (comma = strchr(choices, ',')); choices = comma + 1)
        words_format(&others, "%s%.*s", others.length ? ", " : "", (int)(comma - choices), choices);
    exit(complain("%s takes %s or %s, not '%s'", option, others.text, choices, value));
}

static enum tally_backend option_backend(const char *value)
{
    return (enum tally_backend)(TALLY_BACKEND_AUTO +
                                option_choice("--backend", value, "auto,kernel,soft,registers"));
}

uint64_t option_number(const char *option, const char *value, uint64_t least, uint64_t most)
{
    uint64_t number;
    if (!text_to_u64(value, &number) || number < least || number > most)
        exit(complain("%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'", option,
                      least, most, value));
    return number;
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

static size_t choose_format(const struct command_line *line)
{
    option_check_output(line->output);
    if (line->format_name)
        return option_choice("--format", line->format_name, line->verb->formats);
    const char *dot = line->output ? strrchr(line->output, '.') : NULL;
    int position =
        dot ? list_find(line->verb->formats, text_equal(dot, ".md") ? "markdown" : dot + 1) : 0;
    return position < 0 ? 0 : (size_t)position;
}

static bool takes_value(const struct option_spec *spec)
{
    return spec->text || spec->list || spec->settings || spec->backend || spec->take ||
           spec->number;
}

static void add_to_index(struct option_index *index, const struct option_spec *spec)
{
    int count = 0;
    while (index->names[count].name)
        count++;
    for (; spec->name || spec->letter; spec++) {
        int code = spec->letter ? spec->letter : FIRST_CODE + count;
        if (spec->letter)
            words_format(&index->letters, "%c%s", code, takes_value(spec) ? ":" : "");
        if (spec->name)
            index->names[count++] = (struct option){ spec->name, takes_value(spec), NULL, code };
        if (!index->by_code[code])
            index->by_code[code] = spec;
    }
    if (spec->more)
        add_to_index(index, spec->more);
}

static void take_option(const struct option_spec *spec, const char *value, void *context)
{
    if (spec->once && *spec->text)
        exit(complain("give --%s only once", spec->name));
    if (spec->text)
        *spec->text = value;
    if (spec->list)
        option_join(spec->list, value);
    if (spec->settings && strcmp(spec->name, "set") != 0)
        option_setting(spec->settings, spec->name, value);
    else if (spec->settings && strchr(value, '='))
        option_join(spec->settings, value);
    else if (spec->settings)
        exit(complain("--set takes KEY=VALUE, not '%s'", value));
    if (spec->backend)
        *spec->backend = option_backend(value);
    if (spec->take)
        spec->take(context, value);
    if (spec->number)
        *spec->number =
            option_number(words_of("--%s", spec->name).text, value, spec->least, spec->most);
    if (spec->flag)
        *spec->flag = true;
    if (spec->given)
        *spec->given = spec->name;
}

/* Answers an argument that getopt refused, and returns the exit status. */
static int answer_unknown(const struct verb *verb, const char *argument, const struct option *names)
{
    if (strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0) {
        fputs(verb->help, stdout);
        return finish_printing();
    }
    struct tally_error why;
    struct words name = words_of("%.*s", (int)strcspn(argument, "="), argument);
    if (strncmp(argument, "--", 2) != 0) {
        error_set(&why, TALLY_E_INVALID, "%s has no option -%c", verb->name, optopt);
    } else if (optopt) {
        error_set(&why, TALLY_E_INVALID, "%s takes no value", name.text);
    } else {
        error_set(&why, TALLY_E_INVALID, "%s has no option %s", verb->name, name.text);
        struct suggestions nearest = { .typed = name.text };
        for (; names->name; names++)
            suggest_offer(&nearest, words_of("--%s", names->name).text);
        if (suggest_append(&nearest, &why))
            return complain("%s", why.message);
    }
    return complain("%s; see tally %s --help", why.message, verb->name);
}

void options_parse(struct command_line *line, const struct option_spec *specs, void *context)
{
    const struct verb *verb = line->verb;
    const struct option_spec with_output[] = {
        { "output", 'o', .text = &line->output },
        { "format", .text = &line->format_name },
        { .more = specs },
    };
    struct option_index index = { .letters = words_of("%s:", verb->runs_command ? "+" : "") };
    add_to_index(&index, verb->formats ? with_output : specs);
    for (;;) {
        int before = optind;
        int code = getopt_long(line->argc, line->argv, index.letters.text, index.names, NULL);
        if (code < 0)
            break;
        const char *argument = line->argv[optind > before ? optind - 1 : optind];
        if (code == ':')
            exit(complain("%s needs a value; see tally %s --help", argument, verb->name));
        if (code == '?')
            exit(answer_unknown(verb, argument, index.names));
        take_option(index.by_code[code], optarg, context);
    }
    line->operands = line->argv + optind;
    line->format = verb->formats ? choose_format(line) : 0;
}
