"""Finds include cycles and duplicate struct names in a tree of C sources."""

import re
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from pathlib import Path


def sources(src):
    """The text of each source file without its comments, by its path below `src`."""
    return {
        file.relative_to(src): re.sub(r"/\*.*?\*/", "", file.read_text(), flags=re.S)
        for file in sorted(src.rglob("*.[chS]"))
    }


def includes(src):
    """Each (file, header) where both are below `src`."""
    files = sources(src)
    for file, text in files.items():
        for name in re.findall(r'^\s*#\s*include "([^"]+)"', text, flags=re.M):
            # Beside the file first, as the compiler looks, and then in each folder above it.
            places = ((src / folder / name).resolve() for folder in file.parents)
            header = next((place for place in places if place.is_file()), None)
            if header and header.is_relative_to(src.resolve()):
                yield file, header.relative_to(src.resolve())


def cycles(arrows):
    """Describes the cycles among {(from, to): the include that draws this arrow}."""
    arrows = {(a, b): why for (a, b), why in arrows.items() if a != b}
    found = []
    while True:
        graph = TopologicalSorter()
        for a, b in arrows:
            graph.add(b, a)
        try:
            graph.prepare()
            return found
        except CycleError as error:
            nodes = error.args[1]
        steps = list(zip(nodes, nodes[1:]))
        causes = "".join("\n    {} includes {}".format(*arrows[step]) for step in steps)
        found.append(" -> ".join(map(str, nodes)) + causes)
        del arrows[steps[-1]]


def file_cycles(src):
    """x.c and x.h count as one file."""
    return cycles({(a.with_suffix(""), b.with_suffix("")): (a, b) for a, b in includes(src)})


def folder_cycles(src):
    """A folder's parts are its subfolders, each taken whole, and its own files taken together."""
    arrows = {}
    for file, header in includes(src):
        common = next(folder for folder in file.parents if folder in header.parents)
        depth = len(common.parts) + 1
        ends = tuple(Path(*path.parent.parts[:depth]) for path in (file, header))
        arrows.setdefault(ends, (file, header))
    return cycles(arrows)


def duplicate_structs(src):
    places = defaultdict(list)
    for file, text in sources(src).items():
        for name in re.findall(r"\b(?:struct|union)\s+(\w+)\s*\{", text):
            places[name].append(str(file))
    return [f"struct {name}: {', '.join(at)}" for name, at in sorted(places.items()) if len(at) > 1]
