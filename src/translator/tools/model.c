#include "translator/tools/model.h"

_Static_assert(offsetof(struct front, hints) / sizeof(uint64_t) <= UINT16_MAX,
               "a hint can name any way");

enum {
    /*
     * Each run of this many sets is followed by a gap. Strides that thrash one simulated set after
     * another would otherwise thrash the real caches as well.
     */
    SETS_BETWEEN_GAPS = 64,
    GAP_WORDS = 8,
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
static inline struct way *search(struct way *set, uint64_t line, size_t ways)
{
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
static inline struct way *find_way(struct front *front, size_t set, uint64_t line)
{
    size_t ways = front->shape.ways;
    struct way *way = ways == 8    ? search(&front->ways[set * 8], line, 8)
                      : ways == 12 ? search(&front->ways[set * 12], line, 12)
                                   : search(&front->ways[set * ways], line, ways);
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
    struct way *way = find_way(&side->tlb, set_of(side->tlb.shape, page), page);
    uint64_t before = way->line;
    way->line = page;
    if (before != page && way->last_use)
        forget_page(side, before);
    return before != page;
}

static inline uint64_t *back_set(const struct back *back, uint64_t address)
{
    size_t set = set_of(back->shape, address >> back->shape.line_bits);
    return back->lines + back_start(back->shape, set);
}

static inline bool back_misses(const struct back *back, uint64_t address)
{
    uint64_t line = address >> back->shape.line_bits;
    uint64_t *place = back_set(back, address);
    const uint64_t *end = place + back->shape.ways;
    uint64_t moving = line + 1;
#pragma GCC unroll 4
    for (; place < end; place++) {
        uint64_t here = *place;
        *place = moving;
        if (here == line + 1)
            return false;
        moving = here;
    }
    return true;
}

void model_catch_up(struct model *model)
{
    for (size_t i = 0; i < model->waiting_count; i++)
        *model->waiting[i].misses += back_misses(&model->llc, model->waiting[i].address);
    model->waiting_count = 0;
}

static inline bool cache_misses(struct model *model, struct front *cache, size_t set, uint64_t line,
                                struct way *page)
{
    struct way *way = find_way(cache, set, line);
    bool missed = way->line != line;
    way->line = line;
    way->last_use = page->last_use = ++model->clock;
    way->page_use = &page->last_use;
    return missed;
}

unsigned model_touch(struct model *model, struct side *side, uint64_t address)
{
    uint64_t page = address >> side->tlb.shape.line_bits;
    bool is_hinted = hinted_way(&side->tlb, page)->line == page;
    unsigned outcome = UNLIKELY(!is_hinted) && tlb_misses(side, page) ? TLB_MISSED : 0;
    uint64_t line = address >> side->cache.shape.line_bits;
    if (!cache_misses(model, &side->cache, set_of(side->cache.shape, line), line,
                      hinted_way(&side->tlb, page)))
        return outcome;
    if (!back_misses(&model->l2, address))
        return outcome | 1;
    model_catch_up(model);
    return outcome | (back_misses(&model->llc, address) ? 3 : 2);
}

static __attribute__((noinline)) void count_rare(struct model *model, struct side *side,
                                                 uint64_t address, uint64_t *misses)
{
    unsigned outcome = model_touch(model, side, address);
    for (size_t level = 0; level < (outcome & LEVELS_MISSED); level++)
        misses[level * CLASSES_PER_LEVEL]++;
    misses[(size_t)TLB_LEVEL * CLASSES_PER_LEVEL] += outcome >= TLB_MISSED;
}

/* The last level's sets are seldom in the real caches, so they are sent for and looked at later. */
static __attribute__((noinline)) void count_deep(struct model *model, uint64_t address,
                                                 uint64_t *misses)
{
    misses[CLASSES_PER_LEVEL]++;
    if (model->waiting_count == MOST_WAITING)
        model_catch_up(model);
    const uint64_t *set = back_set(&model->llc, address);
    __builtin_prefetch(set);
    __builtin_prefetch(set + model->llc.shape.ways - 1);
    model->waiting[model->waiting_count++] =
        (struct waiting){ address, &misses[2 * (size_t)CLASSES_PER_LEVEL] };
}

void model_count(struct model *model, struct side *side, uint64_t address, uint64_t *misses)
{
    uint64_t line = address >> LINE_BITS;
    address = line << LINE_BITS;
    struct way *page = hinted_way(&side->tlb, address / PAGE);
    if (UNLIKELY(page->line != address / PAGE)) {
        count_rare(model, side, address, misses);
    } else if (cache_misses(model, &side->cache, line & (side->cache.shape.sets - 1), line, page)) {
        misses[0]++;
        if (back_misses(&model->l2, address))
            count_deep(model, address, misses);
    }
}
