#include "region/store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    UNIT = 8
};

/* Comes before each record's content. The kind is written last, and 0 marks the store's end. */
struct record_header {
    _Atomic uint32_t kind;
    uint32_t units; /* of the content */
};

/* Holds no descriptor afterwards, since the program may close or reuse it. NULL sets errno. */
static void *map_more_of_file(const struct store *store, size_t size)
{
    /* Past this limit the kernel would kill the program with SIGXFSZ. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && store->size + size > limit.rlim_cur) {
        errno = EFBIG;
        return NULL;
    }
    int fd = open(store->path, O_RDWR | O_CLOEXEC | (store->size ? 0 : O_CREAT | O_EXCL), 0600);
    if (fd < 0)
        return NULL;
    /* Reserving the space now keeps a full file system from raising SIGBUS later. */
    int cause = posix_fallocate(fd, (off_t)store->size, (off_t)size);
    void *bytes = cause ? MAP_FAILED
                        : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, fd,
                               (off_t)store->size);
    cause = cause ? cause : errno;
    close(fd);
    errno = cause;
    return bytes == MAP_FAILED ? NULL : bytes;
}

static void *map_chunk(struct store *store, size_t size)
{
    void *bytes = store->path ? map_more_of_file(store, size) : NULL;
    if (bytes)
        return bytes;
    struct process_record *process =
        store_get(store, store_next(store, 0, RECORD_PROCESS), RECORD_PROCESS, sizeof *process);
    if (store->path && process)
        process->file_errno = errno;
    store->path = NULL;
    bytes =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    return bytes == MAP_FAILED ? NULL : bytes;
}

static record_id append(struct store *store, enum record_kind kind, const void *content,
                        size_t size, size_t whole_size)
{
    const struct store_chunk *last = &store->chunks[store->chunk_count - 1];
    struct record_header *header = (void *)(last->bytes + last->size - (store->size - store->used));
    header->units = (uint32_t)(whole_size / UNIT - 1);
    if (size)
        memcpy(header + 1, content, size);
    atomic_store_explicit(&header->kind, kind, memory_order_release);
    record_id id = (record_id)(store->used / UNIT + 1);
    store->used += whole_size;
    return id;
}

/* Each chunk at least doubles the store. */
static bool grow(struct store *store, size_t wanted)
{
    size_t size = store->size ? store->size : (size_t)getpagesize();
    while (size < wanted)
        size *= 2;
    if (store->chunk_count == STORE_MOST_CHUNKS || (store->size + size) / UNIT > UINT32_MAX)
        return false;
    /* This runs in the middle of the program, whose thread must not be cancelled with our lock. */
    int program_errno = errno, cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    char *bytes = map_chunk(store, size);
    pthread_setcancelstate(cancel_state, NULL);
    errno = program_errno;
    if (!bytes)
        return false;
    if (store->used < store->size)
        append(store, RECORD_PADDING, NULL, 0, store->size - store->used);
    store->chunks[store->chunk_count] = (struct store_chunk){ bytes, size };
    store->chunk_count++;
    store->size += size;
    return true;
}

static record_id add_locked(struct store *store, enum record_kind kind, const void *content,
                            size_t size, size_t zeros)
{
    size_t whole_size = sizeof(struct record_header) + (size + zeros + UNIT - 1) / UNIT * UNIT;
    if (whole_size <= store->size - store->used || grow(store, whole_size))
        return append(store, kind, content, size, whole_size);
    store->exhausted = true;
    return 0;
}

record_id store_add(struct store *store, enum record_kind kind, const void *content, size_t size,
                    size_t zeros)
{
    pthread_mutex_lock(&store->lock);
    record_id id = add_locked(store, kind, content, size, zeros);
    pthread_mutex_unlock(&store->lock);
    return id;
}

record_id store_intern(struct store *store, enum record_kind kind, const void *content, size_t size)
{
    pthread_mutex_lock(&store->lock);
    size_t number = INTERN_FAILED;
    if (array_reserve(&store->ids, store->ids.count + 1))
        number = intern(&store->contents, content, size);
    if (number == store->ids.count)
        store->ids.items[store->ids.count++] = 0;
    if (number != INTERN_FAILED && !store->ids.items[number])
        store->ids.items[number] = add_locked(store, kind, content, size, 0);
    record_id id = number == INTERN_FAILED ? 0 : store->ids.items[number];
    if (!id)
        store->exhausted = true;
    pthread_mutex_unlock(&store->lock);
    return id;
}

record_id store_add_text(struct store *store, const char *text)
{
    return text ? store_intern(store, RECORD_TEXT, text, strlen(text) + 1) : 0;
}

bool store_create(struct store *store, const char *path)
{
    *store = (struct store){ .lock = PTHREAD_MUTEX_INITIALIZER, .path = path };
    struct process_record process = { .pid = getpid() };
    return store_add(store, RECORD_PROCESS, &process, sizeof process, 0);
}

int store_read(struct store *store, const char *path, struct tally_error *why)
{
    memset(store, 0, sizeof *store);
    struct stat file;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    void *bytes = MAP_FAILED;
    if (fd >= 0 && fstat(fd, &file) == 0)
        bytes =
            file.st_size ? mmap(NULL, (size_t)file.st_size, PROT_READ, MAP_SHARED, fd, 0) : NULL;
    int status = bytes == MAP_FAILED ? fail_errno(why, "cannot read %s", path) : 0;
    if (status == 0 && bytes)
        store->chunks[store->chunk_count++] = (struct store_chunk){ bytes, (size_t)file.st_size };
    if (fd >= 0)
        close(fd);
    return status;
}

void store_unmap(struct store *store)
{
    for (size_t i = 0; i < store->chunk_count; i++)
        munmap(store->chunks[i].bytes, store->chunks[i].size);
}

void store_close(struct store *store)
{
    store_unmap(store);
    interner_free(&store->contents);
    free(store->ids.items);
}

/* NULL unless a whole record lies there. A program may have written over its file by mistake. */
static struct record_header *header_of(const struct store *store, record_id id)
{
    size_t offset = ((size_t)id - 1) * UNIT;
    for (size_t i = 0; id && i < store->chunk_count; offset -= store->chunks[i++].size) {
        const struct store_chunk *chunk = &store->chunks[i];
        if (offset >= chunk->size)
            continue;
        struct record_header *header = (void *)(chunk->bytes + offset);
        size_t room = (chunk->size - offset) / UNIT;
        return room && header->kind && header->units < room ? header : NULL;
    }
    return NULL;
}

void *store_get(const struct store *store, record_id id, enum record_kind kind, size_t size)
{
    struct record_header *header = header_of(store, id);
    return header && header->kind == kind && (size_t)header->units * UNIT >= size ? header + 1
                                                                                  : NULL;
}

const char *store_get_text(const struct store *store, record_id id)
{
    const char *text = store_get(store, id, RECORD_TEXT, 1);
    return text && !text[(size_t)header_of(store, id)->units * UNIT - 1] ? text : NULL;
}

record_id store_next(const struct store *store, record_id id, enum record_kind kind)
{
    const struct record_header *header = header_of(store, id);
    do {
        id += header ? header->units + 1 : 1;
        header = header_of(store, id);
    } while (header && header->kind != kind);
    return header ? id : 0;
}
