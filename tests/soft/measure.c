#include "measure.h"

__asm__(".text\n"
        ".globl counted_call\n"
        "counted_call:\n"
        "    .cfi_startproc\n"
        "    push %rbx; push %r12; push %r13\n"
        "    .cfi_adjust_cfa_offset 24\n"
        "    mov %rdi, %rbx; mov %rsi, %r12; mov %rdx, %r13\n"
        "    xor %esi, %esi; call tally_set_start\n"
        "    mov %r13, %rdi; call *%r12\n"
        "    mov %rax, %r12; mov %rbx, %rdi; xor %esi, %esi; call tally_set_stop\n"
        "    mov %r12, %rax; pop %r13; pop %r12; pop %rbx\n"
        "    ret\n"
        "    .cfi_endproc\n");

struct tally_set *open_soft(const char *events, const char *settings)
{
    struct tally_set_opts opts = {
        .size = sizeof opts, .events = events, .settings = settings, .backend = TALLY_BACKEND_SOFT
    };
    struct tally_error why;
    struct tally_set *set;
    assert_ok(tally_set_open(&set, &opts, &why));
    return set;
}

static struct tally_reading reading_at(struct tally_set *set, int index)
{
    struct tally_reading readings[64];
    struct tally_error why;
    assert_ok(tally_set_read(set, readings, 64, &why));
    assert_true(index >= 0);
    return readings[index];
}

int64_t count_of(struct tally_set *set, const char *event)
{
    struct tally_reading reading = reading_at(set, tally_set_find(set, event));
    if (reading.quality == TALLY_QUALITY_NONE)
        fail_msg("%s: %s", event, reading.reason);
    return (int64_t)reading.value;
}

void assert_void(struct tally_set *set, const char *words)
{
    struct tally_reading reading = reading_at(set, 0);
    assert_int_equal(reading.quality, TALLY_QUALITY_NONE);
    assert_contains(reading.reason, words);
}

int64_t measure(const char *event, const char *settings, kernel *function, uint64_t argument)
{
    struct tally_set *set = open_soft(event, settings);
    counted_call(set, kernel_empty, 0);
    int64_t overhead = count_of(set, event);
    counted_call(set, function, argument);
    int64_t count = count_of(set, event) - overhead;
    tally_set_close(set);
    return count;
}
