/* The fast read: counter registers from user space where the kernel allows it, or one read a group.
 */
#include "backend/kernel/counting/session.h"

#include "backend/kernel/system/files.h"
#include "backend/kernel/system/os.h"

#include <stdatomic.h>
#include <unistd.h>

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

static bool peek_group(struct kernel_session *session, const struct group *group, bool is_owner)
{
    const struct instance *instance = group->instances;
    size_t members = group->plan->members.count;
    struct count *slots = &session->slots[group->first_slot];
    size_t done = 0;
    while (is_owner && instance->pages && done < members &&
           read_page(instance->pages[done], &slots[done].value))
        done++;
    if (done == members)
        return true;

    uint64_t *buffer = session->buffer;
    if (os_perf_read(instance->fds[0], buffer, (READ_VALUES + members) * sizeof *buffer) <= 0)
        return false;
    if (buffer[READ_ENABLED] != buffer[READ_RUNNING]) {
        /* The totals never meet again, so trying would only cost a second read each time. */
        session->base.peek = NULL;
        return false;
    }
    const uint64_t *values = buffer + first_value(&session->deployed, group->plan);
    for (size_t member = 0; member < members; member++)
        slots[member].value = values[member];
    return true;
}

static __attribute__((noinline)) bool peek_groups(struct session *base, uint64_t *values)
{
    struct kernel_session *session = (struct kernel_session *)base;
    const struct group *groups = session->deployed.groups;
    /* Another thread would read the registers of the CPU that it happens to run on. */
    bool is_owner = session->owner == __builtin_thread_pointer();
    for (size_t i = session->deployed.group_count; i--;)
        if (!peek_group(session, &groups[i], is_owner))
            return false;
    for (size_t i = 0; i < session->grouping.shares.count; i++) {
        const struct share *share = &session->grouping.shares.items[i];
        values[share->counter] =
            session->slots[groups[share->group].first_slot + share->member].value;
    }
    return true;
}

static bool peek_pages(struct session *base, uint64_t *values)
{
    const struct kernel_session *session = (struct kernel_session *)base;
    if (session->owner != __builtin_thread_pointer())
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

/* Arm's driver gives user access only to events that ask for it, and refuses those of them that
 * also ask for a chained counter, in the same word. */
void peek_prepare_attr(const struct target *target, struct variant *variant)
{
    char format[32];
    struct pmu_measure unused;
    if (variant->pmu.class == PMU_CORE && !variant->attr.config1 && counts_own_thread(target) &&
        file_text(format, sizeof format, PMU_FOLDER "/%s/format/rdpmc", variant->pmu.name) == 0)
        pmu_apply_terms(&variant->pmu, "rdpmc", &variant->attr, &unused, NULL);
}

static bool can_map(const struct group_plan *plan)
{
    /* The top-down register holds packed fractions, which only the kernel turns into counts. */
    for (size_t i = 0; i < plan->members.count; i++)
        if (plan->members.items[i].pmu.class != PMU_CORE || plan->members.items[i].needs_slots)
            return false;
    return true;
}

/* Without pages, which count against a limit of locked memory, the group is simply read. */
static void map_group(struct deployment *deployed, const struct group *group)
{
    struct instance *instance = group->instances;
    size_t members = group->plan->members.count;
    size_t size = (size_t)getpagesize();
    control_page **pages = arena_alloc(&deployed->arena, members, sizeof(control_page *));
    size_t mapped = 0;
    while (pages && mapped < members &&
           (pages[mapped] = os_perf_map(instance->fds[mapped], size, false)))
        mapped++;
    if (mapped == members)
        instance->pages = pages;
    else
        while (mapped)
            os_perf_unmap((void *)pages[--mapped], size);
}

/* Every counter must be one descriptor, on a group that never takes turns. */
static bool is_simple(const struct kernel_session *session)
{
    const struct deployment *deployed = &session->deployed;
    for (size_t i = 0; i < deployed->group_count; i++) {
        const struct group *group = &deployed->groups[i];
        if (group->instance_count != 1 || group->instances->fds[0] < 0 || group->plan->pass)
            return false;
    }
    for (size_t i = 0; i < session->counter_count; i++) {
        const struct kernel_event *event = session->counters[i]->encoding;
        if (event->variant_count != 1 || event->variants[0].on_hybrid)
            return false;
    }
    return deployed->words_per_value == 1;
}

void peek_choose(struct kernel_session *session)
{
    struct deployment *deployed = &session->deployed;
    session->base.peek = is_simple(session) ? peek_groups : NULL;
    if (!session->base.peek || !counts_own_thread(session->target))
        return;

    session->owner = __builtin_thread_pointer();
    for (size_t i = 0; i < deployed->group_count; i++)
        if (can_map(deployed->groups[i].plan))
            map_group(deployed, &deployed->groups[i]);

    session->pages =
        arena_alloc(&deployed->arena, session->counter_count + 1, sizeof(control_page *));
    size_t mapped = 0;
    for (size_t i = 0; session->pages && i < session->grouping.shares.count; i++) {
        const struct share *share = &session->grouping.shares.items[i];
        control_page **pages = deployed->groups[share->group].instances->pages;
        if (pages) {
            session->pages[share->counter] = pages[share->member];
            mapped++;
        }
    }
    if (session->pages && mapped == session->counter_count)
        session->base.peek = peek_pages;
}
