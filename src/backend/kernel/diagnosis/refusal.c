#include "backend/kernel/diagnosis/diagnosis.h"

#include "backend/kernel/system/machine.h"
#include "base/error.h"

#include <errno.h>
#include <string.h>

static int explain_sandbox(const struct machine_access *access, struct tally_error *why)
{
    if (!access->blocked_with)
        return 0;
    if (access->has_seccomp)
        return fail(why, TALLY_E_PERMISSION,
                    "a seccomp filter blocks perf_event_open; start the container with "
                    "--cap-add PERFMON, or allow that call in its seccomp profile");
    if (access->blocked_with == ENOSYS)
        return fail(why, TALLY_E_UNSUPPORTED,
                    "this kernel or sandbox has no perf_event_open; it takes a Linux kernel built "
                    "with CONFIG_PERF_EVENTS");
    return fail(why, TALLY_E_PERMISSION, "a sandbox answers every perf_event_open with '%s'",
                strerror(access->blocked_with));
}

/* Returns 0 if the setting allows it. `needed` is a PARANOID_ level. */
static int explain_paranoid(const struct machine_access *access, int needed,
                            struct tally_error *why)
{
    static const char *const forbidden[] = {
        [PARANOID_SYSTEM] = "counting whole CPUs",
        [PARANOID_KERNEL_RING] = "counting in kernel mode",
        [PARANOID_USER_RING] = "all counting",
    };
    if (access->privileged || access->paranoid <= needed)
        return 0;
    return fail(why, TALLY_E_PERMISSION,
                "kernel.perf_event_paranoid is %d, which forbids %s without CAP_PERFMON%s; run: "
                "sudo sysctl kernel.perf_event_paranoid=%d",
                access->paranoid, forbidden[needed],
                access->in_user_namespace ? " on the host (this is a user namespace)" : "", needed);
}

static int explain_permission(const struct machine_access *access, const struct variant *variant,
                              struct place place, struct tally_error *why)
{
    int needed = variant->attr.exclude_kernel ? PARANOID_USER_RING : PARANOID_KERNEL_RING;
    if (place.pid < 0 || place.is_cgroup)
        needed = PARANOID_SYSTEM;
    int status = explain_paranoid(access, needed, why);
    if (status < 0)
        return status;
    if (needed != PARANOID_SYSTEM &&
        place_accepts(variant->attr, (struct place){ .cpu = place.cpu }))
        return fail(why, TALLY_E_PERMISSION,
                    "process %d belongs to another user, or may not be traced; run as that user, "
                    "or with CAP_PERFMON",
                    (int)place.pid);
    if (!access->privileged)
        return fail(why, TALLY_E_PERMISSION, "this event is only for root, or CAP_PERFMON");
    return fail(why, TALLY_E_PERMISSION,
                "the kernel forbids it despite your privileges; look for SELinux, AppArmor or "
                "lockdown messages in dmesg");
}

/* The kernel says only EINVAL, so find the part without which the event opens. */
static int explain_invalid(const struct variant *variant, struct place place,
                           struct tally_error *why)
{
    struct perf_event_attr attr = variant->attr;
    if (place.is_cgroup && place_accepts(attr, (struct place){ .pid = -1, .cpu = place.cpu }))
        return fail(why, TALLY_E_UNSUPPORTED,
                    "the cgroup lacks the perf_event controller; in version 1 use that hierarchy, "
                    "in version 2 enable any controller in its parent's cgroup.subtree_control");
    if (attr.type == PERF_TYPE_BREAKPOINT)
        return fail(
            why, TALLY_E_UNSUPPORTED,
            "the processor cannot watch this: the address must be a multiple of the "
            "length, which is 1, 2, 4 or 8, and x86 watches reads only together with writes");
    attr.exclude_user = attr.exclude_kernel = attr.exclude_hv = 0;
    attr.exclude_guest = attr.exclude_host = attr.exclude_idle = 0;
    if (place_accepts(attr, place))
        return fail(why, TALLY_E_UNSUPPORTED,
                    "the PMU %s cannot count rings or modes apart; drop the modifiers",
                    variant->pmu.name);
    if (attr.type == PERF_TYPE_HARDWARE || attr.type == PERF_TYPE_HW_CACHE)
        return fail(why, TALLY_E_UNSUPPORTED,
                    "this processor has no such event; 'tally list' shows those that it has");
    return fail(why, TALLY_E_UNSUPPORTED, "the kernel's %s driver does not accept this event",
                variant->pmu.name);
}

static int explain(int errno_value, const struct variant *variant, struct place place,
                   struct tally_error *why)
{
    if (errno_value == EMFILE || errno_value == ENFILE)
        return fail(why, TALLY_E_LIMIT, "no file descriptor is left; raise the limit (ulimit -n)");
    if (errno_value == ENOMEM)
        return fail_memory(why);
    /* No privilege would help here, whatever the errno says. */
    if (variant->pmu.is_unlisted)
        return explain_no_pmu(why);
    struct machine_access access;
    int status = machine_read_access(&access, why);
    if (status == 0)
        status = explain_sandbox(&access, why);
    if (status < 0)
        return status;

    switch (errno_value) {
    case EACCES:
    case EPERM:
        return explain_permission(&access, variant, place, why);
    case ENOSPC:
        return fail(why, TALLY_E_CONFLICT, "%s",
                    variant->attr.type == PERF_TYPE_BREAKPOINT
                        ? "all of the processor's breakpoint registers are in use (x86 has four)"
                        : "no counter is left for it");
    case EBUSY:
        return fail(why, TALLY_E_CONFLICT, "another program holds the PMU %s for itself",
                    variant->pmu.name);
    case ESRCH:
        return fail(why, TALLY_E_STATE, "process %d has ended", (int)place.pid);
    case EBADF:
    case ENOENT:
    case ENODEV:
    case EINVAL:
    case EOPNOTSUPP:
        return explain_invalid(variant, place, why);
    default:
        return fail(why, TALLY_E_UNSUPPORTED, "perf_event_open: %s", strerror(errno_value));
    }
}

int explain_refusal(int errno_value, const struct variant *variant, struct place place,
                    struct tally_error *why)
{
    int status = explain(errno_value, variant, place, why);
    if (why && !error_is_shortage(why->system_errno))
        why->system_errno = errno_value;
    return status;
}
