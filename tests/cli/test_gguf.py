"""GGUF files that the `gguf` package wrote, whole and damaged."""

import random
import shutil
import struct

import pytest

from harness import DATA, Checkpoint, as_json, assert_refused, digest_of, dtrans, public_file

LLAMA = DATA / "gguf/llama.gguf"


@pytest.mark.parametrize(
    ("name", "stored"),
    [
        ("gpt2", "f32"),
        ("llama", "bf16"),
        ("llama_biased", "f16"),
        ("qwen2", "f16"),
        ("qwen3", "bf16"),
    ],
)
def test_gives_the_folders_logits(tmp_path, name, stored):
    folder, file = Checkpoint(tmp_path / name, name).folder, DATA / f"gguf/{name}.gguf"
    for dtype in "f32", "stored", "int8":
        assert digest_of(file, "--dtype", dtype) == digest_of(folder, "--dtype", dtype)
    assert as_json("inspect", file, "--dtype", "stored")["dtype"] == stored


@pytest.mark.parametrize("name", ["qwen2.gguf", "iq4_nl.gguf", "folder"])
def test_files_that_others_made_run(name):
    assert (
        len(
            as_json("run", public_file(f"cases/gguf/{name}"), "-p", "the", "-n", 2, "--ignore-eos")[
                "tokens"
            ]
        )
        == 2
    )


def test_a_split_file_is_one_model(tmp_path):
    folder = shutil.copytree(DATA / "gguf/split", tmp_path / "split")
    first, second, third = sorted(folder.iterdir())
    for name in folder, f"{folder}:f16", first, third:
        assert digest_of(name) == digest_of(DATA / "gguf/qwen2.gguf")
    second.unlink()
    assert_refused(dtrans("run", first), second.name)
    shutil.copy(third, second)
    assert_refused(dtrans("run", first), "not part 2 of 3")
    assert_refused(dtrans("run", first.rename(folder / "renamed.gguf")), "one of 3 parts")


def test_a_folder_of_several_files(tmp_path):
    def put(name, model):
        shutil.copy(DATA / f"gguf/{model}.gguf", tmp_path / name)
        return digest_of(tmp_path / name)

    put("mmproj-F16.gguf", "qwen2")
    bf16 = put("m-BF16.gguf", "llama")
    assert digest_of(tmp_path) == bf16
    f16 = put("m.f16.gguf", "gpt2")
    assert_refused(dtrans("run", tmp_path), "m-BF16.gguf", "m.f16.gguf", status=2)
    assert (digest_of(f"{tmp_path}:F16"), digest_of(f"{tmp_path}:bf16")) == (f16, bf16)
    assert_refused(dtrans("run", f"{tmp_path}:Q8_0"), "no GGUF file for 'Q8_0'", "m-BF16.gguf")
    usual = put("m-Q4_K_M.gguf", "llama_biased")
    assert digest_of(tmp_path) == usual
    assert "taking 'm-Q4_K_M.gguf' of the 3" in dtrans("inspect", tmp_path).stderr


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
        (b"llama", b"mamba", ["mamba", "gpt2, gptneox, granite"]),
        (b"gpt-2", b"tekke", ["tokenizer.ggml.pre", "tekke"]),
        (b"output_norm", b"output_form", ["output_norm"]),
        (matrix_type(30), matrix_type(16), ["blk.0.attn_q.weight", "IQ2_XXS"]),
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
