/* The code cache: fragments and their links. The threads that have one config share a cache. */
#ifndef TALLY_TRANSLATOR_CACHE_CACHE_H
#define TALLY_TRANSLATOR_CACHE_CACHE_H

#include "translator/cache/fragment.h"
#include "translator/core/filter.h"
#include "translator/core/thread.h"
#include "translator/core/vectors.h"

enum {
    LOOKUP_ENTRIES = 1 << 15,
    HASH_BUCKETS = 1 << 16,
    FIRST_BUCKETS = 1 << 12,
    MANY_FRAGMENTS = 1 << 13, /* from here on it has all the buckets, and huge pages */
    PAGE_BUCKETS = 1 << 12,
    NO_MODULE = 0,
    MOST_MODULES = 255,
    MOST_MODULE_PAGES = 1 << 17, /* of all together */
};

/* See modules.h. */
struct module {
    struct soft_range range;
    uint64_t code_address;       /* of the cache that its fragments are right for */
    uint64_t translator_address; /* likewise */
    uint64_t filter_checksum;    /* of the parts of it that a code range takes in */
    uint32_t first_checksum; /* it has one for each page, which is 0 unless code was read there */
    bool is_attached;        /* to a mapping of this process */
    bool can_be_saved;       /* its code has not changed */
};

/* Where code is written. The records of its fragments lie in the order of their code. */
struct code_area {
    uint32_t used; /* as an offset from the cache's `code` */
    uint32_t end;
    uint32_t first_fragment;
    atomic_uint next_fragment;
    uint32_t last_fragment;
};

struct cache {
    struct soft_config config;
    struct vector wanted;              /* all ones for the classes of the config */
    uint16_t form_vectors[MOST_FORMS]; /* an instruction's vector by its form, once it is known */
    struct filter_ranges ranges;
    bool is_logged;
    bool has_replayers;
    bool is_retired;
    bool may_be_saved;
    uint32_t users;
    size_t mapped_size;
    struct cache *next;

    /* By the low bits of an address, the newest VARIANT_LOOKUP fragment's code. */
    const uint8_t **lookup;
    uint8_t *code;
    uint8_t *stubs;
    uint8_t *replayers;
    uint64_t *literals;
    uint32_t *runs_until_hot;   /* for each fragment; dense, to spare the data cache */
    struct fragment *fragments; /* from 1 */
    struct exit *exits;
    uint8_t *details;
    struct stretch *stretches; /* as many as process.most_stretches */
    struct code_area main;
    struct code_area trampolines; /* apart, since most are soon replaced or seldom run */
    uint32_t replayers_used;      /* of the first half of their memory */
    uint32_t rare_replayers_used; /* of the second */
    uint32_t literal_count;
    uint32_t literal_capacity;
    uint32_t exit_count;
    uint32_t exit_capacity;
    uint32_t details_used;
    uint32_t stretch_count;
    uint32_t bucket_count;
    uint32_t first_new_fragment; /* after those that were saved, or 0 */
    uint32_t checksum_count;
    uint64_t *page_checksums;
    uint8_t module_count;
    struct module modules[MOST_MODULES];
    uint32_t pages[PAGE_BUCKETS];
    uint32_t buckets[HASH_BUCKETS];
};

struct cache_size {
    size_t fragments;
    size_t exits;
    size_t details;
    size_t code;
};

/* A trampoline lies on a hot path already, and costs more than a cold fragment. */
static inline uint32_t hot_trampoline_runs(const struct cache *cache)
{
    return cache->config.hot_runs / 25 + 1;
}

/* A fragment's details lie in this order. */
static inline struct access *fragment_accesses(const struct cache *cache,
                                               const struct fragment *fragment)
{
    return (struct access *)(cache->details + fragment->details);
}

/* A logged block has no other instruction then. */
static inline bool has_elements(const struct cache *cache, const struct fragment *block)
{
    return block->access_count && fragment_accesses(cache, block)->kind & ACCESS_ELEMENTS;
}

static inline struct step *fragment_steps(const struct cache *cache,
                                          const struct fragment *fragment)
{
    return (struct step *)(fragment_accesses(cache, fragment) + fragment->access_count);
}

static inline struct mark *fragment_marks(const struct cache *cache,
                                          const struct fragment *fragment)
{
    return (struct mark *)(fragment_steps(cache, fragment) + fragment->step_count);
}

static inline struct relocation *fragment_relocations(const struct cache *cache,
                                                      const struct fragment *fragment)
{
    return (struct relocation *)(fragment_marks(cache, fragment) + fragment->mark_count);
}

/* The bytes of its instructions. They are left out for a command's stable code. */
static inline uint8_t *fragment_source(const struct cache *cache, const struct fragment *fragment)
{
    return (uint8_t *)(fragment_relocations(cache, fragment) + fragment->relocation_count);
}

static inline uint8_t *fragment_entry(const struct cache *cache, const struct fragment *fragment)
{
    return cache->code + fragment->start;
}

/* Where the program is after the first `done` steps. */
guest_address fragment_pc_after(const struct cache *cache, const struct fragment *fragment,
                                uint32_t done);
/* Whether the program's code still has the bytes that the fragment was made from. */
bool fragment_matches_source(const struct cache *cache, const struct fragment *fragment);

/* A record begins with its block's number, or with the offset of a replayer, which follows that. */
static inline const struct fragment *record_block(const struct cache *cache, const uint64_t *record)
{
    const uint8_t *replayer = cache->replayers + (*record & ~1ULL);
    return &cache->fragments[cache->has_replayers ? ((const uint32_t *)replayer)[-1] : *record];
}

/* The fragment that holds this address of the cache. Needs no lock, unlike all below. */
const struct fragment *cache_fragment_at(const struct cache *cache, uint64_t host);

/* Whether it is live, and counts all that the config asks for. */
bool cache_can_serve(const struct cache *cache, const struct soft_config *config);
/* Moves the thread to a live cache with this config. */
enum soft_failure cache_acquire(struct guest_thread *thread, const struct soft_config *config);
void cache_release(struct guest_thread *thread);
/* A command's first cache cannot be used before this, which gives it memory for so much saved code.
 * The others come ready. */
void cache_begin(struct cache *cache, struct cache_size size);
void cache_allow_huge_pages(const struct cache *cache);
/* For process.most_stretches, before there is any thread. */
uint32_t cache_most_stretches(const struct soft_config *config);
bool cache_has_room(const struct cache *cache);
bool cache_is_empty(const struct cache *cache);
/* Sends its threads back to the runtime at their next exit. It is freed when all have left. */
void cache_retire(struct cache *cache);

/* Never finds a fragment that has an origin. */
struct fragment *cache_find(const struct cache *cache, guest_address pc, uint8_t variant);
/* Publishes the fragment that has been built as the area's next. */
struct fragment *cache_commit(struct cache *cache, struct code_area *area);
/* Lets cache_find and caches_invalidate see a fragment. */
void cache_publish(struct cache *cache, uint32_t id);
/* Registers an exit, and points its branch at its stub. */
void cache_add_exit(struct cache *cache, struct exit exit);
void cache_link(struct cache *cache, uint32_t id, struct fragment *to);
/* Undoes the links that lead to a live fragment from other modules. */
void cache_unlink_foreign(struct cache *cache, struct fragment *fragment);
void cache_kill(struct cache *cache, struct fragment *fragment);
/* Kills the fragments that were made from this range. */
void cache_invalidate(struct cache *cache, struct soft_range range);
/* Kills the stable fragments whose source was patched while no thread was translated. */
void cache_verify(struct cache *cache);

/* These act on all caches. */
struct cache *caches_first(void);
void caches_invalidate(struct soft_range range);
void caches_retire(void);
void caches_verify(void);
/* After a fork by an untranslated thread, when any of them may be half written. */
void caches_discard(void);

#endif
