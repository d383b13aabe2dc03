"""llama2.c's checkpoints: a public one, and one model written in each version."""

import json
import random
import shutil
import struct

import pytest

from harness import DATA, as_json, assert_refused, digest_of, dtrans, public_file

WIDTH, HIDDEN, LAYERS, HEADS, KV_HEADS, VOCABULARY, CONTEXT = 32, 172, 2, 4, 2, 301, 160
HEAD, GROUP, STEP = WIDTH // HEADS, 16, 1 / 256
ATTENTION = [f"self_attn.{x}_proj" for x in "qkvo"]
FEED_FORWARD = [f"mlp.{x}_proj" for x in ["gate", "down", "up"]]
VERSIONS = ["0", "pull request, fp16", "pull request, fp32", "1", "2"]


@pytest.fixture
def model(llama):
    """Its weights are exact in every version."""
    generator = random.Random(0)
    for name in llama.tensors:
        llama.fill(name, [generator.randint(-66, 66) * STEP for _ in range(9973)])
    llama.configure(rms_norm_eps=1e-5)
    llama.save()
    return llama


def in_layers(model, *roles):
    for role in roles:
        for layer in range(LAYERS):
            values = model.values(f"model.layers.{layer}.{role}.weight")
            if role in ATTENTION[:2]:  # Rotary pairs are neighbours here.
                rows = [
                    head + pair + half
                    for head in range(0, len(values) // WIDTH, HEAD)
                    for pair in range(HEAD // 2)
                    for half in (0, HEAD // 2)
                ]
                values = [x for row in rows for x in values[row * WIDTH : (row + 1) * WIDTH]]
            yield values


def floats(tensors, code="f"):
    return b"".join(struct.pack(f"<{len(values)}{code}", *values) for values in tensors)


def quantised(values):
    """Some groups get a finer scale, so that a scale in the wrong place shows."""
    groups = [values[i : i + GROUP] for i in range(0, len(values), GROUP)]
    steps = [STEP / 2 if max(map(abs, group)) < 64 * STEP else STEP for group in groups]
    levels = [round(x / step) for group, step in zip(groups, steps, strict=True) for x in group]
    return struct.pack(f"<{len(values)}b", *levels) + floats([steps])


def write(model, version):
    embedding, norm, head = (
        model.values(f"{name}.weight") for name in ["model.embed_tokens", "model.norm", "lm_head"]
    )
    sizes = [WIDTH, HIDDEN, LAYERS, HEADS, KV_HEADS, VOCABULARY, CONTEXT]
    if version in ["1", "2"]:
        header = struct.pack("<Ii7iBi", 0x616B3432, int(version), *sizes, 0, GROUP)
        content = header.ljust(256, b"\0")
        content += floats([*in_layers(model, "input_layernorm", "post_attention_layernorm"), norm])
        for values in [embedding, *in_layers(model, *ATTENTION, *FEED_FORWARD), head]:
            content += floats([values]) if version == "1" else quantised(values)
    else:
        sizes[5] = -VOCABULARY
        sizes += [] if version == "0" else [version.endswith("32")]
        roles = ["input_layernorm", *ATTENTION, "post_attention_layernorm", *FEED_FORWARD]
        tensors = [embedding, *in_layers(model, *roles), norm, [0] * CONTEXT * HEAD, head]
        content = struct.pack(f"<{len(sizes)}i", *sizes)
        content += floats(tensors, "e" if version.endswith("16") else "f")
    path = model.folder / "named like anything"
    path.write_bytes(content)
    return path


@pytest.mark.parametrize("version", VERSIONS)
def test_each_version_gives_the_folders_logits(model, version):
    path = write(model, version)
    for dtype in "f32", "int8":
        assert digest_of(path, "--dtype", dtype) == digest_of(model.folder, "--dtype", dtype)
    stored = {"pull request, fp16": "f16", "2": "int8"}.get(version, "f32")
    assert as_json("inspect", path, "--dtype", "stored")["dtype"] == stored


@pytest.mark.parametrize("version", VERSIONS)
def test_a_wrong_size_is_named(model, version):
    path = write(model, version)
    content = path.read_bytes()
    path.write_bytes(content[:-1])
    assert_refused(dtrans("run", path), "truncated")
    path.write_bytes(content + b"\n")
    assert_refused(dtrans("run", path), "trailing bytes")


def test_a_newer_version_is_named(model):
    path = write(model, "1")
    path.write_bytes(path.read_bytes().replace(b"24ka\1", b"24ka\3", 1))
    assert_refused(dtrans("run", path), "version 3", "newer")


def test_a_tokenizer_of_another_size_is_not_taken(model):
    path = write(model, "0")
    (model.folder / "tokenizer.json").unlink()
    shutil.copy(DATA / "tokenizers/sentencepiece/tokenizer.bin", model.folder)
    assert_refused(dtrans("run", path), "301 tokens", "tokenizer.bin has 420", "--tokenizer")


@pytest.mark.parametrize("tokenizer", ["tok512.bin", "tok512.model"])
def test_stories260k_gives_llama2cs_text(tokenizer):
    model = [public_file("stories260K/stories260K.bin"), "--tokenizer"]
    model += [public_file(f"stories260K/{tokenizer}")]
    for case in json.loads(public_file("stories260K/greedy.json").read_bytes()):
        # llama2.c counts the prompt within its 200 steps.
        steps = 201 - len(as_json("tokenize", *model, "-p", case["prompt"])["tokens"])
        result = as_json("run", *model, "-p", case["prompt"], "-n", steps, "--dtype", "f32")
        assert case["prompt"] + result["text"] + "\n" == case["printed"]


@pytest.mark.parametrize("dtype", ["int8", "int4"])
def test_stories260k_on_the_rtl(tmp_path, dtype):
    model = public_file("stories260K/stories260K.bin")
    as_json("compile", model, "--dtype", dtype, "-o", tmp_path / "file")
    assert as_json("verify", tmp_path / "file", "--hw", "ecp5")["identical"]
