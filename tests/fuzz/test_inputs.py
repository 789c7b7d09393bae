"""Every input that fuzzing once failed on, and the fuzzer's own parts. None of this needs atheris."""

import json
from pathlib import Path

import pytest

from bench.fuzz import findings
from bench.fuzz.checks import CHECKS
from bench.fuzz.mutation import Mutator
from bench.fuzz.seeds import SEEDS
from gateway.guard import Guard
from gateway.wire.shapes import Shape

INPUTS = sorted((Path(__file__).parent / "inputs").glob("*/*.input"))


@pytest.mark.parametrize("path", INPUTS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_finding_stays_fixed(path):
    assert findings.failure(CHECKS[path.parent.name], path.read_bytes()) is None


@pytest.mark.parametrize("target", ["framing", "json"])
def test_the_seeds_pass(target):
    assert {findings.failure(CHECKS[target], seed) for seed in SEEDS[target]()} == {None}


def test_a_fast_path_that_reads_otherwise_is_found(monkeypatch):
    monkeypatch.setattr(Shape, "payloads", lambda self, run: [[], []])
    found = {findings.failure(CHECKS["dialects"], seed) for seed in SEEDS["dialects"]()}
    assert "reason-depends-on-the-split-or-on-the-fast-path" in found


def test_a_crash_or_a_hang_inside_the_guard_is_found(monkeypatch):
    def spin(*_):
        while True:
            pass

    seed = next(SEEDS["dialects"]())
    monkeypatch.setattr(Guard, "_read", lambda *_: 1 / 0)
    assert findings.failure(CHECKS["dialects"], seed).startswith("ZeroDivisionError")
    monkeypatch.setattr(Guard, "_read", spin)
    monkeypatch.setattr(findings, "HANG_SECONDS", 0.05)
    assert findings.failure(CHECKS["dialects"], seed) == "hang"


def test_an_input_shrinks_to_what_fails():
    def check(data):
        if b"x" in data:
            raise KeyError

    data = b'one\n{"two": ["six", 3]}\nfour'
    assert findings.shrink(check, data, findings.failure(check, data)) == b"x"


def test_mutated_frames_differ_and_are_still_json():
    seed = next(SEEDS["dialects"]())
    mutator = Mutator([seed], ["word"])
    mutants = {mutator.mutate(seed, number) for number in range(100)}
    lines = [line for mutant in mutants for line in mutant.splitlines() if line.startswith(b"data: {")]
    assert len(mutants) > 80
    assert {type(json.loads(line.removeprefix(b"data: "))) for line in lines} == {dict}
