#include "backend/kernel/naming/tracepoints.h"

#include "backend/kernel/system/os.h"
#include "base/array.h"
#include "base/system_files.h"
#include "base/text.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int tracefs_open(struct tracefs *tracefs, struct tally_error *why)
{
    static const char *const usual[] = { "/sys/kernel/tracing", "/sys/kernel/debug/tracing" };
    tracefs->private_mount = -1;
    const char *forbidden = NULL;
    for (size_t i = 0; i < COUNT_OF(usual); i++) {
        DIR *folder;
        int found = sysdir_open(why, &folder, "%s/events", usual[i]);
        if (found) {
            sysdir_close(folder);
            text_copy(tracefs->root, sizeof tracefs->root, usual[i]);
            return found < 0 ? found : 0;
        }
        if (errno == EACCES && !forbidden)
            forbidden = usual[i];
    }

    int mount = os_mount_tracefs();
    if (mount >= 0) {
        tracefs->private_mount = mount;
        snprintf(tracefs->root, sizeof tracefs->root, "/proc/self/fd/%d", mount);
        return 0;
    }
    errno = -mount;
    if (error_is_shortage(errno))
        return fail_errno(why, "cannot reach tracefs, which lists the tracepoints");
    if (mount == -ENODEV)
        return fail(why, TALLY_E_UNSUPPORTED, "this kernel was built without tracing");
    if (forbidden)
        return fail(why, TALLY_E_PERMISSION,
                    "tracepoints are listed in %s, which you may not read; run as root", forbidden);
    return fail(why, TALLY_E_PERMISSION,
                "tracefs, which lists the tracepoints, is not mounted; run as root, with "
                "CAP_SYS_ADMIN in a container");
}

void tracefs_close(const struct tracefs *tracefs)
{
    if (tracefs->private_mount >= 0)
        close(tracefs->private_mount);
}

static int find_in(const char *root, struct tracepoint *tracepoint, const char *system,
                   const char *name, struct tally_error *why)
{
    char real_system[SYSFILE_NAME_SIZE];
    char real_name[SYSFILE_NAME_SIZE];
    int found = sysdir_find(why, real_system, system, "%s/events", root);
    if (found > 0)
        found = sysdir_find(why, real_name, name, "%s/events/%s", root, real_system);
    if (found == 0)
        return fail(why, TALLY_E_NOT_FOUND, "there is no such event");
    long long id = 0;
    if (found > 0)
        found = sysfile_number(why, &id, "%s/events/%s/%s/id", root, real_system, real_name);
    if (found == 0)
        return fail(why, TALLY_E_PERMISSION, "you may not read its id in tracefs; run as root");

    char uprobes[16384];
    if (found < 0 ||
        (found = sysfile_text(why, uprobes, sizeof uprobes, "%s/uprobe_events", root)) < 0)
        return found;
    char as_uprobe[2 * SYSFILE_NAME_SIZE + 4];
    snprintf(as_uprobe, sizeof as_uprobe, ":%s/%s ", real_system, real_name);
    tracepoint->id = (uint64_t)id;
    tracepoint->fires_in_user_mode =
        strcmp(real_system, "syscalls") == 0 || strstr(uprobes, as_uprobe);
    return 0;
}

int tracepoint_find(struct tracepoint *tracepoint, const char *system, const char *name,
                    struct tally_error *why)
{
    struct tracefs tracefs;
    int status = tracefs_open(&tracefs, why);
    if (status == 0)
        status = find_in(tracefs.root, tracepoint, system, name, why);
    tracefs_close(&tracefs);
    return status;
}

static int list_system(const struct tracefs *tracefs, const char *system, struct listing *listing,
                       struct tally_error *why)
{
    DIR *folder;
    int status = sysdir_open(why, &folder, "%s/events/%s", tracefs->root, system);
    for (const char *entry; status >= 0 && (entry = sysdir_next(folder));) {
        if (strcmp(entry, "enable") == 0 || strcmp(entry, "filter") == 0)
            continue;
        char name[2 * SYSFILE_NAME_SIZE];
        snprintf(name, sizeof name, "%s:%s", system, entry);
        struct tally_event_info info = { .name = name, .kind = TALLY_KIND_TRACEPOINT };
        status = listing->add(listing, &info, why);
    }
    sysdir_close(folder);
    return status;
}

int tracepoints_list(struct listing *listing, struct tally_error *why)
{
    struct tracefs tracefs;
    struct tally_error cause;
    if (tracefs_open(&tracefs, &cause) < 0)
        return error_is_shortage(cause.system_errno) ? error_copy(why, &cause) : 0;
    DIR *folder;
    int status = sysdir_open(why, &folder, "%s/events", tracefs.root);
    /* The entries of ftrace are record formats of the tracer itself. */
    for (const char *system; status >= 0 && (system = sysdir_next(folder));)
        if (strcmp(system, "ftrace") != 0)
            status = list_system(&tracefs, system, listing, why);
    sysdir_close(folder);
    tracefs_close(&tracefs);
    return status < 0 ? status : 0;
}
