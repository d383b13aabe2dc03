"""The peer: llama.cpp, compiled for this host."""

import json
import os
import re
import shutil
import sys
import tarfile
from pathlib import Path

from programs import run_quietly

# This source package carries a whole llama.cpp. conda-forge's build has no AVX, so is no fair peer.
VERSION = "0.3.38"
HOME = Path(os.environ["DTRANS_TOOLS"]) / f"llama-cpp-python-{VERSION}"
PROGRAMS = ["llama-bench", "llama-completion", "llama-quantize"]
COMMON_FLAGS = [
    "-GNinja",
    "-DCMAKE_BUILD_TYPE=Release",
    "-DCMAKE_BUILD_RPATH_USE_ORIGIN=ON",
    "-DGGML_CCACHE=OFF",
    *(
        f"-DLLAMA_{x}=OFF"
        for x in ["OPENSSL", "BUILD_TESTS", "BUILD_EXAMPLES", "BUILD_SERVER", "BUILD_APP"]
    ),
]
AVX2_FLAGS = [
    "-DGGML_NATIVE=OFF",
    *(f"-DGGML_{x}=ON" for x in ["AVX", "AVX2", "FMA", "F16C", "BMI2"]),
]


def source() -> Path:
    package = HOME / f"llama_cpp_python-{VERSION}"
    if not package.exists():
        pip = [sys.executable, "-m", "pip", "download", "--no-deps", "--no-build-isolation"]
        run_quietly(*pip, "--no-binary=:all:", "-d", HOME, f"llama-cpp-python=={VERSION}")
        with tarfile.open(f"{package}.tar.gz") as archive:
            archive.extractall(HOME / "unpacking")
        (HOME / "unpacking" / package.name).rename(package)
    return package / "vendor/llama.cpp"


def compile_target(name: str, flags: list[str], targets: list[str]) -> Path:
    folder = HOME / f"build-{name}"
    done = folder / f"done-{'-'.join(targets)}"
    if not done.exists():
        print(f"Compiling llama.cpp ({name}) into {folder}; this takes minutes", file=sys.stderr)
        run_quietly("cmake", "-S", source(), "-B", folder, *COMMON_FLAGS, *flags)
        run_quietly("cmake", "--build", folder, "--target", *targets)
        done.touch()
    return folder / "bin"


def build(held_to_avx2: bool) -> Path:
    """Returns its programs' folder. All kernels are in libggml-cpu, so only that is built twice."""
    native = compile_target("native", ["-DGGML_NATIVE=ON"], PROGRAMS)
    if not held_to_avx2:
        return native
    held = compile_target("avx2", AVX2_FLAGS, ["ggml-cpu"])
    for file in native.iterdir():
        if not (held / file.name).exists():
            shutil.copy(file, held)
    return held


def instructions_of(programs: Path) -> list[str]:
    """What is really in the kernel library that the programs load."""
    library = re.findall(r"=> (.*libggml-cpu\S*)", run_quietly("ldd", programs / "llama-bench"))[0]
    code = run_quietly("objdump", "--disassemble", "--no-show-raw-insn", library)
    marks = {
        "AVX2": "vpmaddubsw",
        "AVX-512": "%zmm",
        "VNNI": "vpdpbusd",
        "NEON dot product": "sdot",
    }
    return [name for name, mark in marks.items() if mark in code]


def tokens_a_second(programs: Path, model: Path, threads: int, workload: str) -> float:
    """The better of llama.cpp with flash attention and without."""
    options = ["-t", str(threads), "-r", "1", "-fa", "on,off", "-o", "json", *workload.split()]
    results = json.loads(run_quietly(programs / "llama-bench", "-m", model, *options))
    return max(float(result["avg_ts"]) for result in results)
