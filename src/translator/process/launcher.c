#include "translator/process/launcher.h"

#include "translator/cache/cache.h"
#include "translator/cache/code_map.h"
#include "translator/core/arch.h"
#include "translator/process/exec.h"
#include "translator/process/mappings.h"
#include "translator/process/own_path.h"
#include "translator/process/signals.h"
#include "translator/process/symbols.h"
#include "translator/process/syscalls.h"
#include "translator/process/threads.h"
#include "translator/tools/announce.h"
#include "translator/tools/command.h"

#include <sys/prctl.h>

extern const Elf64_Dyn _DYNAMIC[] __attribute__((visibility("hidden")));

/* The kernel has laid out the program's own arguments and environment, so its stack is reused. */
struct launch {
    uint64_t *stack;
    char **argv;
    char **envp;
    char *handover;
    Elf64_auxv_t *auxv;
    uint64_t fields[HANDOVER_FIELDS];
    struct elf_file program;
    struct elf_file interpreter;
    bool has_interpreter;
};

static char given_path[SOFT_PATH_SIZE + 32];

static _Noreturn void refuse(const char *message)
{
    SYS(SYS_write, 2, message, strlen(message));
    for (;;)
        SYS(SYS_exit_group, 126);
}

static uint64_t *auxiliary(const struct launch *launch, uint64_t type)
{
    static uint64_t absent;
    absent = 0;
    for (Elf64_auxv_t *entry = launch->auxv; entry->a_type != AT_NULL; entry++)
        if (entry->a_type == type)
            return &entry->a_un.a_val;
    return &absent;
}

static void take_handover(struct launch *launch)
{
    launch->argv = (char **)launch->stack + 1;
    launch->envp = launch->argv + *launch->stack + 1;
    char **last = launch->envp;
    while (last[0] && last[1])
        last++;
    if (!*last || !text_has_prefix(*last, HANDOVER_PREFIX))
        refuse("This is tally's soft PMU. To use it: tally stat --backend soft -- COMMAND\n");
    launch->handover = *last;
    const char *text = *last + strlen(HANDOVER_PREFIX);
    for (size_t i = 0; i < HANDOVER_FIELDS; i++)
        launch->fields[i] = text_take_hex(&text);
    text_put(given_path, sizeof given_path, text);
    memset(*last, 0, strlen(*last));

    /* The auxiliary vector has to follow the environment directly. */
    *last = NULL;
    launch->auxv = (Elf64_auxv_t *)(last + 1);
    const Elf64_auxv_t *from = (const Elf64_auxv_t *)(last + 2);
    for (Elf64_auxv_t *to = launch->auxv;; to++) {
        Elf64_auxv_t entry = *from++;
        *to = entry;
        if (entry.a_type == AT_NULL)
            break;
    }
}

static bool map_program(struct launch *launch)
{
    char path[SOFT_PATH_SIZE];
    if (!elf_read(&launch->program, (long)launch->fields[HANDOVER_FD]) ||
        !elf_interpreter(&launch->program, path) || !elf_map(&launch->program))
        return false;
    launch->has_interpreter = *path;
    return !*path || (elf_read(&launch->interpreter, SYS(SYS_open, path, O_RDONLY | O_CLOEXEC)) &&
                      elf_map(&launch->interpreter));
}

static uint64_t headers_address(const struct elf_file *file)
{
    uint64_t offset = file->header.e_phoff;
    for (const Elf64_Phdr *s = file->segments; s < file->segments + file->header.e_phnum; s++)
        if (s->p_type == PT_LOAD && offset >= s->p_offset && offset - s->p_offset < s->p_filesz)
            return file->bias + s->p_vaddr + offset - s->p_offset;
    return 0;
}

/* Puts right what the process, and others through /proc, can learn about it. */
static void describe_program(const struct launch *launch)
{
    const struct elf_file *program = &launch->program;
    *auxiliary(launch, AT_PHDR) = headers_address(program);
    *auxiliary(launch, AT_PHNUM) = program->header.e_phnum;
    *auxiliary(launch, AT_ENTRY) = program->bias + program->header.e_entry;
    *auxiliary(launch, AT_BASE) = launch->interpreter.bias;
    *auxiliary(launch, AT_EXECFN) = (uint64_t)given_path;
    sys_path_of(program->fd, process.executable, sizeof process.executable);
    const char *name = given_path;
    for (const char *c = given_path; *c; c++)
        name = *c == '/' ? c + 1 : name;
    SYS(SYS_prctl, PR_SET_NAME, name);

    const Elf64_auxv_t *end = launch->auxv;
    while (end++->a_type != AT_NULL) {
    }
    uint64_t heap = (uint64_t)SYS(SYS_brk, 0);
    struct soft_range extent = { program->bias + program->extent.start,
                                 program->bias + program->extent.end };
    uint64_t environment = (uint64_t)(*launch->envp ? *launch->envp : launch->handover);
    struct prctl_mm_map layout = {
        .start_code = extent.start,
        .end_code = extent.end,
        .start_data = extent.end,
        .end_data = extent.end,
        .start_brk = heap,
        .brk = heap,
        .start_stack = (uint64_t)launch->stack,
        .arg_start = *launch->argv ? (uint64_t)*launch->argv : environment,
        .arg_end = environment,
        .env_start = environment,
        .env_end = (uint64_t)launch->handover,
        .auxv = (__u64 *)launch->auxv,
        .auxv_size = (uint32_t)((uint64_t)end - (uint64_t)launch->auxv),
        .exe_fd = UINT32_MAX,
    };
    SYS(SYS_prctl, PR_SET_MM, PR_SET_MM_MAP, &layout, sizeof layout);

    const Elf64_Phdr *stack = elf_segment(program, PT_GNU_STACK);
    if (stack && stack->p_flags & PF_X)
        SYS(SYS_mprotect, page_down((uint64_t)launch->stack), PAGE,
            PROT_READ | PROT_WRITE | PROT_EXEC | PROT_GROWSDOWN);
}

static void report_segments(struct guest_thread *thread, const struct elf_file *file)
{
    for (const Elf64_Phdr *s = file->segments; s < file->segments + file->header.e_phnum; s++) {
        uint64_t start = file->bias + s->p_vaddr;
        if (s->p_type == PT_LOAD)
            mapping_arrived(thread,
                            (struct soft_range){ page_down(start), page_up(start + s->p_memsz) },
                            elf_protection(s), true, file->fd, page_down(s->p_offset));
    }
    SYS(SYS_close, file->fd);
}

static void report_vdso(uint64_t start)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)start;
    const Elf64_Phdr *first = (const Elf64_Phdr *)(start + header->e_phoff);
    struct soft_range range = { start, page_up(start + first->p_memsz) };
    code_map_change(range, CODE_STABLE);
    announce_area(process.threads, range, "[vdso]", true);
}

static enum soft_failure set_up(struct launch *launch)
{
    arch_examine(*auxiliary(launch, AT_HWCAP2));
    syscalls_intercept_basic();
    syscalls_intercept_in_command();
    process.pid = (int)SYS(SYS_getpid);
    process.vectors = &process.command->vectors;
    /* The program first: it may need fixed addresses. */
    if (!map_program(launch))
        return SOFT_FOREIGN_EXEC;
    if (!arch_load_decoder())
        return SOFT_NO_DECODER;
    struct guest_thread *thread = thread_allocate();
    if (!thread)
        return SOFT_NO_MEMORY;
    thread_adopt(thread);
    enum soft_failure failure = command_claim_slot(thread, (uint32_t)launch->fields[HANDOVER_SLOT]);
    return failure ? failure : cache_acquire(thread, &process.command->config);
}

struct guest_thread *launch_program(uint64_t *stack)
{
    elf_relocate(translator_image().start, _DYNAMIC, NULL);
    static struct launch launch;
    launch.stack = stack;
    take_handover(&launch);
    process.command =
        command_attach((int)launch.fields[HANDOVER_COMMAND], launch.fields[HANDOVER_NONCE]);
    enum soft_failure failure = process.command ? set_up(&launch) : SOFT_OUT_OF_REACH;
    if (failure) {
        if (process.command)
            command_fail(process.command, failure);
        SYS(SYS_fcntl, launch.fields[HANDOVER_FD], F_SETFD, FD_CLOEXEC);
        sys_set_signal_mask(launch.fields[HANDOVER_MASK]);
        SYS(SYS_execveat, launch.fields[HANDOVER_FD], "", launch.argv, launch.envp, AT_EMPTY_PATH);
        refuse("tally: the program could be run neither translated nor natively\n");
    }

    struct guest_thread *thread = process.threads;
    describe_program(&launch);
    thread_note_name(thread);
    announce_task(thread, SOFT_EXEC);
    mappings_announce_stack(thread, page_up((uint64_t)launch.handover));
    command_ranges_add(&launch.program, true);
    report_segments(thread, &launch.program);
    const struct elf_file *first = launch.has_interpreter ? &launch.interpreter : &launch.program;
    if (launch.has_interpreter)
        report_segments(thread, first);
    if (*auxiliary(&launch, AT_SYSINFO_EHDR))
        report_vdso(*auxiliary(&launch, AT_SYSINFO_EHDR));
    signals_wrap_after_exec();

    arch_set_initial_state(thread, first->bias + first->header.e_entry, (guest_address)stack);
    thread->mask = launch.fields[HANDOVER_MASK];
    return thread;
}
