#include "translator/tools/announce.h"

#include "translator/support/elf_file.h"
#include "translator/support/maps.h"
#include "translator/tools/command.h"

#include <sys/stat.h>

bool announce_is_wanted(const struct guest_thread *thread, bool executable)
{
    bool is_wanted = process.command && process.command->config.sampled &&
                     (executable || process.command->sampling.data_addresses);
    if (is_wanted || !thread->sessions)
        return is_wanted;
    lock_take(&process.lock);
    for (const struct soft_thread_session *own = thread->sessions; own; own = own->next)
        is_wanted |= own->ring && (executable || own->sampling.data_addresses);
    lock_release(&process.lock);
    return is_wanted;
}

static void announce(const struct guest_thread *thread, struct soft_record *record)
{
    if (process.command && process.command->config.sampled)
        ring_put(process.command->ring, record);
    lock_take(&process.lock);
    for (const struct soft_thread_session *own = thread->sessions; own; own = own->next)
        if (own->ring)
            ring_put(own->ring, record);
    lock_release(&process.lock);
}

void announce_task(const struct guest_thread *thread, enum soft_record_kind kind)
{
    if (!announce_is_wanted(thread, true))
        return;
    struct soft_record record = { .kind = kind };
    record.task.parent_pid = thread->parent_pid;
    record.task.parent_tid = thread->parent_tid;
    memcpy(record.task.name, thread->name, sizeof record.task.name);
    announce(thread, &record);
}

void announce_area(const struct guest_thread *thread, struct soft_range range, const char *name,
                   bool executable)
{
    if (!announce_is_wanted(thread, executable))
        return;
    struct soft_record record = { .kind = SOFT_MAPPING,
                                  .mapping = { .range = range, .executable = executable } };
    text_put(record.mapping.path, sizeof record.mapping.path, name);
    announce(thread, &record);
}

void announce_file(const struct guest_thread *thread, struct soft_range range, long fd,
                   uint64_t offset, bool executable)
{
    if (!announce_is_wanted(thread, executable))
        return;
    struct stat status = { 0 };
    SYS(SYS_fstat, fd, &status);
    struct soft_record record = { .kind = SOFT_MAPPING,
                                  .mapping = { .range = range,
                                               .offset = offset,
                                               .device = status.st_dev,
                                               .inode = status.st_ino,
                                               .executable = executable } };
    sys_path_of(fd, record.mapping.path, sizeof record.mapping.path);
    struct elf_file file;
    if (S_ISREG(status.st_mode) && elf_read(&file, fd))
        record.mapping.build_id_size = (uint8_t)elf_build_id(&file, record.mapping.build_id);
    announce(thread, &record);
}

struct maps_query {
    const struct guest_thread *thread;
    struct soft_range range;
};

static bool announce_entry(const char *line, void *context)
{
    const struct maps_query *query = context;
    struct maps_entry entry;
    if (!maps_parse(line, &entry))
        return false;
    bool executable = entry.protection & PROT_EXEC;
    if (ranges_overlap(entry.range, query->range) &&
        announce_is_wanted(query->thread, executable)) {
        struct soft_record record = { .kind = SOFT_MAPPING,
                                      .mapping = { .range = entry.range,
                                                   .offset = entry.offset,
                                                   .device = entry.device,
                                                   .inode = entry.inode,
                                                   .executable = executable } };
        text_put(record.mapping.path, sizeof record.mapping.path,
                 *entry.path ? entry.path : "//anon");
        announce(query->thread, &record);
    }
    return entry.range.end < query->range.end;
}

void announce_again(const struct guest_thread *thread, struct soft_range range)
{
    if (announce_is_wanted(thread, true))
        sys_each_line("/proc/thread-self/maps", announce_entry,
                      &(struct maps_query){ thread, range });
}
