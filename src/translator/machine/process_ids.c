#include "translator/machine/process_ids.h"

#include "translator/tools/conditions.h"

static const char *const shells[] = { "sh", "dash", "bash" };
/* bash seeds RANDOM with its id. */
static const char *const id_variables[] = { "$$", "${$", "PPID", "BASHPID", "RANDOM" };

static bool is_unused;
static uint64_t latest; /* eight characters, since a shell reads a pipe byte by byte */

static bool is_shell(const char *path)
{
    const char *name = path + strlen(path);
    while (name > path && name[-1] != '/')
        name--;
    for (size_t i = 0; i < COUNT_OF(shells); i++)
        if (!strcmp(name, shells[i]))
            return true;
    return false;
}

void process_ids_start(void)
{
    arch_intercept_call(SYS_getpid);
    arch_intercept_call(SYS_getppid);
    char arguments[PAGE] = "";
    long fd = sys_open("/proc/self/cmdline");
    long size = SYS(SYS_read, fd, arguments, sizeof arguments - 1);
    is_unused = is_shell(arguments);
    for (; is_unused && size > 0; size = SYS(SYS_read, fd, arguments, sizeof arguments))
        process_ids_scan(arguments, (size_t)size);
    SYS(SYS_close, fd);
}

bool process_ids_are_unused(void)
{
    return is_unused;
}

void process_ids_scan(const char *text, size_t size)
{
    for (size_t at = 0; at < size && is_unused; at++) {
        latest = latest >> 8 | (uint64_t)(uint8_t)text[at] << 56;
        for (size_t i = 0; i < COUNT_OF(id_variables); i++) {
            size_t length = strlen(id_variables[i]);
            is_unused &= memcmp((const char *)(&latest + 1) - length, id_variables[i], length) != 0;
        }
        if (!is_unused)
            conditions_disturb(DISTURBED_BY_PROCESS_ID);
    }
}

/* A shell turns its parent's id into text, which takes a few instructions for each digit. */
static void note_digits(void)
{
    char text[24];
    text_put_number(text, (uint64_t)SYS(SYS_getppid));
    text_put_number(text, strlen(text));
    conditions_note("length of process ids", text);
}

void process_ids_follow(const struct system_call *call, bool sends_signal)
{
    static atomic_bool was_just_asked;
    bool is_asked = call->number == SYS_getpid || call->number == SYS_getppid;
    if (is_asked && is_unused) {
        note_digits();
        return;
    }
    if (was_just_asked && !sends_signal)
        conditions_disturb(DISTURBED_BY_PROCESS_ID);
    if (was_just_asked != is_asked)
        was_just_asked = is_asked;
}
