"""The programs that the soft PMU is timed on."""

import random
from pathlib import Path

from harness import BUILD, Command

PROGRAMS = BUILD / "bench" / "soft"
SCRIPT_PROCESSES = 200

SQL = """
create table t as with recursive n(i) as (select 1 union all select i + 1 from n where i < ROWS)
    select i, i * 7919 % 10007 as k, printf('%x', i * 2654435761) as s from n;
create index by_k on t(k);
select count(*), max(s) from t group by k % 100;
select count(*) from t a join t b on a.i = b.k;
"""

PYTHON = """
def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)
counts = {}
for i in range(TURNS):
    key = str(i * 7919 % 10007)
    counts[key] = counts.get(key, 0) + 1
print(sum(fibonacci(20) for _ in range(TURNS // 12000)), sorted(counts.items())[0])
"""

PERL = r"""
sub stem { my $word = shift; $word =~ s/(?:er|es|e|s)$//; return lc $word }
my (%stems, %pairs, $before);
while (<>) {
    for my $word (/(\w+)/g) {
        $stems{stem($word)}++;
        $pairs{"$before $word"}++ if length $word < 5;
        $before = $word;
    }
}
my @ranked = sort { $pairs{$b} <=> $pairs{$a} or $a cmp $b } keys %pairs;
printf "%d %s\n", scalar keys %stems, $ranked[0];
"""

JAVASCRIPT = """
const tree = depth => depth ? {left: tree(depth - 1), right: tree(depth - 1)} : null;
const size = node => node ? 1 + size(node.left) + size(node.right) : 0;
let total = 0;
for (let turn = 0; turn < TURNS; turn++) {
    const rows = Array.from({length: 2000}, (_, i) => ({id: i, key: `k${i * 7919 % 1009}`}));
    const groups = new Map();
    for (const row of JSON.parse(JSON.stringify(rows)).sort((a, b) => a.key < b.key ? -1 : 1))
        groups.set(row.key, (groups.get(row.key) ?? 0) + row.id);
    total += groups.size + size(tree(14));
}
console.log(total);
"""

CPLUSPLUS = """
#include <algorithm>
#include <fstream>
#include <functional>
#include <iostream>
#include <map>
#include <memory>
#include <sstream>
#include <unordered_map>
#include <vector>

struct Entry { std::string word; std::vector<int> lines; };

int main(int, char **argv)
{
    std::unordered_map<std::string, std::shared_ptr<Entry>> index;
    std::ifstream file(argv[1]);
    int number = 0;
    for (std::string line, word; std::getline(file, line); number++)
        for (std::istringstream words(line); words >> word;) {
            auto &entry = index[word];
            if (!entry)
                entry = std::make_shared<Entry>(Entry{word, {}});
            entry->lines.push_back(number);
        }
    std::map<size_t, std::vector<Entry>, std::greater<>> by_count;
    for (auto &[word, entry] : index)
        by_count[entry->lines.size()].push_back(*entry);
    std::function<void(const Entry &)> show = [](auto &entry) { std::cout << entry.word << ' '; };
    for (auto &[count, entries] : by_count) {
        std::stable_sort(entries.begin(), entries.end(),
                         [](auto &a, auto &b) { return a.word < b.word; });
        std::for_each(entries.begin(), entries.end(), show);
    }
}
"""

# Five programs a turn, which is the kind of work that a configure script does.
SCRIPT: Command = ["sh", "-c", f"""
i=0
while [ $i -lt {SCRIPT_PROCESSES // 5} ]; do
    basename /a/b$i.c | sed s/b/c/ | grep c | cat
    expr $i + 1
    i=$((i + 1))
done
"""]


def write_text(path: Path, words: int) -> Path:
    rng = random.Random(1)
    vocabulary = ["".join(rng.choices("etaoinshrdlu", k=rng.randint(2, 9))) for _ in range(5000)]
    weights = [1 / rank for rank in range(1, len(vocabulary) + 1)]
    path.write_text(" ".join(rng.choices(vocabulary, weights, k=words)))
    return path


def workloads(folder: Path, size: int, multiply: str) -> dict[str, Command]:
    """At size 1, each takes about a tenth of a second natively. The compile takes a second."""
    large = write_text(folder / f"large{size}", 400_000 * size)
    source = folder / "index.cc"
    source.write_text(CPLUSPLUS)
    return {
        "gzip": ["gzip", "-c", large],
        "xz": ["xz", "-T2", "-c", write_text(folder / f"small{size}", 70_000 * size)],
        "multiply": [PROGRAMS / multiply, str(4 * size)],
        "sqlite3": ["sqlite3", ":memory:", SQL.replace("ROWS", str(100_000 * size))],
        "python3": ["/usr/bin/python3", "-c", PYTHON.replace("TURNS", str(500_000 * size))],
        "perl": ["perl", "-e", PERL, write_text(folder / f"medium{size}", 150_000 * size)],
        "node": ["node", "-e", JAVASCRIPT.replace("TURNS", str(60 * size))],
        "g++": ["g++", "-std=c++17", "-O2", "-c", "-o", folder / "index.o", source],
    }
