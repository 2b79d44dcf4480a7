/* Preloaded, this hides what differs between two copies of a file: device, inode and times. */
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static int plain_status(int folder, const char *path, struct stat64 *status, int flags)
{
    if (syscall(SYS_newfstatat, folder, path, status, flags) < 0)
        return -1;
    *status = (struct stat64){ .st_mode = status->st_mode, .st_size = status->st_size };
    return 0;
}

int stat64(const char *file, struct stat64 *buf)
{
    return plain_status(AT_FDCWD, file, buf, 0);
}

int fstat64(int fd, struct stat64 *buf)
{
    return plain_status(fd, "", buf, AT_EMPTY_PATH);
}
