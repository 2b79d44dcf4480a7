/* The records of threads and mappings that go with samples. */
#include "translator/tools/sampler.h"

#include "translator/tools/command.h"

#include <sys/prctl.h>

static bool has_readers(const struct guest_thread *thread)
{
    return (process.command && process.command->config.sampled) ||
           (thread->sessions && thread->cache->config.sampled);
}

static void announce(const struct guest_thread *thread, struct soft_record *record)
{
    if (process.command && process.command->config.sampled)
        ring_put(&process.command->ring, record);
    lock_take(&process.lock);
    for (const struct soft_thread_session *session = thread->sessions; session;
         session = session->next)
        if (session->ring)
            ring_put(session->ring, record);
    lock_release(&process.lock);
}

void sampler_announce_task(const struct guest_thread *thread, enum soft_record_kind kind)
{
    if (!has_readers(thread))
        return;
    struct soft_record record = { .kind = kind };
    record.task.parent_pid = thread->parent_pid;
    record.task.parent_tid = thread->parent_tid;
    SYS(SYS_prctl, PR_GET_NAME, record.task.name);
    announce(thread, &record);
}

void sampler_announce_mapping(const struct guest_thread *thread, struct soft_range range,
                              int protection, long fd, uint64_t offset)
{
    if (!has_readers(thread))
        return;
    struct soft_record record = { .kind = SOFT_MAPPING,
                                  .mapping = { range, offset, protection & PROT_EXEC, "//anon" } };
    if (fd >= 0)
        sys_path_of(fd, record.mapping.path, sizeof record.mapping.path);
    announce(thread, &record);
}

void sampler_announce_vdso(const struct guest_thread *thread, struct soft_range range)
{
    if (has_readers(thread))
        announce(thread, &(struct soft_record){ .kind = SOFT_MAPPING,
                                                .mapping = { range, 0, true, "[vdso]" } });
}
