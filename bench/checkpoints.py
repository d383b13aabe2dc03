"""A GPT-2 or Llama folder, as the peers' converters need it."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray

Floats = NDArray[np.float32]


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
