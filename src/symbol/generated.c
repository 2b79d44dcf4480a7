/* Code that a process generates as it runs, and the runtimes that do so. */
#include "symbol/binary.h"

#include <fnmatch.h>

enum {
    ANY,
    NODE,
    PYTHON,
    JAVA,
    DOTNET
};

#define NO_MAP " wrote no perf map, so its functions have no names; "

static const char *const notes[RUNTIME_NOTES] = {
    [ANY] = "generated code has no names, because its process wrote neither /tmp/perf-PID.map nor "
            "a jitdump file; most runtimes have a flag for one",
    [NODE] = "Node.js" NO_MAP "run node with --perf-basic-prof --interpreted-frames-native-stack",
    [PYTHON] = "Python" NO_MAP "run Python 3.12 or later with -X perf, or PYTHONPERFSUPPORT=1",
    [JAVA] = "Java" NO_MAP "run java with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit "
             "-XX:+PreserveFramePointer, or ask one that still runs: jcmd PID Compiler.perfmap",
    [DOTNET] = ".NET" NO_MAP "set DOTNET_PerfMapEnabled=1",
};

static const struct runtime runtimes[] = {
    { "node", NODE, "Builtins_*", false },
    { "nodejs", NODE, "Builtins_*", false },
    { "libnode.so*", NODE, "Builtins_*", false },
    { "python", PYTHON, "_PyEval_EvalFrame*", true },
    { "python[0-9]*", PYTHON, "_PyEval_EvalFrame*", true },
    { "libpython[0-9]*", PYTHON, "_PyEval_EvalFrame*", true },
    { "libjvm.so", JAVA, NULL, false },
    { "libcoreclr.so", DOTNET, NULL, false },
};

const struct runtime *runtime_of_file(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(runtimes); i++)
        if (*runtimes[i].file == *name && fnmatch(runtimes[i].file, name, 0) == 0)
            return &runtimes[i];
    return NULL;
}

static struct binary *perf_map_of(struct tally_symbols *symbols, struct sampled_process *process)
{
    struct tally_mapping anonymous = { .pid = process->pid, .path = "//anon", .executable = true };
    if (!process->perf_map)
        process->perf_map = binary_of_mapping(symbols, &anonymous);
    binary_load(symbols, process->perf_map);
    return process->perf_map;
}

/* A runtime announces its jitdump file only some time after it starts. */
void generated_review(struct tally_symbols *symbols, struct sampled_process *process)
{
    if (process->note)
        symbols->unnamed_processes[process->note - 1]--;
    process->note = 0;
    if (process->jitdump || !process->perf_map || !process->perf_map->has_no_map)
        return;
    process->note = 1 + (process->runtime ? process->runtime->note : ANY);
    symbols->unnamed_processes[process->note - 1]++;
}

const char *generated_note(const struct tally_symbols *symbols, size_t index)
{
    for (size_t i = 0; i < RUNTIME_NOTES; i++)
        if (symbols->unnamed_processes[i] && !index--)
            return notes[i];
    return NULL;
}

static bool has_function(struct tally_symbols *symbols, struct binary *binary, uint64_t offset)
{
    const struct symbol *symbol =
        binary->kind == BINARY_FILE ? binary_symbol(symbols, binary, offset) : NULL;
    return symbol && !symbol->is_variable;
}

static bool lacks_name(struct tally_symbols *symbols, struct binary *binary, uint64_t offset)
{
    if (binary->kind == BINARY_JIT)
        return !binary_symbol(symbols, binary, offset);
    const char *interpreter = binary->runtime ? binary->runtime->interpreter : NULL;
    const struct symbol *symbol = interpreter ? binary_symbol(symbols, binary, offset) : NULL;
    return symbol && fnmatch(interpreter, symbol->name, 0) == 0;
}

void generated_redirect(struct tally_symbols *symbols, uint64_t address, struct binary **binary,
                        uint64_t *offset)
{
    struct sampled_process *process = symbols->sampled_process;
    struct binary *mapped = *binary, *dumped = process->jitdump;
    if (symbols->is_recording || (mapped->kind != BINARY_FILE && mapped->kind != BINARY_JIT))
        return;
    struct binary *map = perf_map_of(symbols, process), *named = NULL;
    uint64_t place = address;
    if (dumped) {
        binary_load(symbols, dumped);
        jitdump_advance(symbols, dumped->dump, symbols->sample_time);
    }
    if (dumped && jitdump_find(dumped->dump, address, &place))
        named = dumped;
    else if (symtab_find(&map->symtab, address))
        named = map;
    else if (lacks_name(symbols, mapped, *offset))
        generated_review(symbols, process);
    if (!named || has_function(symbols, mapped, *offset))
        return;
    mapped->missing = false;
    *binary = named;
    *offset = place;
}
