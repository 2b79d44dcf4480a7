"""Lists of 25 to 80 events always get a valid plan, and nearly always one of fewest passes."""

import itertools
import random

import pytest
from command import tally_json

LISTS = 50


def random_lists(model):
    events = tally_json("list", "--pmu", model, "native")["events"]
    choose = random.Random(model)

    def spell(event):
        mask = ":" + choose.choice(event["masks"])["name"] if event["masks"] else ""
        return event["name"] + mask + choose.choice(["", "", ":u"])

    for _ in range(LISTS):
        yield [spell(event) for event in choose.choices(events, k=choose.randint(25, 80))]


@pytest.mark.parametrize("argv", [["netburst_p"], ["netburst", "--as-given"], ["montecito"]])
def test_long_lists(argv):
    for number, names in enumerate(random_lists(argv[0])):
        plan = tally_json("plan", "--pmu", *argv, "-e", ",".join(names))
        passes = [[e for e in one["events"] if not e["companion"]] for one in plan["passes"]]
        assert sorted(event["name"] for events in passes for event in events) == sorted(names)
        for events in passes:
            assert len({(e["counter"], e["event"]) for e in events}) == len(
                {e["counter"] for e in events}
            )
        # A pass, planned by itself, fits.
        again = ",".join(event["name"] for event in passes[number % len(passes)])
        assert tally_json("plan", "--pmu", *argv, "-e", again)["fits"]
        assert len(passes) == plan["least_passes"]


@pytest.mark.parametrize("model", ["p6", "itanium2"])
def test_presets_that_share_events_get_the_fewest_passes(model):
    names = [event["name"] for event in tally_json("list", "--pmu", model, "preset")["events"]]
    choose = random.Random(model)
    for natives in itertools.islice(random_lists(model), 25):
        presets = [name + choose.choice(["", "", ":u"]) for name in choose.choices(names, k=25)]
        listed = ",".join(choose.sample(natives[25:] + presets, len(natives)))
        plan = tally_json("plan", "--pmu", model, "--search-limit=20000", "-e", listed)
        assert len(plan["passes"]) == plan["least_passes"]
