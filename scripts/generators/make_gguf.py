"""Writes tests/data/gguf with the `gguf` package: the tiny models, the small tokenizers, and
random blocks of each type beside what that package decodes from them.
"""

import math

import gguf
import numpy as np
from numpy.typing import NDArray

import checkpoints
import gguf_files
from reference_logits import DATA

OUTPUT = DATA / "gguf"
MODELS = {"gpt2": "F32", "llama": "BF16", "llama_biased": "F16", "llama3_sharded": "BF16"}
MODELS |= {"qwen2": "F16", "qwen3": "BF16"}
TOKENIZERS = {"gpt2": "gpt-2", "smollm": "smollm", "llama3": "llama-bpe"}
TYPES = ["F32", "F16", "BF16", "Q8_0", "Q4_0", "Q4_1", "Q5_0", "Q5_1", "Q4_K", "Q5_K", "Q6_K"]
TYPES += ["Q2_K", "Q3_K", "IQ4_NL", "IQ4_XS", "MXFP4"]


def llama3_divisors(name: str) -> NDArray[np.float32]:
    """GGUF has no settings for Llama 3's rotary scaling, only what each frequency is divided by."""
    config = checkpoints.settings(DATA / "models" / name)
    rotary, size = config["rope_parameters"], config["head_dim"]
    wavelengths = 2 * math.pi * rotary["rope_theta"] ** (np.arange(0, size, 2) / size)
    turns = rotary["original_max_position_embeddings"] / wavelengths
    kept = np.interp(turns, [rotary["low_freq_factor"], rotary["high_freq_factor"]], [0, 1])
    return np.asarray(1 / (kept + (1 - kept) / rotary["factor"]), np.float32)


def random_blocks(
    generator: np.random.Generator, kind: gguf.GGMLQuantizationType
) -> NDArray[np.uint8]:
    """Three rows of 512 weights. Any bytes will do whose scales are finite and modest."""
    weights, size = gguf.GGML_QUANT_SIZES[kind]
    blocks: list[NDArray[np.uint8]] = []
    while len(blocks) * weights < 3 * 512:
        block = generator.integers(256, size=size, dtype=np.uint8)
        with np.errstate(all="ignore"):
            if (np.abs(gguf.dequantize(block, kind)) < 1e6).all():
                blocks.append(block)
    return np.concatenate(blocks).reshape(3, -1)


def main() -> None:
    OUTPUT.mkdir(exist_ok=True)
    for name, kind in MODELS.items():
        writer = gguf_files.start(DATA / "models" / name, OUTPUT / f"{name}.gguf", kind)
        gguf_files.add_tokenizer(writer, DATA / "tokenizers/gpt2", "gpt-2")
        if name.startswith("llama3"):
            writer.add_tensor("rope_freqs.weight", llama3_divisors(name))
        gguf_files.finish(writer)

    (OUTPUT / "split").mkdir(exist_ok=True)
    writer = gguf_files.start(DATA / "models/qwen2", OUTPUT / "split/tiny-F16.gguf", "F16", 10)
    gguf_files.add_tokenizer(writer, DATA / "tokenizers/gpt2", "gpt-2")
    gguf_files.finish(writer)

    for name, pre_tokenizer in TOKENIZERS.items():
        writer = gguf.GGUFWriter(OUTPUT / f"{name}_tokenizer.gguf", "llama")
        gguf_files.add_tokenizer(writer, DATA / "tokenizers" / name, pre_tokenizer)
        writer.add_bos_token_id(len(checkpoints.vocabulary(DATA / "tokenizers" / name)) - 1)
        gguf_files.finish(writer)

    generator = np.random.default_rng(0)
    writer = gguf.GGUFWriter(OUTPUT / "blocks.gguf", "llama")
    for name in TYPES:
        stored = gguf.GGMLQuantizationType[name]
        blocks = random_blocks(generator, stored)
        writer.add_tensor(name, blocks, raw_dtype=stored)
        writer.add_tensor(f"{name}.decoded", gguf.dequantize(blocks, stored))
    gguf_files.finish(writer)


if __name__ == "__main__":
    main()
