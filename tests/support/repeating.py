"""Repeatable runs, and the programs of tests/repeatable."""

import json

from command import BUILD, TALLY, run

PROGRAMS = BUILD / "tests/repeatable"
SURVEY = PROGRAMS / "survey"
SCENES = PROGRAMS / "scenes"

# Each does work that depends on hash seeds, random bytes, the clock and addresses.
LANGUAGES = {
    "C": [SURVEY],
    "C++": [PROGRAMS / "containers"],
    "Python": ["/usr/bin/python3", "-c", "import os, random, time\n"
               "words = {str(random.random()) for _ in range(300 * os.cpu_count())}\n"
               "print(len(sorted(words)), list(words)[0], time.time(), id(words))"],
    "Perl": ["perl", "-e", "my %h = map { rand() => 1 } 1 .. 300;"
             "print join(' ', (sort keys %h)[0], (keys %h)[0], time, \\%h)"],
}


class Stat:
    """One run of tally stat. `under` is a command that runs tally itself."""

    def __init__(self, path, *command, options=("--repeatable",), events="instructions", under=(),
                 **more):
        done = run(*under, TALLY, "stat", "-e", events, "-o", path, *options, "--", *command,
                   **more)
        self.path, self.stdout, self.stderr = path, done.stdout, done.stderr
        self.document = json.loads(path.read_text())
        self.counts = tuple(event["value"] for event in self.document["events"])
        self.disturbances = self.document.get("disturbances")
        assert None not in self.counts, self.document

    def answers(self):
        """What the survey has printed."""
        return dict(line.split(" ", 1) for line in self.stdout.splitlines())
