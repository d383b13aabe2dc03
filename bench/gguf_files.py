"""A hub model as a GGUF file: written in f32 with the `gguf` package, and quantised by llama.cpp."""

from pathlib import Path

import checkpoints
import gguf
import llama_cpp
from programs import run_quietly


def write_tokenizer(writer: gguf.GGUFWriter, repository: str, is_gpt2: bool) -> None:
    config = checkpoints.settings(repository, "config.json")
    tokenizer = checkpoints.settings(repository, "tokenizer.json")
    tokens = checkpoints.vocabulary(repository)
    added = {token["id"] for token in tokenizer["added_tokens"]}
    merges = tokenizer["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("gpt-2" if is_gpt2 else "smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([3 if token in added else 1 for token in range(len(tokens))])
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    template = checkpoints.settings(repository, "tokenizer_config.json").get("chat_template")
    if template:
        writer.add_chat_template(template)


def write_f32(repository: str, path: Path) -> None:
    config = checkpoints.settings(repository, "config.json")
    is_gpt2 = config["model_type"] == "gpt2"
    writer = gguf.GGUFWriter(path, "gpt2" if is_gpt2 else "llama")
    if is_gpt2:
        layers = config["n_layer"]
        writer.add_context_length(config["n_positions"])
        writer.add_embedding_length(config["n_embd"])
        writer.add_feed_forward_length(4 * config["n_embd"])
        writer.add_head_count(config["n_head"])
        writer.add_layer_norm_eps(config["layer_norm_epsilon"])
    else:
        layers = config["num_hidden_layers"]
        head_size = config["hidden_size"] // config["num_attention_heads"]
        writer.add_context_length(config["max_position_embeddings"])
        writer.add_embedding_length(config["hidden_size"])
        writer.add_feed_forward_length(config["intermediate_size"])
        writer.add_head_count(config["num_attention_heads"])
        writer.add_head_count_kv(config["num_key_value_heads"])
        writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
        writer.add_rope_freq_base(config["rope_theta"])
    writer.add_block_count(layers)
    write_tokenizer(writer, repository, is_gpt2)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.GPT2 if is_gpt2 else gguf.MODEL_ARCH.LLAMA, layers)
    for name, tensor in checkpoints.tensors(repository).items():
        rows = tensor
        if ".q_proj." in name or ".k_proj." in name:  # GGUF's rotary pairs are neighbours.
            halves = tensor.reshape(-1, 2, head_size // 2, tensor.shape[1])
            rows = halves.swapaxes(1, 2).reshape(tensor.shape)
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight", ".bias")), rows)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def model(repository: str, kind: str) -> Path:
    """`kind` is as llama-quantize spells it, such as Q4_0. A Llama needs SmolLM's tokenizer."""
    path = llama_cpp.HOME / f"{repository.replace('/', '--')}.{kind}.gguf"
    if not path.exists():
        programs = llama_cpp.build(held_to_avx2=False)
        part = path.with_suffix(".part")
        if kind == "F32":
            write_f32(repository, part)
        else:
            run_quietly(programs / "llama-quantize", model(repository, "F32"), part, kind)
        part.rename(path)
    return path


def bytes_a_token(path: Path) -> int:
    """Of every tensor but the tables of which one row is read."""
    sizes = {tensor.name: int(tensor.n_bytes) for tensor in gguf.GGUFReader(path).tensors}
    sizes.pop("position_embd.weight", None)
    if "output.weight" in sizes:
        del sizes["token_embd.weight"]
    return sum(sizes.values())
