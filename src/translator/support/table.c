#include "translator/support/table.h"

bool buffer_grow(struct buffer *buffer, size_t size)
{
    size = page_up(size > 4 * buffer->size ? size : 4 * buffer->size);
    long moved = buffer->bytes ? SYS(SYS_mremap, buffer->bytes, buffer->size, size, MREMAP_MAYMOVE)
                               : (long)sys_reserve(size, PROT_READ | PROT_WRITE);
    if (!moved || sys_failed(moved))
        return false;
    *buffer = (struct buffer){ (uint8_t *)moved, size };
    return true;
}

void buffer_free(struct buffer *buffer)
{
    if (buffer->bytes)
        SYS(SYS_munmap, buffer->bytes, buffer->size);
    *buffer = (struct buffer){ 0 };
}

static size_t chunk_of(size_t number)
{
    return 63U - (unsigned)__builtin_clzll(number / FIRST_CHUNK_ROWS + 1);
}

static size_t chunk_size(const struct table *table, size_t chunk)
{
    return page_up(table->row_size * FIRST_CHUNK_ROWS << chunk);
}

void *table_row(const struct table *table, size_t number)
{
    size_t chunk = chunk_of(number);
    size_t first = ((size_t)FIRST_CHUNK_ROWS << chunk) - FIRST_CHUNK_ROWS;
    return table->chunks[chunk] + (number - first) * table->row_size;
}

/* A large table is read at random, so huge pages spare it faults and TLB misses alike. */
static void *reserve(size_t size)
{
    const size_t huge_page = 2 << 20;
    void *memory = sys_reserve(size, PROT_READ | PROT_WRITE);
    if (memory && size >= 2 * huge_page)
        SYS(SYS_madvise, memory, size, MADV_HUGEPAGE);
    return memory;
}

static void free_index(const struct table *table)
{
    if (table->index)
        SYS(SYS_munmap, table->index, (table->mask + 1) * sizeof(void *));
}

static bool widen_index(struct table *table)
{
    size_t size = table->index ? 4 * (table->mask + 1) * sizeof(void *) : PAGE;
    struct table_key **wider = reserve(size);
    if (!wider)
        return false;
    sys_populate(wider, size);
    free_index(table);
    table->index = wider;
    table->mask = size / sizeof(void *) - 1;
    for (size_t number = 0; number < table->count; number++) {
        struct table_key *row = table_row(table, number);
        *table_place(table, *row) = row;
    }
    return true;
}

void *table_add(struct table *table, struct table_key key)
{
    size_t chunk = chunk_of(table->count);
    if (chunk < MOST_CHUNKS && !table->chunks[chunk])
        table->chunks[chunk] = reserve(chunk_size(table, chunk));
    if (chunk == MOST_CHUNKS || !table->chunks[chunk] ||
        (table->count >= table->mask / 2 && !widen_index(table)))
        return NULL;
    struct table_key *row = table_row(table, table->count++);
    *row = key;
    return *table_place(table, key) = row;
}

void table_free(struct table *table)
{
    free_index(table);
    for (size_t chunk = 0; chunk < MOST_CHUNKS && table->chunks[chunk]; chunk++)
        SYS(SYS_munmap, table->chunks[chunk], chunk_size(table, chunk));
    *table = (struct table){ .row_size = table->row_size };
}
