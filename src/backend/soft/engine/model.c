#include "model.h"

_Static_assert(offsetof(struct front, hints) / sizeof(uint64_t) <= UINT16_MAX,
               "a hint can name any way");

enum {
    /*
     * Each run of this many sets is followed by a gap. Strides that thrash one simulated set after
     * another would otherwise thrash the real caches as well.
     */
    SETS_BETWEEN_GAPS = 64,
    GAP_WORDS = 8,
    SETS_AHEAD = 8,
};

static size_t back_start(struct soft_geometry shape, size_t set)
{
    return set * shape.ways + set / SETS_BETWEEN_GAPS * GAP_WORDS;
}

static size_t back_size(struct soft_geometry shape)
{
    return page_up(back_start(shape, shape.sets) * sizeof(uint64_t));
}

static void front_set_up(struct front *front, struct soft_geometry shape)
{
    front->shape = shape;
    front->none.line = UINT64_MAX;
    for (size_t i = 0; i < (size_t)shape.sets * shape.ways; i++)
        front->ways[i].line = UINT64_MAX;
}

struct model *model_create(const struct soft_geometry geometry[STORE_COUNT])
{
    size_t l2_start = page_up(sizeof(struct model));
    size_t llc_start = l2_start + back_size(geometry[STORE_L2]);
    size_t size = llc_start + back_size(geometry[STORE_LLC]);
    struct model *model = sys_reserve(size, PROT_READ | PROT_WRITE);
    if (!model)
        return NULL;
    model->mapped_size = size;
    /* Counters of 0 and 1 expect a jump, 2 and 3 none. */
    memcpy(model->next_leaning, (const uint8_t[]){ 0, 0, 1, 2, 1, 2, 3, 3 }, 8);
    memcpy(model->is_wrong, (const uint8_t[]){ 0, 0, 1, 1, 1, 1, 0, 0 }, 8);
    memcpy(model->geometry, geometry, sizeof model->geometry);
    front_set_up(&model->code.cache, geometry[STORE_L1I]);
    front_set_up(&model->data.cache, geometry[STORE_L1D]);
    front_set_up(&model->code.tlb, geometry[STORE_ITLB]);
    front_set_up(&model->data.tlb, geometry[STORE_DTLB]);
    model->bases[0] = &model->data.cache;
    model->bases[1] = model->data.cache.hints;
    model->bases[2] = &model->code.cache;
    model->l2 = (struct back){ (uint64_t *)((uint64_t)model + l2_start), geometry[STORE_L2] };
    model->llc = (struct back){ (uint64_t *)((uint64_t)model + llc_start), geometry[STORE_LLC] };
    return model;
}

void model_free(struct model *model)
{
    if (model)
        SYS(SYS_munmap, model, model->mapped_size);
}

static inline size_t set_of(struct soft_geometry shape, uint64_t line)
{
    return UNLIKELY(shape.sets & (shape.sets - 1)) ? line % shape.sets : line & (shape.sets - 1);
}

/* The way that holds the line, or else the one that has waited longest. */
static inline struct way *search(struct front *front, uint64_t line, size_t ways)
{
    struct way *set = &front->ways[set_of(front->shape, line) * ways];
    uint64_t oldest = UINT64_MAX;
#pragma GCC unroll 12
    for (size_t i = 0; i < ways; i++) {
        if (UNLIKELY(set[i].line == line))
            return &set[i];
        uint64_t age = set[i].last_use * SOFT_MOST_FIRST_LINES + i;
        oldest = age < oldest ? age : oldest;
    }
    return &set[oldest % SOFT_MOST_FIRST_LINES];
}

/* Searches, and leaves a hint. The usual sizes get code without a loop. */
static inline struct way *find_way(struct front *front, uint64_t line)
{
    size_t ways = front->shape.ways;
    struct way *way = ways == 8    ? search(front, line, 8)
                      : ways == 12 ? search(front, line, 12)
                                   : search(front, line, ways);
    front->hints[line % HINTS] = (uint16_t)((uint64_t *)way - (uint64_t *)front);
    return way;
}

static void forget_page(struct side *side, uint64_t page)
{
    uint32_t page_bits = side->tlb.shape.line_bits;
    uint32_t line_bits = side->cache.shape.line_bits;
    size_t count = page_bits > line_bits ? (size_t)1 << (page_bits - line_bits) : 1;
    count = count < HINTS ? count : HINTS;
    size_t first = (page << page_bits >> line_bits) % HINTS / count * count;
    memset(&side->cache.hints[first], 0, count * sizeof(uint16_t));
}

static __attribute__((noinline)) bool tlb_misses(struct side *side, uint64_t page)
{
    struct way *way = find_way(&side->tlb, page);
    uint64_t before = way->line;
    way->line = page;
    if (before != page && way->last_use)
        forget_page(side, before);
    return before != page;
}

static inline bool back_misses(const struct back *back, uint64_t address)
{
    uint64_t line = address >> back->shape.line_bits;
    uint64_t *place = back->lines + back_start(back->shape, set_of(back->shape, line));
    uint64_t moving = line + 1;
    /* A program that streams through memory soon needs the sets that follow. */
    __builtin_prefetch(place + (size_t)SETS_AHEAD * back->shape.ways);
#pragma GCC unroll 4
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
    uint64_t page = address >> side->tlb.shape.line_bits;
    bool is_hinted = hinted_way(&side->tlb, page)->line == page;
    unsigned outcome = UNLIKELY(!is_hinted) && tlb_misses(side, page) ? TLB_MISSED : 0;
    uint64_t *page_use = &hinted_way(&side->tlb, page)->last_use;
    *page_use = ++model->clock;

    uint64_t line = address >> side->cache.shape.line_bits;
    struct way *way = find_way(&side->cache, line);
    bool hit = way->line == line;
    *way = (struct way){ line, *page_use, page_use };
    if (hit)
        return outcome;
    if (!back_misses(&model->l2, address))
        return outcome | 1;
    return outcome | (back_misses(&model->llc, address) ? 3 : 2);
}
