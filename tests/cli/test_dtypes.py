"""Picking the number format at run time."""

import os

import pytest

from harness import as_json, assert_refused, digest_of, dtrans

MATRIX = "transformer.h.1.mlp.c_fc.weight"


def test_each_dtype_reads_fewer_bytes(gpt2):
    dtypes = ["f32", "f16", "int8", "int4"]
    sizes = [as_json("inspect", gpt2.folder, "--dtype", x)["weight_bytes"] for x in dtypes]
    assert sizes == sorted(set(sizes), reverse=True)


def test_stored_is_the_checkpoints_type(gpt2, llama):
    for model, dtype in (gpt2, "f32"), (llama, "bf16"):
        assert digest_of(model.folder, "--dtype", "stored") == digest_of(
            model.folder, "--dtype", dtype
        )


def test_a_weight_past_f16_names_its_tensor_and_bf16(gpt2):
    gpt2.fill(MATRIX, [0.1] * 50 + [70000.0])
    gpt2.save()
    assert_refused(gpt2.run("--dtype", "f16"), "h.1.mlp.c_fc.weight", "bf16")
    assert gpt2.run("--dtype", "bf16").returncode == 0


def test_activations_past_f16_do_not_overflow(llama):
    for name in "gate", "up":
        tensor = f"model.layers.0.mlp.{name}_proj.weight"
        llama.fill(tensor, [value * 4096 for value in llama.values(tensor)])
    llama.save()
    text = llama.folder / "config.json"
    f16, f32 = (
        as_json("perplexity", llama.folder, "-f", text, "--dtype", dtype)["perplexity"]
        for dtype in ["f16", "f32"]
    )
    assert f16 == pytest.approx(f32, rel=1e-3)


def test_int4_is_made_once_and_again_when_it_must_be(gpt2, tmp_path):
    environment = os.environ | {"DTRANS_CACHE": str(tmp_path / "cache")}

    def run():
        result = dtrans("run", gpt2.folder, "-n", 3, "--dtype", "int4", "--json", env=environment)
        assert result.returncode == 0, result.stderr
        return result.stdout, "kept the int4 weights" in result.stderr

    first, was_made = run()
    assert was_made
    assert run() == (first, False)

    (kept,) = (tmp_path / "cache/models").iterdir()
    kept.write_bytes(kept.read_bytes()[:-9])
    assert run() == (first, True)

    gpt2.fill(MATRIX, [0.1, -0.2, 0.3])
    gpt2.save()
    changed, was_made = run()
    assert was_made
    assert changed != first


def test_int4_runs_without_a_cache_to_write_to(gpt2):
    environment = os.environ | {"DTRANS_CACHE": str(gpt2.weights)}
    result = dtrans("run", gpt2.folder, "-n", 3, "--dtype", "int4", env=environment)
    assert result.returncode == 0
    assert "could not keep" in result.stderr
