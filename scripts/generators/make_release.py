"""Writes tests/data/release: what the first release prints, which tests/release holds us to.

DTRANS_RELEASE names the release's `dtrans`, in its build folder. Arguments choose among the files.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import release_cases
from release_build import COMMIT, DATA, ROOT, Release
from release_files import store_missing

PINS = DATA / "release"
COMMANDS = {
    "logits": release_cases.logits,
    "cycles": release_cases.cycles,
    "simulation": release_cases.simulation,
    "stored": release_cases.stored,
    "fields": release_cases.fields,
    "synthesis": release_cases.synthesis,
    "real_models": release_cases.real_models,
}


def record_commands(release: Release, name: str) -> None:
    pins = [release.pin(case) for case in COMMANDS[name]()]
    lines = [json.dumps(pin, separators=(",", ":")) + "\n" for pin in pins]
    (PINS / f"{name}.jsonl").write_text("".join(lines))


def record_flags(release: Release) -> None:
    """Each command's flags, with the choices of those that list some."""
    listing = release.run("--help", release.scratch).split("Subcommands:")[1]
    lines = []
    for command in ["", *re.findall(r"^  (\w+)", listing, re.MULTILINE)]:
        text = release.run(f"{command} --help", release.scratch)
        flags: dict[str, list[str]] = {
            flag: choices.split("|") if choices else []
            for names, choices in re.findall(r"^  (-\S+)(?: (\S+\|\S+))?", text, re.MULTILINE)
            for flag in names.split(",")
        }
        lines.append(json.dumps({"command": f"{command} --help".strip(), "flags": flags}) + "\n")
    (PINS / "flags.jsonl").write_text("".join(lines))


def record_library(release: Release) -> None:
    """Builds tests/release/library with the release's headers and shared library, and runs it."""
    program, libraries = release.scratch / "library_user", release.binary.parent
    sources = sorted((ROOT / "tests/release/library").glob("*.cpp"))
    link = [f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-ldtrans"]
    include = f"-I{release.source}/include"
    subprocess.run(["c++", "-std=c++20", include, *sources, "-o", program, *link], check=True)
    out = tempfile.mkdtemp(dir=release.scratch)
    printed = subprocess.check_output([program, out], cwd=DATA, env=release.environment(""))
    (PINS / "library.txt").write_bytes(printed)


def main() -> None:
    if "DTRANS_RELEASE" not in os.environ:
        sys.exit(f"Build commit {COMMIT} in another checkout; set DTRANS_RELEASE to its dtrans.")
    others = {"flags": record_flags, "library": record_library}
    known = [*COMMANDS, *others]
    if unknown := set(sys.argv[1:]) - set(known):
        sys.exit(f"There are no pins called {', '.join(unknown)}; there are {', '.join(known)}.")
    with tempfile.TemporaryDirectory() as scratch:
        release = Release(Path(os.environ["DTRANS_RELEASE"]), Path(scratch))
        store_missing(release)
        for name in sys.argv[1:] or known:
            if name in others:
                others[name](release)
            else:
                record_commands(release, name)


if __name__ == "__main__":
    main()
