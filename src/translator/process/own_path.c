#include "translator/process/own_path.h"

bool is_own_path(uint64_t path)
{
    long length = sys_string_length(path, 40);
    if (length < 0 || !text_has_prefix((const char *)path, "/proc/") || !*process.executable)
        return false;
    const char *rest = (const char *)path + strlen("/proc/");
    char by_number[32];
    text_put(text_put_number(by_number, (uint64_t)SYS(SYS_getpid)), 8, "/exe");
    return !strcmp(rest, "self/exe") || !strcmp(rest, "thread-self/exe") ||
           !strcmp(rest, by_number);
}

bool call_follows_own_path(const struct system_call *call)
{
    const uint64_t *arguments = call->arguments;
    bool follows = call->number == SYS_readlinkat ||
                   (call->number == SYS_openat && !(arguments[2] & O_NOFOLLOW)) ||
                   (call->number == SYS_newfstatat && !(arguments[3] & AT_SYMLINK_NOFOLLOW)) ||
                   (call->number == SYS_statx && !(arguments[2] & AT_SYMLINK_NOFOLLOW));
    return follows && is_own_path(arguments[1]);
}

long call_on_own_path(struct guest_thread *thread, const struct system_call *call)
{
    (void)thread;
    struct system_call changed = *call;
    if (call->number != SYS_readlinkat) {
        changed.arguments[1] = (uint64_t)process.executable;
        return sys_call_for_program(&changed);
    }
    /* One byte of the real link has the kernel check the arguments. */
    guest_address buffer = call->arguments[2];
    long room = (int)call->arguments[3];
    changed.arguments[3] = room > 0;
    long result = sys_call_for_program(&changed);
    long length = (long)strlen(process.executable);
    length = length < room ? length : room;
    if (result < 0 || !sys_readable(buffer, (size_t)length))
        return result < 0 ? result : -EFAULT;
    memcpy((void *)buffer, process.executable, (size_t)length);
    return length;
}
