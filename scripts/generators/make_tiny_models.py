"""Writes tests/data/models: tiny random checkpoints of each variant, and transformers' logits."""

import shutil
from typing import Any

import torch
from transformers import AutoConfig, AutoModelForCausalLM

from reference_logits import DATA, load, record

COMMON = {"vocab_size": 301, "bos_token_id": 300, "eos_token_id": 300}
GPT2 = {"model_type": "gpt2", "n_layer": 2, "n_positions": 160}
LLAMA = {
    "model_type": "llama",
    "num_hidden_layers": 2,
    "hidden_size": 32,
    "intermediate_size": 44,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 160,
}
LLAMA3_ROTARY = {
    "rope_type": "llama3",
    "rope_theta": 500.0,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}
VARIANTS: dict[str, tuple[torch.dtype, dict[str, Any]]] = {
    "gpt2": (torch.float32, {**GPT2, "n_embd": 24, "n_head": 3}),
    "gpt2_rescaled": (
        torch.float16,
        {
            **GPT2,
            "n_embd": 66,
            "n_head": 1,
            "n_inner": 20,
            "scale_attn_by_inverse_layer_idx": True,
            "tie_word_embeddings": False,
        },
    ),
    "llama": (torch.bfloat16, {**LLAMA, "intermediate_size": 172}),
    "llama3_sharded": (
        torch.bfloat16,
        {
            **LLAMA,
            "num_attention_heads": 2,
            "num_key_value_heads": 1,
            "head_dim": 80,
            "rope_parameters": LLAMA3_ROTARY,
            "tie_word_embeddings": True,
        },
    ),
    "llama_biased": (
        torch.float16,
        {
            **LLAMA,
            "attention_bias": True,
            "mlp_bias": True,
            "rope_parameters": {"rope_type": "linear", "rope_theta": 1e4, "factor": 4.0},
        },
    ),
    "qwen2": (torch.float16, {**LLAMA, "model_type": "qwen2", "tie_word_embeddings": True}),
    "qwen3": (
        torch.bfloat16,
        {**LLAMA, "model_type": "qwen3", "head_dim": 80, "attention_bias": True},
    ),
    "mistral": (torch.bfloat16, {**LLAMA, "model_type": "mistral", "sliding_window": 150}),
}


def randomise(model: torch.nn.Module) -> None:
    """transformers starts biases at zero and attention flat, which would hide most mistakes."""
    for name, parameter in model.named_parameters():
        if parameter.ndim == 2:
            parameter.data.normal_(0.02, 0.2)
        else:
            parameter.data.normal_(0.0 if name.endswith("bias") else 1.0, 0.3)


def main() -> None:
    for name, (dtype, settings) in VARIANTS.items():
        torch.manual_seed(len(name))
        model = AutoModelForCausalLM.from_config(AutoConfig.for_model(**COMMON, **settings))
        randomise(model)
        folder = DATA / "models" / name
        shutil.rmtree(folder, ignore_errors=True)
        model.to(dtype).save_pretrained(
            folder, max_shard_size="50KB" if "sharded" in name else "1GB"
        )
        tokens = torch.randint(COMMON["vocab_size"], (140,)).tolist()
        record(load(str(folder)), tokens, 13, folder / "reference.safetensors")


if __name__ == "__main__":
    main()
