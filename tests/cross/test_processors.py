"""Emulated processors must pick the right kernels and give the scalar specification's bits."""

import os
import platform
import shutil
import subprocess
from pathlib import Path

import pytest

BUILD = Path(os.environ["DTRANS_BUILD"])
NATIVE = BUILD / "tests/print_digests"
ARM = BUILD / "tests/aarch64/tests/print_digests"
DATA = Path(__file__).parents[1] / "data"

pytestmark = pytest.mark.skipif(
    platform.machine() != "x86_64" or not shutil.which("qemu-x86_64") or not ARM.exists(),
    reason="needs an x86-64 host with qemu-user and g++-aarch64-linux-gnu",
)


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()


@pytest.fixture(scope="module")
def specification():
    return output_of(NATIVE, "reference")[1:]


@pytest.mark.parametrize(
    ("emulator", "processor", "kernels"),
    [
        ("x86_64", "Opteron_G1", "portable"),  # SSE2 only.
        ("x86_64", "Haswell", "avx2"),
        ("aarch64", "cortex-a53", "portable"),
        ("aarch64", "neoverse-n1", "neon"),
    ],
)
def test_gives_the_specification(specification, emulator, processor, kernels):
    program = [NATIVE] if emulator == "x86_64" else ["-L", "/usr/aarch64-linux-gnu", ARM]
    chosen, *cases = output_of(f"qemu-{emulator}", "-cpu", processor, *program, "auto")
    assert chosen == kernels
    assert len(cases) == len(specification) == 8
    for case, expected in zip(cases, specification, strict=True):
        assert case.split("|")[0] == expected.split("|")[0]
        floats, expected_floats = (
            [float(x) for x in line.split("|")[1].split()] for line in (case, expected)
        )
        assert floats == pytest.approx(expected_floats, rel=1e-5, abs=2e-4)


def test_the_whole_binary_runs_on_the_first_x86_64():
    command = [
        BUILD / "dtrans",
        "run",
        DATA / "models/gpt2",
        "--tokenizer",
        DATA / "tokenizers/gpt2",
    ]
    command += ["-p", "the other", "-n", "4", "--temp", "1", "--seed", "1", "--json"]
    assert output_of("qemu-x86_64", "-cpu", "Opteron_G1", *command) == output_of(
        *command, "--kernels", "portable"
    )
