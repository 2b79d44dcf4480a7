/* Reads counter registers from user space where the kernel allows it, and else each group once. */
#include "backend/kernel/counting/counting.h"

#include "backend/kernel/counting/read.h"

#include <stdatomic.h>

#if defined(__x86_64__) || defined(__i386__)
#define CAN_READ_REGISTERS true

static inline uint64_t read_register(uint32_t counter)
{
    return os_rdpmc(counter);
}
#elif defined(__aarch64__)
#define CAN_READ_REGISTERS true

/* The register's number is part of the instruction. */
#define EVENT_COUNTER(n)                                                                           \
    case n:                                                                                        \
        __asm__ volatile("mrs %0, pmevcntr" #n "_el0" : "=r"(value));                              \
        break;
#define FOUR_COUNTERS(a, b, c, d)                                                                  \
    EVENT_COUNTER(a) EVENT_COUNTER(b) EVENT_COUNTER(c) EVENT_COUNTER(d)

static inline __attribute__((always_inline)) uint64_t read_register(uint32_t counter)
{
    uint64_t value;
    switch (counter) {
        FOUR_COUNTERS(0, 1, 2, 3)
        FOUR_COUNTERS(4, 5, 6, 7)
        FOUR_COUNTERS(8, 9, 10, 11)
        FOUR_COUNTERS(12, 13, 14, 15)
        FOUR_COUNTERS(16, 17, 18, 19)
        FOUR_COUNTERS(20, 21, 22, 23)
        FOUR_COUNTERS(24, 25, 26, 27)
        EVENT_COUNTER(28)
        EVENT_COUNTER(29)
        EVENT_COUNTER(30)
    case 31:
        __asm__ volatile("mrs %0, pmccntr_el0" : "=r"(value));
        break;
    default: /* PMICNTR_EL0, the instruction counter of Armv9.4 */
        __asm__ volatile("mrs %0, s3_3_c9_c4_0" : "=r"(value));
    }
    return value;
}
#else
#define CAN_READ_REGISTERS false

static inline uint64_t read_register(uint32_t counter)
{
    return counter;
}
#endif

/* False if the event is not on a counter just now, or has ever missed time. */
static inline __attribute__((always_inline)) bool read_page(control_page *page, uint64_t *value)
{
    uint32_t sequence;
    do {
        /* The kernel updates the page on this very CPU, so only the compiler must keep the fields
         * and the register between the two reads of `lock`. */
        sequence = page->lock;
        atomic_signal_fence(memory_order_seq_cst);
        uint32_t index = page->index;
        if (!index || !page->cap_user_rdpmc || page->time_enabled != page->time_running)
            return false;
        unsigned spare_bits = 64U - page->pmc_width;
        int64_t counted = (int64_t)(read_register(index - 1) << spare_bits) >> spare_bits;
        *value = (uint64_t)page->offset + (uint64_t)counted;
        atomic_signal_fence(memory_order_seq_cst);
    } while (page->lock != sequence);
    return true;
}

static bool read_pages_of_group(const struct open_event *leader, struct count *totals)
{
    for (const struct open_event *member = leader; member; member = member->next)
        if (!member->files->page || !read_page(member->files->page, &totals++->value))
            return false;
    return true;
}

static __attribute__((noinline)) bool peek_groups(struct session *base, uint64_t *values)
{
    struct kernel_session *session = (struct kernel_session *)base;
    /* Another thread would read the registers of the CPU that it happens to run on. */
    bool owns_pages = session->page_owner == __builtin_thread_pointer();
    bool is_intact = session_is_intact(session);
    bool read_all = true;
    uint64_t *words = session->buffer;
    for (size_t i = session->event_count; i--;) {
        const struct open_event *event = &session->events[i];
        struct count *total = &session->totals[i];
        if (event->leader)
            continue;
        if (owns_pages && read_pages_of_group(event, total)) {
            read_all = false;
            continue;
        }
        if (event_file_read(event, event->files, is_intact, words) <= 0)
            return false;
        if (words[READ_ENABLED] != words[READ_RUNNING]) {
            /* The totals never meet again, so trying would only cost a second read each time. */
            session->base.peek = NULL;
            return false;
        }
        for (const uint64_t *word = words + value_position(event); event; event = event->next) {
            total++->value = *word;
            word += 2;
        }
    }
    for (size_t i = 0; i < session->uses.count; i++)
        values[session->uses.items[i].counter] =
            session->totals[session->uses.items[i].event].value;
    if (read_all)
        session_note_intact(session);
    return true;
}

static bool peek_pages(struct session *base, uint64_t *values)
{
    const struct kernel_session *session = (struct kernel_session *)base;
    if (session->page_owner != __builtin_thread_pointer())
        return peek_groups(base, values);
    uint64_t *value = values;
    for (control_page *const *page = session->pages; *page; page++)
        if (!read_page(*page, value++))
            return peek_groups(base, values);
    return true;
}

static bool counts_own_thread(const struct target *target)
{
    return CAN_READ_REGISTERS && target->scope == TALLY_SCOPE_THREAD && !target->cpus &&
           !(target->flags & (TALLY_SET_INHERIT | TARGET_INHERIT_THREADS)) &&
           target->pid == gettid();
}

void fast_read_prepare(const struct target *target, struct open_event *event)
{
    if (counts_own_thread(target))
        ask_for_register_reads(&event->variant->pmu, &event->attr);
}

/* The top-down register holds packed fractions, which only the kernel turns into counts. Without
 * pages, which count against a limit of locked memory, the group is simply read. */
static void map_group(struct open_event *leader)
{
    for (const struct open_event *member = leader; member; member = member->next)
        if (member->variant->pmu.class != PMU_CORE || member->variant->needs_slots)
            return;
    for (struct open_event *member = leader; member; member = member->next)
        member->files->page =
            os_perf_map(owned_fd_get(&member->files->fd), (size_t)getpagesize(), false);
}

/* Every counter must be one descriptor, in a group that never takes turns. */
static bool is_simple(const struct kernel_session *session)
{
    for (size_t i = 0; i < session->event_count; i++) {
        const struct open_event *event = &session->events[i];
        if (event->file_count != 1 || !owned_fd_was_opened(&event->files->fd) || event->pass ||
            event->variant->on_hybrid || event->pmu->only_on_cpus)
            return false;
    }
    for (size_t i = 0; i < session->counter_count; i++)
        if (((const struct kernel_event *)session->counters[i]->encoding)->variant_count != 1)
            return false;
    return true;
}

static bool is_one_group(const struct kernel_session *session)
{
    size_t count = session->counter_count;
    if (session->event_count != count || session->uses.count != count)
        return false;
    for (size_t i = 0; i < count; i++) {
        const struct event_use *use = &session->uses.items[i];
        if (use->counter != i || use->event != i || (i && !session->events[i].leader))
            return false;
    }
    return true;
}

void fast_read_choose(struct kernel_session *session)
{
    session->base.peek = is_simple(session) ? peek_groups : NULL;
    session->is_one_group = session->base.peek && is_one_group(session);
    if (!session->base.peek || !counts_own_thread(session->target))
        return;

    session->page_owner = __builtin_thread_pointer();
    for (size_t i = 0; i < session->event_count; i++)
        if (!session->events[i].leader)
            map_group(&session->events[i]);

    session->pages =
        arena_alloc(&session->arena, session->counter_count + 1, sizeof(control_page *));
    size_t mapped = 0;
    for (size_t i = 0; session->pages && i < session->uses.count; i++) {
        const struct event_use *use = &session->uses.items[i];
        session->pages[use->counter] = session->events[use->event].files->page;
        mapped += session->pages[use->counter] != NULL;
    }
    if (session->pages && mapped == session->counter_count)
        session->base.peek = peek_pages;
}
