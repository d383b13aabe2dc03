"""What is particular to one model family. tests/api/transformers_test.cpp checks the logits."""

import json
import math

import pytest

from batches import Batch, make_requests
from harness import DATA, Checkpoint, as_json, assert_refused, digest_of, dtrans

NEWER = ["gemma3", "gemma4", "gpt_neox", "granite", "granite4", "lfm2", "lfm2_biased", "olmo2"]
NEWER += ["phi3", "qwen3", "qwen3_5", "qwen3_moe_mixed", "smollm3"]
WITH_STATE = ["lfm2", "qwen3_5", "gemma3"]


@pytest.fixture
def qwen3(tmp_path):
    return Checkpoint(tmp_path / "qwen3", "qwen3")


@pytest.mark.parametrize("name", NEWER)
def test_parameters_are_counted_from_the_config_alone(tmp_path, name):
    model = Checkpoint(tmp_path / name, name)
    model.weights.unlink()
    assert as_json("inspect", model.folder)["parameters"] == sum(
        math.prod(shape)
        for tensor, (_, shape, _) in model.tensors.items()
        if not tensor.startswith("mtp.") and not tensor.endswith("layer_scalar")
    )


@pytest.mark.parametrize(
    ("name", "key", "value"),
    [
        ("gemma3", "attn_logit_softcapping", 50.0),
        ("gemma3", "use_bidirectional_attention", True),
        ("gemma3", "hidden_activation", "relu"),
        ("gemma4", "enable_moe_block", True),
        ("gemma4", "num_kv_shared_layers", 4),
        ("gpt_neox", "hidden_act", "relu"),
        ("granite4", "num_local_experts", 4),
        ("granite4", "layer_types", ["mamba", "attention"]),
        ("lfm2", "conv_L_cache", 9),
        ("phi3", "rope_parameters", {"rope_type": "dynamic", "factor": 2.0}),
        ("qwen3_5", "linear_num_value_heads", 5),
        ("qwen3_5", "layer_types", ["chunked_attention"] * 3),
        ("qwen3_moe", "num_experts_per_tok", 7),
        ("smollm3", "no_rope_layers", [1]),
    ],
)
def test_a_key_that_cannot_be_followed_is_named(tmp_path, name, key, value):
    model = Checkpoint(tmp_path / name, name)
    model.configure(**{key: value})
    assert_refused(model.run(), key)


@pytest.mark.parametrize("name", ["qwen3_5", "gemma4"])
def test_a_multimodal_checkpoint_gives_its_text_model(tmp_path, name):
    model = Checkpoint(tmp_path / name, name)
    expected = model.digests()
    path = model.folder / "config.json"
    text = json.loads(path.read_bytes())
    path.write_text(json.dumps({"model_type": name, "text_config": text, "vision_config": {}}))
    model.tensors = {
        key.replace("model.", "model.language_model.", 1): it for key, it in model.tensors.items()
    } | {"model.visual.blocks.0.norm1.weight": ["F32", [1], bytes(4)]}
    model.save()
    assert model.digests() == expected


def test_experts_may_be_stacked(tmp_path):
    model = Checkpoint(tmp_path / "model", "qwen3_moe_mixed")
    expected = model.digests()
    prefix = "model.layers.1.mlp.experts"
    for name, parts in ("gate_up_proj", ["gate_proj", "up_proj"]), ("down_proj", ["down_proj"]):
        own = [model.tensors.pop(f"{prefix}.{i}.{it}.weight") for i in range(6) for it in parts]
        dtype, (rows, columns), _ = own[0]
        content = b"".join(it[2] for it in own)
        model.tensors[f"{prefix}.{name}"] = [dtype, [6, len(parts) * rows, columns], content]
    model.save()
    assert model.digests() == expected


def test_a_token_reads_only_the_experts_that_it_chooses(tmp_path):
    model = Checkpoint(tmp_path / "model", "qwen3_moe")
    model.weights.unlink()

    def sizes(chosen):
        model.configure(hidden_size=256, moe_intermediate_size=128, num_experts_per_tok=chosen)
        fields = as_json("inspect", model.folder)
        return fields["weight_bytes"], fields["program_bytes"]

    (read_by_1, held_by_1), (read_by_2, held_by_2) = sizes(1), sizes(2)
    one_expert = 3 * 256 * 128 + 4 * (2 * 128 + 256)
    assert (read_by_2 - read_by_1, held_by_2 - held_by_1) == (2 * one_expert, 0)


def test_longrope_takes_its_long_factors_only_past_the_original_context(tmp_path):
    model = Checkpoint(tmp_path / "model", "phi3").folder
    assert as_json("inspect", model)["context"] == 150
    short, long = digest_of(model), digest_of(model, "--context", 151)
    assert short == digest_of(model, "--context", 20)
    assert short != long == digest_of(model, "--context", 600)
    as_json("compile", model, "--context", 600, "-o", tmp_path / "long.dtrans")
    assert digest_of(tmp_path / "long.dtrans", "--context", 20) == long


@pytest.mark.parametrize("name", WITH_STATE)
def test_state_survives_batches_pipelines_and_crashes(tmp_path, name):
    model = Checkpoint(tmp_path / name, name).folder
    batch = Batch(model, tmp_path)
    batch.write([{"seed": 1, "ignore_eos": True} | it for it in make_requests(60, most_tokens=60)])
    expected = batch.afresh("--batch-size", 1, "--kernels", "reference")
    assert batch.afresh("--batch-size", 5) == expected
    assert batch.afresh("--cards", 2, "--inject", "crash@1") == expected
    assert batch.blamed() == [("crash", 1)]


def test_layers_that_need_more_than_the_residual_stream_stay_on_one_card(tmp_path):
    batch = Batch(Checkpoint(tmp_path / "model", "gemma4").folder, tmp_path)
    batch.write(make_requests(2))
    assert_refused(dtrans(*batch.command, "--cards", 2), "per-layer inputs")


def test_a_stored_file_with_every_kind_of_operation(tmp_path):
    for name in "qwen3_5", "qwen3_moe":
        stored = DATA / f"stored/version3_{name}.dtrans"
        assert digest_of(stored) == digest_of(Checkpoint(tmp_path / name, name).folder)


def test_qwen3_has_heads_of_128_unless_its_config_says_otherwise(qwen3):
    qwen3.weights.unlink()
    path = qwen3.folder / "config.json"
    config = json.loads(path.read_bytes())
    del config["head_dim"]
    path.write_text(json.dumps(config))
    assert as_json("inspect", qwen3.folder)["head_size"] == 128


def test_qwen3s_window_counts_only_when_it_is_switched_on(qwen3):
    qwen3.configure(sliding_window=100)
    assert as_json("inspect", qwen3.folder)["state_bytes"] == 0
    qwen3.configure(use_sliding_window=True, layer_types=None, max_window_layers=0)
    fields = as_json("inspect", qwen3.folder)
    assert (fields["context"], fields["kv_bytes_per_position"]) == (160, 0)
    assert fields["state_bytes"] > 0


def test_qwen3_names_a_gain_that_is_missing_or_no_number(qwen3):
    name = "layers.1.self_attn.k_norm.weight"
    qwen3.fill(f"model.{name}", [float("nan")])
    qwen3.save()
    assert_refused(qwen3.run(), name, "NaN")
    del qwen3.tensors[f"model.{name}"]
    qwen3.save()
    assert_refused(qwen3.run(), name)


@pytest.mark.parametrize("dtype", ["int8", "int4"])
def test_qwen3_is_the_specification_from_its_folder_and_from_a_file(qwen3, tmp_path, dtype):
    expected = digest_of(qwen3.folder, "--dtype", dtype, "--kernels", "reference")
    file = tmp_path / "qwen3.dtrans"
    assert dtrans("compile", qwen3.folder, "--dtype", dtype, "-o", file).returncode == 0
    assert digest_of(file) == expected


def test_the_cpu_runs_what_the_card_cannot_with_no_estimate(qwen3):
    result = qwen3.run("--hw", "ecp5")
    assert result.returncode == 0
    assert "no estimate for a card" in result.stderr


@pytest.mark.parametrize(
    "command",
    ["run -p hi --device rtl", "verify", "estimate --prompt-tokens 4 --new-tokens 4"],
)
def test_a_core_with_no_vector_unit_refuses_qwen3_by_its_operation(qwen3, command):
    name, *options = command.split()
    result = dtrans(name, qwen3.folder, *options, "--hw", "ecp5")
    assert_refused(result, "layer0.qk_norm", "units.scratch", "--device cpu can")


@pytest.mark.parametrize(
    ("name", "key"), [("qwen3_5", "units.delta_head"), ("qwen3_moe", "units.chosen_experts")]
)
def test_a_unit_that_the_core_lacks_is_named(tmp_path, name, key):
    model = Checkpoint(tmp_path / name, name).folder
    assert_refused(dtrans("verify", model, "--hw", "kv260"), key)


@pytest.mark.parametrize("name", NEWER)
def test_every_family_has_an_estimate_and_a_report(tmp_path, name):
    page = tmp_path / "report.html"
    lengths = ["--prompt-tokens", 5, "--new-tokens", 3]
    fields = as_json("estimate", DATA / "models" / name, *lengths, "--report", page)
    weights = as_json("inspect", DATA / "models" / name)["weight_bytes"]
    assert fields["decode"]["read_bytes"] >= 2 * weights
    assert "layer0." in page.read_text()


@pytest.mark.parametrize("name", ["qwen3", "lfm2"])
def test_verify_covers_the_families_that_need_the_vector_unit(tmp_path, name):
    model = Checkpoint(tmp_path / name, name).folder
    assert dtrans("verify", model, "--hw", "kv260", "--context", 40, "-n", 2).returncode == 0


@pytest.mark.parametrize("name", ["granite", "smollm3", "phi3", "gpt_neox_serial"])
def test_the_accelerator_runs_the_families_that_need_no_new_unit(tmp_path, name):
    model = [Checkpoint(tmp_path / name, name).folder, "--context", 40]
    assert digest_of(*model, "--device", "rtl", "--hw", "ecp5") == digest_of(*model)
