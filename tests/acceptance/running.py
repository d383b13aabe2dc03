"""Running the binary and the unit tests for a check."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from harness import BUILD, DTRANS, PUBLIC_DATA, ROOT

GPT2 = "openai-community/gpt2"
SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
REAL_MODELS = {"gpt2": GPT2, "smollm2": SMOLLM}
# After a space, each is one token of GPT-2's.
WORDS = ["the", "town", "by", "sea", "where", "nobody", "ever", "locked", "door", "was", "small"]
WIKITEXT = PUBLIC_DATA / "wikitext/test.txt"
SKIPPED = ("WikiText", "skipped", f"{WIKITEXT} is needed; set DTRANS_PUBLIC_DATA", None)


def verdict(what, same):
    return what, "equal" if same else "differ", "equal", same


def outcome(what, has_passed):
    return what, "passes" if has_passed else "fails", "passes", has_passed


def dtrans(*arguments, **options):
    command = [DTRANS, *map(str, arguments), "--json"]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True, **options).stdout)


def passes(*command, **options):
    return subprocess.run(command, cwd=ROOT, check=False, **options).returncode == 0


def build(preset, target="all"):
    return passes("cmake", "--preset", preset, "--log-level=WARNING") and passes(
        "cmake", "--build", "--preset", preset, "--parallel", "2", "--target", target
    )


def conda_environment(name, package):
    """Its folder, once conda-forge's package is installed there; or None without micromamba."""
    home = Path(os.environ["DTRANS_TOOLS"], name)
    if not (home / "bin").exists():
        if not shutil.which("micromamba"):
            return None
        install = ["micromamba", "create", "--yes", "--quiet", "--channel", "conda-forge"]
        subprocess.run([*install, "--prefix", home, package], check=True)
    return home


def unit_tests(pattern, **options):
    """Each test's report: its name, what it recorded, and `failures` if it failed."""
    with tempfile.NamedTemporaryFile() as report:
        passes(
            BUILD / "tests/unit_tests",
            f"--gtest_filter={pattern}",
            "--gtest_brief=1",
            f"--gtest_output=json:{report.name}",
            **options,
        )
        suites = json.loads(Path(report.name).read_bytes())["testsuites"]
    return [test for suite in suites for test in suite["testsuite"]]


def share_of_tests(pattern, part, parts):
    """A filter for one of `parts` runs of neighbouring tests, counted from 1."""
    command = [BUILD / "tests/unit_tests", f"--gtest_filter={pattern}", "--gtest_list_tests"]
    listing = subprocess.check_output(command, text=True)
    names = [
        suite + test
        for suite, lines in re.findall(r"(?m)^(\S+\.)(?:  #.*)?\n((?:  .*\n)+)", listing)
        for test in re.findall(r"(?m)^  (\S+)", lines)
    ]
    assert len(names) >= parts, f"{pattern} matches only {names}"
    return ":".join(names[len(names) * (part - 1) // parts : len(names) * part // parts])
