/* A code cache as a file. */
#ifndef TALLY_TRANSLATOR_CACHE_IMAGE_H
#define TALLY_TRANSLATOR_CACHE_IMAGE_H

#include "translator/cache/cache.h"

/* Whether the cache's code depends on nothing but what a file holds and relocation puts right. */
bool image_can_hold(const struct cache *cache);
/* Begins a new cache, with dormant fragments. It stays empty unless the file is whole and has this
 * key, which stands for everything else that the translations depend on. */
void image_read(struct cache *cache, long fd, uint64_t key);

enum image_verdict {
    IMAGE_GOOD_ENOUGH, /* little has been translated since it was read */
    IMAGE_OUTGROWN,
    IMAGE_MOSTLY_UNUSED, /* a new start would do better */
};

enum image_verdict image_judge(const struct cache *cache);
/* Returns the size, or 0 if it fails or would be over `most_bytes`. */
size_t image_write(const struct cache *cache, long fd, uint64_t key, size_t most_bytes);

#endif
