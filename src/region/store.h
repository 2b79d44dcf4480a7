/*
 * Where a process keeps what its regions have counted: a list of records that only grows.
 *
 * Under `tally stat` the records lie in a shared mapping of a file, so they are there for stat to
 * read however the process ends. Records therefore hold no pointers, and each one is valid at every
 * instant. records.h has their layouts. Any thread may add records, and readers take no lock.
 */
#ifndef TALLY_REGION_STORE_H
#define TALLY_REGION_STORE_H

#include "base/intern.h"
#include "region/records.h"

#include <pthread.h>

enum {
    STORE_MOST_CHUNKS = 32
};

struct store {
    /* Consecutive parts of the file, each mapped on its own so that records never move. */
    struct store_chunk {
        char *bytes;
        size_t size;
    } chunks[STORE_MOST_CHUNKS];
    atomic_size_t chunk_count;

    pthread_mutex_t lock;
    const char *path; /* NULL for private memory, also after the file has failed to grow */
    size_t size;      /* of all chunks */
    size_t used;
    struct interner contents; /* of the records that store_intern has added */
    ARRAY(record_id) ids;     /* by the number of the content */
    atomic_bool exhausted;    /* some record did not fit */
};

/* Creates the file `path`, which must outlive the store. If that fails, or for NULL, the records go
 * into private memory. False without memory. Close the store whatever the result. */
bool store_create(struct store *store, const char *path);
/* Maps another process's file for reading. Close the store whatever the result. */
int store_read(struct store *store, const char *path, struct tally_error *why);
void store_close(struct store *store);
/* In place of that, for a forked child: a thread of the parent may have been adding a record. */
void store_unmap(struct store *store);

/* Adds a record that holds `content` and then `zeros` zero bytes. 0 without memory. */
record_id store_add(struct store *store, enum record_kind kind, const void *content, size_t size,
                    size_t zeros);
/* The record that was first added with this content; adds it if there is none. 0 without memory. */
record_id store_intern(struct store *store, enum record_kind kind, const void *content,
                       size_t size);
/* The same for a text. NULL gives 0. */
record_id store_add_text(struct store *store, const char *text);

/* A record's content, or NULL unless `id` is a record of that kind and at least that size. */
void *store_get(const struct store *store, record_id id, enum record_kind kind, size_t size);
const char *store_get_text(const struct store *store, record_id id);
/* The first record of a kind after `id`, which is 0 to begin with. 0 if there is none. */
record_id store_next(const struct store *store, record_id id, enum record_kind kind);

#endif
