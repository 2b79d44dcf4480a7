/* The things that a recording's processes mapped. Kinds and short names follow perf's. */
#include "symbol/binary.h"

#include "base/text.h"
#include "symbol/image.h"

#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

static const char kernel_name[] = "[kernel.kallsyms]";

static bool is_anonymous(const char *path)
{
    return strcmp(path, "//anon") == 0 || text_starts(path, "/dev/zero") ||
           text_starts(path, "/anon_hugepage");
}

bool mapping_has_file(const struct tally_mapping *mapping)
{
    return mapping->ring != TALLY_RING_KERNEL && *mapping->path == '/' &&
           !is_anonymous(mapping->path) && !text_starts(mapping->path, "/SYSV");
}

static enum binary_kind kind_of(const struct tally_mapping *mapping)
{
    const char *path = mapping->path;
    if (mapping->generated)
        return BINARY_GENERATED;
    if (mapping->ring == TALLY_RING_KERNEL) {
        bool is_module = *path == '/' || (*path == '[' && !text_starts(path, "[kernel.kallsyms"));
        return is_module ? BINARY_MODULE : BINARY_KERNEL;
    }
    if (strcmp(path, "[vdso]") == 0)
        return BINARY_VDSO;
    /* A runtime maps its jitdump file as code, only to tell profilers where that is. */
    if (mapping->executable && fnmatch("/*jit-[0-9]*.dump*", path, 0) == 0)
        return BINARY_JITDUMP;
    /* A memfd may hold a program. */
    if (mapping_has_file(mapping) &&
        (!text_starts(path, "/memfd:") || mapping->build_id.size || mapping->stamp))
        return BINARY_FILE;
    bool is_memory = *path == '/' || text_starts(path, "[stack") || text_starts(path, "[anon") ||
                     strcmp(path, "[heap]") == 0;
    return is_memory && mapping->executable ? BINARY_JIT : BINARY_NAMELESS;
}

bool mapping_is_generated(const struct tally_mapping *mapping)
{
    return kind_of(mapping) == BINARY_JIT;
}

/* "/lib/modules/.../snd-pcm.ko.xz" is "[snd_pcm]". */
static void name_module(const char *base, char *name, size_t size)
{
    const char *ending = strstr(base, ".ko");
    if (!ending) {
        snprintf(name, size, "%s", base);
        return;
    }
    snprintf(name, size, "[%.*s]", (int)(ending - base), base);
    for (char *dash = name; (dash = strchr(dash, '-'));)
        *dash = '_';
}

static void name_binary(struct tally_symbols *symbols, const struct tally_mapping *mapping,
                        struct binary *binary)
{
    char path[PATH_MAX], name[NAME_MAX + 3];
    static const char deleted[] = " (deleted)";
    text_copy(path, sizeof path, mapping->path);
    size_t length = strlen(path);
    if (binary->kind == BINARY_FILE && length >= sizeof deleted &&
        strcmp(path + length - strlen(deleted), deleted) == 0)
        path[length - strlen(deleted)] = '\0';
    const char *slash = strrchr(path, '/');
    const char *full = path, *brief = slash && slash[1] ? slash + 1 : path;
    if (binary->kind == BINARY_KERNEL) {
        full = brief = kernel_name;
    } else if (binary->kind == BINARY_MODULE) {
        name_module(brief, name, sizeof name);
        brief = name;
    } else if (binary->kind == BINARY_JIT || binary->kind == BINARY_JITDUMP) {
        if (binary->kind == BINARY_JIT)
            snprintf(path, sizeof path, "/tmp/perf-%" PRId32 ".map", mapping->pid);
        snprintf(name, sizeof name, "[JIT] tid %" PRId32, mapping->pid);
        brief = name;
    } else if (is_anonymous(full)) {
        brief = "[anon]";
    }
    binary->path = symbols_text(symbols, full);
    binary->name = symbols_text(symbols, brief);
}

struct binary *binary_of_mapping(struct tally_symbols *symbols, const struct tally_mapping *mapping)
{
    struct binary wanted = { .kind = kind_of(mapping),
                             .build_id = mapping->build_id,
                             .pid = mapping->pid };
    name_binary(symbols, mapping, &wanted);
    if (wanted.kind == BINARY_FILE && !wanted.build_id.size) {
        wanted.device = mapping->device;
        wanted.inode = mapping->inode;
        wanted.stamp = mapping->stamp;
    }
    uint64_t key[9] = { wanted.kind,   (uintptr_t)wanted.path, (uintptr_t)wanted.name,
                        wanted.device, wanted.inode,           wanted.stamp };
    memcpy(&key[6], wanted.build_id.bytes, wanted.build_id.size);

    size_t number = intern(&symbols->binary_keys, key, sizeof key);
    if (number < symbols->binaries.count)
        return symbols->binaries.items[number];
    struct binary *binary = arena_alloc(&symbols->arena, 1, sizeof *binary);
    if (number == INTERN_FAILED || !binary || !array_push(&symbols->binaries, binary)) {
        symbols->arena.exhausted = true;
        return &symbols->unknown.binary;
    }
    *binary = wanted;
    binary->runtime = wanted.kind == BINARY_FILE ? runtime_of_file(wanted.name) : NULL;
    return binary;
}

void binary_open(struct tally_symbols *symbols, struct binary *binary)
{
    if (!binary->located && (binary->kind == BINARY_FILE || binary->kind == BINARY_VDSO))
        binary_locate(symbols, binary);
    binary->located = true;
}

void binary_load(struct tally_symbols *symbols, struct binary *binary)
{
    if (binary->loaded)
        return;
    binary->loaded = true;
    binary_open(symbols, binary);
    if (binary->kind == BINARY_JIT)
        jit_map_load(symbols, binary);
    else if (binary->kind == BINARY_JITDUMP)
        jitdump_load(symbols, binary);
    else if ((binary->kind == BINARY_KERNEL || binary->kind == BINARY_MODULE) &&
             !symbols->kernel.loaded)
        kallsyms_load(symbols);
    /* libdwfl does not report a lack of memory; it just finds less. */
    errno = 0;
    if (binary->image &&
        (!image_read_symbols(binary->image, &binary->symtab, &symbols->arena) || errno == ENOMEM))
        symbols->arena.exhausted = true;
}

/* A reboot moves all of the kernel by one offset, but each module by an unknown one. */
static struct symbol *kernel_symbol(const struct kernel_symbols *kernel,
                                    const struct binary *binary, uint64_t address)
{
    const char *module = binary->kind == BINARY_MODULE ? binary->name : NULL;
    if (module && kernel->slide)
        return NULL;
    struct symbol *symbol = symtab_find(&kernel->symtab, address + kernel->slide);
    return symbol && symbol->module == module ? symbol : NULL;
}

struct symbol *binary_symbol(struct tally_symbols *symbols, struct binary *binary, uint64_t offset)
{
    binary_load(symbols, binary);
    if (binary->kind == BINARY_KERNEL || binary->kind == BINARY_MODULE)
        return kernel_symbol(&symbols->kernel, binary, offset);
    uint64_t address = offset;
    if (binary->image && !image_address(binary->image, offset, &address))
        return NULL;
    struct symbol *symbol = symtab_find(&binary->symtab, address);
    return symbol || !binary->image ? symbol : symtab_find(&binary->image->stubs, address);
}

void binary_free(struct binary *binary)
{
    image_close(binary->image);
    jitdump_free(binary);
    symtab_free(&binary->symtab);
    map_free(&binary->sites);
}
