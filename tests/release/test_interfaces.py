"""Flags, JSON fields and the C++ API may grow, but lose nothing that the release had."""

import re
import subprocess

import pytest

from harness import BUILD, DATA, dtrans
from pins import assert_unchanged, differences, for_each, read_pins


@for_each(read_pins("flags"))
def test_flags(pin):
    text = dtrans(*pin["command"].split()).stdout
    found = {
        flag: choices.split("|")
        for names, choices in re.findall(r"^  (-\S+) ?(\S*)", text, re.MULTILINE)
        for flag in names.split(",")
    }
    for flag, choices in pin["flags"].items():
        assert flag in found
        assert set(choices) <= set(found[flag]), flag


@for_each(read_pins("fields"))
def test_json_fields(pin, tmp_path):
    assert_unchanged(pin, tmp_path)


def without_the_cores_figures(transcript):
    of_the_core = ("inspect_card", "estimate:", "estimate_trace", "explore", "report:", "Cycles")
    return [
        re.sub(r"(?<=[ =])[\d.]+", "#", line)
        if line.startswith((*of_the_core, "Events::add"))
        else line
        for line in transcript.decode().splitlines()
    ]


def test_a_program_written_against_the_release(tmp_path, uncached):
    program = BUILD / "tests/release/library_user"
    printed = subprocess.check_output([program, tmp_path], cwd=DATA, env=uncached, timeout=120)
    released = (DATA / "release/library.txt").read_bytes()
    assert without_the_cores_figures(printed) == without_the_cores_figures(released)


def test_every_released_command_has_its_json_pinned():
    files = [file.stem for file in (DATA / "release").glob("*.jsonl")]
    pins = [pin for name in files for pin in read_pins(name) if "json" in pin]
    commands = {pin["command"].split()[0] for pin in read_pins("flags")} - {"--help"}
    assert {pin["command"].split()[0] for pin in pins} == commands


@pytest.mark.parametrize(
    ("released", "found", "expected"),
    [
        ({"a": 1, "b": "<number>"}, {"a": 1, "b": 0.5, "new": 2}, []),
        ({"a": {"b": None}}, {"a": {}}, [".a.b is gone"]),
        ({"a": [1, 2]}, {"a": [1, 3]}, [".a[1] was 2, and is 3"]),
        ({"a": [1]}, {"a": [1, 2]}, [".a was [1], and is [1, 2]"]),
        ({"a": 1}, {"a": True}, [".a was 1, and is True"]),
        ({"a": 0.5}, {"a": 0.5000001}, [".a was 0.5, and is 0.5000001"]),
        ({"decode_cycles": 10}, {"decode_cycles": 13}, [".decode_cycles was 10, and is 13"]),
        ({"latency_ms": 1.5}, {"latency_ms": None}, [".latency_ms was 1.5, and is None"]),
        ({"<each>": "<string>"}, ["a", 1], ["[1] was '<string>', and is 1"]),
        ({"<each>": "<string>"}, [], [" was a list with elements, and is []"]),
    ],
)
def test_the_comparison_allows_only_additions(released, found, expected):
    assert [*differences(released, found)] == expected
