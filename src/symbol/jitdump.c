/*
 * A jitdump file lists each piece of generated code with its bytes, its lines and the time when it
 * appeared. Runtimes use an address again and again, so a place in the code is known by its offset
 * in the file, and which offset an address has depends on the time.
 */
#include "base/cursor.h"
#include "symbol/binary.h"
#include "symbol/copies.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define MAGIC 0x4a695444U
#define PADDING_OF_V8 0xdeadbeefU

enum {
    CODE_LOAD,
    CODE_MOVE,
    CODE_DEBUG_INFO,
    RECORD_HEADER_SIZE = 16,
    V8_LINE_SHIFT = 0x40, /* V8 adds the size of the ELF header that perf inject would write */
};

struct code_placement {
    uint64_t time;
    struct mapped_range range;
};

struct jitdump {
    ARRAY(struct code_placement) placements;
    size_t next;
    unsigned machine;
    struct space *space;
    struct symtab lines; /* by offset; `name` is the file */
};

struct dump_reader {
    struct binary *binary;
    struct map offsets;  /* by the index of the code */
    struct cursor lines; /* those of the code that follows */
    bool is_of_v8;
};

static bool place(struct jitdump *dump, uint64_t time, uint64_t address, uint64_t size,
                  uint64_t offset)
{
    struct mapped_range range = { .start = address, .end = address + size, .offset = offset };
    return array_push(&dump->placements, (struct code_placement){ time, range });
}

/* The V8 of Node.js 20 writes freed memory for the names of files. A true one is also part of the
 * function's name, as in "JS:*f /srv/app.js:1:13". */
static bool is_file_of(const char *function, const char *file)
{
    const char *found = strstr(function, file);
    return found && found > function && found[-1] == ' ' && found[strlen(file)] == ':';
}

static bool add_lines(struct dump_reader *reader, const char *function, uint64_t address,
                      uint64_t size, uint64_t offset)
{
    struct cursor *lines = &reader->lines;
    bool whole = true;
    const char *file = "";
    uint64_t left = cursor_u64(lines) == address ? cursor_u64(lines) : 0;
    for (; whole && left && !lines->overrun; left--) {
        uint64_t at = cursor_u64(lines) - address - (reader->is_of_v8 ? V8_LINE_SHIFT : 0);
        uint32_t line = cursor_u32(lines);
        cursor_u32(lines);
        const char *name = cursor_string(lines);
        file = strcmp(name, "\xff") == 0 ? file : name;
        struct symbol row = { offset + at, offset + size, .name = file, .line = line,
                              .unsized = true };
        if (!*file || (reader->is_of_v8 && !is_file_of(function, file)))
            row = (struct symbol){ row.start, row.end, .unsized = true };
        whole = at >= size || symtab_add(&reader->binary->dump->lines, row);
    }
    return whole;
}

static bool read_load(struct dump_reader *reader, struct cursor body, uint64_t time)
{
    cursor_take(&body, 2, 8);
    uint64_t address = cursor_u64(&body), size = cursor_u64(&body), index = cursor_u64(&body);
    const char *name = cursor_string(&body);
    if (!size || size > body.left)
        return true;
    struct binary *binary = reader->binary;
    uint64_t offset = (uint64_t)(body.at - binary->bytes);
    return symtab_add(&binary->symtab, (struct symbol){ offset, offset + size, .name = name }) &&
           map_put(&reader->offsets, index, offset) &&
           add_lines(reader, name, address, size, offset) &&
           place(binary->dump, time, address, size, offset);
}

static bool read_move(struct dump_reader *reader, struct cursor body, uint64_t time)
{
    cursor_take(&body, 3, 8);
    uint64_t address = cursor_u64(&body), size = cursor_u64(&body);
    uint64_t offset = map_get(&reader->offsets, cursor_u64(&body));
    const struct binary *binary = reader->binary;
    return !offset || body.overrun || size > binary->size - offset ||
           place(binary->dump, time, address, size, offset);
}

/* A file that is still being written may end inside a record. */
static bool read_records(struct dump_reader *reader, struct cursor file)
{
    bool whole = true;
    while (whole && file.left >= RECORD_HEADER_SIZE) {
        uint32_t kind = cursor_u32(&file);
        uint64_t size = cursor_u32(&file), time = cursor_u64(&file);
        struct cursor body = cursor_part(&file, size - RECORD_HEADER_SIZE, 1);
        if (kind == CODE_LOAD)
            whole = read_load(reader, body, time);
        else if (kind == CODE_MOVE)
            whole = read_move(reader, body, time);
        else if (kind == CODE_DEBUG_INFO)
            reader->lines = body;
    }
    map_free(&reader->offsets);
    return whole;
}

static bool map_file(struct tally_symbols *symbols, struct binary *binary)
{
    struct file_path copy = copy_find(symbols, copy_key_of_process(symbols, binary->pid), ".dump");
    const char *path = *copy.text ? copy.text : symbols_below_root(symbols, binary->path);
    struct stat status;
    int fd = open_regular(path, &status);
    if (fd < 0)
        return false;
    void *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    close(fd);
    binary->bytes = bytes == MAP_FAILED ? NULL : bytes;
    binary->size = (size_t)status.st_size;
    return binary->bytes;
}

void jitdump_load(struct tally_symbols *symbols, struct binary *binary)
{
    binary->missing = !map_file(symbols, binary);
    if (binary->missing)
        return;
    struct cursor header = cursor_over(binary->bytes, binary->size, false), file = header;
    uint32_t magic = cursor_u32(&header);
    header.swapped = file.swapped = magic != MAGIC;
    cursor_u32(&header);
    cursor_take(&file, cursor_u32(&header), 1);
    uint32_t machine = cursor_u32(&header);
    struct dump_reader reader = { binary, .is_of_v8 = cursor_u32(&header) == PADDING_OF_V8 };
    if (magic != MAGIC && magic != __builtin_bswap32(MAGIC)) {
        warnings_add(&symbols->notes, "%s is not a jitdump file", binary->path);
        return;
    }
    struct jitdump *dump = binary->dump = arena_alloc(&symbols->arena, 1, sizeof *dump);
    if (!dump)
        return;
    dump->machine = machine;
    bool whole = read_records(&reader, file);
    symtab_finish(&binary->symtab, true);
    symtab_finish(&dump->lines, true);
    /* An address starts with its first code, in case the runtime's clock runs ahead of ours. */
    for (size_t i = dump->placements.count; whole && i--;)
        whole = space_map(&dump->space, dump->placements.items[i].range, 0);
    symbols->arena.exhausted |= !whole;
}

bool jitdump_advance(struct tally_symbols *symbols, struct jitdump *dump, uint64_t time)
{
    bool changed = false;
    for (; dump && dump->next < dump->placements.count; dump->next++) {
        const struct code_placement *next = &dump->placements.items[dump->next];
        if (next->time > time)
            break;
        const struct mapped_range *now = space_floor(dump->space, next->range.start);
        if (now && now->offset == next->range.offset && now->start == next->range.start &&
            now->end == next->range.end)
            continue;
        symbols->arena.exhausted |= !space_map(&dump->space, next->range, 0);
        changed = true;
    }
    return changed;
}

bool jitdump_find(const struct jitdump *dump, uint64_t address, uint64_t *offset)
{
    const struct mapped_range *range = dump ? space_floor(dump->space, address) : NULL;
    if (!range || address >= range->end)
        return false;
    *offset = address - range->start + range->offset;
    return true;
}

const char *jitdump_source(const struct jitdump *dump, uint64_t offset, uint32_t *line)
{
    const struct symbol *row = symtab_find(&dump->lines, offset);
    *line = row ? row->line : 0;
    return row ? row->name : NULL;
}

uint64_t jitdump_address(const struct jitdump *dump, uint64_t offset)
{
    for (size_t i = 0; i < dump->placements.count; i++)
        if (dump->placements.items[i].range.offset == offset)
            return dump->placements.items[i].range.start;
    return offset;
}

unsigned jitdump_machine(const struct jitdump *dump)
{
    return dump->machine;
}

void jitdump_free(struct binary *binary)
{
    if (binary->dump) {
        free(binary->dump->placements.items);
        space_release(binary->dump->space);
        symtab_free(&binary->dump->lines);
    }
    if (binary->bytes)
        munmap((void *)binary->bytes, binary->size);
}
