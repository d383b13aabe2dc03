"""`dtrans cache`, the cache's bound, and entries that are damaged."""

import os
import shutil
from pathlib import Path

import pytest

from harness import as_json, assert_refused, digest_of, dtrans

MATRIX = "transformer.h.0.mlp.c_fc.weight"


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("DTRANS_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def items(kind):
    return [item["name"] for item in as_json("cache")["items"] if item["kind"] == kind]


@pytest.mark.usefixtures("cache")
def test_one_file_for_each_content(gpt2, tmp_path):
    digest_of(gpt2.folder, "--dtype", "int4")
    gpt2.weights.touch()
    for folder in gpt2.folder, shutil.copytree(gpt2.folder, tmp_path / "copy"):
        assert "kept the int4" not in dtrans("run", folder, "-n", 1, "--dtype", "int4").stderr
    assert len(items("models")) == 1


def test_other_weights_with_the_same_size_and_time_are_another_content(gpt2, cache):
    gpt2.save()
    before, first = gpt2.weights.stat(), digest_of(gpt2.folder, "--dtype", "int4")
    gpt2.fill(MATRIX, [0.1, -0.2, 0.3])
    gpt2.save()
    os.utime(gpt2.weights, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert digest_of(gpt2.folder, "--dtype", "int4") != first
    assert len(list(cache.glob("models/*.dtrans"))) == 2


def test_the_bound_evicts_what_was_used_longest_ago(gpt2, cache, monkeypatch):
    (cache / "simulators").mkdir(parents=True)
    for age, name in enumerate(["1" * 16, "2" * 16, "3" * 16]):
        (cache / f"simulators/{name}.so").write_bytes(bytes(600_000))
        os.utime(cache / f"simulators/{name}.so", (1000 - age, 0))
    monkeypatch.setenv("DTRANS_CACHE_MB", "1")
    digest_of(gpt2.folder, "--dtype", "int4")
    assert (items("simulators"), len(items("models"))) == (["1" * 16], 1)
    assert as_json("cache")["bytes"] <= as_json("cache")["limit_bytes"] == 10**6
    monkeypatch.setenv("DTRANS_CACHE_MB", "1 GB")
    assert_refused(dtrans("cache"), "DTRANS_CACHE_MB", status=2)


def test_clearing_leaves_what_is_not_ours(gpt2, cache):
    assert as_json("cache")["items"] == []
    digest_of(gpt2.folder, "--dtype", "int4")
    (cache / "models/mine.dtrans").write_text("mine")
    assert items("models")[0] in dtrans("cache").stdout
    assert as_json("cache", "--clear")["bytes"] > 0
    assert [path.name for path in cache.rglob("*") if path.is_file()] == ["mine.dtrans"]


def test_a_damaged_simulator_is_built_again(gpt2, tmp_path, monkeypatch):
    on_rtl = ["--device", "rtl", "--hw", "ecp5"]
    expected = digest_of(gpt2.folder, *on_rtl)
    usual = Path(as_json("cache")["folder"]) / "simulators"
    copy = tmp_path / "cache/simulators"
    copy.mkdir(parents=True)
    for file in [*usual.glob("*.so"), *usual.glob("*.xxh3")]:
        shutil.copy(file, copy)
    monkeypatch.setenv("DTRANS_CACHE", str(copy.parent))
    for simulator in copy.glob("*.so"):
        with simulator.open("r+b") as file:
            file.seek(simulator.stat().st_size // 2)
            file.write(b"\xff" * 4096)
    result = gpt2.run(*on_rtl, "--json")
    assert "is damaged, so it is made again" in result.stderr
    assert expected in result.stdout
