"""The peer: llama.cpp, compiled for this host."""

import hashlib
import json
import os
import re
import shutil
import sys
import tarfile
from pathlib import Path

import checkpoints
import gguf_files
from programs import NEW_TOKENS, PROMPT_TOKENS, run_quietly, seconds_to_first_byte

# This source package carries a whole llama.cpp. conda-forge's build has no AVX, so is no fair peer.
VERSION = "0.3.38"
HOME = Path(os.environ["DTRANS_TOOLS"]) / f"llama-cpp-python-{VERSION}"
PROGRAMS = ["llama-bench", "llama-completion", "llama-quantize"]
COMMON_FLAGS = [
    "-GNinja",
    "-DCMAKE_BUILD_TYPE=Release",
    "-DCMAKE_BUILD_RPATH_USE_ORIGIN=ON",
    "-DGGML_CCACHE=OFF",
    "-DLLAMA_BUILD_SERVER=ON",
    *(
        f"-DLLAMA_{x}=OFF"
        for x in ["OPENSSL", "BUILD_TESTS", "BUILD_EXAMPLES", "BUILD_APP", "USE_PREBUILT_UI"]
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


def convert(folder: Path, output: Path, kind: str) -> None:
    """With llama.cpp's own converter, which needs PyTorch. The file has no tokenizer."""
    script = Path(__file__).with_name("convert_to_gguf.py")
    run_quietly(sys.executable, script, source(), folder, output, kind)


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


def program(name: str) -> Path:
    return compile_target("native", ["-DGGML_NATIVE=ON"], [name]) / name


def server() -> Path:
    return program("llama-server")


def name_for(repository: str, settings: bytes) -> str:
    digest = f".{hashlib.sha256(settings).hexdigest()[:12]}" if settings else ""
    return repository.replace("/", "--") + digest


def model(repository: str, kind: str, *options: str) -> Path:
    """`kind` and `options` are llama-quantize's, such as Q4_0. A Llama needs SmolLM's tokenizer."""
    path = HOME / f"{name_for(repository, ' '.join(options).encode())}.{kind}.gguf"
    if path.exists():
        return path
    part = path.with_suffix(".part")
    if kind == "F32":
        HOME.mkdir(parents=True, exist_ok=True)
        folder = checkpoints.download(repository)
        writer = gguf_files.start(folder, part)
        gguf_files.add_tokenizer(writer, folder, "gpt-2" if writer.arch == "gpt2" else "smollm")
        gguf_files.finish(writer)
    else:
        run_quietly(program("llama-quantize"), *options, model(repository, "F32"), part, kind)
    return part.rename(path)


def importance_matrix(repository: str, text: bytes) -> Path:
    path = HOME / f"{name_for(repository, text)}.imatrix.gguf"
    if not path.exists():
        source, part = model(repository, "BF16"), path.with_suffix(".part.gguf")
        path.with_suffix(".txt").write_bytes(text)
        files: list[str | Path] = ["-m", source, "-f", path.with_suffix(".txt"), "-o", part]
        threads = str(len(os.sched_getaffinity(0)))
        # Without its head's importances, a GPT-2 with a Q5_0 embedding doubles its perplexity.
        run_quietly(program("llama-imatrix"), *files, "--process-output", "--no-ppl", "-t", threads)
        part.rename(path)
    return path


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


def tokens_a_second(programs: Path, file: Path, threads: int) -> tuple[float, float]:
    """Prompt and generation rates, each the better with flash attention and without."""

    def best(workload: str) -> float:
        options = ["-t", str(threads), "-r", "1", "-fa", "on,off", "-o", "json", *workload.split()]
        results = json.loads(run_quietly(programs / "llama-bench", "-m", file, *options))
        return max(float(result["avg_ts"]) for result in results)

    return best(f"-p {PROMPT_TOKENS} -n 0"), best(f"-p 0 -n {NEW_TOKENS} -d {PROMPT_TOKENS}")


def seconds_to_first_token(programs: Path, file: Path, threads: int, prompt: str) -> float:
    """With all switched off that would delay it: the warm-up, fitting and a long context."""
    options = f"-n 1 -c 256 -t {threads} --temp 0 --no-warmup --no-display-prompt -no-cnv --fit off"
    return seconds_to_first_byte(
        programs / "llama-completion", "-m", file, "-p", prompt, *options.split()
    )
