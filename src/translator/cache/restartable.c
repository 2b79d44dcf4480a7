#include "translator/cache/restartable.h"

#include <linux/rseq.h>

enum {
    MOST_SECTIONS = 1 << 14,
    LONGEST_SECTION = 1 << 16,
    LOWEST_ADDRESS = 1 << 16,
};

/* In the order of their addresses. */
static struct critical_section *sections;
static size_t section_count;

bool restartable_any(void)
{
    return section_count;
}

/* The first that ends behind `pc`. */
static size_t position_of(guest_address pc)
{
    size_t low = 0;
    for (size_t high = section_count; low < high;) {
        size_t middle = (low + high) / 2;
        if (sections[middle].range.end <= pc)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct critical_section *restartable_find(guest_address pc)
{
    size_t at = position_of(pc);
    return at < section_count && sections[at].range.start <= pc ? &sections[at] : NULL;
}

bool restartable_has_signature(const struct critical_section *section)
{
    guest_address place = section->abort - sizeof restartable_signature;
    return sys_readable(place, sizeof restartable_signature) &&
           memcmp((const void *)place, &restartable_signature, sizeof restartable_signature) == 0;
}

/* Other data is told from a descriptor by the signature, above all. */
static bool read_descriptor(guest_address address, struct critical_section *section)
{
    const struct rseq_cs *descriptor = (const struct rseq_cs *)address;
    if (address < LOWEST_ADDRESS || address % _Alignof(struct rseq_cs) ||
        !sys_readable(address, sizeof *descriptor))
        return false;
    *section = (struct critical_section){
        { descriptor->start_ip, descriptor->start_ip + descriptor->post_commit_offset },
        descriptor->abort_ip,
    };
    return !descriptor->version && descriptor->post_commit_offset - 1 < LONGEST_SECTION &&
           section->range.start >= LOWEST_ADDRESS && !range_holds(section->range, section->abort) &&
           restartable_has_signature(section);
}

const struct critical_section *restartable_discover(guest_address descriptor)
{
    struct critical_section found;
    if (!read_descriptor(descriptor, &found))
        return NULL;
    const struct critical_section *known = restartable_find(found.range.start);
    if (known && known->range.end == found.range.end && known->abort == found.abort)
        return NULL;
    restartable_forget(found.range);
    if (!sections)
        sections = sys_reserve(MOST_SECTIONS * sizeof *sections, PROT_READ | PROT_WRITE);
    if (!sections || section_count == MOST_SECTIONS)
        return NULL;
    size_t at = position_of(found.range.start);
    for (size_t i = section_count++; i > at; i--)
        sections[i] = sections[i - 1];
    sections[at] = found;
    return &sections[at];
}

void restartable_forget(struct soft_range range)
{
    size_t first = position_of(range.start);
    size_t end = first;
    while (end < section_count && sections[end].range.start < range.end)
        end++;
    if (end == first)
        return;
    while (end < section_count)
        sections[first++] = sections[end++];
    section_count = first;
}
