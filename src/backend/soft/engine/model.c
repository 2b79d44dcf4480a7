#include "model.h"

struct model *model_create(const struct soft_geometry geometry[STORE_COUNT])
{
    size_t size = page_up(sizeof(struct model));
    size_t starts[STORE_COUNT];
    for (size_t i = 0; i < STORE_COUNT; i++) {
        starts[i] = size;
        size += page_up((size_t)geometry[i].sets * geometry[i].ways * sizeof(uint64_t));
    }
    struct model *model = sys_reserve(size, PROT_READ | PROT_WRITE);
    if (!model)
        return NULL;
    model->mapped_size = size;
    for (size_t i = 0; i < STORE_COUNT; i++) {
        uint32_t sets = geometry[i].sets;
        model->geometry[i] = geometry[i];
        model->stores[i] = (struct store){ .tags = (uint64_t *)((uint64_t)model + starts[i]),
                                           .sets = sets,
                                           .set_mask = sets & (sets - 1) ? 0 : sets - 1,
                                           .ways = geometry[i].ways,
                                           .line_bits = geometry[i].line_bits };
    }
    return model;
}

void model_free(struct model *model)
{
    if (model)
        SYS(SYS_munmap, model, model->mapped_size);
}

bool store_search(const struct store *store, uint64_t address)
{
    uint64_t line = address >> store->line_bits;
    uint64_t *set = store_set(store, line);
    uint64_t moving = line + 1;
    for (const uint64_t *end = set + store->ways; set < end; set++) {
        uint64_t here = *set;
        *set = moving;
        if (here == line + 1)
            return false;
        moving = here;
    }
    return true;
}

unsigned model_search(struct model *model, enum soft_store first, uint64_t address)
{
    if (!store_search(&model->stores[first], address))
        return 0;
    if (!store_search(&model->stores[STORE_L2], address))
        return 1;
    return store_search(&model->stores[STORE_LLC], address) ? 3 : 2;
}
