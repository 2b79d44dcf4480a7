#include "translator/process/handover.h"

#define PREFIX "TALLY_SOFT_HANDOVER="
#define COMMAND_BYTES offsetof(struct soft_command, shared)

/* Most of the bytes are zero. ESCAPE is followed by the length of a run of them, or by LITERAL. */
enum {
    ESCAPE = 1,
    LITERAL = 255,
    LONGEST_RUN = 254,
};

static uint8_t *encode(uint8_t *to, const void *data, size_t size)
{
    for (const uint8_t *at = data, *end = at + size; at < end;) {
        uint8_t run = 0;
        for (; at < end && !*at && run < LONGEST_RUN; at++)
            run++;
        if (run || *at == ESCAPE)
            *to++ = ESCAPE;
        *to++ = run ? run : *at == ESCAPE ? LITERAL : *at;
        at += !run;
    }
    return to;
}

/* Into zeroed memory. NULL once the text has run out. */
static const uint8_t *decode(const uint8_t *from, void *data, size_t size)
{
    for (size_t at = 0; from && at < size; from++) {
        bool is_escaped = *from == ESCAPE;
        from += is_escaped;
        if (!*from)
            return NULL;
        if (is_escaped && *from != LITERAL)
            at += *from;
        else
            ((uint8_t *)data)[at++] = is_escaped ? ESCAPE : *from;
    }
    return from;
}

size_t handover_size(const struct seccomp_copy *filters)
{
    size_t size = sizeof(struct handover) + COMMAND_BYTES + sizeof filters->length;
    for (; filters; filters = filters->earlier)
        size += sizeof filters->length + filters->length * sizeof *filters->code;
    return sizeof PREFIX + 2 * size;
}

void handover_write(char *text, const struct handover *handover, const struct soft_command *command,
                    const struct seccomp_copy *filters)
{
    uint8_t *at = (uint8_t *)text_put(text, sizeof PREFIX, PREFIX);
    at = encode(at, handover, sizeof *handover);
    at = encode(at, command, COMMAND_BYTES);
    for (; filters; filters = filters->earlier) {
        at = encode(at, &filters->length, sizeof filters->length);
        at = encode(at, filters->code, filters->length * sizeof *filters->code);
    }
    *at = '\0';
}

bool handover_read(const char *text, struct handover *handover, struct soft_command *command,
                   const struct seccomp_copy **filters)
{
    if (!text_has_prefix(text, PREFIX))
        return false;
    const uint8_t *at = decode((const uint8_t *)text + strlen(PREFIX), handover, sizeof *handover);
    at = decode(at, command, COMMAND_BYTES);
    sys_set_key(handover->key);
    while (at && *at) {
        uint32_t length = 0;
        at = decode(at, &length, sizeof length);
        struct seccomp_copy *copy = seccomp_copy_create(length);
        if (!copy)
            return false;
        at = decode(at, copy->code, length * sizeof *copy->code);
        *filters = copy;
        filters = &copy->earlier;
    }
    return at;
}
