"""Time and memory must grow only as the arithmetic does."""

import json
import statistics
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from running import SMOLLM, dtrans
from safetensors.numpy import save_file

from harness import BUILD, DTRANS

MIB = 2**20
# Time for each multiply-add or byte may be this many times the small case's, for noise and caches.
SLACK = 1.25
TINYLLAMA = {
    "model_type": "llama",
    "num_hidden_layers": 22,
    "hidden_size": 2048,
    "intermediate_size": 5632,
    "num_attention_heads": 32,
    "num_key_value_heads": 4,
    "vocab_size": 32000,
    "max_position_embeddings": 8192,
}


def write_random_llama(folder):
    generator = np.random.default_rng(0)
    width, hidden, keys = 2048, 5632, 256
    layer = {"self_attn.q": (width, width), "self_attn.o": (width, width)}
    layer |= {"self_attn.k": (keys, width), "self_attn.v": (keys, width)}
    layer |= {"mlp.gate": (hidden, width), "mlp.up": (hidden, width), "mlp.down": (width, hidden)}

    def matrix(shape):
        return (generator.standard_normal(shape, np.float32) / 50).astype(np.float16)

    ones = np.ones(width, np.float16)
    tensors = {f"{name}_proj": matrix(shape) for name, shape in layer.items()}
    tensors |= {"input_layernorm": ones, "post_attention_layernorm": ones}
    tensors = {f"model.layers.{i}.{name}": t for i in range(22) for name, t in tensors.items()}
    tensors |= {name: matrix((32000, width)) for name in ["model.embed_tokens", "lm_head"]}
    tensors["model.norm"] = ones
    save_file({f"{name}.weight": t for name, t in tensors.items()}, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(TINYLLAMA))


def measure(model, prompt):
    """Multiply-adds a second for the prompt, bytes a second for generation, and memory."""
    info = dtrans("inspect", model)
    lengths = ["--prompt-tokens", str(prompt), "--new-tokens", "64", "--repeats", "1"]
    command = [DTRANS, "bench", model, *lengths, "--json"]
    # A small parent, since a child's peak counts what it had before its exec.
    result = subprocess.run(
        ["/usr/bin/time", "-f", "%M", *command], capture_output=True, check=True
    )
    figures = json.loads(result.stdout)
    layer_weights = info["weight_bytes"] - info["vocabulary"] * info["width"]
    attention = info["layers"] * info["heads"] * info["head_size"] * prompt
    needed = info["weight_bytes"] + (prompt + 64) * info["kv_bytes_per_position"]
    return {
        "prompt": figures["prefill_tokens_per_second"] * (layer_weights + attention),
        "generation": figures["decode_tokens_per_second"]
        * (info["weight_bytes"] + figures["kv_bytes"]),
        "peak": int(result.stderr.split()[-1]) / 1024,
        "budget": 1.25 * needed / MIB + 64,
    }


def scale():
    """A random Llama of 1.1 billion parameters, and SmolLM2 at 8192 tokens, in int8."""
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        write_random_llama(Path(folder))
        cases = {"SmolLM2": (SMOLLM, 512), "1.1B": (folder, 512), "8192 tokens": (SMOLLM, 8128)}
        rounds = [{name: measure(*case) for name, case in cases.items()} for _ in range(3)]
    for name in "1.1B", "8192 tokens":
        for phase, unit in ("prompt", "multiply-add"), ("generation", "byte"):
            cost = statistics.median(r["SmolLM2"][phase] / r[name][phase] for r in rounds)
            figure = f"{cost:.2f} times SmolLM2's at 512"
            yield f"{phase} time a {unit}, {name}", figure, f"at most {SLACK}", cost <= SLACK
        peak, budget = (rounds[0][name][key] for key in ["peak", "budget"])
        yield f"peak memory, {name}", f"{peak:.0f} MiB", f"at most {budget:.0f}", peak <= budget
