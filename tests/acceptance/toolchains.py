"""The code under other compilers, the sanitizers and the slower linting."""

import os
import subprocess
import sysconfig

from running import build, conda_environment, outcome, passes

from harness import BUILD

PINS = ["tests/release/test_results.py", "tests/release/test_stored.py"]


def build_with(name, compiler, *options):
    """Even a quick build optimises the arithmetic fully, so the pins test the compiler."""
    folder = BUILD / "acceptance" / name
    settings = [f"-DCMAKE_CXX_COMPILER={compiler}", "-DDTRANS_WERROR=ON", "-DDTRANS_QUICK_BUILD=ON"]
    is_built = passes("cmake", "-B", folder, "-GNinja", "-DDTRANS_CUDA=OFF", *settings, *options)
    is_built = is_built and passes("cmake", "--build", folder, "-j2", "--target", "dtrans_cli")
    version = subprocess.check_output([compiler, "--version"], text=True).splitlines()[0]
    yield outcome(f"the build with {version}", is_built)
    environment = os.environ | {"DTRANS_BUILD": str(folder), "PYTHONDONTWRITEBYTECODE": "1"}
    is_same = is_built and passes("pytest", "-q", "-pno:cacheprovider", *PINS, env=environment)
    yield outcome("the first release's results", is_same)


def build_with_current_gcc():
    if not (home := conda_environment("gcc", "gxx_linux-64")):
        yield "conda-forge's GCC", "skipped", "micromamba is needed", None
        return
    # It would otherwise see only its own C library, and none of Debian's packages.
    arch = sysconfig.get_config_var("MULTIARCH")
    yield from build_with(
        "gcc",
        home / "bin/x86_64-conda-linux-gnu-g++",
        f"-DCMAKE_CXX_FLAGS=--sysroot=/ -B/usr/lib/{arch} -isystem /usr/include/{arch}",
        f"-DCMAKE_LIBRARY_ARCHITECTURE={arch}",
        f"-DCMAKE_EXE_LINKER_FLAGS=-Wl,-rpath,{home}/lib:/usr/lib/{arch}",
    )


def compilers():
    """The command built by clang, and by conda-forge's newest GCC, with warnings as errors."""
    return {"clang": build_with("clang", "clang++-22"), "gcc": build_with_current_gcc()}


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
