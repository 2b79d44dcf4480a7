/* In a command /proc/self/exe names the translator, so calls that go by it are given the program.
 */
#include "translator/process/syscalls.h"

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

uint64_t *own_path_argument(uint64_t *registers)
{
    uint64_t *path = &registers[RSI];
    bool follows = true;
    switch ((uint32_t)registers[RAX]) {
    case SYS_open:
        follows = !(registers[RSI] & O_NOFOLLOW);
        /* fall through */
    case SYS_readlink:
    case SYS_stat:
        path = &registers[RDI];
        break;
    case SYS_readlinkat:
        break;
    case SYS_openat:
        follows = !(registers[RDX] & O_NOFOLLOW);
        break;
    case SYS_newfstatat:
        follows = !(registers[R10] & AT_SYMLINK_NOFOLLOW);
        break;
    case SYS_statx:
        follows = !(registers[RDX] & AT_SYMLINK_NOFOLLOW);
        break;
    default:
        return NULL;
    }
    return follows && is_own_path(*path) ? path : NULL;
}

long call_on_own_path(struct guest_thread *thread)
{
    uint64_t registers[REGISTER_COUNT];
    memcpy(registers, thread->registers, sizeof registers);
    bool at = (uint32_t)registers[RAX] == SYS_readlinkat;
    if (!at && (uint32_t)registers[RAX] != SYS_readlink) {
        uint64_t *path = own_path_argument(registers);
        if (path)
            *path = (uint64_t)process.executable;
        return syscalls_pass(registers);
    }
    /* One byte of the real link has the kernel check the arguments. */
    uint64_t buffer = registers[at ? RDX : RSI];
    uint64_t *size = &registers[at ? R10 : RDX];
    long room = (int)*size;
    *size = room > 0;
    long result = syscalls_pass(registers);
    long length = (long)strlen(process.executable);
    length = length < room ? length : room;
    if (result < 0 || !sys_readable(buffer, (size_t)length))
        return result < 0 ? result : -EFAULT;
    memcpy((void *)buffer, process.executable, (size_t)length);
    return length;
}
