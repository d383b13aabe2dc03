"""Finding LoRA adapters and their bases. transformers_test.cpp holds the merging to PEFT's."""

import json
import shutil

import pytest

from harness import DATA, as_json, assert_refused, digest_of, dtrans, edit_json, public_file

PLAIN = DATA / "adapters/plain"


@pytest.fixture
def adapter(tmp_path):
    folder = shutil.copytree(PLAIN, tmp_path / "my adapter")
    edit_json(folder / "adapter_config.json", base_model_name_or_path="llama")
    return folder


@pytest.mark.parametrize("dtype", ["f32", "int8", "int4"])
def test_each_way_to_name_an_adapter_gives_one_model(llama, adapter, tmp_path, monkeypatch, dtype):
    monkeypatch.setenv("DTRANS_CACHE", str(tmp_path / "cache"))
    base = digest_of(llama.folder, "--dtype", dtype)
    merged = digest_of(llama.folder, "--lora", adapter, "--dtype", dtype)
    assert merged != base
    assert digest_of(adapter, "--dtype", dtype) == merged
    as_json("compile", adapter, "--dtype", dtype, "-o", tmp_path / "merged.dtrans")
    assert digest_of(tmp_path / "merged.dtrans") == merged
    shutil.copytree(adapter, llama.folder, dirs_exist_ok=True)
    assert digest_of(llama.folder, "--dtype", dtype) == merged
    assert digest_of(llama.folder, "--dtype", dtype, "--lora", PLAIN.parent / "patterns") != merged


def test_folders_that_others_made():
    cases = public_file("cases/lora")
    assert digest_of(cases / "both") == digest_of(cases / "adapter") != digest_of(cases / "base")


def test_an_adapters_own_tokenizer_counts(llama, adapter):
    shutil.copy(llama.folder / "tokenizer.json", adapter)
    (adapter / "tokenizer_config.json").write_text(json.dumps({"pad_token": "<pad>"}))
    assert as_json("tokenize", adapter, "-p", "<pad>")["tokens"] == [301]


def test_a_base_that_is_nowhere(adapter):
    edit_json(adapter / "adapter_config.json", base_model_name_or_path="/trained/elsewhere")
    assert_refused(dtrans("run", adapter), "/trained/elsewhere", "--lora")


@pytest.mark.parametrize(
    "change",
    [
        {"peft_type": "IA3"},
        {"init_lora_weights": "pissa_niter_4"},
        {"layer_replication": [[0, 2], [1, 2]]},
        {"trainable_token_indices": [3]},
        {"alora_invocation_tokens": [3]},
        {"use_dora": True},
    ],
    ids=lambda change: next(iter(change)),
)
def test_what_we_lack_is_refused_by_name(llama, adapter, change):
    edit_json(adapter / "adapter_config.json", **change)
    assert_refused(llama.run("--lora", adapter), *change)


def test_an_adapter_that_does_not_fit(gpt2, llama, adapter):
    assert_refused(gpt2.run("--lora", adapter), "q_proj", "another model's")
    assert_refused(llama.run("--lora", PLAIN.parent / "all_linear"), "shape")
    assert_refused(dtrans("run", DATA / "gguf/llama.gguf", "--lora", adapter), "safetensors")
    (adapter / "adapter_model.safetensors").rename(adapter / "adapter_model.bin")
    assert_refused(llama.run("--lora", adapter), "adapter_model.bin")
