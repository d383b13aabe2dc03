"""A GPT-2 or Llama folder, as the peers' converters need it, and a large random one."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from safetensors.numpy import save_file

Floats = NDArray[np.float32]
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


def download(repository: str) -> Path:
    for name in "model.safetensors", "tokenizer.json", "tokenizer_config.json":
        hf_hub_download(repository, name)
    return Path(hf_hub_download(repository, "config.json")).parent


def settings(folder: Path, name: str = "config.json") -> Any:
    return json.loads((folder / name).read_bytes())


def widen(entry: dict[str, Any]) -> Floats:
    if entry["dtype"] == "BF16":
        return np.frombuffer(np.frombuffer(entry["data"], "<u2").astype("<u4") << 16, np.float32)
    stored = {"F32": "<f4", "F16": "<f2"}[entry["dtype"]]
    return np.frombuffer(entry["data"], stored).astype(np.float32)


def tensors(folder: Path) -> dict[str, Floats]:
    """In f32, with every matrix as [outputs, inputs]."""
    found = {}
    for file in sorted(folder.glob("model*.safetensors")):
        for name, entry in sorted(safetensors.deserialize(file.read_bytes())):
            if not name.endswith((".attn.bias", ".attn.masked_bias")):
                shaped = widen(entry).reshape(entry["shape"])
                rows = shaped.T if ".c_" in name else shaped
                found[name.removeprefix("transformer.")] = np.ascontiguousarray(rows)
    return found


def vocabulary(folder: Path) -> list[str]:
    tokenizer = settings(folder, "tokenizer.json")
    ids = tokenizer["model"]["vocab"] | {t["content"]: t["id"] for t in tokenizer["added_tokens"]}
    return sorted(ids, key=ids.get)


def write_random_llama(folder: Path) -> None:
    """Writes a model of 1.1 billion parameters, with no tokenizer."""
    generator = np.random.default_rng(0)
    width, hidden, keys = 2048, 5632, 256
    layer = {"self_attn.q": (width, width), "self_attn.o": (width, width)}
    layer |= {"self_attn.k": (keys, width), "self_attn.v": (keys, width)}
    layer |= {"mlp.gate": (hidden, width), "mlp.up": (hidden, width), "mlp.down": (width, hidden)}

    def matrix(shape: tuple[int, int]) -> NDArray[np.float16]:
        return (generator.standard_normal(shape, np.float32) / 50).astype(np.float16)

    ones = np.ones(width, np.float16)
    tensors = {f"{name}_proj": matrix(shape) for name, shape in layer.items()}
    tensors |= {"input_layernorm": ones, "post_attention_layernorm": ones}
    tensors = {f"model.layers.{i}.{name}": t for i in range(22) for name, t in tensors.items()}
    tensors |= {name: matrix((32000, width)) for name in ["model.embed_tokens", "lm_head"]}
    tensors["model.norm"] = ones
    save_file({f"{name}.weight": t for name, t in tensors.items()}, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(TINYLLAMA))
