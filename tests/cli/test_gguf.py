"""GGUF files that the `gguf` package wrote, whole and damaged."""

import random
import struct

import pytest

from harness import DATA, Checkpoint, as_json, assert_refused, digest_of, dtrans

LLAMA = DATA / "gguf/llama.gguf"


@pytest.mark.parametrize(
    ("name", "stored"), [("gpt2", "f32"), ("llama", "bf16"), ("llama_biased", "f16")]
)
def test_gives_the_folders_logits(tmp_path, name, stored):
    folder, file = Checkpoint(tmp_path / name, name).folder, DATA / f"gguf/{name}.gguf"
    for dtype in "f32", "stored", "int8":
        assert digest_of(file, "--dtype", dtype) == digest_of(folder, "--dtype", dtype)
    assert as_json("inspect", file, "--dtype", "stored")["dtype"] == stored


def run(tmp_path, content):
    (tmp_path / "model.bin").write_bytes(content)
    return dtrans("run", tmp_path / "model.bin", "-p", "a", "-n", 1)


def test_is_told_by_content_not_by_name(tmp_path):
    assert run(tmp_path, LLAMA.read_bytes()).returncode == 0
    assert_refused(run(tmp_path, b"just some words" * 9), "not a .dtrans, GGUF or llama2.c model")


@pytest.mark.parametrize("kept", [4, 20, 100, 3000, 9000, -40])
def test_a_truncated_file(tmp_path, kept):
    assert_refused(run(tmp_path, LLAMA.read_bytes()[:kept]), "truncated")


def matrix_type(number):
    return b"blk.0.attn_q.weight" + struct.pack("<IQQI", 2, 32, 32, number)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (b"GGUF\3", b"GGUF\4", ["version 4", "newer"]),
        (b"llama", b"mamba", ["mamba", "gpt2 and llama"]),
        (b"gpt-2", b"tekke", ["tokenizer.ggml.pre", "tekke"]),
        (b"output_norm", b"output_form", ["output_norm"]),
        (matrix_type(30), matrix_type(20), ["blk.0.attn_q.weight", "IQ4_NL"]),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, old, new, words):
    assert_refused(run(tmp_path, LLAMA.read_bytes().replace(old, new, 1)), *words)


def test_a_damaged_header_never_crashes(tmp_path):
    generator = random.Random(0)
    for _ in range(150):
        content = bytearray(LLAMA.read_bytes())
        content[generator.randrange(generator.choice([800, 8000]))] = generator.randrange(256)
        result = run(tmp_path, content)
        assert result.returncode == 0 or (result.returncode == 1 and "model.bin" in result.stderr)
