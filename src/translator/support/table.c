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

static bool widen_index(struct table *table)
{
    struct buffer wider = { 0 };
    if (!buffer_grow(&wider, table->index.size ? 4 * table->index.size : PAGE))
        return false;
    sys_populate(wider.bytes, wider.size);
    buffer_free(&table->index);
    table->index = wider;
    table->mask = (uint32_t)(wider.size / sizeof(uint32_t) - 1);
    for (uint32_t number = 1; number <= table->count; number++)
        *table_place(table, *(const struct table_key *)table_row(table, number)) = number;
    return true;
}

uint32_t table_add(struct table *table, struct table_key key)
{
    if (!buffer_reserve(&table->rows, (table->count + 2) * table->row_size) ||
        (table->count >= table->mask / 4 && !widen_index(table)))
        return 0;
    uint32_t number = ++table->count;
    *(struct table_key *)table_row(table, number) = key;
    return *table_place(table, key) = number;
}

void table_free(struct table *table)
{
    buffer_free(&table->rows);
    buffer_free(&table->index);
    table->count = table->mask = 0;
}
