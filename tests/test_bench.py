import json
import sys
from collections import Counter

import pytest

from ccfast.bench import answers, baseline, generate
from ccfast.bench.timing import Contender, measure
from ccfast.transcript import available_engines
from tests.support import ccfast
from tests.transcripts import Transcript


def test_a_generated_transcript_has_real_proportions(home):
    with (path := home / "generated.jsonl").open("wb") as file:
        expected = generate.generate(file, 30_000_000)
    lines = path.read_bytes().splitlines(keepends=True)
    size = sum(map(len, lines))
    by_record, by_length, count_by_length = Counter(), Counter(), Counter()
    for line in lines:
        record = json.loads(line)
        kind = "result" if "toolUseResult" in record else record["type"]
        by_record[kind if kind in generate.RECORD_SHARES else "other"] += len(line) / size
        top = next(top for top in generate.LENGTH_SHARES if len(line) < top)
        by_length[top] += len(line) / size
        count_by_length[top] += 1 / len(lines)
    assert size == pytest.approx(30_000_000, rel=0.02)
    assert by_record == pytest.approx(generate.RECORD_SHARES, abs=0.02)
    assert by_length == pytest.approx(generate.LENGTH_SHARES, abs=0.02)
    assert [share for _, share in sorted(count_by_length.items())] == pytest.approx(
        [0.39, 0.46, 0.15, 0], abs=0.04
    )
    assert sum(not line.isascii() for line in lines) / len(lines) == pytest.approx(0.21, abs=0.05)
    assert baseline.pending_tasks(path) == expected


def test_a_wrong_answer_or_a_failure_is_noticed(monkeypatch):
    def contender(code):
        return Contender(
            code, [sys.executable, "-c", code], None, is_right=lambda output: output.strip() == b"42"
        )

    results = measure([contender("print(42)"), contender("print(41)"), contender("print(42); exit(1)")], 2)
    assert [(result.is_right, len(result.times_ms)) for result in results] == [
        (True, 2),
        (False, 2),
        (False, 2),
    ]


def test_bench_times_every_engine_and_leaves_nothing_behind(home):
    done = ccfast("bench", "--size", "300KB", "--runs", "1", "--json")
    results = {row["name"]: row for row in json.loads(done.stdout)["results"]}
    assert done.returncode == 0
    assert all(row["right"] for row in results.values())
    for engine in available_engines():
        assert {f"{engine}, first scan", f"{engine}, resumed", "baseline script"} <= results.keys()
    assert not list(home.iterdir())


def test_bench_shows_where_the_baseline_is_wrong_on_a_users_file(home):
    with (path := home / "quoting.jsonl").open("wb") as file:
        generate.generate(file, 100_000, near_misses=True)
    before = path.read_bytes()
    done = ccfast("bench", path, "--runs", "1")
    assert [line.split()[0] for line in done.stdout.splitlines() if "WRONG" in line] == ["baseline"]
    assert "Why baseline script is wrong: it would wait for" in done.stdout
    assert (done.returncode, path.read_bytes()) == (0, before)
    assert "not a size" in ccfast("bench", "--size", "lots").stderr


def test_bench_gives_one_total_for_a_folder(home):
    (folder := home / "history").mkdir()
    (folder / "notes.jsonl").write_text("{}")
    Transcript(folder / "a.jsonl", live=True).shell("b")
    Transcript(folder / "b.jsonl", live=True).monitor("m")
    done = ccfast("bench", "history", "--runs", "1", "--json")
    total = json.loads(done.stdout)
    faults = {row["name"]: row["fault"] for row in total["results"]}
    assert (done.returncode, total["files"]) == (0, 2)
    assert {f"{engine}, ccfast scan" for engine in available_engines()} <= faults.keys()
    fault = faults.pop("baseline script")
    assert "1 of 2 transcripts" in fault
    assert fault.endswith("b.jsonl: it misses 1 running task(s), such as the monitor m")
    assert not any(faults.values())


def test_a_wrong_report_is_explained_by_what_differs():
    right = {"verdict": "done", "running": [], "turn": {"open": False, "count": 2}, "scanned_bytes": 9}
    report = right | {"engine": "native"}
    assert answers.report_fault(report, right, "native", 0) == ""
    assert answers.report_fault(report, right, "native", 4) == "its `scanned_bytes` is 9, not 5"
    wrong = report | {"turn": {"open": False, "count": 1}}
    assert answers.report_fault(wrong, right, "native", 0).startswith(
        'its `turn` is {"count":1}, not {"count":2}'
    )
