/* Translated code, and what is known about it. The threads that have one config share a cache. */
#ifndef TALLY_TRANSLATOR_CACHE_CACHE_H
#define TALLY_TRANSLATOR_CACHE_CACHE_H

#include "translator/arch/x86_64/decode.h"
#include "translator/core/filter.h"
#include "translator/core/thread.h"
#include "translator/core/vectors.h"

enum {
    MOST_STEPS = 64,
    LOOKUP_ENTRIES = 1 << 16,
    HASH_BUCKETS = 1 << 15,
    PAGE_BUCKETS = 1 << 12,
    STUB_SIZE = 20,
    MISS_SIZE = 16,
};

/* With its address, what tells a block from the others. */
enum variant {
    VARIANT_FELL = 1, /* it also counts the branch before it as not taken */
    VARIANT_LANDING =
        2,            /* no code: it tests whether an indirect branch is bound for this address */
    VARIANT_STEP = 4, /* one instruction, and back to the runtime */
};

/* One instruction of a block. */
struct step {
    uint16_t vector;
    uint8_t length;
    uint8_t flow;
};

enum {
    /* Beside enum access_kind. */
    ACCESS_FILTERED = 16, /* its instruction is not counted */
    ACCESS_FIXED = 32,    /* its address is always the same, and so not in the trace */
};

/* One memory operand of a traced block. */
struct access {
    uint64_t address; /* if it is fixed */
    uint16_t size;
    uint8_t step;
    uint8_t kind;
};

/* How many words of a record it takes. */
static inline size_t access_words(struct access access)
{
    return access.kind & ACCESS_FIXED ? 0 : access.kind & ACCESS_REPEATED ? 2 : 1;
}

enum mark_flag {
    MARK_RUN = 1,          /* copied instructions follow, so `done` grows along with the offset */
    MARK_COUNTED = 2,      /* the block has been counted */
    MARK_AT_TARGET = 4,    /* the program is at the block's `target` */
    MARK_PC_IN_RCX = 8,    /* ... at the address in RCX */
    MARK_PC_SAVED = 16,    /* ... at the thread's `pc` */
    MARK_FELL = 32,        /* its last branch was not taken */
    MARK_FLAGS_IN_AX = 64, /* as lahf and seto left them */
};

/* The program's state from one offset in a block's code up to the next mark. */
struct mark {
    uint16_t offset;
    uint16_t spilled; /* the registers whose values are in the thread's struct */
    uint8_t done;     /* how many instructions have run */
    uint8_t flags;
};

struct fragment {
    uint64_t pc;
    uint64_t target;
    uint32_t start; /* of its code */
    uint32_t details;
    uint32_t next_in_bucket;
    uint32_t next_in_page;
    uint32_t incoming; /* the first of the exits that are linked to it */
    uint16_t entry;    /* from `start` */
    uint16_t size;     /* of its source */
    uint16_t vector;
    uint16_t mark_count;
    uint8_t step_count;
    uint8_t access_count;
    uint8_t variant;
    uint8_t flow; /* of its last instruction */
    uint16_t record_size;
    uint16_t syscall_offset; /* where a system call that needs no help goes on */
    bool is_stable;
    bool is_dead;
};

enum exit_kind {
    EXIT_LINKABLE,
    EXIT_PAUSE, /* the thread is to look in at the runtime */
    EXIT_SYSCALL,
    EXIT_STALE,     /* the block's source has changed */
    EXIT_COUNTDOWN, /* the block may hold an overflow */
};

/* A jump out of a block. Until it is linked it leads to a stub of its own, and on to the runtime.
 */
struct exit {
    uint64_t pc;
    uint32_t site; /* of its displacement */
    uint32_t block;
    uint32_t next_incoming;
    uint8_t kind;
    bool fell;
    bool is_jump; /* unconditional, so it can become a no-op */
    bool is_linked;
};

struct cache {
    /* For each low half of an address, the first landing's offset in `code`; 0 is the miss. */
    uint32_t lookup[LOOKUP_ENTRIES];

    struct soft_config config;
    struct vector wanted; /* all ones for the classes of the config */
    struct filter_ranges ranges;
    bool is_traced;
    bool has_replayers;
    bool is_retired;
    uint32_t users;
    size_t mapped_size;
    struct cache *next;

    uint8_t *code;
    uint8_t *stubs;
    uint8_t *replayers;
    uint64_t *literals;
    struct fragment *blocks; /* in the order of their code, from 1 */
    struct exit *exits;
    uint8_t *details;
    uint32_t code_used;
    uint32_t replayers_used;
    uint32_t literal_count;
    atomic_uint block_count;
    uint32_t exit_count;
    uint32_t details_used;
    uint32_t buckets[HASH_BUCKETS];
    uint32_t pages[PAGE_BUCKETS];
};

/* A block's details lie in this order. */
static inline struct access *fragment_accesses(const struct cache *cache,
                                               const struct fragment *block)
{
    return (struct access *)(cache->details + block->details);
}

static inline struct step *fragment_steps(const struct cache *cache, const struct fragment *block)
{
    return (struct step *)(fragment_accesses(cache, block) + block->access_count);
}

static inline struct mark *fragment_marks(const struct cache *cache, const struct fragment *block)
{
    return (struct mark *)(fragment_steps(cache, block) + block->step_count);
}

static inline uint8_t *fragment_source(const struct cache *cache, const struct fragment *block)
{
    return (uint8_t *)(fragment_marks(cache, block) + block->mark_count);
}

static inline uint8_t *fragment_entry(const struct cache *cache, const struct fragment *block)
{
    return cache->code + block->start + block->entry;
}

/* A record of a trace begins with its block, or with the block's replayer, which follows that. */
static inline const struct fragment *record_block(const struct cache *cache, const uint64_t *record)
{
    uint64_t address = cache->has_replayers ? ((const uint64_t *)(*record & ~7ULL))[-1] : *record;
    return (const struct fragment *)address;
}

/* The block that holds this address of the cache. Needs no lock, unlike all below. */
const struct fragment *cache_fragment_at(const struct cache *cache, uint64_t host);

/* Moves the thread to a live cache with this config. */
enum soft_failure cache_acquire(struct guest_thread *thread, const struct soft_config *config);
void cache_release(struct guest_thread *thread);
bool cache_has_room(const struct cache *cache);
/* Sends its threads back to the runtime at their next branch. It is freed when all have left. */
void cache_retire(struct cache *cache);

struct fragment *cache_find(const struct cache *cache, uint64_t pc, uint8_t variant);
/* Publishes the block that has been built at `blocks[block_count]`. */
struct fragment *cache_commit(struct cache *cache);
/* Makes an exit whose displacement lies at `site`, and points that at its stub. */
void cache_add_exit(struct cache *cache, struct exit exit);
void cache_link(struct cache *cache, uint32_t id, struct fragment *to);
void cache_kill(struct cache *cache, struct fragment *block);

/* These act on all caches. */
struct cache *caches_first(void);
void caches_invalidate(struct soft_range range);
void caches_retire(void);
/* Kills the stable blocks whose source was patched while no thread was translated. */
void caches_verify(void);
/* After a fork by an untranslated thread, when any of them may be half written. */
void caches_discard(void);

#endif
