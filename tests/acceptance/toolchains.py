"""The code under other compilers, the sanitizers and the slower linting."""

from running import build, outcome, passes


def build_under(preset):
    yield outcome(f"the build for {preset}", build(preset))


def run_under(preset, part, parts):
    every_nth = ["--tests-information", f"{part},,{parts}"]
    clean = build(preset) and passes("ctest", "--preset", preset, "--parallel", "2", *every_nth)
    yield outcome(f"tests under {preset}", clean)


def sanitizers():
    """The tests under the address, undefined-behaviour and thread sanitizers."""
    parts = {}
    for preset in "asan", "tsan":
        parts[f"{preset}_build"] = build_under(preset)
        parts |= {f"{preset}_{part}": run_under(preset, part, 4) for part in range(1, 5)}
    return parts


def lint_each_file():
    """The linters, with clang-tidy on each file alone."""
    yield outcome("scripts/lint --each-file", passes("scripts/lint", "--each-file"))
