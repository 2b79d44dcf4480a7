#include "backend/kernel/naming/tracepoints.h"

#include "backend/kernel/system/files.h"
#include "backend/kernel/system/os.h"
#include "base/array.h"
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
        DIR *folder = folder_open("%s/events", usual[i]);
        if (folder) {
            folder_close(folder);
            text_copy(tracefs->root, sizeof tracefs->root, usual[i]);
            return 0;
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

static bool is_uprobe(const struct tracefs *tracefs, const char *system, const char *name)
{
    char probes[16384];
    char wanted[2 * ENTRY_NAME_SIZE + 4];
    file_text(probes, sizeof probes, "%s/uprobe_events", tracefs->root);
    snprintf(wanted, sizeof wanted, ":%s/%s ", system, name);
    return strstr(probes, wanted) != NULL;
}

int tracepoint_find(struct tracepoint *tracepoint, const char *system, const char *name,
                    struct tally_error *why)
{
    struct tracefs tracefs;
    int status = tracefs_open(&tracefs, why);
    if (status < 0)
        return status;

    char real_system[ENTRY_NAME_SIZE];
    char real_name[ENTRY_NAME_SIZE];
    long long id;
    if (!folder_find(real_system, system, "%s/events", tracefs.root) ||
        !folder_find(real_name, name, "%s/events/%s", tracefs.root, real_system)) {
        status = fail(why, TALLY_E_NOT_FOUND, "there is no such event");
    } else if (!file_number(&id, "%s/events/%s/%s/id", tracefs.root, real_system, real_name)) {
        status = fail(why, TALLY_E_PERMISSION, "tracefs does not give you its number; run as root");
    } else {
        tracepoint->id = (uint64_t)id;
        tracepoint->fires_in_user_mode =
            strcmp(real_system, "syscalls") == 0 || is_uprobe(&tracefs, real_system, real_name);
    }
    tracefs_close(&tracefs);
    return status;
}

static int list_system(const struct tracefs *tracefs, const char *system, struct listing *listing,
                       struct tally_error *why)
{
    DIR *folder = folder_open("%s/events/%s", tracefs->root, system);
    int status = 0;
    for (const char *entry; status == 0 && (entry = folder_next(folder));) {
        if (strcmp(entry, "enable") == 0 || strcmp(entry, "filter") == 0)
            continue;
        char name[2 * ENTRY_NAME_SIZE];
        snprintf(name, sizeof name, "%s:%s", system, entry);
        struct tally_event_info info = { .name = name, .kind = TALLY_KIND_TRACEPOINT };
        status = listing->add(listing, &info, why);
    }
    folder_close(folder);
    return status;
}

int tracepoints_list(struct listing *listing, struct tally_error *why)
{
    struct tracefs tracefs;
    struct tally_error cause;
    if (tracefs_open(&tracefs, &cause) < 0)
        return error_is_shortage(cause.system_errno) ? error_copy(why, &cause) : 0;
    DIR *folder = folder_open("%s/events", tracefs.root);
    int status = 0;
    /* The entries of ftrace are record formats of the tracer itself. */
    for (const char *system; status == 0 && (system = folder_next(folder));)
        if (strcmp(system, "ftrace") != 0)
            status = list_system(&tracefs, system, listing, why);
    folder_close(folder);
    tracefs_close(&tracefs);
    return status;
}

int tracepoints_check(struct tally_error *why)
{
    struct tracefs tracefs;
    int status = tracefs_open(&tracefs, why);
    tracefs_close(&tracefs);
    return status;
}
