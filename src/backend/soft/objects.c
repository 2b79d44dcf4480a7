#include "backend/soft/objects.h"

#include "base/loader.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

struct object_walk {
    struct soft_objects *objects;
    ARRAY(const char *) needed; /* by the permanent objects so far */
    size_t visited;
    bool past_linker;
    bool ended;
    bool failed;
};

static void note_needed(struct object_walk *walk, const struct dl_phdr_info *info,
                        const ElfW(Dyn) * dynamic)
{
    uintptr_t names = 0;
    for (const ElfW(Dyn) *entry = dynamic; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_STRTAB)
            names = entry->d_un.d_ptr;
    names += names < info->dlpi_addr ? info->dlpi_addr : 0; /* not every linker relocates it */
    for (const ElfW(Dyn) *entry = dynamic; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_NEEDED)
            walk->failed |= !array_push(&walk->needed, (const char *)names + entry->d_un.d_val);
}

/* Those that came with the program are listed first: up to the dynamic linker, and what they need.
 */
static bool is_permanent(struct object_walk *walk, const struct dl_phdr_info *info)
{
    const char *slash = strrchr(info->dlpi_name, '/');
    bool permanent = !walk->past_linker;
    for (size_t i = 0; slash && !permanent && !walk->ended && i < walk->needed.count; i++)
        permanent = strcmp(slash + 1, walk->needed.items[i]) == 0;
    walk->ended |= !permanent;
    walk->past_linker |= !getauxval(AT_BASE) || info->dlpi_addr == getauxval(AT_BASE);
    return permanent;
}

static int visit(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct object_walk *walk = context;
    struct soft_objects *objects = walk->objects;
    bool is_program = !walk->visited++;
    if (is_program) {
        if (objects->list.count && objects->changes == info->dlpi_adds + info->dlpi_subs)
            return 1;
        objects->changes = info->dlpi_adds + info->dlpi_subs;
        objects->list.count = 0;
    }
    struct soft_object object = { .path = is_program ? "/proc/self/exe" : info->dlpi_name,
                                  .bias = info->dlpi_addr,
                                  .permanent = is_permanent(walk, info),
                                  .is_program = is_program };
    for (const ElfW(Phdr) *s = info->dlpi_phdr; s < info->dlpi_phdr + info->dlpi_phnum; s++) {
        uintptr_t start = info->dlpi_addr + s->p_vaddr;
        if (s->p_type == PT_DYNAMIC && object.permanent)
            note_needed(walk, info, (const ElfW(Dyn) *)start);
        if (s->p_type == PT_LOAD && s->p_flags & PF_X)
            object.text = (struct soft_range){ object.text.start ? object.text.start : start,
                                               start + s->p_memsz };
    }
    walk->failed = walk->failed || !array_push(&objects->list, object);
    return walk->failed;
}

bool soft_objects_refresh(struct soft_objects *objects)
{
    struct object_walk walk = { .objects = objects };
    loader_walk(visit, &walk);
    free(walk.needed.items);
    if (walk.failed)
        objects->list.count = 0;
    return !walk.failed;
}

uint64_t soft_rseq_area(void)
{
    /* From glibc 2.35 on. The offset is from the thread pointer, which on x86 is the pthread_t. */
    extern const ptrdiff_t __rseq_offset __attribute__((weak));
    extern const unsigned __rseq_size __attribute__((weak));
    return &__rseq_size && __rseq_size ? (uint64_t)pthread_self() + (uint64_t)__rseq_offset : 0;
}
