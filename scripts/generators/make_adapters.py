"""Writes tests/data/adapters: LoRA adapters for the tiny models in each way that PEFT saves one,
and the logits of the model that PEFT merges from those files.
"""

import json
import shutil
from typing import Any

import torch
from peft import LoraConfig, PeftModel, get_peft_model

from reference_logits import DATA, load, record

ALL = {"target_modules": "all-linear"}
# The base, the adapter's settings, and the size of the vocabulary if tokens are added.
VARIANTS: dict[str, tuple[str, dict[str, Any], int]] = {
    "plain": ("llama", {"target_modules": ["q_proj", "v_proj"]}, 0),
    "all_linear": ("qwen3", ALL, 0),
    "conv1d": ("gpt2", ALL, 0),
    "rslora": ("qwen2", ALL | {"use_rslora": True}, 0),
    "patterns": (
        "llama",
        {
            "target_modules": ["q_proj", "k_proj", "up_proj"],
            "rank_pattern": {"k_proj": 1, r"layers\.1\..*up_proj": 3},
            "alpha_pattern": {"^model.layers.0.self_attn.q_proj": 1, "k_proj": 9, "proj": 99},
        },
        0,
    ),
    "dora": ("llama_biased", ALL | {"use_dora": True}, 0),
    "dora_conv1d": ("gpt2", {"target_modules": ["c_attn"], "use_dora": True}, 0),
    "biases": ("llama_biased", {"target_modules": ["k_proj"], "bias": "all"}, 0),
    "lora_bias": ("qwen2", {"target_modules": ["q_proj"], "lora_bias": True}, 0),
    "embeddings": ("llama", {"target_modules": ["embed_tokens", "lm_head"]}, 0),
    "dora_embedding": ("mistral", {"target_modules": ["embed_tokens"], "use_dora": True}, 0),
    "tied_head": ("qwen2", {"target_modules": ["v_proj", "lm_head"]}, 0),
    "whole_modules": (
        "qwen2",
        {"target_modules": ["o_proj"], "modules_to_save": ["lm_head", "input_layernorm"]},
        0,
    ),
    "new_tokens": ("qwen2", {"target_modules": ["o_proj"]}, 305),
}


def base_of(name: str, vocabulary: int) -> Any:
    model = load(str(DATA / "models" / name))
    if vocabulary:
        model.resize_token_embeddings(vocabulary, mean_resizing=False)
    return model


def untied(model: Any) -> Any:
    """As PEFT advises: merged into a tied matrix, the head's change would reach the embedding."""
    model.lm_head.weight = torch.nn.Parameter(model.lm_head.weight.clone())
    model.config.tie_word_embeddings = False
    return model


def main() -> None:
    for name, (base, settings, vocabulary) in VARIANTS.items():
        torch.manual_seed(len(name))
        config = LoraConfig(r=2, lora_alpha=3, task_type="CAUSAL_LM", **settings)
        model = get_peft_model(base_of(base, vocabulary), config)
        for parameter in model.parameters():
            if parameter.requires_grad:
                parameter.data += 0.1 * torch.randn_like(parameter)

        folder = DATA / "adapters" / name
        shutil.rmtree(folder, ignore_errors=True)
        model.save_pretrained(str(folder))
        (folder / "README.md").unlink()

        tokens = torch.randint(vocabulary or 301, (24,)).tolist()
        loaded = PeftModel.from_pretrained(untied(base_of(base, vocabulary)), str(folder))
        record(loaded.merge_and_unload(), tokens, 29, folder / "reference.safetensors")

        # PEFT wrote the base's absolute path, and its sets in any order.
        saved = json.loads((folder / "adapter_config.json").read_bytes())
        saved["base_model_name_or_path"] = f"../models/{base}"
        saved["target_modules"] = sorted(saved["target_modules"])
        (folder / "adapter_config.json").write_text(json.dumps(saved) + "\n")


if __name__ == "__main__":
    main()
