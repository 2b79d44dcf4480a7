#include "catalog/event_options.h"

#include "base/array.h"
#include "base/cpus.h"
#include "base/error.h"
#include "base/text.h"
#include "base/words.h"
#include "catalog/perf_names.h"

#include <inttypes.h>
#include <linux/perf_event.h>
#include <string.h>

enum {
    MOST_PRECISE = 3,
    LARGEST_STACK_SIZE = 65528,
    /* A term's or qualifier's parser returns this, 0 for one that it does not know, or an error. */
    TAKEN = 1,
};

bool event_is_modifiers(const char *text)
{
    /* b asks perf to count through BPF, and X not to regroup. Neither changes what is counted. */
    return !text[strspn(text, "ukhIGHpPDeWSbX:")];
}

int event_add_modifiers(struct event_options *options, const char *letters, struct tally_error *why)
{
    if (!event_is_modifiers(letters))
        return fail(why, TALLY_E_INVALID,
                    "'%s' is not a modifier; there are u (user), k (kernel), G (guest), H (host), "
                    "I (not idle), p and P (precise), D (pinned), e (exclusive), W (weak group) "
                    "and S (sample the group)",
                    letters);
    uint8_t precision = 0;
    for (const char *letter = letters; *letter; letter++) {
        options->rings |= *letter == 'u'   ? TALLY_RING_USER
                          : *letter == 'k' ? TALLY_RING_KERNEL
                                           : 0U;
        options->hypervisor |= *letter == 'h';
        options->guest |= *letter == 'G';
        options->host |= *letter == 'H';
        options->not_idle |= *letter == 'I';
        options->pinned |= *letter == 'D';
        options->exclusive |= *letter == 'e';
        options->weak |= *letter == 'W';
        options->reads_group |= *letter == 'S';
        options->most_precise |= *letter == 'P';
        if (*letter == 'p' && precision < MOST_PRECISE)
            precision++;
    }
    if (precision > options->precision)
        options->precision = precision;
    return 0;
}

struct event_name event_take_modifiers(struct event_options *options, const char *spelling)
{
    const char *end = strchrnul(spelling, ':');
    while (*end && !event_is_modifiers(end))
        end = strchrnul(end + 1, ':');
    if (options)
        event_add_modifiers(options, end, NULL);
    struct event_name name = { 0 };
    size_t length = (size_t)(end - spelling);
    memcpy(name.text, spelling, length < EVENT_NAME_LONGEST ? length : EVENT_NAME_LONGEST);
    return name;
}

int event_perf_type(const char *spelling)
{
    uint32_t type;
    uint64_t config;
    if (strpbrk(spelling, "./"))
        return -1;
    return perf_name_lookup(event_take_modifiers(NULL, spelling).text, &type, &config) ? (int)type
                                                                                       : -1;
}

const char *event_terms_start(const char *name, size_t length)
{
    /* The slash of mem:ADDRESS/LENGTH opens nothing. */
    const char *slash = memchr(name, '/', length);
    if (slash && slash[1] >= '0' && slash[1] <= '9' && text_starts(name, "mem:"))
        return memchr(slash + 1, '/', length - (size_t)(slash + 1 - name));
    return slash;
}

/* The first of `stops` that is not inside quotes, or the end of the text. */
static const char *find_unquoted(const char *text, const char *stops)
{
    for (; *text && !strchr(stops, *text); text++)
        if ((*text == '\'' || *text == '"') && !*(text = strchrnul(text + 1, *text)))
            break;
    return text;
}

const char *event_terms_end(const char *start)
{
    const char *end = find_unquoted(start + 1, "/");
    return *end ? end : NULL;
}

/* KEY or KEY=VALUE, from between the slashes or the colons of a name. */
struct name_term {
    char text[EVENT_NAME_LONGEST + 1];
    const char *key;
    const char *value; /* NULL if there is none */
    struct tally_error *why;
};

static void split_term(struct name_term *term, const char *start, const char *end)
{
    text_copy(term->text, (size_t)(end - start) + 1, start);
    char *rest = term->text;
    term->key = text_trim(strsep(&rest, "="));
    term->value = rest = rest ? text_trim(rest) : NULL;
    size_t length = rest ? strlen(rest) : 0;
    if (length >= 2 && strchr("'\"", *rest) && rest[length - 1] == *rest) {
        rest[length - 1] = '\0';
        term->value = rest + 1;
    }
}

static bool is(const struct name_term *term, const char *key)
{
    return text_equal(term->key, key);
}

static int take_number(const struct name_term *term, uint64_t *number, uint64_t least,
                       uint64_t most)
{
    if (term->value && text_to_u64(term->value, number) && *number >= least && *number <= most)
        return TAKEN;
    return fail(term->why, TALLY_E_INVALID, "%s takes a number from %" PRIu64 " to %" PRIu64,
                term->key, least, most);
}

/* libpfm4 also reads y, t, n and f. */
static int take_flag(const struct name_term *term, bool *flag)
{
    const char *value = term->value ? term->value : "1";
    if (strlen(value) != 1 || !strchr("1yt0nf", text_lower(*value)))
        return fail(term->why, TALLY_E_INVALID, "%s takes 0 or 1", term->key);
    *flag = strchr("1yt", text_lower(*value)) != NULL;
    return TAKEN;
}

/* Those that perf and libpfm4 spell alike. */
static int take_common_term(struct event_options *options, const struct name_term *term)
{
    if (is(term, "period") || is(term, "freq")) {
        options->period = options->frequency = 0;
        return take_number(term, is(term, "freq") ? &options->frequency : &options->period, 1,
                           INT64_MAX);
    }
    if (!is(term, "cpu"))
        return 0;
    if (term->value && text_starts(term->value, "cpu_") &&
        text_copy(options->cpus_of, sizeof options->cpus_of, term->value))
        return TAKEN;
    uint64_t cpu = 0;
    int status = take_number(term, &cpu, 0, CPUS_MOST - 1);
    options->on_one_cpu = true;
    options->cpu = (int)cpu;
    return status;
}

static int take_call_graph(struct event_options *options, const struct name_term *term)
{
    /* tally does not read call stacks from branch records; unwinding gives the same callers. */
    static const enum call_graph forms[] = { CALL_GRAPH_FRAME_POINTERS, CALL_GRAPH_DWARF,
                                             CALL_GRAPH_DWARF, CALL_GRAPH_NONE, CALL_GRAPH_NONE };
    int form = term->value ? list_find("fp,dwarf,lbr,no,none", term->value) : -1;
    if (form < 0)
        return fail(term->why, TALLY_E_INVALID, "call-graph takes fp, dwarf or no");
    options->call_graph = forms[form];
    return TAKEN;
}

static int take_branch_type(struct event_options *options, const struct name_term *term)
{
    static const struct {
        const char *name;
        uint64_t bits;
    } types[] = {
        { "no", 0 },
        { "any", PERF_SAMPLE_BRANCH_ANY },
        { "any_call", PERF_SAMPLE_BRANCH_ANY_CALL },
        { "any_ret", PERF_SAMPLE_BRANCH_ANY_RETURN },
        { "call", PERF_SAMPLE_BRANCH_CALL },
        { "cond", PERF_SAMPLE_BRANCH_COND },
        { "ind_call", PERF_SAMPLE_BRANCH_IND_CALL },
        { "ind_jmp", PERF_SAMPLE_BRANCH_IND_JUMP },
        { "u", PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_USER },
        { "k", PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_KERNEL },
    };
    for (size_t i = 0; term->value && i < COUNT_OF(types); i++) {
        if (text_equal(term->value, types[i].name)) {
            options->chooses_branches = true;
            options->branch_types = types[i].bits;
            return TAKEN;
        }
    }
    error_set(term->why, TALLY_E_INVALID, "branch_type takes one of:");
    for (size_t i = 0; i < COUNT_OF(types); i++)
        error_append(term->why, " %s", types[i].name);
    return TALLY_E_INVALID;
}

static int take_perf_term(struct event_options *options, const struct name_term *term, char *label)
{
    uint64_t number = 0;
    bool flag = false;
    int status = TAKEN;
    if (is(term, "name")) {
        if (!term->value || !*term->value)
            return fail(term->why, TALLY_E_INVALID, "name takes a label, as in name=misses");
        text_copy(label, EVENT_NAME_LONGEST + 1, term->value);
    } else if (is(term, "call-graph")) {
        status = take_call_graph(options, term);
    } else if (is(term, "stack-size")) {
        status = take_number(term, &number, 1, LARGEST_STACK_SIZE);
        options->stack_size = (uint32_t)number;
    } else if (is(term, "max-stack")) {
        status = take_number(term, &number, 0, UINT16_MAX);
        options->max_stack = (uint16_t)number;
    } else if (is(term, "branch_type")) {
        status = take_branch_type(options, term);
    } else if (is(term, "inherit") || is(term, "no-inherit")) {
        status = take_flag(term, &flag);
        options->inheritance = flag == is(term, "inherit") ? INHERITANCE_ON : INHERITANCE_OFF;
    } else if (is(term, "overwrite") || is(term, "no-overwrite")) {
        status = take_flag(term, &flag);
        if (status == TAKEN && flag == is(term, "overwrite"))
            return fail(term->why, TALLY_E_UNSUPPORTED,
                        "tally keeps every sample and never overwrites old ones; drop %s",
                        term->key);
    } else if (text_starts(term->key, "aux-")) {
        return fail(term->why, TALLY_E_UNSUPPORTED, "tally records no hardware traces; drop %s",
                    term->key);
    } else if (list_find("time,percore,nr,metric-id", term->key) < 0) {
        /* Those four only shape perf's own output. */
        status = take_common_term(options, term);
    }
    return status;
}

static int take_slash_terms(struct event_options *options, char *name, char *label,
                            struct tally_error *why)
{
    const char *opening = event_terms_start(name, strlen(name));
    if (!opening)
        return 0;
    const char *closing = event_terms_end(opening);
    if (!closing)
        return fail(why, TALLY_E_INVALID, "it lacks its closing slash");
    char *first = name + (opening - name);
    char *kept = first;
    for (const char *start = opening + 1, *end; start <= closing; start = end + 1) {
        struct name_term term = { .why = why };
        end = find_unquoted(start, ",/");
        split_term(&term, start, end);
        int status = *term.key || term.value ? take_perf_term(options, &term, label) : TAKEN;
        if (status < 0)
            return status;
        if (status == TAKEN)
            continue;
        *kept = kept == first ? '/' : ',';
        memmove(kept + 1, start, (size_t)(end - start));
        kept += 1 + (end - start);
    }
    const char *modifiers = closing + 1 + (closing[1] == ':');
    options->may_be_pmu = kept == first;
    if (kept > first || *modifiers) {
        *kept = kept > first ? '/' : ':';
        kept++;
    }
    memmove(kept, modifiers, strlen(modifiers) + 1);
    return 0;
}

/* libpfm4's pairs of modes. Setting one chooses it, and clearing one chooses the other. */
struct mode_qualifiers {
    bool set[2];
    bool cleared[2];
};

static int take_mode(struct mode_qualifiers *modes, size_t which, const struct name_term *term)
{
    bool flag = false;
    int status = take_flag(term, &flag);
    (flag ? modes->set : modes->cleared)[which] = true;
    return status;
}

static bool chooses(const struct mode_qualifiers *modes, size_t which)
{
    return modes->set[which] || (modes->cleared[!which] && !modes->cleared[which]);
}

static int take_qualifier(struct event_options *options, const struct name_term *term,
                          struct mode_qualifiers *rings, struct mode_qualifiers *systems)
{
    if (is(term, "mg") || is(term, "mh"))
        return take_mode(systems, is(term, "mh"), term);
    if (is(term, "excl") || is(term, "pinned"))
        return take_flag(term, is(term, "excl") ? &options->exclusive : &options->pinned);
    /* Without a value, the rest are modifier letters or a model's masks. */
    if (!term->value)
        return 0;
    if (is(term, "u") || is(term, "k"))
        return take_mode(rings, is(term, "k"), term);
    if (is(term, "h"))
        return take_flag(term, &options->hypervisor);
    if (!is(term, "precise") && !is(term, "hw_smpl"))
        return take_common_term(options, term);
    uint64_t precision = 0;
    int status = take_number(term, &precision, 0, MOST_PRECISE);
    options->precision = (uint8_t)precision;
    return status;
}

static int take_qualifiers(struct event_options *options, char *name, struct tally_error *why)
{
    struct mode_qualifiers rings = { 0 };
    struct mode_qualifiers systems = { 0 };
    char *model_end = strstr(name, "::");
    for (char *colon = strchrnul(model_end ? model_end + 2 : name, ':'); *colon == ':';) {
        struct name_term term = { .why = why };
        char *end = colon + 1 + strcspn(colon + 1, ":/");
        split_term(&term, colon + 1, end);
        int status = take_qualifier(options, &term, &rings, &systems);
        if (status < 0)
            return status;
        if (status == TAKEN)
            memmove(colon, end, strlen(end) + 1);
        else
            colon = end;
    }
    options->rings |=
        (chooses(&rings, 0) ? TALLY_RING_USER : 0U) | (chooses(&rings, 1) ? TALLY_RING_KERNEL : 0U);
    options->guest |= chooses(&systems, 0);
    options->host |= chooses(&systems, 1);
    return 0;
}

int event_take_terms(struct event_options *options, const char *spelling, struct event_name *name,
                     struct tally_error *why)
{
    struct event_options unwanted = { 0 };
    options = options ? options : &unwanted;
    *name->label = '\0';
    if (!text_copy(name->text, sizeof name->text, spelling))
        return fail(why, TALLY_E_LIMIT, "a name takes at most %d characters", EVENT_NAME_LONGEST);
    int status = take_slash_terms(options, name->text, name->label, why);
    if (status == 0)
        status = take_qualifiers(options, name->text, why);
    if (status == 0)
        perf_name_from_libpfm(name->text);
    return status;
}

struct tally_sampling_opts event_sampling(const struct event_options *options,
                                          const struct tally_sampling_opts *of_set)
{
    static const uint64_t stack_fields[] = {
        [CALL_GRAPH_FRAME_POINTERS] = TALLY_SAMPLE_CALL_CHAIN,
        [CALL_GRAPH_DWARF] = TALLY_SAMPLE_CALL_CHAIN | TALLY_SAMPLE_USER_STATE,
    };
    struct tally_sampling_opts own = *of_set;
    if (options->period || options->frequency) {
        own.period = options->period;
        own.frequency = options->frequency;
    }
    if (options->call_graph != CALL_GRAPH_UNSET)
        own.fields =
            (own.fields & ~stack_fields[CALL_GRAPH_DWARF]) | stack_fields[options->call_graph];
    if (options->stack_size)
        own.stack_size = options->stack_size;
    if (options->chooses_branches)
        own.fields = (own.fields & ~(uint64_t)TALLY_SAMPLE_BRANCHES) |
                     (options->branch_types ? TALLY_SAMPLE_BRANCHES : 0U);
    return own;
}
