"""Checkpoints as people really have them, and files that are not what they claim."""

import json
import struct

import pytest

from harness import Checkpoint, as_json, assert_refused, digest_of, dtrans, edit_json


def test_a_missing_last_byte(gpt2):
    gpt2.weights.write_bytes(gpt2.weights.read_bytes()[:-1])
    assert_refused(gpt2.run(), "model.safetensors", "truncated")
    assert_refused(dtrans("inspect", gpt2.folder), "truncated")


LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 5\n"


@pytest.mark.parametrize("name", ["model.safetensors", "config.json", "tokenizer.json"])
@pytest.mark.parametrize(
    ("content", "meaning"),
    [
        (LFS_POINTER, "Git LFS pointer"),
        (b"<!DOCTYPE html><html>", "web page"),
        (b"PK\x03\x04 and so on", "zip"),
        (b"", "empty"),
    ],
)
def test_an_impostor_is_named(gpt2, name, content, meaning):
    (gpt2.folder / name).write_bytes(content)
    assert_refused(gpt2.run(), name, meaning)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"data_offsets": [0, 0]', '"data_offsets": [0, 4]', "overlaps"),
        ('"data_offsets": [0, 0]', '"data_offsets": [4, 0]', "data_offsets"),
        ('"hole"', '"transformer.wte.weight"', "repeats a key"),
        ('"F32"', '"I32"', "I32"),
        ('"F32"', '"F16"', "damaged"),
        ("[301, 24]", "[24, 301]", "[301, 24]"),
        ("ln_f.bias", "ln_f.typo", "lacks the tensor 'ln_f.bias'"),
    ],
)
def test_a_damaged_header(gpt2, old, new, cause):
    gpt2.save(edit_header=lambda header: header.replace(old, new))
    assert_refused(gpt2.run(), cause)


def test_a_tensor_past_4_gib(gpt2):
    expected = gpt2.digests()
    gpt2.save(hole=(4 << 30) + 4096)
    assert gpt2.digests() == expected


@pytest.mark.parametrize("misalign", [1, 2, 3])
def test_unaligned_data(gpt2, llama, misalign):
    for model in gpt2, llama:
        expected = model.digests()
        model.save(misalign=misalign)
        assert model.digests() == expected


def test_names_without_their_prefix(gpt2, llama):
    for model, prefix in (gpt2, "transformer."), (llama, "model."):
        expected = model.digests()
        model.tensors = {
            name.removeprefix(prefix): tensor for name, tensor in model.tensors.items()
        }
        model.save()
        assert model.digests() == expected


def test_masks_and_an_explicit_head(gpt2):
    expected = gpt2.digests()
    gpt2.tensors["transformer.h.0.attn.masked_bias"] = ["F32", [], struct.pack("<f", -1e4)]
    gpt2.tensors["transformer.h.0.attn.bias"] = ["BOOL", [1, 1, 2, 2], b"\1\0\1\1"]
    gpt2.tensors["lm_head.weight"] = gpt2.tensors["transformer.wte.weight"]
    gpt2.save()
    assert gpt2.digests() == expected
    del gpt2.tensors["transformer.wte.weight"]
    gpt2.save()
    assert gpt2.digests() == expected


def test_a_head_that_differs_from_a_tied_embedding_is_used(gpt2):
    gpt2.always_choose(7)
    for dtype in "f32", "int8":
        assert json.loads(gpt2.run("--json", "--dtype", dtype).stdout)["tokens"] == [7] * 4


def test_a_tensor_with_no_place_is_not_skipped(llama):
    llama.tensors["model.layers.1.self_attn.q_norm.weight"] = ["BF16", [8], bytes(16)]
    llama.save()
    assert_refused(llama.run(), "q_norm")


def test_both_spellings_of_rotary_scaling(tmp_path):
    model = Checkpoint(tmp_path / "model", "llama3_sharded")
    expected = model.digests()
    scaling = json.loads((model.folder / "config.json").read_bytes())["rope_parameters"]
    model.configure(
        rope_parameters=None, rope_theta=scaling.pop("rope_theta"), rope_scaling=scaling
    )
    assert model.digests() == expected


@pytest.mark.parametrize(
    ("shard", "cause"),
    [
        ("../x.safetensors", "leads outside"),
        ("/x.safetensors", "leads outside"),
        ("gone.safetensors", "gone.safetensors"),
    ],
)
def test_a_bad_shard_index(tmp_path, shard, cause):
    model = Checkpoint(tmp_path / "model", "llama3_sharded")
    edit_json(
        model.folder / "model.safetensors.index.json", weight_map={"model.norm.weight": shard}
    )
    assert_refused(model.run(), cause)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"quantization_config": {"quant_method": "gptq"}}, ["quantization_config", "gptq"]),
        ({"rope_scaling": {"type": "dynamic", "factor": 4.0}}, ["rope_scaling", "dynamic"]),
        ({"rope_scaling": {"factor": 4.0}}, ["rope_scaling", "missing"]),
        ({"hidden_act": "relu2"}, ["hidden_act", "relu2"]),
        ({"partial_rotary_factor": 0.5}, ["partial_rotary_factor"]),
        ({"model_type": "bert"}, ["model_type", "bert"]),
        ({"num_key_value_heads": 3}, ["num_key_value_heads", "divide"]),
        ({"hidden_size": 1 << 40}, ["hidden_size", "16384"]),
        ({"hidden_size": "32"}, ["hidden_size", "string"]),
        ({"num_hidden_layers": 3}, ["lacks the tensor", "layers.2"]),
        (
            {"num_hidden_layers": 1000, "hidden_size": 16384, "intermediate_size": 65536},
            ["MiB of memory"],
        ),
    ],
)
def test_a_config_that_cannot_be_run_is_refused_by_name(llama, change, words):
    llama.configure(**change)
    assert_refused(llama.run(), *words)


def test_an_unknown_gpt2_activation(gpt2):
    gpt2.configure(activation_function="relu")
    assert_refused(gpt2.run(), "activation_function", "relu")


def test_mistrals_window_is_its_context_unless_a_longer_one_is_asked_for(tmp_path):
    model = Checkpoint(tmp_path / "model", "mistral").folder
    assert as_json("inspect", model)["context"] == 150
    assert digest_of(model, "--context", 160) == digest_of(model)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_json_as_windows_saves_it(gpt2, encoding):
    expected = gpt2.digests()
    for path in gpt2.folder.glob("*.json"):
        text = json.dumps(json.loads(path.read_bytes()), indent=1, ensure_ascii=False)
        path.write_text(text, encoding=encoding, newline="\r\n")
    assert gpt2.digests() == expected


@pytest.mark.parametrize("dtype", ["f32", "int8"])
@pytest.mark.parametrize(("value", "cause"), [(float("nan"), "NaN"), (1e30, "1e+30")])
@pytest.mark.parametrize("name", ["h.1.mlp.c_fc.weight", "h.0.ln_1.bias", "wte.weight"])
def test_a_bad_weight_names_its_tensor(gpt2, name, value, cause, dtype):
    tensor = gpt2.tensors[f"transformer.{name}"]
    tensor[2] = tensor[2][:-4] + struct.pack("<f", value)
    gpt2.save()
    assert_refused(gpt2.run("--dtype", dtype), name, cause)


def test_1e5_stored_as_f16(tmp_path):
    model = Checkpoint(tmp_path / "model", "qwen2")
    tensor = model.tensors["model.layers.0.mlp.up_proj.weight"]
    tensor[2] = b"\x00\x7c" + tensor[2][2:]  # What 1e5 becomes: infinity.
    model.save()
    assert_refused(model.run(), "layers.0.mlp.up_proj.weight", "infinity", "bf16")


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("h.0.mlp.c_fc.bias", [256.0, -256.0]),
        ("wpe.weight", [3000.0]),
        ("wpe.weight", [3000.0] + [0.0] * 23),
    ],
)
def test_large_values_give_finite_results(gpt2, name, values):
    gpt2.fill(f"transformer.{name}", values)
    gpt2.save()
    f32, int8 = (
        as_json(
            "perplexity", gpt2.folder, "-f", "-", "--dtype", dtype, input=b"the other thing, rather"
        )["perplexity"]
        for dtype in ["f32", "int8"]
    )
    assert 1 < f32 < 1e4
    assert int8 == pytest.approx(f32, rel=0.1)


def test_paths_that_are_no_model(gpt2, tmp_path):
    assert_refused(dtrans("run", tmp_path / "absent"), "no file or folder")
    assert_refused(dtrans("run", tmp_path), "config.json")
    assert_refused(dtrans("run", gpt2.folder / "tokenizer.json"), "name the folder")
    gpt2.weights.rename(gpt2.folder / "pytorch_model.bin")
    assert_refused(gpt2.run(), "model.safetensors", "pytorch_model.bin")
