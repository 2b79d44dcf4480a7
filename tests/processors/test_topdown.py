"""`stat -M topdown` as a tree. against_vendors.py compares its formulas with the vendors'."""

import json
import re

import pytest
from command import tally
from scripted import Machine


def granite_rapids(retiring, bad, front, back, memory=0, counters=0):
    """Of 1000 slots. A tenth of each kind is the one that level 2 counts, but for memory."""
    machine = Machine("gnr", counters=counters)
    kinds = (retiring, bad, front, back, retiring // 10, bad // 10, front // 10, memory)
    for i, count in enumerate(kinds):
        machine.rate("cpu", 0x8000 + 0x100 * i, count)
    machine.rate("cpu", 0x400, 1000)
    machine.rate("cpu", 0x10AD, 0)
    return machine


def test_the_table_indents_the_levels_and_marks_the_path():
    with granite_rapids(200, 40, 160, 600, memory=450) as machine:
        text = machine.tally("stat", "-M", "topdown", "true").stderr
    rows = re.findall(r"([\d.]+)  %   ( *[a-z-]+) *(.*)", text)
    assert [(name, float(value), mark) for value, name, mark in rows] == [
        ("retiring", 20, ""),
        ("  light-operations", 18, ""),
        ("  heavy-operations", 2, ""),
        ("bad-speculation", 4, ""),
        ("  branch-mispredicts", 0.4, ""),
        ("  machine-clears", 3.6, ""),
        ("frontend-bound", 16, "over threshold"),
        ("  fetch-latency", 1.6, ""),
        ("  fetch-bandwidth", 14.4, ""),
        ("backend-bound", 60, "<- bottleneck"),
        ("  memory-bound", 45, "<- bottleneck"),
        ("  core-bound", 15, "over threshold"),
    ]
    assert "The bottleneck is backend-bound > memory-bound, at 45.0%. Instructions wait" in text


@pytest.mark.parametrize(
    "shares, argv, path, words",
    [
        ((800, 50, 50, 100), [], ["retiring", "light-operations"], "vectorise"),
        ((400, 50, 400, 150), ["-r", "2"], ["frontend-bound", "fetch-bandwidth"], "decoded"),
        ((200, 40, 160, 600), ["--level=1"], ["backend-bound"], "at 60.0%"),
        ((650, 100, 100, 150), [], [], "No one bottleneck"),
    ],
)
def test_json_has_the_tree_and_the_sentence(shares, argv, path, words):
    with granite_rapids(*shares) as machine:
        document = machine.document("stat", "-M", "ipc,topdown", *argv, "true")
    assert [row["name"] for row in document["tree"] if row["bottleneck"]] == path
    assert max(row["level"] for row in document["tree"]) == (1 if "--level=1" in argv else 2)
    (sentence,) = document["bottlenecks"]
    assert words in sentence


def test_a_part_of_the_tree_names_no_bottleneck():
    with granite_rapids(200, 40, 160, 600) as machine:
        assert not machine.document("stat", "-M", "backend-bound", "true")["bottlenecks"]


def test_each_type_of_core_has_a_tree():
    with Machine("lnl_lnc") as machine:
        machine.stays = [(0, 2), (1, 2)]
        document = machine.document("stat", "-M", "topdown:u", "true")
    parents = {row["name"]: row["parent"] for row in document["tree"]}
    assert parents["cpu_core/memory-bound/u"] == "cpu_core/backend-bound/u"
    assert parents["cpu_atom/resource-bound/u"] == "cpu_atom/backend-bound/u"
    assert "cpu_atom/memory-bound/u" not in parents and len(document["bottlenecks"]) == 2


def test_a_formula_must_choose_the_type_of_core(tmp_path):
    (tmp_path / "a.tbl").write_text("metric vague = retiring\nmetric clear = cpu_atom/retiring/")
    with Machine("lnl_lnc") as machine:
        machine.stays = [(0, 2), (1, 2)]
        readings = machine.stat("-M", "vague,clear,retiring", env={"TALLY_PATH": tmp_path})
        assert "retiring" in {m["name"] for m in machine.document("list", "topdown")["metrics"]}
    assert "as in cpu_core/retiring/" in readings["vague"]["reason"]
    assert readings["clear"]["value"] == readings["cpu_atom/retiring/"]["value"] > 0


def test_a_processor_without_level_2_shows_level_1():
    with Machine("arm_v2") as machine:
        assert len(machine.document("stat", "-M", "topdown", "true")["metrics"]) == 4


def groups_of(machine):
    groups = {}
    for leader, _, config, _ in machine.opened():
        groups.setdefault(leader, set()).add(config)
    return list(groups.values())


def test_the_terms_of_a_ratio_stay_together_when_their_metric_cannot(tmp_path):
    (tmp_path / "a.tbl").write_text(
        "metric filler = r01 / r02 / r03\n"
        "metric wide = (r11 + r12) / r13 + r21 / (r22 - r23)\n"
        "metric too-wide = r31 / (r32 + r33 + r34 + r35)"
    )
    env = {"TALLY_PATH": tmp_path}
    with Machine("gnr", counters=4) as machine:
        readings = machine.stat("-M", "filler,wide", env=env)
        assert sorted(map(sorted, groups_of(machine))) == [
            [0x01, 0x02, 0x03],
            [0x11, 0x12, 0x13],
            [0x21, 0x22, 0x23],
        ]
        assert readings["wide"]["quality"] == "scaled"
        rerun = machine.stat("--passes", "-M", "filler,wide,too-wide", env=env)
    assert rerun["wide"]["quality"] == "exact" and not rerun["wide"]["reason"]
    assert rerun["wide"]["value"] == pytest.approx(readings["wide"]["value"])
    assert "not all counted at the same time" in rerun["too-wide"]["reason"]


def test_a_deeper_level_is_the_vendor_s(tmp_path):
    def metric(name, formula, groups):
        return dict(MetricName=name, MetricExpr=formula, MetricGroup=groups, ScaleUnit="100%")

    kinds = ("retiring", "bad\\-spec", "fe\\-bound", "be\\-bound")
    metrics = [
        metric(f"kind{i}", f"topdown\\-{k} / slots", "TopdownL1") for i, k in enumerate(kinds)
    ]
    metrics += [
        metric("wall", "topdown\\-mem\\-bound / slots", "TopdownL2;kind3_group"),
        metric("far", "wall / 3", "TopdownL3;wall_group") | {"BriefDescription": "Far. Very."},
        metric("farther", "far / 3", "TopdownL4;far_group"),
    ]
    (tmp_path / "mapfile.csv").write_text("GenuineIntel-6-A[DE],v1,new,core")
    (tmp_path / "new").mkdir()
    (tmp_path / "new/metrics.json").write_text(json.dumps(metrics))
    with granite_rapids(200, 40, 160, 600, memory=450) as machine:
        assert "tally doctor" in machine.tally("stat", "--level=3", "true", status=2).stderr
        text = machine.tally("stat", "--level=3", "true", env={"TALLY_PATH": tmp_path}).stderr
    assert "The bottleneck is kind3 > wall > far, at 15.0%. Far.\n" in text
    assert "farther" not in text


def test_a_level_needs_topdown():
    assert "goes with" in tally("stat", "-M", "ipc", "--level=2", "true", status=2).stderr
