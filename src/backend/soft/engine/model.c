#include "model.h"

_Static_assert(SOFT_MOST_FIRST_LINES <= 1 << INDEX_BITS, "a way's index fits below the clock");

struct model *model_create(const struct soft_geometry geometry[STORE_COUNT])
{
    size_t size = page_up(sizeof(struct model));
    size_t starts[STORE_COUNT];
    for (size_t i = 0; i < STORE_COUNT; i++) {
        size_t each = i == STORE_L2 || i == STORE_LLC ? sizeof(uint64_t) : sizeof(struct way);
        starts[i] = size;
        size += page_up((size_t)geometry[i].sets * geometry[i].ways * each);
    }
    struct model *model = sys_reserve(size, PROT_READ | PROT_WRITE);
    if (!model)
        return NULL;
    model->mapped_size = size;
    /* Counters of 0 and 1 expect a jump, 2 and 3 none. */
    memcpy(model->next_leaning, (const uint8_t[]){ 0, 1, 0, 2, 1, 3, 2, 3 }, 8);
    memcpy(model->is_wrong, (const uint8_t[]){ 0, 1, 0, 1, 1, 0, 1, 0 }, 8);
    memcpy(model->geometry, geometry, sizeof model->geometry);
    struct front *fronts[STORE_COUNT] = { [STORE_L1I] = &model->code.cache,
                                          [STORE_L1D] = &model->data.cache,
                                          [STORE_ITLB] = &model->code.tlb,
                                          [STORE_DTLB] = &model->data.tlb };
    for (size_t i = 0; i < STORE_COUNT; i++) {
        void *memory = (char *)model + starts[i];
        if (fronts[i]) {
            fronts[i]->ways = memory;
            fronts[i]->shape = geometry[i];
            for (uint32_t way = 0; way < geometry[i].sets * geometry[i].ways; way++)
                fronts[i]->ways[way].last_use = way;
        } else {
            *(i == STORE_L2 ? &model->l2 : &model->llc) = (struct back){ memory, geometry[i] };
        }
    }
    return model;
}

void model_free(struct model *model)
{
    if (model)
        SYS(SYS_munmap, model, model->mapped_size);
}

static inline uint32_t first_way(struct soft_geometry shape, uint64_t line)
{
    uint64_t set = shape.sets & (shape.sets - 1) ? line % shape.sets : line & (shape.sets - 1);
    return (uint32_t)set * shape.ways;
}

static inline bool front_misses(struct front *front, uint64_t address, uint64_t now)
{
    uint64_t line = address >> front->shape.line_bits;
    uint32_t *hint = front_hint(front, line);
    bool missed = false;
    if (front->ways[*hint].line != line) {
        const struct way *way = &front->ways[first_way(front->shape, line)];
        const struct way *end = way + front->shape.ways;
        uint64_t oldest = UINT64_MAX;
#pragma GCC unroll 4
        for (; way < end; way++) {
            if (UNLIKELY(way->line == line))
                break;
            oldest = way->last_use < oldest ? way->last_use : oldest;
        }
        missed = way == end;
        *hint = (uint32_t)((missed ? oldest : way->last_use) % (1U << INDEX_BITS));
    }
    front->ways[*hint] = (struct way){ line, now << INDEX_BITS | *hint };
    return missed;
}

static inline bool back_misses(const struct back *back, uint64_t address)
{
    uint64_t line = address >> back->shape.line_bits;
    uint64_t *place = back->lines + first_way(back->shape, line);
    uint64_t moving = line + 1;
    for (const uint64_t *end = place + back->shape.ways; place < end; place++) {
        uint64_t here = *place;
        *place = moving;
        if (here == line + 1)
            return false;
        moving = here;
    }
    return true;
}

unsigned model_touch(struct model *model, struct side *side, uint64_t address)
{
    uint64_t now = ++model->clock;
    unsigned outcome = front_misses(&side->tlb, address, now) ? TLB_MISSED : 0;
    if (!front_misses(&side->cache, address, now))
        return outcome;
    if (!back_misses(&model->l2, address))
        return outcome | 1;
    return outcome | (back_misses(&model->llc, address) ? 3 : 2);
}
