"""Small files that claim a lot, and large ones that hold little, in 1 GiB of memory."""

import json
import resource
import struct

import pytest

from harness import DATA, IS_SANITIZED, assert_refused, dtrans

pytestmark = pytest.mark.skipif(IS_SANITIZED, reason="a sanitizer maps far more than 1 GiB")

HUGE = 1 << 40
ARRAY, STRING = 9, 8


def capped(*arguments):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

    return dtrans(*arguments, preexec_fn=cap)


def gguf(tensors, keys, rest=b""):
    return b"GGUF" + struct.pack("<IQQ", 3, tensors, keys) + rest


def gguf_list(kind, count):
    return gguf(0, 1, struct.pack("<Q1sIIQ", 1, b"k", ARRAY, kind, count))


MODELS = {
    "tensors": gguf(HUGE, 0),
    "keys": gguf(0, HUGE),
    "a key's length": gguf(0, 1, struct.pack("<Q", HUGE)),
    "many numbers": gguf_list(0, HUGE),
    "some numbers": gguf_list(0, 1 << 22),
    "strings": gguf_list(STRING, HUGE),
    "llama2.c": struct.pack("<7i", 16384, 65536, 1024, 128, 128, 1 << 21, 65536) + bytes(64),
    ".dtrans": (DATA / "stored/version1.dtrans").read_bytes()[:128],
}


@pytest.mark.parametrize("name", MODELS)
def test_a_model_that_claims_more_than_it_holds(tmp_path, name):
    (tmp_path / "model").write_bytes(MODELS[name])
    result = capped("run", tmp_path / "model")
    assert_refused(result, str(tmp_path / "model"))
    assert any(cause in result.stderr for cause in ["truncated", "limit", "damaged"])


@pytest.mark.parametrize("length", [HUGE, 99_000_000])
def test_a_safetensors_header_that_claims_more_than_it_holds(gpt2, length):
    gpt2.weights.write_bytes(struct.pack("<Q", length) + b"{}")
    assert_refused(capped("run", gpt2.folder), "truncated", str(length))


def test_a_tensor_that_claims_more_than_the_file_holds(gpt2):
    tensor = {"dtype": "U8", "shape": [HUGE], "data_offsets": [0, HUGE]}
    header = json.dumps({"wte.weight": tensor}).encode()
    gpt2.weights.write_bytes(struct.pack("<Q", len(header)) + header)
    assert_refused(capped("run", gpt2.folder), "truncated")


def test_a_tokenizer_that_claims_more_than_it_holds(gpt2, tmp_path):
    start = (DATA / "tokenizers/sentencepiece/tokenizer.bin").read_bytes()[:40]
    (tmp_path / "tokens").write_bytes(start + b"\x7f" * 64)
    result = capped("tokenize", gpt2.folder, "-p", "a", "--tokenizer", tmp_path / "tokens")
    assert_refused(result, "tokens", "truncated")


@pytest.mark.parametrize("opening", ["[", '{"a":'])
def test_json_nested_too_deep(gpt2, opening):
    (gpt2.folder / "config.json").write_text(opening * 1_000_000)
    assert_refused(capped("inspect", gpt2.folder), "config.json", "64")


@pytest.mark.parametrize("text", ["a = " + "[" * 16000, "a." * 8000 + "a = 1", "#" * 20000])
def test_a_hardware_file_too_deep_or_long(tmp_path, text):
    (tmp_path / "board.toml").write_text(text)
    result = capped("export", "--hw", tmp_path / "board.toml", "-o", tmp_path / "core")
    assert_refused(result, "board.toml")


def test_a_text_that_never_ends(gpt2):
    assert_refused(capped("tokenize", gpt2.folder, "-f", "/dev/zero"), "256 MiB")
