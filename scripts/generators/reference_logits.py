"""Records transformers' logits in the form that tests/helpers/reference.h reads."""

from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from transformers import AutoModelForCausalLM

DATA = Path(__file__).resolve().parents[2] / "tests/data"


def load(model_name: str) -> Any:
    return AutoModelForCausalLM.from_pretrained(
        model_name, dtype=torch.float32, attn_implementation="eager"
    )


def record(model: Any, tokens: list[int], stride: int, output: Path) -> None:
    """Keeps every `stride`th logit of each position, and all of the last position's."""
    ids = torch.tensor([tokens])
    with torch.no_grad():
        logits = model.eval()(ids).logits[0]
    surprise = torch.nn.functional.cross_entropy(logits[:-1].double(), ids[0, 1:], reduction="none")
    tensors = {
        "tokens": ids[0].float(),
        "stride": torch.tensor([float(stride)]),
        "strided": logits[:, ::stride].flatten().contiguous(),
        "last": logits[-1].clone(),
        "surprise": surprise.float(),
    }
    output.parent.mkdir(parents=True, exist_ok=True)
    save_file(tensors, output)
