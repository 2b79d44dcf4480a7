"""The start of a command with the vendors' event files in TALLY_PATH."""

import os
import subprocess
import tempfile
from pathlib import Path
from typing import Iterator

from harness import TALLY, Figure, median_costs

SOURCE = "/usr/src/linux-source-6.12.tar.xz"
FOLDERS = "linux-source-6.12/tools/perf/pmu-events/arch/x86"


def measure() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run(["tar", "-xf", SOURCE, "-I", "xz -T0", "-C", scratch, FOLDERS], check=True)
        root = Path(scratch, FOLDERS)
        others = (root / "mapfile.csv").read_text().replace("\nA", "\nX").replace("\nG", "\nX")
        named = ["env", f"TALLY_PATH={root}", str(TALLY)]
        unnamed = ["env", "TALLY_PATH=", str(TALLY)]

        # This machine takes the last line of the mapfile. The first folder is the largest of all.
        for folder in ("cascadelakex", "sapphirerapids"):
            (root / "mapfile.csv").write_text(f"{others}.*,v1,{folder},core\n")
            size = sum(os.path.getsize(path) for path in (root / folder).iterdir()) / 1e6
            event, tree = median_costs(
                [
                    [*named, "stat", "-e", "BR_INST_RETIRED.FAR_BRANCH", "true"],
                    [*named, "stat", "-M", "TopdownL3", "true"],
                ],
                21,
            )
            detail = f"{size:.1f} MB of JSON"
            yield Figure(f"stat of a vendor's event, {folder} (ms)", event.wall * 1e3, 30, detail)
            yield Figure(f"stat of top-down's level 3, {folder} (ms)", tree.wall * 1e3, 30)

        usual = ["stat", "-e", "page-faults,duration_time", "-M", "ipc", "true"]
        with_folder, without = median_costs([[*named, *usual], [*unnamed, *usual]], 101)
        detail = f"{with_folder.wall * 1e3:.2f} ms, without {without.wall * 1e3:.2f}"
        yield Figure(
            "naming none of them / no folder", with_folder.wall / without.wall, 1.05, detail
        )
