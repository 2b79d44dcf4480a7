#include "translator/process/launcher.h"

#include "translator/cache/cache.h"
#include "translator/cache/code_map.h"
#include "translator/core/arch.h"
#include "translator/process/descriptors.h"
#include "translator/process/exe_link.h"
#include "translator/process/handover.h"
#include "translator/process/layout.h"
#include "translator/process/mappings.h"
#include "translator/process/memory_limits.h"
#include "translator/process/saved_code.h"
#include "translator/process/sessions.h"
#include "translator/process/signals.h"
#include "translator/process/symbols.h"
#include "translator/process/syscalls.h"
#include "translator/process/threads.h"
#include "translator/tools/announce.h"
#include "translator/tools/conditions.h"

extern const Elf64_Dyn _DYNAMIC[] __attribute__((visibility("hidden")));

/* The kernel has laid out the program's own arguments and environment. With a random layout, that
 * stack is the program's. */
struct launcher {
    uint64_t *stack;
    guest_address stack_top;
    char **argv;
    char **envp;
    char *environment_end;
    const char *given_path;
    Elf64_auxv_t *auxv;
    struct handover handover;
    const struct seccomp_copy *filters;
    struct elf_file program;
    struct elf_file interpreter;
    bool has_interpreter;
};

static struct soft_command command;

static _Noreturn void refuse(const char *message)
{
    SYS(SYS_write, 2, message, strlen(message));
    for (;;)
        SYS(SYS_exit_group, 126);
}

static uint64_t *auxiliary(const struct launcher *launch, uint64_t type)
{
    static uint64_t absent;
    absent = 0;
    for (Elf64_auxv_t *entry = launch->auxv; entry->a_type != AT_NULL; entry++)
        if (entry->a_type == type)
            return &entry->a_un.a_val;
    return &absent;
}

/* Returns the end of the environment. */
static char **find_lists(struct launcher *launch)
{
    launch->argv = (char **)launch->stack + 1;
    launch->envp = launch->argv + *launch->stack + 1;
    char **end = launch->envp;
    while (*end)
        end++;
    return end;
}

static void take_handover(struct launcher *launch)
{
    char **end = find_lists(launch);
    if (end - launch->envp < 2 ||
        !handover_read(end[-2], &launch->handover, &command, &launch->filters))
        refuse("This is tally's soft PMU. To use it: tally stat --backend soft -- COMMAND\n");
    launch->environment_end = end[-2];
    launch->given_path = end[-1];
    launch->stack_top = page_up((uint64_t)launch->given_path);
    memset(end[-2], 0, strlen(end[-2]));

    /* The auxiliary vector has to follow the environment directly. */
    end[-2] = NULL;
    launch->auxv = (Elf64_auxv_t *)(end - 1);
    const Elf64_auxv_t *from = (const Elf64_auxv_t *)(end + 1);
    for (Elf64_auxv_t *to = launch->auxv;; to++) {
        Elf64_auxv_t entry = *from++;
        *to = entry;
        if (entry.a_type == AT_NULL)
            break;
    }
}

static bool map_program(struct launcher *launch)
{
    char path[SOFT_PATH_SIZE];
    if (!elf_read(&launch->program, launch->handover.program_fd) ||
        !elf_interpreter(&launch->program, path) || !layout_map_file(&launch->program))
        return false;
    launch->has_interpreter = *path;
    return !*path || (elf_read(&launch->interpreter, sys_open(path)) &&
                      layout_map_file(&launch->interpreter));
}

static uint64_t headers_address(const struct elf_file *file)
{
    uint64_t offset = file->header.e_phoff;
    for (const Elf64_Phdr *s = file->segments; s < file->segments + file->header.e_phnum; s++)
        if (s->p_type == PT_LOAD && offset >= s->p_offset && offset - s->p_offset < s->p_filesz)
            return file->bias + s->p_vaddr + offset - s->p_offset;
    return 0;
}

/* As the kernel works them out. */
static void find_code_and_data(const struct elf_file *file, struct prctl_mm_map *layout)
{
    layout->start_code = UINT64_MAX;
    for (const Elf64_Phdr *s = file->segments; s < file->segments + file->header.e_phnum; s++) {
        uint64_t start = file->bias + s->p_vaddr;
        if (s->p_type != PT_LOAD)
            continue;
        if (s->p_flags & PF_X) {
            layout->start_code = start < layout->start_code ? start : layout->start_code;
            layout->end_code = start + s->p_filesz;
        }
        layout->start_data = start;
        layout->end_data = start + s->p_filesz;
    }
}

/* Old programs at fixed addresses count on a heap that is just behind them, and below 4 GB. */
static uint64_t heap_start(const struct elf_file *file)
{
    const uint64_t largest_gap = 32 << 20;
    if (layout_is_fixed())
        return file->header.e_type == ET_EXEC ? file->extent.end : FIXED_HEAP;
    uint64_t chosen = (uint64_t)SYS(SYS_brk, 0);
    return file->header.e_type == ET_EXEC ? file->extent.end + chosen % largest_gap : chosen;
}

static void move_stack(struct launcher *launch)
{
    Elf64_auxv_t auxv[MOST_AUXILIARY] = { 0 };
    for (size_t i = 0; i + 1 < MOST_AUXILIARY && launch->auxv[i].a_type != AT_NULL; i++)
        auxv[i] = launch->auxv[i];
    if (machine_is_virtual())
        machine_describe(auxv, &launch->handover.machine);
    uint64_t *stack =
        layout_build_stack(launch->argv, launch->envp, auxv, &launch->environment_end);
    /* The virtual machine's vector is no longer than the kernel's. */
    for (size_t i = 0; !stack && (!i || auxv[i - 1].a_type != AT_NULL); i++)
        launch->auxv[i] = auxv[i];
    if (!stack)
        return;
    launch->stack = stack;
    launch->auxv = (Elf64_auxv_t *)(find_lists(launch) + 1);
    launch->stack_top = page_up((uint64_t)launch->environment_end);
}

/* Puts right what the process, and others through /proc, can learn about it. */
static void describe_program(struct launcher *launch)
{
    const struct elf_file *program = &launch->program;
    *auxiliary(launch, AT_PHDR) = headers_address(program);
    *auxiliary(launch, AT_PHNUM) = program->header.e_phnum;
    *auxiliary(launch, AT_ENTRY) = program->bias + program->header.e_entry;
    *auxiliary(launch, AT_BASE) = launch->interpreter.bias;
    *auxiliary(launch, AT_EXECFN) = (uint64_t)launch->given_path;
    if (layout_is_fixed())
        move_stack(launch);
    const char *name = launch->given_path;
    for (const char *c = name; *c; c++)
        name = *c == '/' ? c + 1 : name;
    SYS(SYS_prctl, PR_SET_NAME, name);

    const Elf64_auxv_t *end = launch->auxv;
    while (end++->a_type != AT_NULL) {
    }
    uint64_t heap = heap_start(program);
    uint64_t environment = (uint64_t)(*launch->envp ? *launch->envp : launch->environment_end);
    struct prctl_mm_map layout = {
        .start_brk = heap,
        .brk = heap,
        .start_stack = (uint64_t)launch->stack,
        .arg_start = *launch->argv ? (uint64_t)*launch->argv : environment,
        .arg_end = environment,
        .env_start = environment,
        .env_end = (uint64_t)launch->environment_end,
        .auxv = (__u64 *)launch->auxv,
        .auxv_size = (uint32_t)((uint64_t)end - (uint64_t)launch->auxv),
        .exe_fd = (uint32_t)program->fd,
    };
    find_code_and_data(program, &layout);
    process.may_use_helper = launch->handover.may_use_helper;
    exe_link_set(&layout, launch->handover.fds[FILE_TRANSLATOR], &process.may_use_helper);
    if (layout_is_fixed() && (uint64_t)SYS(SYS_brk, 0) != heap && !launch->handover.turned_aslr_off)
        conditions_disturb(DISTURBED_BY_LAYOUT);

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

static enum soft_failure set_up(struct launcher *launch)
{
    const struct handover *handover = &launch->handover;
    if (handover->turned_aslr_off)
        layout_set_aslr(true);
    if (!command.config.has_random_layout)
        layout_fix();
    /* The program first: it may need fixed addresses. */
    bool is_mapped = map_program(launch);
    if (!command_attach(&command, handover->fds[FILE_MEMORY]))
        return SOFT_OUT_OF_REACH;
    process.command = process.job = &command;
    process.vectors = &command.shared->vectors;
    process.pid = (int)SYS(SYS_getpid);
    process.most_stretches = cache_most_stretches(&command.config);
    if (!is_mapped)
        return SOFT_FOREIGN_EXEC;
    arch_examine(*auxiliary(launch, AT_HWCAP2));
    describe_program(launch);
    syscalls_intercept_basic();
    syscalls_intercept_in_command();
    memory_limit();
    if (!arch_load_decoder(handover->fds[FILE_DECODER]))
        return SOFT_NO_DECODER;

    struct guest_thread *thread = thread_allocate();
    if (!thread)
        return SOFT_NO_MEMORY;
    thread_adopt(thread);
    thread->seccomp = launch->filters;
    thread->mask = handover->mask;
    for (enum command_file file = 0; handover->holds_descriptors && file < COMMAND_FILES; file++)
        descriptors_keep(thread, file, handover->fds[file]);
    /* Once it has its slot, a new scope has to interrupt it. */
    if (command.is_idle)
        signals_expect_interrupts();
    enum soft_failure failure = command_claim_slot(thread, handover->slot);
    failure = failure ? failure : sessions_equip(thread);
    if (failure)
        return failure;
    saved_code_load(thread->cache, launch->given_path, handover->fds);
    if (!thread->cache->main.used)
        cache_begin(thread->cache, (struct cache_size){ 0 });
    return SOFT_OK;
}

static _Noreturn void run_natively(const struct launcher *launch, enum soft_failure failure)
{
    if (process.command) {
        command_fail(process.command, failure);
        command_void_slot(process.command, launch->handover.slot, failure);
    }
    SYS(SYS_fcntl, launch->handover.program_fd, F_SETFD, FD_CLOEXEC);
    sys_set_signal_mask(launch->handover.mask);
    SYS(SYS_execveat, launch->handover.program_fd, "", launch->argv, launch->envp, AT_EMPTY_PATH);
    refuse("tally: the program could be run neither translated nor natively\n");
}

/* A tracer opens its events when the exec has stopped its tracee, so that has to come before the
 * first translation. */
static void stop_for_tracer(const struct launcher *launch)
{
    sys_set_signal_mask(launch->handover.mask | ~((uint64_t)1 << (SIGTRAP - 1)));
    sys_set_signal_mask(UINT64_MAX);
}

struct guest_thread *launch_program(uint64_t *stack)
{
    elf_relocate(translator_image().start, _DYNAMIC, NULL);
    static struct launcher launch;
    launch.stack = stack;
    take_handover(&launch);
    if (command.serves_events)
        stop_for_tracer(&launch);
    enum soft_failure failure = set_up(&launch);
    for (enum command_file file = 0; file < COMMAND_FILES; file++)
        SYS(SYS_close, launch.handover.fds[file]);
    if (failure)
        run_natively(&launch, failure);

    struct guest_thread *thread = process.threads;
    thread_note_name(thread);
    announce_task(thread, SOFT_EXEC);
    mappings_announce_stack(thread, launch.stack_top);
    command_ranges_add(&launch.program, true);
    report_segments(thread, &launch.program);
    const struct elf_file *first = launch.has_interpreter ? &launch.interpreter : &launch.program;
    if (launch.has_interpreter)
        report_segments(thread, first);
    if (*auxiliary(&launch, AT_SYSINFO_EHDR))
        report_vdso(*auxiliary(&launch, AT_SYSINFO_EHDR));
    const struct elf_file *linker = &launch.interpreter;
    process.dynamic_linker = (struct soft_range){ linker->bias, linker->bias + linker->extent.end };
    machine_start(thread, &launch.handover.machine);
    signals_wrap_after_exec();
    arch_set_initial_state(thread, first->bias + first->header.e_entry,
                           (guest_address)launch.stack);
    return thread;
}
