"""What `cmake --install` delivers, after it has been moved."""

import json
import subprocess

import pytest

from batches import make_requests
from harness import BUILD, DATA, IS_SANITIZED, ROOT, as_json, digest_of

MODEL = DATA / "stored/version1.dtrans"
pytestmark = pytest.mark.skipif(IS_SANITIZED, reason="a sanitized build is not installed")


def output_of(*command):
    return subprocess.check_output(list(map(str, command)), cwd="/", text=True)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    output_of("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "mov\xe9d here")


def test_nothing_points_at_the_checkout(prefix):
    for binary in [prefix / "bin/dtrans", *prefix.rglob("*.so")]:
        assert str(ROOT) not in output_of("readelf", "--dynamic", binary)
    for script in prefix.rglob("*.cmake"):
        assert str(ROOT) not in script.read_text()


@pytest.mark.parametrize("device", [["cpu"], ["rtl", "--hw", "ecp5"]])
def test_it_runs(prefix, device):
    run = ["run", MODEL, "-p", "the other thing", "-n", 4, "--json", "--device", *device]
    assert json.loads(output_of(prefix / "bin/dtrans", *run))["logits_digest"] == digest_of(MODEL)


def test_it_exports(prefix, tmp_path):
    output_of(prefix / "bin/dtrans", "export", "-o", tmp_path)
    exported = tmp_path / "rtl/dtrans_core.sv"
    assert exported.read_bytes() == (ROOT / "hw/rtl/dtrans_core.sv").read_bytes()


def test_it_finds_its_mpi_module(prefix, batch):
    batch.write(make_requests(3))
    expected = batch.afresh("--seed", 1)
    batch.forget()
    output_of(prefix / "bin/dtrans", *batch.command, "--seed", 1, "--cards", 2)
    assert batch.results() == expected


def test_the_examples_build_with_find_package(prefix, tmp_path):
    examples = prefix / "share/doc/dtrans/examples"
    output_of("cmake", "-S", examples, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    output_of("cmake", "--build", tmp_path)
    prompts = ["the other", "a"]
    texts = [as_json("run", MODEL, "-p", prompt, "-n", 18)["text"] for prompt in prompts]
    printed = subprocess.check_output([tmp_path / "continue_text", MODEL, prompts[0]])
    assert printed.decode() == texts[0].removesuffix("\ufffd") + "\n"
    printed = subprocess.check_output([tmp_path / "many_requests", MODEL, *prompts])
    for prompt, text in zip(prompts, texts, strict=True):
        assert f"{prompt}{text}\n" in printed.decode()
