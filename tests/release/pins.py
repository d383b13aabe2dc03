"""Running a command that the release ran, and comparing what the two print.

A line of tests/data/release/*.jsonl is a pin. Its `command` runs in tests/data, with `$OUT` for a
temporary folder, and `json` is what the release printed. An object may have gained fields since.
A placeholder such as "<number>" stands for any value of its type, and {"<each>": x} for a list.

A core belongs to its release, and so do its cycles, its traffic and its instructions. Those fields
keep their names and types, and a phase may not take a fifth more cycles than it did.
"""

import json
import math
import re
import shlex
import shutil

import pytest

from harness import DATA, as_json

PLACEHOLDERS = {
    "<boolean>": [bool],
    "<integer>": [int],
    "<number>": [int, float],
    "<string>": [str],
}
OF_THE_CORE = re.compile(
    r".*\.(stalls|(prefill|decode)(_causes)?)\..*"
    r"|.*\.(\w*_ms|\w*tokens_per_second|memory_bytes|card_bytes)"
)


def read_lines(file):
    return [json.loads(line) for line in file.read_bytes().splitlines()]


def read_pins(name):
    return read_lines(DATA / f"release/{name}.jsonl")


def for_each(pins):
    return pytest.mark.parametrize("pin", pins, ids=lambda pin: pin["command"])


def is_same(released, found, path):
    if isinstance(released, str) and released in PLACEHOLDERS:
        return type(found) in PLACEHOLDERS[released]
    if path.endswith(("prefill_cycles", "decode_cycles")):
        return type(found) is int and found <= 1.2 * released
    if OF_THE_CORE.fullmatch(path):
        return type(released) is type(found)
    if type(released) is float and type(found) is float:
        # Rates and shares may be worked out in another order. Counts and digests are exact.
        return math.isclose(released, found, rel_tol=1e-12)
    return type(released) is type(found) and released == found


def one_of_each_track(events):
    """The events that name the tracks, and the keys of those on them."""
    shapes = {str([it["tid"], *it, *it["args"]]) for it in events if it["ph"] != "M"}
    return [it for it in events if it["ph"] == "M"] + sorted(shapes)


def differences(released, found, path=""):
    if path.endswith(".instructions") and isinstance(released, list) and released:
        released = {"<each>": dict.fromkeys(released[0], "<string>")}
    if path.endswith(".traceEvents"):
        yield from differences(*map(one_of_each_track, (released, found)), f"{path} by track")
        return
    if isinstance(released, dict) and "<each>" in released:
        if not (isinstance(found, list) and found):
            yield f"{path} was a list with elements, and is {found!r}"
            return
        for index, element in enumerate(found):
            yield from differences(released["<each>"], element, f"{path}[{index}]")
    elif isinstance(released, dict) and isinstance(found, dict):
        for key, value in released.items():
            if key in found:
                yield from differences(value, found[key], f"{path}.{key}")
            else:
                yield f"{path}.{key} is gone"
    elif isinstance(released, list) and isinstance(found, list) and len(released) == len(found):
        for index, pair in enumerate(zip(released, found, strict=True)):
            yield from differences(*pair, f"{path}[{index}]")
    elif not is_same(released, found, path):
        yield f"{path} was {released!r}, and is {found!r}"


def assert_unchanged(pin, out, environment=None):
    if "copy" in pin:
        shutil.copytree(DATA / pin["copy"], out, dirs_exist_ok=True)
    words = [word.replace("$OUT", str(out)) for word in shlex.split(pin["command"])]
    printed = as_json(*words, cwd=DATA, env=environment, input=pin.get("stdin", "").encode())
    released = pin["json"]
    if released.get("hw") == "kv260" and "decode_cycles" in released:
        # The release overrated this board's memory, which bounds generation.
        released = released | {"decode_cycles": "<integer>"}
    changes = [*differences(released, printed)]
    if "writes" in pin:
        file = out / pin["writes"]
        written = read_lines(file) if file.suffix == ".jsonl" else json.loads(file.read_bytes())
        changes += differences(pin["written"], written, file.name)
    assert not changes, "\n".join([f"dtrans {pin['command']}", *changes[:20]])
