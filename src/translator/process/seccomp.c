#include "translator/process/seccomp.h"

#include <linux/seccomp.h>
#include <sys/prctl.h>

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define LOAD_UPPER_HALF(field)                                                                     \
    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field) + 4)
#define IF_EQUAL(value, skip_if_so, skip_if_not)                                                   \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, skip_if_so, skip_if_not)
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)

enum {
    PREFIX_LENGTH = 15
};

/* sys_sign says where the key is. The filter that follows finds the accumulator at 0. */
static void write_prefix(struct sock_filter *code)
{
    const uint32_t upper = (uint32_t)(sys_key >> 32);
    const struct sock_filter prefix[PREFIX_LENGTH] = {
        LOAD(arch),
        IF_EQUAL(arch_audit_name, 0, 12),
        LOAD(args[5]),
        IF_EQUAL((uint32_t)sys_key, 0, 2),
        LOAD_UPPER_HALF(args[5]),
        IF_EQUAL(upper, 7, 0),
        LOAD(nr),
        IF_EQUAL(SYS_mmap, 0, 2),
        LOAD_UPPER_HALF(args[4]),
        IF_EQUAL(upper, 3, 4),
        IF_EQUAL(SYS_rt_sigprocmask, 0, 3),
        LOAD_UPPER_HALF(args[0]),
        IF_EQUAL(upper, 0, 1),
        RETURN(SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_LD | BPF_IMM, 0),
    };
    memcpy(code, prefix, sizeof prefix);
}

static uint32_t calculate(uint16_t operation, uint32_t a, uint32_t b)
{
    switch (operation) {
    case BPF_ADD:
        return a + b;
    case BPF_SUB:
        return a - b;
    case BPF_MUL:
        return a * b;
    case BPF_DIV:
        return a / b;
    case BPF_AND:
        return a & b;
    case BPF_OR:
        return a | b;
    case BPF_XOR:
        return a ^ b;
    case BPF_LSH:
        return a << b % 32;
    case BPF_RSH:
        return a >> b % 32;
    default:
        return -a;
    }
}

static uint32_t jump_length(const struct sock_filter *jump, uint32_t a, uint32_t b)
{
    uint16_t operation = BPF_OP(jump->code);
    if (operation == BPF_JA)
        return jump->k;
    bool holds = operation == BPF_JEQ   ? a == b
                 : operation == BPF_JGT ? a > b
                 : operation == BPF_JGE ? a >= b
                                        : (a & b) != 0;
    return holds ? jump->jt : jump->jf;
}

/* The kernel has accepted the filter, so every offset in it is within bounds. */
static uint32_t run_filter(const struct sock_filter *at, const struct seccomp_data *data)
{
    uint32_t a = 0;
    uint32_t x = 0;
    uint32_t memory[BPF_MEMWORDS] = { 0 };
    for (;; at++) {
        uint32_t operand = BPF_SRC(at->code) == BPF_X ? x : at->k;
        uint16_t mode = BPF_MODE(at->code);
        switch (BPF_CLASS(at->code)) {
        case BPF_LD:
        case BPF_LDX:
            *(BPF_CLASS(at->code) == BPF_LD ? &a : &x) = mode == BPF_ABS
                                                             ? ((const uint32_t *)data)[at->k / 4]
                                                         : mode == BPF_MEM ? memory[at->k]
                                                         : mode == BPF_LEN ? sizeof *data
                                                                           : at->k;
            break;
        case BPF_ST:
        case BPF_STX:
            memory[at->k] = BPF_CLASS(at->code) == BPF_ST ? a : x;
            break;
        case BPF_ALU:
            if (BPF_OP(at->code) == BPF_DIV && !operand)
                return 0;
            a = calculate(BPF_OP(at->code), a, operand);
            break;
        case BPF_JMP:
            at += jump_length(at, a, operand);
            break;
        case BPF_RET:
            return BPF_RVAL(at->code) == BPF_A ? a : at->k;
        default:
            a = x = BPF_MISCOP(at->code) == BPF_TAX ? a : x;
        }
    }
}

enum seccomp_verdict seccomp_judge(const struct guest_thread *thread,
                                   const struct system_call *call)
{
    struct seccomp_data data = { .nr = (int)call->number, .arch = arch_audit_name };
    memcpy(data.args, call->arguments, sizeof data.args);
    enum seccomp_verdict verdict = VERDICT_ALLOW;
    for (const struct seccomp_copy *copy = thread->seccomp; copy; copy = copy->earlier) {
        uint32_t action = run_filter(copy->code, &data) & SECCOMP_RET_ACTION_FULL;
        if (action == SECCOMP_RET_TRACE || action == SECCOMP_RET_USER_NOTIF)
            verdict = VERDICT_ASK;
        else if (action != SECCOMP_RET_ALLOW && action != SECCOMP_RET_LOG)
            return VERDICT_REFUSE;
    }
    return verdict;
}

static size_t copy_size(uint32_t length)
{
    return sizeof(struct seccomp_copy) + (PREFIX_LENGTH + length) * sizeof(struct sock_filter);
}

struct seccomp_copy *seccomp_copy_create(uint32_t length)
{
    struct seccomp_copy *copy = sys_reserve(copy_size(length), PROT_READ | PROT_WRITE);
    if (copy)
        copy->length = length;
    return copy;
}

/* Both seccomp and prctl take the filter as their third argument. */
static long install(struct guest_thread *thread, struct system_call call,
                    const struct sock_fprog *program, bool is_strict)
{
    struct seccomp_copy *copy = seccomp_copy_create(PREFIX_LENGTH + (uint32_t)program->len);
    if (!copy)
        return -ENOMEM;
    copy->earlier = thread->seccomp;
    copy->is_strict = is_strict;
    write_prefix(copy->code);
    memcpy(copy->code + PREFIX_LENGTH, program->filter,
           (copy->length - PREFIX_LENGTH) * sizeof *copy->code);
    call.arguments[2] = (uint64_t) & (struct sock_fprog){ (uint16_t)copy->length, copy->code };
    uint64_t flags = call.number == SYS_seccomp ? call.arguments[1] : 0;

    /* A new thread takes its parent's list with the lock held. */
    lock_take(&process.lock);
    long result = sys_call_for_program(&call);
    bool is_installed = flags & SECCOMP_FILTER_FLAG_NEW_LISTENER ? result >= 0 : result == 0;
    if (is_installed)
        thread->seccomp = copy;
    if (is_installed && flags & SECCOMP_FILTER_FLAG_TSYNC && !thread->is_vfork_child)
        for (struct guest_thread *other = process.threads; other; other = other->next)
            if (!other->is_vfork_child)
                other->seccomp = copy;
    lock_release(&process.lock);
    if (!is_installed)
        SYS(SYS_munmap, copy, copy_size(copy->length));
    return result;
}

static long call_install_filter(struct guest_thread *thread, const struct system_call *call)
{
    return install(thread, *call, (const struct sock_fprog *)call->arguments[2], false);
}

/*
 * The real strict mode would kill the translator, so a filter takes its place. The two kill by
 * different signals; every call is intercepted from here on, to put that right.
 */
static long call_enter_strict_mode(struct guest_thread *thread, const struct system_call *call)
{
    struct sock_filter code[] = {
        LOAD(arch),
        IF_EQUAL(arch_audit_name, 0, 5),
        LOAD(nr),
        IF_EQUAL(SYS_read, 4, 0),
        IF_EQUAL(SYS_write, 3, 0),
        IF_EQUAL(SYS_exit, 2, 0),
        IF_EQUAL(SYS_rt_sigreturn, 1, 0),
        RETURN(SECCOMP_RET_KILL_THREAD),
        RETURN(SECCOMP_RET_ALLOW),
    };
    if (SYS(SYS_prctl, PR_GET_SECCOMP) != SECCOMP_MODE_DISABLED)
        return sys_call_for_program(call); /* which the kernel refuses */
    SYS(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1);
    long result = install(thread, (struct system_call){ SYS_seccomp, { SECCOMP_SET_MODE_FILTER } },
                          &(struct sock_fprog){ COUNT_OF(code), code }, true);
    if (result == 0) {
        SYS(SYS_prctl, PR_SET_TSC, PR_TSC_SIGSEGV);
        memset(intercepted_calls, true, sizeof intercepted_calls);
    }
    return result;
}

/* The kernel would see an address in the code cache. */
static bool tests_instruction_pointer(const struct sock_fprog *program)
{
    for (const struct sock_filter *at = program->filter; at < program->filter + program->len; at++)
        if (at->code == (BPF_LD | BPF_W | BPF_ABS) &&
            at->k / 8 == offsetof(struct seccomp_data, instruction_pointer) / 8)
            return true;
    return false;
}

syscall_handler *seccomp_handler(const struct system_call *call, enum soft_failure *failure)
{
    const uint64_t *arguments = call->arguments;
    bool by_prctl = call->number == SYS_prctl && (uint32_t)arguments[0] == PR_SET_SECCOMP;
    if (!by_prctl && call->number != SYS_seccomp)
        return NULL;
    uint32_t operation = (uint32_t)arguments[0];
    if (by_prctl ? arguments[1] == SECCOMP_MODE_STRICT
                 : operation == SECCOMP_SET_MODE_STRICT && !(uint32_t)arguments[1] && !arguments[2])
        return call_enter_strict_mode;

    /* What is malformed is left for the kernel to refuse. */
    const struct sock_fprog *program = (const struct sock_fprog *)arguments[2];
    if (!(by_prctl ? arguments[1] == SECCOMP_MODE_FILTER : operation == SECCOMP_SET_MODE_FILTER) ||
        !sys_readable(arguments[2], sizeof *program) || !program->len ||
        program->len > BPF_MAXINSNS ||
        !sys_readable((guest_address)program->filter, program->len * sizeof *program->filter))
        return NULL;
    if (program->len > BPF_MAXINSNS - PREFIX_LENGTH || tests_instruction_pointer(program))
        *failure = SOFT_SECCOMP;
    return call_install_filter;
}
