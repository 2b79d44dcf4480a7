// For scripts/test_google_benchmark.
#include "work.h"

#include <benchmark/benchmark.h>

static void known_loop(benchmark::State &state)
{
    const auto turns = static_cast<uint64_t>(state.range(0));
    for (auto _ : state) // NOLINT(clang-analyzer-deadcode.DeadStores)
        turn_loop(turns);
}

BENCHMARK(known_loop)->Arg(100)->Arg(3000)->Iterations(2000);
