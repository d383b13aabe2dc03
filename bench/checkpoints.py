"""A GPT-2 or Llama from the hub, as the peers' converters need it."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray

Floats = NDArray[np.float32]


def settings(repository: str, name: str) -> Any:
    return json.loads(Path(hf_hub_download(repository, name)).read_bytes())


def tensors(repository: str) -> dict[str, Floats]:
    """In f32, with every matrix as [outputs, inputs]."""
    found = {}
    content = Path(hf_hub_download(repository, "model.safetensors")).read_bytes()
    for name, entry in sorted(safetensors.deserialize(content)):
        if name.endswith((".attn.bias", ".attn.masked_bias")):
            continue
        if entry["dtype"] == "BF16":
            values = (np.frombuffer(entry["data"], "<u2").astype("<u4") << 16).view("<f4")
        else:
            values = np.frombuffer(entry["data"], entry["dtype"].replace("F32", "<f4").replace("F16", "<f2"))
        shaped = values.astype(np.float32).reshape(entry["shape"])
        found[name.removeprefix("transformer.")] = np.ascontiguousarray(shaped.T if ".c_" in name else shaped)
    return found


def vocabulary(repository: str) -> list[str]:
    ids = settings(repository, "tokenizer.json")["model"]["vocab"]
    return sorted(ids, key=ids.get)
