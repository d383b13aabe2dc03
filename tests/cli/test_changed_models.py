"""A model's file changes while it is in use: the first model's results, or an error."""

import os
import shutil
import signal
import subprocess

import pytest

from batches import Batch, make_requests
from harness import DATA, DTRANS, as_json


@pytest.fixture
def models(llama, tmp_path):
    """Two of one size."""
    first, second = tmp_path / "first.dtrans", tmp_path / "second.dtrans"
    as_json("compile", llama.folder, "-o", first)
    llama.fill("model.layers.0.mlp.down_proj.weight", [0.3, -0.2, 0.1])
    llama.save()
    as_json("compile", llama.folder, "-o", second)
    assert first.stat().st_size == second.stat().st_size
    return first, second


def write_in_place(source, target):
    with target.open("r+b") as file:
        file.write(source.read_bytes())


def keeping_the_time(source, target):
    before = target.stat()
    write_in_place(source, target)
    os.utime(target, ns=(before.st_atime_ns, before.st_mtime_ns))


def replace(source, target):
    shutil.copy(source, target.with_suffix(".new")).rename(target)


def touch(_source, target):
    target.touch()


@pytest.mark.parametrize("cards", [1, 2])
@pytest.mark.parametrize(
    ("change", "goes_on"),
    [(shutil.copy, False), (keeping_the_time, False), (replace, True), (touch, True)],
    ids=["cp", "same time", "mv", "touch"],
)
def test_a_batch_never_mixes_two_models(models, tmp_path, cards, change, goes_on):
    first, second = models
    batch = Batch(shutil.copy(first, tmp_path / "m.dtrans"), tmp_path)
    batch.write(make_requests(2000, 60))
    expected = batch.afresh("--seed", 3)
    batch.forget()
    with batch.start("--seed", 3, "--cards", cards) as process:
        change(second, batch.model)
        said = process.communicate()[1].decode()
    assert (process.returncode, batch.output.exists()) == (0 if goes_on else 1, goes_on), said
    if not goes_on:
        assert "changed" in said or "truncated" in said
        replace(first, batch.model)
        as_json(*batch.command)
    assert batch.results() == expected


def test_a_relaunched_rank_refuses_another_model(models, tmp_path):
    first, second = models
    batch = Batch(first, tmp_path)
    batch.write(make_requests(3000, 60))
    with batch.start("--seed", 3, "--spares", 1, "--most-failures", 1) as process:
        replace(second, batch.state / "model.dtrans")
        for rank in batch.ranks().values():
            os.kill(rank, signal.SIGKILL)
        said = process.communicate()[1].decode()
    assert (process.returncode, batch.output.exists()) == (1, False)
    assert "no longer the model that the batch started with" in said


def test_a_chat_stops_rather_than_answer_with_other_weights(tmp_path):
    model = shutil.copy(DATA / "stored/llama_chat_int4.dtrans", tmp_path / "m.dtrans")
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([DTRANS, "chat", model, "-n", "1"], **pipes) as process:
        process.stdin.write(b"the\n")
        process.stdin.flush()
        assert process.stdout.readline()
        with model.open("r+b") as file:
            file.seek(5000)
            file.write(b"other weights")
        said = process.communicate(b"thing\n")[1]
    assert (process.returncode, b"changed" in said) == (1, True)
