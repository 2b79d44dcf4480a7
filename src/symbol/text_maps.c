/* Symbols that come as lines of text: the kernel's, and those that a JIT compiler writes. */
#include "base/text.h"
#include "symbol/binary.h"
#include "symbol/copies.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef void line_reader(struct tally_symbols *symbols, char *line, struct symtab *table);

static bool read_lines(struct tally_symbols *symbols, const char *path, line_reader *read_line,
                       struct symtab *table)
{
    FILE *file = fopen(path, "re");
    if (!file) {
        symbols_note_shortage(symbols, path);
        return false;
    }
    char *line = NULL;
    for (size_t size = 0; getline(&line, &size, file) > 0 && text_skip_bom(line);)
        read_line(symbols, line + (text_skip_bom(line) - line), table);
    free(line);
    fclose(file);
    return true;
}

static void add(struct tally_symbols *symbols, struct symtab *table, struct symbol symbol)
{
    symbol.name = arena_strdup(&symbols->arena, symbol.name);
    if (!symbol.name || !symtab_add(table, symbol))
        symbols->arena.exhausted = true;
}

/* ADDRESS TYPE NAME [MODULE]. Without privilege, every address is 0. */
static void read_kernel_line(struct tally_symbols *symbols, char *line, struct symtab *table)
{
    struct symbol symbol = { .start = strtoull(line, &line, 16),
                             .end = UINT64_MAX,
                             .unsized = true };
    const char *type = strtok_r(line, " \t\r\n", &line);
    symbol.name = strtok_r(NULL, " \t\r\n", &line);
    const char *module = strtok_r(NULL, " \t\r\n", &line);
    if (!symbol.start || !symbol.name || *symbol.name == '$')
        return;

    struct kernel_symbols *kernel = &symbols->kernel;
    if (!module && kernel->anchor_address && strcmp(symbol.name, kernel->anchor) == 0)
        kernel->slide = symbol.start - kernel->anchor_address;
    symbol.module = module ? symbols_text(symbols, module) : NULL;
    if (strchr("twdb", text_lower(*type)))
        add(symbols, table, symbol);
}

void kallsyms_load(struct tally_symbols *symbols)
{
    static const struct tally_build_id no_id;
    struct kernel_symbols *kernel = &symbols->kernel;
    const struct tally_build_id *id = kernel->binary ? &kernel->binary->build_id : &no_id;
    const char *path = symbols->opts.kallsyms;
    kernel->loaded = true;
    if (!path && kernel_is_running(symbols, id))
        path = "/proc/kallsyms";
    struct file_path copy = copy_find(symbols, *id, ".kallsyms");
    if (!*copy.text)
        copy = perf_copy_path(symbols, id, "kallsyms");
    if (!path && access(copy.text, R_OK) == 0)
        path = copy.text;

    if (!path)
        warnings_add(&symbols->notes,
                     "the recorded kernel is not the one that runs here; for its names, "
                     "give a copy of its /proc/kallsyms with --kallsyms");
    else if (!read_lines(symbols, path, read_kernel_line, &kernel->symtab) ||
             !kernel->symtab.symbols.count)
        warnings_add(&symbols->notes,
                     "%s shows no addresses, so the kernel's get no names; it takes root, "
                     "or kernel.kptr_restrict=0 with kernel.perf_event_paranoid=1",
                     path);
    symtab_finish(&kernel->symtab, true);
}

/* START SIZE NAME, where the name may hold spaces. */
static void read_jit_line(struct tally_symbols *symbols, char *line, struct symtab *table)
{
    struct symbol symbol = { .start = strtoull(line, &line, 16) };
    symbol.end = symbol.start + strtoull(line, &line, 16);
    symbol.name = text_trim(line);
    if (symbol.end > symbol.start && *symbol.name)
        add(symbols, table, symbol);
}

/* A runtime uses the memory of dead code again, so a line replaces all that it overlaps. */
static void drop_replaced(struct tally_symbols *symbols, struct symtab *table)
{
    struct symtab lines = *table;
    struct space *space = NULL;
    bool whole = true;
    *table = (struct symtab){ 0 };
    for (size_t i = 0; whole && i < lines.symbols.count; i++) {
        const struct symbol *line = &lines.symbols.items[i];
        /* So that in any piece of it, the offset less the start is the line's number. */
        whole = space_map(
            &space, (struct mapped_range){ line->start, line->end, .offset = line->start + i }, 0);
    }
    for (const struct mapped_range *range = space_floor(space, UINT64_MAX); whole && range;
         range = range->start ? space_floor(space, range->start - 1) : NULL) {
        const char *name = lines.symbols.items[range->offset - range->start].name;
        whole = symtab_add(table, (struct symbol){ range->start, range->end, .name = name });
    }
    symbols->arena.exhausted |= !whole;
    space_release(space);
    symtab_free(&lines);
    symtab_finish(table, true);
}

/* Maps stay in /tmp when their pids are used again. One that is older than its process is not its.
 */
static int64_t earliest_map_time(const struct tally_symbols *symbols, int32_t pid)
{
    const int64_t slack_seconds = 10; /* a command starts before its recording does */
    const struct sampled_process *process = map_get_pointer(&symbols->processes, (uint32_t)pid);
    return process && process->is_new && !symbols->opts.root
               ? (int64_t)(symbols->recording_id >> 32) - slack_seconds
               : INT64_MIN;
}

/* Anyone can make files in /tmp, and a pipe there would never end. */
static bool read_jit_map(struct tally_symbols *symbols, const char *path, struct binary *binary)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
           status.st_mtime >= earliest_map_time(symbols, binary->pid) &&
           read_lines(symbols, path, read_jit_line, &binary->symtab);
}

/* The map as it is now has what was written after the recording, such as on jcmd's request. Where
 * it differs from the copy, the copy is right. */
void jit_map_load(struct tally_symbols *symbols, struct binary *binary)
{
    int32_t inner = processes_may_be_running(symbols) ? process_inner_pid(binary->pid) : 0;
    struct file_path own = path_of("/proc/%d/root/tmp/perf-%d.map", binary->pid, inner);
    struct file_path copy = copy_find(symbols, copy_key_of_process(symbols, binary->pid), ".map");
    bool found = (inner && read_jit_map(symbols, own.text, binary)) ||
                 read_jit_map(symbols, symbols_below_root(symbols, binary->path), binary);
    binary->has_no_map = !read_jit_map(symbols, copy.text, binary) && !found;
    drop_replaced(symbols, &binary->symtab);
}
