"""What is particular to one model family. tests/api/transformers_test.cpp checks the logits."""

import json
import math

import pytest

from harness import Checkpoint, as_json, assert_refused, digest_of, dtrans


@pytest.fixture
def qwen3(tmp_path):
    return Checkpoint(tmp_path / "qwen3", "qwen3")


def test_qwen3_has_one_more_operation_in_each_layer(qwen3):
    qwen3.weights.unlink()
    fields = as_json("inspect", qwen3.folder, "--operations")
    assert fields["architecture"] == "qwen3"
    assert fields["parameters"] == sum(math.prod(shape) for _, shape, _ in qwen3.tensors.values())
    assert len(fields["operations"]) == 2 * 6 + 1


def test_qwen3_has_heads_of_128_unless_its_config_says_otherwise(qwen3):
    qwen3.weights.unlink()
    path = qwen3.folder / "config.json"
    config = json.loads(path.read_bytes())
    del config["head_dim"]
    path.write_text(json.dumps(config))
    assert as_json("inspect", qwen3.folder)["head_size"] == 128


def test_qwen3s_window_counts_only_when_it_is_switched_on(qwen3):
    qwen3.configure(sliding_window=100)
    assert as_json("inspect", qwen3.folder)["context"] == 160
    qwen3.configure(use_sliding_window=True)
    assert as_json("inspect", qwen3.folder)["context"] == 100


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


def test_qwen3_runs_on_the_cpu_with_no_estimate_for_a_card(qwen3):
    result = qwen3.run()
    assert result.returncode == 0
    assert "no estimate for a card" in result.stderr


@pytest.mark.parametrize(
    "command",
    ["run -p hi --device rtl", "verify", "estimate --prompt-tokens 4 --new-tokens 4"],
)
def test_the_accelerator_refuses_qwen3_by_its_operation(qwen3, command):
    name, *options = command.split()
    assert_refused(dtrans(name, qwen3.folder, *options), "layer0.qk_norm", "--device cpu can")
