#include "base/findings.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void finding_add(struct tally_diagnosis *diagnosis, const char *topic, enum tally_health health,
                 const char *format, ...)
{
    char text[2048];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    char *fix = health == TALLY_HEALTH_OK ? NULL : strstr(text, "; ");
    if (fix) {
        *fix = '\0';
        fix += strlen("; ");
    }
    struct tally_finding finding = { topic, health, arena_strdup(&diagnosis->arena, text),
                                     arena_strdup(&diagnosis->arena, fix) };
    diagnosis->arena.exhausted |= !array_push(&diagnosis->findings, finding);
}

void finding_check_error(struct tally_diagnosis *diagnosis, const struct tally_error *why)
{
    if (why->code == TALLY_E_NO_MEMORY || error_is_shortage(why->system_errno))
        diagnosis->failure = *why;
}

size_t tally_diagnosis_count(const struct tally_diagnosis *diagnosis)
{
    return diagnosis->findings.count;
}

const struct tally_finding *tally_diagnosis_get(const struct tally_diagnosis *diagnosis,
                                                size_t index)
{
    return index < diagnosis->findings.count ? &diagnosis->findings.items[index] : NULL;
}

void tally_diagnosis_close(struct tally_diagnosis *diagnosis)
{
    if (!diagnosis)
        return;
    free(diagnosis->findings.items);
    arena_free(&diagnosis->arena);
    free(diagnosis);
}

const char *tally_health_name(enum tally_health health)
{
    static const char *const names[] = { "ok", "limited", "missing" };
    return (size_t)health < COUNT_OF(names) ? names[health] : NULL;
}
