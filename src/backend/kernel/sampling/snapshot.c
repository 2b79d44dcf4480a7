#include "backend/kernel/sampling/snapshot.h"

#include "backend/kernel/scheduling/places.h"
#include "base/processor.h"
#include "base/system_files.h"
#include "sample/kernel_notes.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <sys/utsname.h>
#include <unistd.h>

/* A text file of /proc, line by line. One that cannot be read has no lines. */
struct lines {
    FILE *file;
    char *text;
    size_t capacity;
};

static struct lines lines_open(const char *path)
{
    int fd = sysfile_open(path);
    struct lines lines = { .file = fd < 0 ? NULL : fdopen(fd, "r") };
    if (fd >= 0 && !lines.file)
        close(fd);
    return lines;
}

static char *lines_next(struct lines *lines)
{
    if (!lines->file || getline(&lines->text, &lines->capacity, lines->file) < 0)
        return NULL;
    lines->text[strcspn(lines->text, "\n")] = '\0';
    return lines->text;
}

static void lines_close(struct lines *lines)
{
    if (lines->file)
        fclose(lines->file);
    free(lines->text);
}

/* Takes a number and the one character behind it. */
static uint64_t take_number(char **rest, int base)
{
    uint64_t number = strtoull(*rest, rest, base);
    *rest += **rest != '\0';
    return number;
}

static void add(struct snapshot *snapshot, struct tally_record record)
{
    snapshot->arena.exhausted |= !array_push(&snapshot->records, record);
}

static void add_kernel_code(struct snapshot *snapshot, struct tally_mapping mapping,
                            const char *notes_path)
{
    mapping.pid = -1;
    mapping.ring = TALLY_RING_KERNEL;
    mapping.executable = true;
    mapping.build_id = kernel_notes_build_id(notes_path);
    add(snapshot, (struct tally_record){ .kind = TALLY_RECORD_MAPPING, .mapping = mapping });
}

/* Where the kernel's code starts, with the symbol that says so. The address is 0 if it is hidden.
 * Reading on to its end would take the kernel a tenth of a second. */
static struct tally_mapping find_kernel(struct arena *arena)
{
    struct tally_mapping kernel = { 0 };
    struct lines symbols = lines_open("/proc/kallsyms");
    for (char *rest; !kernel.path && (rest = lines_next(&symbols));) {
        uint64_t address = take_number(&rest, 16);
        if (strcmp(rest, "T _text") == 0 || strcmp(rest, "T _stext") == 0) {
            kernel.start = kernel.offset = address;
            kernel.path = arena_printf(arena, "[kernel.kallsyms]%s", rest + 2);
        }
    }
    lines_close(&symbols);
    return kernel;
}

int snapshot_kernel(struct snapshot *snapshot, struct tally_error *why)
{
    struct tally_mapping kernel = find_kernel(&snapshot->arena);
    if (!kernel.start)
        return 0;
    size_t place = snapshot->records.count;
    add_kernel_code(snapshot, kernel, "/sys/kernel/notes");

    uint64_t end = UINT64_MAX;
    struct lines modules = lines_open("/proc/modules");
    /* NAME SIZE USERS NEEDS STATE 0xADDRESS */
    for (char *rest; (rest = lines_next(&modules));) {
        const char *name = strsep(&rest, " ");
        char *address = rest ? strstr(rest, " 0x") : NULL;
        if (!address)
            continue;
        struct tally_mapping module = { .size = take_number(&rest, 10) };
        module.start = take_number(&address, 16);
        module.path = arena_printf(&snapshot->arena, "[%s]", name);
        char notes[128];
        snprintf(notes, sizeof notes, "/sys/module/%s/notes/.note.gnu.build-id", name);
        add_kernel_code(snapshot, module, notes);
        if (module.start > kernel.start && module.start < end)
            end = module.start;
    }
    lines_close(&modules);
    if (snapshot->arena.exhausted)
        return fail_memory(why);
    snapshot->records.items[place].mapping.size = end - kernel.start;
    return 0;
}

/* START-END RWXP OFFSET MAJOR:MINOR INODE PATH */
static void add_mappings(struct snapshot *snapshot, pid_t pid, pid_t tid, bool with_data)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d/maps", (int)pid, (int)tid);
    struct lines maps = lines_open(path);
    for (char *rest; (rest = lines_next(&maps));) {
        struct tally_mapping mapping = { .pid = pid, .ring = TALLY_RING_USER };
        mapping.start = take_number(&rest, 16);
        mapping.size = take_number(&rest, 16) - mapping.start;
        mapping.executable = strchr(strsep(&rest, " "), 'x') != NULL;
        if (!rest || !(mapping.executable || with_data))
            continue;
        mapping.offset = take_number(&rest, 16);
        unsigned device_major = (unsigned)take_number(&rest, 16);
        mapping.device = makedev(device_major, (unsigned)take_number(&rest, 16));
        mapping.inode = take_number(&rest, 10);
        rest += strspn(rest, " ");
        mapping.path = arena_strdup(&snapshot->arena, *rest ? rest : "//anon");
        add(snapshot, (struct tally_record){ .kind = TALLY_RECORD_MAPPING, .mapping = mapping });
    }
    lines_close(&maps);
}

static void add_name(struct snapshot *snapshot, pid_t pid, pid_t tid)
{
    char name[64];
    if (sysfile_text(&snapshot->failure, name, sizeof name, "/proc/%d/task/%d/comm", (int)pid,
                     (int)tid) <= 0)
        return;
    struct tally_task task = { .pid = pid, .tid = tid };
    task.name = arena_strdup(&snapshot->arena, name);
    add(snapshot, (struct tally_record){ .kind = TALLY_RECORD_NAME, .task = task });
}

static void add_process(struct snapshot *snapshot, pid_t pid, bool with_data)
{
    bool mapped = false;
    DIR *threads;
    sysdir_open(&snapshot->failure, &threads, "/proc/%d/task", (int)pid);
    for (const char *entry; (entry = sysdir_next(threads));) {
        pid_t tid = (pid_t)strtol(entry, NULL, 10);
        add_name(snapshot, pid, tid);
        /* A first thread that has ended shows no mappings. */
        size_t before = snapshot->records.count;
        if (!mapped)
            add_mappings(snapshot, pid, tid, with_data);
        mapped |= snapshot->records.count > before;
    }
    sysdir_close(threads);
}

static pid_t process_of(struct snapshot *snapshot, pid_t tid)
{
    char status[1024];
    sysfile_text(&snapshot->failure, status, sizeof status, "/proc/%d/status", (int)tid);
    return (pid_t)sysfile_field_number(status, "Tgid");
}

static void add_all_processes(struct snapshot *snapshot, bool with_data)
{
    DIR *processes;
    sysdir_open(&snapshot->failure, &processes, "/proc");
    for (const char *entry; (entry = sysdir_next(processes));)
        if (*entry >= '0' && *entry <= '9')
            add_process(snapshot, (pid_t)strtol(entry, NULL, 10), with_data);
    sysdir_close(processes);
}

int snapshot_processes(struct snapshot *snapshot, const struct target *target, bool with_data,
                       struct tally_error *why)
{
    if (target->scope == TALLY_SCOPE_SYSTEM || target->scope == TALLY_SCOPE_CGROUP) {
        add_all_processes(snapshot, with_data);
    } else if (target->scope == TALLY_SCOPE_TREE) {
        struct places places;
        places_find(&places, target, 0, false, &snapshot->failure);
        for (size_t i = 0; i < places.threads.count; i++)
            if (places.threads.items[i].tid == places.threads.items[i].pid)
                add_process(snapshot, process_of(snapshot, places.threads.items[i].pid), with_data);
        places_free(&places);
    } else if (target->scope != TALLY_SCOPE_COMMAND) {
        add_process(snapshot, process_of(snapshot, target->pid), with_data);
    }
    if (snapshot->failure.code)
        return error_copy(why, &snapshot->failure);
    return snapshot->arena.exhausted ? fail_memory(why) : 0;
}

void snapshot_free(struct snapshot *snapshot)
{
    free(snapshot->records.items);
    arena_free(&snapshot->arena);
    *snapshot = (struct snapshot){ 0 };
}

void snapshot_origin(struct tally_origin *origin, struct arena *arena)
{
    struct utsname system;
    if (uname(&system) == 0) {
        origin->architecture = arena_strdup(arena, system.machine);
        origin->host = arena_strdup(arena, system.nodename);
        origin->kernel_release = arena_strdup(arena, system.release);
    }
    struct processor processor;
    processor_read(&processor, NULL);
    if (*processor.name)
        origin->cpu_name = arena_strdup(arena, processor.name);
    if (processor.is_x86)
        origin->cpu_id = arena_printf(arena, "%s,%d,%d,%d", processor.vendor, processor.family,
                                      processor.model, processor.stepping);
}
