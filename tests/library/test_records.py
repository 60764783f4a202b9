import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from residents.domain.model_stats import ModelStats
from residents.domain.policy import choose_policy
from residents.library.records import ModelRecords

BROKEN = ModelStats({"format_violation": 6})
DAY = 24 * 3_600


@pytest.fixture
def warnings():
    return []


@pytest.fixture
def records(tmp_path, warnings):
    return ModelRecords(tmp_path, warnings.append, lambda: 0)


@pytest.mark.parametrize(
    ("parameters", "policy"), [(None, "light"), (70e9, "light"), (14e9, "balanced"), (8e9, "strict")]
)
def test_where_a_model_starts(parameters, policy):
    assert choose_policy("auto", parameters).name == policy


@pytest.mark.parametrize(
    ("stats", "policy"),
    [
        (ModelStats({"format_violation": 1}), "light"),
        (ModelStats({"unresolved_check": 500}), "light"),
        (ModelStats({"format_violation": 10, "sound": 90}), "light"),
        (ModelStats(strict={"missing_change": 500}), "light"),
        (ModelStats({"wrong_file": 50}), "balanced"),
        (ModelStats({"format_violation": 5, "sound": 5}), "balanced"),
        (ModelStats({"format_violation": 3, "missing_change": 3, "sound": 1}), "strict"),
    ],
)
def test_only_a_habit_tightens_a_model(stats, policy):
    assert stats.calls_for[0].name == policy


def test_evidence_fades_with_time(tmp_path, records):
    records.add("m", BROKEN)
    later = [ModelRecords(tmp_path, print, lambda days=days: days * DAY).recall("m") for days in (1, 30, 60)]
    assert [stats.calls_for[0].name for stats in later] == ["strict", "balanced", "light"]


def test_a_model_kept_under_strict_is_given_another_chance(records):
    records.add("m", BROKEN)
    policies = []
    for _ in range(4):
        records.add("m", ModelStats(strict={"unresolved_check": 30}))
        policies.append(records.recall("m").calls_for[0].name)
    assert (policies[0], policies[-1]) == ("strict", "balanced")


def test_runs_that_end_together_lose_nothing(records, warnings):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: records.add("m", ModelStats({"sound": 1})), range(8)))
    assert (records.recall("m").free["sound"], warnings) == (pytest.approx(sum(0.9**n for n in range(8))), [])


def test_any_name_has_a_file_of_its_own_in_the_folder(tmp_path, records):
    paths = {records.path(name) for name in ("a/b", "a:b", "../../x", "é" * 900)}
    assert len(paths) == 4 and {path.parent for path in paths} == {tmp_path / "conduct"}


NOT_A_COUNT = b'{"format": 1, "model": "m", "at": 0, "free": {"sound": NaN}, "strict": {}}'


@pytest.mark.parametrize("damage", [b"", b"\xff\0", b"[]", b'{"format": 1}', b"[" * 100_000, NOT_A_COUNT], ids=len)
def test_a_damaged_record_is_ignored_with_a_note_and_started_again(records, warnings, damage):
    records.add("m", BROKEN)
    records.path("m").write_bytes(damage)
    assert records.recall("m") == ModelStats() and "damaged" in warnings[0]
    records.add("m", BROKEN)
    assert records.recall("m") == BROKEN


def test_a_newer_record_is_refused_by_name_and_left_as_it_is(records, warnings):
    records.add("m", BROKEN)
    records.path("m").write_text('{"format": 2}')
    records.add("m", BROKEN)
    assert records.recall("m") == ModelStats() and "format 2" in warnings[0]
    assert json.loads(records.path("m").read_text()) == {"format": 2}


def test_a_record_that_cannot_be_written_stops_nothing(tmp_path, records, warnings):
    (tmp_path / "conduct").write_text("in the way")
    records.add("m", BROKEN)
    assert "not updated" in warnings[0]
