"""Writes a tiny random model of each newer family, transformers' logits, and the GGUF file that
llama.cpp's converter makes of it. Each has its family's features switched on.
"""

import json
import shutil
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from transformers import AutoConfig, AutoModelForCausalLM

import llama_cpp
from make_tiny_models import COMMON, LLAMA, randomise
from reference_logits import DATA, load, record

TOKENS = 140
SLIDING, FULL = "sliding_attention", "full_attention"
LONGROPE = {
    "rope_type": "longrope",
    "rope_theta": 1e4,
    "partial_rotary_factor": 0.75,
    "short_factor": [1.0, 1.2, 1.5],
    "long_factor": [1.1, 4.0, 9.0],
}
GEMMA3 = {
    **LLAMA,
    "model_type": "gemma3_text",
    "num_hidden_layers": 6,
    "num_attention_heads": 2,
    "num_key_value_heads": 1,
    "head_dim": 10,
    "query_pre_attn_scalar": 10,
    "sliding_window": 20,
    "final_logit_softcapping": 8.0,
    "rope_parameters": {
        SLIDING: {"rope_type": "default", "rope_theta": 300.0},
        FULL: {"rope_type": "linear", "rope_theta": 5e4, "factor": 8.0},
    },
}
GEMMA4 = {
    **LLAMA,
    "model_type": "gemma4_text",
    "num_attention_heads": 2,
    "vocab_size_per_layer_input": COMMON["vocab_size"],
    "sliding_window": 70,
    "final_logit_softcapping": 30.0,
}
QWEN3_5 = {
    **LLAMA,
    "model_type": "qwen3_5_text",
    "num_hidden_layers": 3,
    "layer_types": ["linear_attention", FULL, "linear_attention"],
    "head_dim": 24,
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 6,
    "linear_key_head_dim": 12,
    "linear_value_head_dim": 10,
    "mtp_num_hidden_layers": 1,
}
QWEN3_MOE = {
    **LLAMA,
    "model_type": "qwen3_moe",
    "head_dim": 12,
    "num_experts": 6,
    "num_experts_per_tok": 3,
    "moe_intermediate_size": 20,
}
GRANITE = {
    **LLAMA,
    "embedding_multiplier": 6.0,
    "residual_multiplier": 0.3,
    "attention_multiplier": 0.1,
    "logits_scaling": 4.0,
    "tie_word_embeddings": True,
}
# In these, branches would drown the embedding, and magnify every rounding.
SENSITIVE = ["lfm2", "qwen3_5_text", "qwen3_moe"]
VISION = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1}
WITH_GGUF: dict[str, dict[str, Any]] = {
    "gemma3": GEMMA3,
    "gemma4": {
        **GEMMA4,
        "num_hidden_layers": 4,
        "layer_types": [SLIDING, FULL, SLIDING, FULL],
        "num_kv_shared_layers": 2,
        "use_double_wide_mlp": True,
        "num_key_value_heads": 1,
        "head_dim": 12,
        "global_head_dim": 24,
        "hidden_size_per_layer_input": 10,
    },
    "gemma4_wide": {
        **GEMMA4,
        "hidden_size": 16,
        "layer_types": [SLIDING, FULL],
        "head_dim": 256,
        "global_head_dim": 512,
        "attention_k_eq_v": True,
        "num_global_key_value_heads": 1,
        "hidden_size_per_layer_input": 0,
    },
    "gpt_neox": {**LLAMA, "model_type": "gpt_neox", "num_attention_heads": 2, "rotary_pct": 0.25},
    "granite": {**GRANITE, "model_type": "granite", "attention_bias": True, "mlp_bias": True},
    "granite4": {
        **GRANITE,
        "model_type": "granitemoehybrid",
        "layer_types": ["attention"] * 2,
        "num_local_experts": 0,
        "num_experts_per_tok": 0,
        "shared_intermediate_size": 44,
        "position_embedding_type": "rope",
        "mamba_n_heads": 4,
    },
    "lfm2": {
        **LLAMA,
        "model_type": "lfm2",
        "num_hidden_layers": 3,
        "layer_types": ["conv", FULL, "conv"],
        "block_multiple_of": 8,
        "block_ffn_dim_multiplier": 1.5,
    },
    "olmo2": {**LLAMA, "model_type": "olmo2"},
    "phi3": {
        **LLAMA,
        "model_type": "phi3",
        "max_position_embeddings": 600,
        "original_max_position_embeddings": 150,
        "sliding_window": 47,
        "rope_parameters": LONGROPE,
    },
    # Its reference is past the original context.
    "phi3_long": {
        **LLAMA,
        "model_type": "phi3",
        "original_max_position_embeddings": 40,
        "rope_parameters": LONGROPE,
    },
    "qwen3_5": QWEN3_5,
    "qwen3_moe": {**QWEN3_MOE, "norm_topk_prob": True},
    "qwen3_yarn": {
        **LLAMA,
        "model_type": "qwen3",
        "head_dim": 16,
        "rope_parameters": {
            "rope_type": "yarn",
            "rope_theta": 100.0,
            "factor": 4.0,
            "original_max_position_embeddings": 40,
            "beta_fast": 4.0,
        },
    },
    "smollm3": {**LLAMA, "model_type": "smollm3", "num_hidden_layers": 4},
}
# GGUF cannot say what these have.
WITHOUT_GGUF: dict[str, dict[str, Any]] = {
    "gemma3_multimodal": {
        "model_type": "gemma3",
        "text_config": {
            **GEMMA3,
            **COMMON,
            "num_hidden_layers": 2,
            "layer_types": [SLIDING, FULL],
            "query_pre_attn_scalar": 30,
            "final_logit_softcapping": None,
        },
        "vision_config": {**VISION, "num_attention_heads": 1, "image_size": 8, "patch_size": 4},
        "mm_tokens_per_image": 4,
    },
    "gpt_neox_serial": {
        **LLAMA,
        "model_type": "gpt_neox",
        "use_parallel_residual": False,
        "hidden_act": "gelu_fast",
        "rotary_pct": 1.0,
    },
    "lfm2_biased": {
        **LLAMA,
        "model_type": "lfm2",
        "full_attn_idxs": [0],
        "block_auto_adjust_ff_dim": False,
        "conv_bias": True,
        "conv_L_cache": 5,
    },
    "qwen3_moe_mixed": {**QWEN3_MOE, "mlp_only_layers": [0]},
    "qwen3_sliding": {
        **LLAMA,
        "model_type": "qwen3",
        "head_dim": 8,
        "use_sliding_window": True,
        "sliding_window": 65,
        "max_window_layers": 1,
    },
}


def randomise_the_rest(model: torch.nn.Module) -> None:
    for name, tensor in [*model.named_parameters(), *model.named_buffers()]:
        if tensor.ndim == 3:
            tensor.data.normal_(0.02, 0.5 if "conv" in name else 0.2)
        elif name.endswith("embed_tokens.weight") and model.config.model_type in SENSITIVE:
            tensor.data *= 5
        elif name.endswith(("o_proj.weight", "out_proj.weight", "down_proj.weight", "w2.weight")):
            tensor.data /= 2  # Else several layers would magnify every rounding.
        elif (
            name.endswith(
                (
                    "post_attention_layernorm.weight",
                    "post_feedforward_layernorm.weight",
                    "input_norm.weight",
                )
            )
            and "gemma4" in model.config.model_type
        ):
            tensor.data /= 2
        elif name.endswith("dt_bias"):  # So that some heads remember far back.
            tensor.data.normal_(-4, 2)
        elif name.endswith("layer_scalar"):
            tensor.data.normal_(0.9, 0.2)
        elif name.endswith("q_norm.weight") and "gemma4" in model.config.model_type:
            tensor.data /= len(tensor) ** 0.5  # Nothing else scales its scores.
        elif "norm" in name and model.config.model_type.startswith(("gemma3", "qwen3_5")):
            tensor.data -= 0 if "linear_attn" in name else 1


def main() -> None:
    for name, settings in (WITH_GGUF | WITHOUT_GGUF).items():
        torch.manual_seed(len(name))
        common = {} if "text_config" in settings else {**COMMON, "pad_token_id": None}
        model = AutoModelForCausalLM.from_config(AutoConfig.for_model(**common, **settings))
        randomise(model)
        randomise_the_rest(model)
        folder = DATA / "models" / name
        shutil.rmtree(folder, ignore_errors=True)
        model.to(torch.bfloat16).save_pretrained(folder)
        if "mtp_num_hidden_layers" in settings:
            draft = {"mtp.layers.0.input_layernorm.weight": torch.ones(settings["hidden_size"])}
            file = folder / "model.safetensors"
            save_file(load_file(file) | draft, file, {"format": "pt"})
        # transformers respells these keys. The converter needs them as they are published.
        config = json.loads((folder / "config.json").read_bytes())
        config |= {key: settings[key] for key in ["rotary_pct", "layer_types"] if key in settings}
        (folder / "config.json").write_text(json.dumps(config, indent=2) + "\n")
        tokens = torch.randint(COMMON["vocab_size"], (TOKENS,)).tolist()
        record(load(str(folder)), tokens, 13, folder / "reference.safetensors")
        if name in WITH_GGUF:
            llama_cpp.convert(folder, DATA / "gguf" / f"{name}.gguf", "bf16")


if __name__ == "__main__":
    main()
