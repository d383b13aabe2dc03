"""A GPT-2, Llama or Qwen folder as a GGUF file, written with the `gguf` package."""

from pathlib import Path
from typing import Any

import gguf

import checkpoints


def add_tokenizer(writer: gguf.GGUFWriter, folder: Path, pre_tokenizer: str) -> None:
    tokenizer = checkpoints.settings(folder, "tokenizer.json")
    tokens = checkpoints.vocabulary(folder)
    added = {token["id"] for token in tokenizer["added_tokens"]}
    merges = tokenizer["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(pre_tokenizer)
    writer.add_token_list(tokens)
    writer.add_token_types([3 if token in added else 1 for token in range(len(tokens))])
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in merges])
    if (folder / "tokenizer_config.json").exists():
        template = checkpoints.settings(folder, "tokenizer_config.json").get("chat_template")
        if template:
            writer.add_chat_template(template)


def head_size(config: Any) -> int:
    return int(config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"])


def add_gpt2_settings(writer: gguf.GGUFWriter, config: Any) -> None:
    writer.add_context_length(config["n_positions"])
    writer.add_embedding_length(config["n_embd"])
    writer.add_feed_forward_length(4 * config["n_embd"])
    writer.add_head_count(config["n_head"])
    writer.add_layer_norm_eps(config["layer_norm_epsilon"])


def add_llama_settings(writer: gguf.GGUFWriter, config: Any) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_key_length(head_size(config))
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    rotary = config.get("rope_parameters", config)
    writer.add_rope_freq_base(rotary["rope_theta"])
    if rotary.get("rope_type") == "linear":
        writer.add_rope_scaling_type(gguf.RopeScalingType.LINEAR)
        writer.add_rope_scaling_factor(rotary["factor"])


def start(folder: Path, path: Path, kind: str = "F32", part_tensors: int = 0) -> gguf.GGUFWriter:
    """All but the tokenizer. `kind` is the matrices' type, and `part_tensors` splits the file."""
    config = checkpoints.settings(folder)
    is_gpt2 = config["model_type"] == "gpt2"
    writer = gguf.GGUFWriter(path, config["model_type"], split_max_tensors=part_tensors)
    (add_gpt2_settings if is_gpt2 else add_llama_settings)(writer, config)
    layers = config["n_layer" if is_gpt2 else "num_hidden_layers"]
    writer.add_block_count(layers)
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH[config["model_type"].upper()], layers)
    for name, tensor in checkpoints.tensors(folder).items():
        rows = tensor
        # Only for Llama does llama.cpp's converter make RoPE's pairs neighbours.
        if config["model_type"] == "llama" and (".q_proj." in name or ".k_proj." in name):
            halves = tensor.reshape(-1, 2, head_size(config) // 2, *tensor.shape[1:])
            rows = halves.swapaxes(1, 2).reshape(tensor.shape)
        stored = gguf.GGMLQuantizationType[kind if rows.ndim == 2 else "F32"]
        writer.add_tensor(
            names.get_name(name, try_suffixes=(".weight", ".bias")),
            gguf.quantize(rows, stored),
            raw_dtype=stored,
        )
    return writer


def finish(writer: gguf.GGUFWriter) -> None:
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def bytes_a_token(path: Path) -> int:
    """The size of every tensor but the tables of which one row is read."""
    sizes = {tensor.name: int(tensor.n_bytes) for tensor in gguf.GGUFReader(path).tensors}
    sizes.pop("position_embd.weight", None)
    if "output.weight" in sizes:
        del sizes["token_embd.weight"]
    return sum(sizes.values())
