#include "translator/cache/liveness.h"

#include "translator/cache/code_map.h"
#include "translator/cache/codegen.h"
#include "translator/cache/modules.h"

enum {
    /* Enough for a prologue that saves every register. */
    MOST_SEARCHED = 16
};

void liveness_look_past(struct cache *cache, struct instruction *branch)
{
    if (!code_map_is_intact())
        return;
    const struct soft_range mapping = code_map_find(branch->pc).range;
    struct instruction next;
    guest_address pc = branch->target;
    guest_address page = page_down(branch->pc);
    for (size_t i = 0; i < MOST_SEARCHED && range_holds(mapping, pc); i++) {
        if (page != page_down(pc)) {
            page = page_down(pc);
            /* A mapping may reach past the end of its file. */
            if (!sys_readable(page, 1))
                return;
            if (cache->may_be_saved)
                modules_note_source(cache, page);
        }
        size_t available = page + PAGE - pc;
        if (arch_decode(pc, available, &next) != DECODED || next.refusal || next.reads_flags)
            return;
        if (next.flow == FLOW_INDIRECT_JUMP)
            arch_recognize_stub(&next, available);
        if (next.kills_flags) {
            branch->kills_flags = true;
            branch->keeps_carry = next.keeps_carry;
            return;
        }
        if (next.flow != FLOW_ON && next.flow != FLOW_JUMP && next.flow != FLOW_CALL)
            return;
        pc = next.flow == FLOW_ON ? pc + next.length : next.target;
    }
}
