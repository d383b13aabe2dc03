"""A build of the first release, and what its commands print."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

COMMIT = "26eb7e77c8053cf2f921fc6a8ba09b7565e42df0"
ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT / "tests/data"


@dataclass(frozen=True)
class Case:
    """A command to pin. It runs in tests/data, and `$OUT` in it is a temporary folder."""

    command: str
    fields: tuple[str, ...] = ()  # Those of its JSON to keep; by default, all.
    loose: tuple[str, ...] = ()  # Those of which only the type is kept, at any depth.
    stdin: str = ""
    copy: str = ""  # A folder whose files `$OUT` starts with.
    writes: str = ""  # A JSON or JSON Lines file in `$OUT`, which is pinned too.


def type_of(value: Any) -> Any:
    """The placeholder that tests/release/pins.py matches with any value of the same type."""
    if isinstance(value, dict):
        return {key: type_of(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return {"<each>": type_of(value[0])} if value else []
    names = {bool: "<boolean>", int: "<integer>", float: "<number>", str: "<string>"}
    return names.get(type(value))


def loosen(value: Any, fields: tuple[str, ...]) -> Any:
    if isinstance(value, dict):
        return {
            key: type_of(inner) if key in fields else loosen(inner, fields)
            for key, inner in value.items()
        }
    return [loosen(inner, fields) for inner in value] if isinstance(value, list) else value


class Release:
    """Refuses a binary unless it was built from a clean checkout of the release.

    `--version` cannot tell the release from the commits after it, and pins that were recorded from
    the code under test would hold it to nothing.
    """

    def __init__(self, binary: Path, scratch: Path) -> None:
        self.binary = binary.resolve()
        self.scratch = scratch
        cache = self.binary.with_name("CMakeCache.txt")
        if not cache.exists():
            sys.exit(f"{binary} is not in a build folder, so its commit is unknown")
        (source,) = re.findall(r"^CMAKE_HOME_DIRECTORY:\w+=(.*)$", cache.read_text(), re.MULTILINE)
        self.source = Path(source)
        describe = ["git", "-C", source, "describe", "--always", "--dirty", "--abbrev=40"]
        found = subprocess.check_output([*describe, "--exclude=*"], text=True).strip()
        if found != COMMIT:
            sys.exit(f"{binary} is a build of {source}, at {found}; the release is {COMMIT}")
        if self.source.resolve() == ROOT:
            sys.exit(f"{binary} is a build of this checkout; build the release in another")

    def environment(self, command: str) -> dict[str, str]:
        """An empty cache makes the release quantise to int4 itself. Simulators may be reused."""
        if "--device rtl" in command:
            return dict(os.environ)
        return os.environ | {"DTRANS_CACHE": str(self.scratch / "cache")}

    def run(self, command: str, out: Path, stdin: str = "", **options: Any) -> str:
        words = [word.replace("$OUT", str(out)) for word in shlex.split(command)]
        result: subprocess.CompletedProcess[str] = subprocess.run(
            [self.binary, *words],
            cwd=DATA,
            env=self.environment(command),
            input=stdin,
            capture_output=True,
            text=True,
            check=False,
            **options,
        )
        if result.returncode != 0:
            raise RuntimeError(f"dtrans {command}: {result.stderr}")
        return result.stdout

    def pin(self, case: Case) -> dict[str, Any]:
        out = Path(tempfile.mkdtemp(dir=self.scratch))
        if case.copy:
            shutil.copytree(DATA / case.copy, out, dirs_exist_ok=True)
        printed = json.loads(self.run(f"{case.command} --json", out, case.stdin))
        kept = {field: printed[field] for field in case.fields or printed}
        pin = {"command": case.command, "stdin": case.stdin, "copy": case.copy}
        pin |= {"json": loosen(kept, case.loose), "writes": case.writes}
        if case.writes:
            text = (out / case.writes).read_text()
            is_lines = case.writes.endswith(".jsonl")
            written = [*map(json.loads, text.split("\n")[:-1])] if is_lines else json.loads(text)
            pin["written"] = loosen(written, case.loose)
        return {key: value for key, value in pin.items() if value}
