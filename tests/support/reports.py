"""Reading what `tally report` prints."""

import gzip
from collections import defaultdict

from command import tally, tally_json


def report(*argv, **options):
    return tally_json("report", *argv, **options)


def table(keys, *argv, value="samples", **options):
    """A dictionary from the keys' values, or the one key's value, to a measure."""
    names = keys.split(",")
    rows = report("--by", keys, *argv, **options)["rows"]
    found = {tuple(row[name] for name in names): row[value] for row in rows}
    assert len(found) == len(rows)
    return {key if len(names) > 1 else key[0]: number for key, number in found.items()}


def folded(*argv, **options):
    lines = tally("report", "--format", "folded", *argv, **options).stdout.splitlines()
    stacks = {stack: int(count) for stack, count in (line.rsplit(" ", 1) for line in lines)}
    assert len(stacks) == len(lines)
    return stacks


def varint(data):
    number = shift = 0
    for byte in data:
        number |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            return number
    return None


def packed(data):
    data = iter(data)
    return list(iter(lambda: varint(data), None))


def message(data):
    """A protocol buffer as lists of numbers or bytes, by field."""
    fields, data = defaultdict(list), iter(data)
    while (tag := varint(data)) is not None:
        assert tag & 7 in (0, 2)
        number = varint(data)
        fields[tag >> 3].append(bytes(next(data) for _ in range(number)) if tag & 7 else number)
    return fields


def pprof(*argv, **options):
    """The value types; the samples as (frames, values, labels), with frames as (function, line)
    innermost first; and the comments."""
    done = tally("report", "--format", "pprof", *argv, text=False, **options)
    profile = message(gzip.decompress(done.stdout))
    strings = [text.decode() for text in profile[6]]
    assert strings[0] == ""
    mappings = {mapping[1][0] for mapping in map(message, profile[3])}
    functions = {function[1][0]: strings[function[2][0]] for function in map(message, profile[5])}
    frames = {}
    for location in map(message, profile[4]):
        assert location[2][0] in mappings
        lines = map(message, location[4])
        frames[location[1][0]] = [(functions[line[1][0]], line[2][0]) for line in lines]

    def pairs(messages):
        return [(strings[pair[1][0]], strings[pair[2][0]]) for pair in map(message, messages)]

    samples = [
        (
            [frame for location in packed(sample[1][0]) for frame in frames[location]],
            packed(sample[2][0]),
            dict(pairs(sample[3])),
        )
        for sample in map(message, profile[2])
    ]
    return pairs(profile[1]), samples, [strings[comment] for comment in profile[13]]
