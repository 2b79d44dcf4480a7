"""Compares two ways to count words with a set, and marks them as regions too.

    TALLY_EVENTS=instructions,page-faults python3 words.py
"""

from collections import Counter

import tally

WORDS = [f"word{number % 1000}" for number in range(100_000)]


@tally.region("by hand")
def by_hand() -> dict[str, int]:
    counts: dict[str, int] = {}
    for word in WORDS:
        counts[word] = counts.get(word, 0) + 1
    return counts


def with_counter() -> dict[str, int]:
    with tally.region("Counter"):
        return Counter(WORDS)


for way in by_hand, with_counter:
    with tally.Set("instructions,branches", keep_refused=True) as counters:
        way()
    for reading in counters.read().values():
        shown = reading.reason if reading.value is None else f"{reading.value:,} ({reading.source})"
        print(f"{way.__name__:<13}{reading.name:<13}{shown}")
