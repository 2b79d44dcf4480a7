#include "translator/tools/allocations.h"

#include "translator/tools/command.h"
#include "translator/tools/heap_objects.h"

enum {
    ALLOCATOR_SLOTS = 1024,
    MOST_TRANSFERS = 1 << 14,
    MOST_JUMPS_IN_FRAME = 4,
    /* A function that runs more blocks than this between the allocation and its return does more
     * than wrap it. */
    MOST_WRAPPER_BLOCKS = 32,
    NO_ARGUMENT = 0xff,
};

static const struct allocator {
    char name[16];
    uint8_t size;   /* the argument that has it */
    uint8_t factor; /* ... and that it is multiplied by */
    enum {
        RETURNS_POINTER,
        STORES_POINTER,
        MAPS,
        OPERATOR_NEW /* its name is followed by any further parameters */
    } kind;
} allocators[] = {
    { "malloc", 0, NO_ARGUMENT, RETURNS_POINTER },
    { "calloc", 0, 1, RETURNS_POINTER },
    { "realloc", 1, NO_ARGUMENT, RETURNS_POINTER },
    { "reallocarray", 1, 2, RETURNS_POINTER },
    { "memalign", 1, NO_ARGUMENT, RETURNS_POINTER },
    { "aligned_alloc", 1, NO_ARGUMENT, RETURNS_POINTER },
    { "valloc", 0, NO_ARGUMENT, RETURNS_POINTER },
    { "pvalloc", 0, NO_ARGUMENT, RETURNS_POINTER },
    { "posix_memalign", 2, NO_ARGUMENT, STORES_POINTER },
    { "mmap", 1, NO_ARGUMENT, MAPS },
    { "mremap", 2, NO_ARGUMENT, RETURNS_POINTER },
    { "_Znwm", 0, NO_ARGUMENT, OPERATOR_NEW },
    { "_Znam", 0, NO_ARGUMENT, OPERATOR_NEW },
};

/* By a hash of the address. Replays read it without a lock, so a slot is never freed again. */
static struct {
    _Atomic guest_address pc;
    const struct allocator *_Atomic allocator;
} entries[ALLOCATOR_SLOTS];

/* A call that is open, or a jump with the stack as it was on entry, which may be a tail call. */
struct open_branch {
    guest_address pc;
    guest_address slot; /* of the return address */
    uint64_t arguments[3];
    uint8_t jumps; /* how many in a row end with this one */
};

struct allocation_tracker {
    const struct allocator *running; /* the outermost one that the thread is in */
    guest_address result_place;
    struct soft_object_origin object; /* its, or the last one's */
    /* The transfers that led there, innermost first, and how many of them lie in wrappers. */
    struct open_branch path[SOFT_MOST_ALLOCATION_CALLS + 1];
    size_t path_length;
    size_t wrapped;
    bool takes_third_argument;
    uint32_t blocks_left; /* for the next wrapper to return in */

    /* The second argument's register as the last return left it, until the next call. */
    uint64_t left_over;
    size_t depth;
    struct open_branch open[MOST_TRANSFERS];
};

static size_t slot_of(guest_address pc)
{
    size_t slot = pc * 0x9e3779b97f4a7c15 >> 54;
    for (size_t tried = 0; entries[slot].pc && entries[slot].pc != pc && tried < ALLOCATOR_SLOTS;
         tried++)
        slot = (slot + 1) % ALLOCATOR_SLOTS;
    return slot;
}

static bool has_name(const struct allocator *allocator, const char *name)
{
    if (!text_has_prefix(name, allocator->name))
        return false;
    name += strlen(allocator->name);
    /* Placement new allocates nothing. */
    return !*name || *name == '@' || (allocator->kind == OPERATOR_NEW && *name != 'P');
}

static void match_symbol(const char *name, struct soft_range extent, void *context)
{
    const struct elf_file *file = context;
    extent = (struct soft_range){ extent.start + file->bias, extent.end + file->bias };
    for (const struct allocator *own = allocators; own < allocators + COUNT_OF(allocators); own++) {
        if (*name != *own->name || !has_name(own, name))
            continue;
        size_t slot = slot_of(extent.start);
        entries[slot].allocator = own;
        entries[slot].pc = extent.start;
        struct range_set *paused = &allocator_hooks.pausing;
        if (own->kind == STORES_POINTER && paused->count < COUNT_OF(paused->items))
            paused->items[paused->count++] = extent;
    }
}

void allocators_find(const struct elf_file *file)
{
    elf_each_symbol(file, STT_FUNC, match_symbol, (void *)file);
}

bool allocations_follow(void)
{
    const struct soft_command *command = process.command;
    allocator_hooks.are_on =
        command && command->sampling.data_addresses && !command->config.is_exact;
    return allocator_hooks.are_on;
}

void allocations_forget(struct soft_range range)
{
    if (!allocator_hooks.are_on)
        return;
    heap_objects_forget(range);
    for (size_t i = 0; i < ALLOCATOR_SLOTS; i++)
        if (range_holds(range, entries[i].pc))
            entries[i].allocator = NULL;
}

struct allocation_tracker *allocation_tracker_create(void)
{
    return sys_reserve(sizeof(struct allocation_tracker), PROT_READ | PROT_WRITE);
}

void allocation_tracker_free(struct allocation_tracker *tracker)
{
    if (tracker)
        SYS(SYS_munmap, tracker, sizeof *tracker);
}

static uint64_t argument(const struct branch_registers *registers, size_t number)
{
    return registers->arguments[COUNT_OF(registers->arguments) - 1 - number];
}

/* Whether the function that made the next transfer on the path was given the size itself. */
static bool passes_size_on(const struct allocation_tracker *tracker)
{
    if (tracker->wrapped + 1 >= tracker->path_length)
        return false;
    const uint64_t *given = tracker->path[tracker->wrapped + 1].arguments;
    uint64_t size = tracker->object.size;
    return given[0] == size || given[1] == size || given[0] * given[1] == size ||
           (tracker->takes_third_argument && given[2] == size);
}

/* A wrapper passes its size on and the pointer back. After a call, that has yet to be seen. */
static void publish(struct allocation_tracker *tracker)
{
    while (tracker->path[tracker->wrapped].jumps && passes_size_on(tracker))
        tracker->wrapped++;
    tracker->blocks_left = passes_size_on(tracker) ? MOST_WRAPPER_BLOCKS : 0;
    struct soft_object_origin *object = &tracker->object;
    object->depth = 0;
    for (size_t i = tracker->wrapped; i < tracker->path_length && i < SOFT_MOST_ALLOCATION_CALLS;)
        object->calls[object->depth++] = tracker->path[i++].pc;
    heap_objects_add(object);
}

static void enter(struct allocation_tracker *tracker, const struct allocator *allocator,
                  const struct branch_registers *registers)
{
    /* Files and stacks keep the names of their mappings. */
    if (allocator->kind == MAPS &&
        (argument(registers, 3) & (MAP_ANONYMOUS | MAP_STACK)) != MAP_ANONYMOUS)
        return;
    tracker->running = allocator;
    tracker->result_place = argument(registers, 0);
    tracker->object.start = 0;
    tracker->object.size =
        argument(registers, allocator->size) *
        (allocator->factor == NO_ARGUMENT ? 1 : argument(registers, allocator->factor));
    tracker->takes_third_argument = allocator->size == 2;
    tracker->wrapped = tracker->blocks_left = 0;
    size_t length = 0;
    for (; length < COUNT_OF(tracker->path) && length < tracker->depth; length++)
        tracker->path[length] = tracker->open[tracker->depth - 1 - length];
    tracker->path_length = length;
}

static void leave(struct allocation_tracker *tracker, uint64_t result)
{
    struct soft_object_origin *object = &tracker->object;
    if (tracker->running->kind != STORES_POINTER)
        object->start = result;
    else if ((uint32_t)result)
        object->start = 0;
    tracker->running = NULL;
    if (object->start && object->start + object->size > object->start)
        publish(tracker);
}

static void close_below(struct allocation_tracker *tracker, guest_address stack)
{
    while (tracker->depth && tracker->open[tracker->depth - 1].slot < stack)
        tracker->depth--;
    /* An exception or a longjmp has left it. */
    if (tracker->running && tracker->path->slot < stack)
        tracker->running = NULL;
}

static void observe_return(struct allocation_tracker *tracker, guest_address stack, uint64_t result)
{
    if (tracker->running && stack == tracker->path->slot) {
        leave(tracker, result);
    } else if (tracker->blocks_left && stack == tracker->path[tracker->wrapped + 1].slot) {
        tracker->blocks_left = 0;
        if (result == tracker->object.start) {
            tracker->wrapped++;
            publish(tracker);
        }
    }
    close_below(tracker, stack + 1);
}

static void push(struct allocation_tracker *tracker, struct open_branch transfer)
{
    if (tracker->depth == MOST_TRANSFERS) {
        tracker->depth /= 2;
        memcpy(tracker->open, tracker->open + tracker->depth, tracker->depth * sizeof transfer);
    }
    tracker->open[tracker->depth++] = transfer;
}

/* A jump through a table of the dynamic linker, with at most a marker for branch targets before it.
 */
static bool is_linkage_stub(const struct cache *cache, const struct fragment *block)
{
    enum {
        MARKER_LENGTH = 4
    };
    return block->flow == FLOW_INDIRECT_JUMP && block->access_count == 1 &&
           (block->step_count == 1 ||
            (block->step_count == 2 && fragment_steps(cache, block)->length == MARKER_LENGTH));
}

void allocations_observe(struct allocation_tracker *tracker, const struct cache *cache,
                         const struct fragment *block, const uint64_t *record,
                         guest_address next_pc)
{
    tracker->blocks_left -= tracker->blocks_left > 0;
    guest_address end = block->pc + block->size;
    if (!logs_branch_registers(block->flow)) {
        /* The thread has paused here, so the memory is still as this block left it. */
        if (tracker->running && tracker->running->kind == STORES_POINTER &&
            block->flow == FLOW_ON && is_in_pausing_allocator(end) &&
            sys_readable(tracker->result_place, sizeof(guest_address)))
            memcpy(&tracker->object.start, (const void *)tracker->result_place,
                   sizeof(guest_address));
        return;
    }
    const struct branch_registers *registers =
        (const struct branch_registers *)((const uint8_t *)record + block->record_size) - 1;
    if (block->flow == FLOW_RETURN) {
        tracker->left_over = argument(registers, 1);
        observe_return(tracker, registers->stack, argument(registers, 0));
        return;
    }
    close_below(tracker, registers->stack);
    if (tracker->running)
        return;
    struct open_branch transfer = {
        .pc = end - fragment_steps(cache, block)[block->step_count - 1].length,
        .slot = registers->stack,
        .arguments = { argument(registers, 0), argument(registers, 1), argument(registers, 2) },
    };
    const struct open_branch *last = tracker->depth ? &tracker->open[tracker->depth - 1] : NULL;
    if (block->flow == FLOW_CALL || block->flow == FLOW_INDIRECT_CALL) {
        /* A function with one argument must not seem to have been given the size as a second. */
        transfer.arguments[1] *= transfer.arguments[1] != tracker->left_over;
        tracker->left_over = 0;
        transfer.slot -= sizeof(guest_address);
        push(tracker, transfer);
    } else if (!last || last->slot != transfer.slot) {
        return;
    } else if (!is_linkage_stub(cache, block)) {
        transfer.jumps = (uint8_t)(last->jumps + (last->jumps < MOST_JUMPS_IN_FRAME));
        tracker->depth -= last->jumps == MOST_JUMPS_IN_FRAME;
        push(tracker, transfer);
    }
    guest_address target = block->flow <= FLOW_CALL ? block->target : next_pc;
    size_t slot = slot_of(target);
    const struct allocator *allocator = entries[slot].allocator;
    if (allocator && entries[slot].pc == target)
        enter(tracker, allocator, registers);
}

bool allocations_find(const struct allocation_tracker *tracker, guest_address address,
                      struct soft_object_origin *object)
{
    return !tracker->running && heap_objects_find(address, object);
}
