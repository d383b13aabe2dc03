"""Times four families in int8 beside llama.cpp's Q8_0, with random weights in real shapes.

The engines take turns, and a ratio is the median of each round's own. Exits with 1 if a target is
missed.
"""

import argparse
import json
import os
import shutil
import statistics
import sys
from pathlib import Path
from typing import Any

import torch
from transformers import AutoConfig, AutoModelForCausalLM

import llama_cpp
from programs import BUILD, NEW_TOKENS, PROMPT_TOKENS, dtrans, run_quietly

MIB = 2**20
SHAPES: dict[str, dict[str, Any]] = {
    "Qwen3-0.6B": {
        "model_type": "qwen3",
        "vocab_size": 151936,
        "hidden_size": 1024,
        "intermediate_size": 3072,
        "num_hidden_layers": 28,
        "num_attention_heads": 16,
        "num_key_value_heads": 8,
        "head_dim": 128,
    },
    "Gemma-3-1B": {
        "model_type": "gemma3_text",
        "vocab_size": 262144,
        "hidden_size": 1152,
        "intermediate_size": 6912,
        "num_hidden_layers": 26,
        "num_attention_heads": 4,
        "num_key_value_heads": 1,
        "sliding_window": 512,
    },
    "LFM2-350M": {
        "model_type": "lfm2",
        "hidden_size": 1024,
        "intermediate_size": 6656,
        "num_hidden_layers": 16,
        "num_attention_heads": 16,
        "full_attn_idxs": [2, 5, 8, 10, 12, 14],
    },
    "Qwen3.5-0.8B": {
        "model_type": "qwen3_5_text",
        "hidden_size": 1024,
        "intermediate_size": 3584,
        "num_hidden_layers": 24,
        "num_attention_heads": 8,
        "num_key_value_heads": 2,
        "linear_num_value_heads": 16,
    },
}


def make_files(name: str) -> tuple[Path, Path]:
    """A checkpoint and its GGUF file, which are kept for the next run."""
    folder, gguf = llama_cpp.HOME / f"random-{name}", llama_cpp.HOME / f"random-{name}.Q8_0.gguf"
    if not gguf.exists():
        torch.manual_seed(1)
        config = AutoConfig.for_model(**SHAPES[name], tie_word_embeddings=True)
        AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).save_pretrained(folder)
        shutil.copy(BUILD.parent / "tests/data/tokenizers/gpt2/tokenizer.json", folder)
        llama_cpp.convert(folder, gguf.with_suffix(".part"), "q8_0")
        gguf.with_suffix(".part").rename(gguf)
    return folder, gguf


def time_round(file: Path, gguf: Path, threads: int) -> dict[str, float]:
    lengths = ["--prompt-tokens", str(PROMPT_TOKENS), "--new-tokens", str(NEW_TOKENS)]
    peak = file.with_suffix(".peak")
    command = ["bench", str(file), "--threads", str(threads), *lengths, "--repeats=1", "--json"]
    ours = json.loads(run_quietly("/usr/bin/time", "-f%M", "-o", peak, BUILD / "dtrans", *command))
    limits = json.loads(run_quietly(BUILD / "bench/machine_limits", str(threads)))
    prompt, generation = llama_cpp.tokens_a_second(llama_cpp.build(False), gguf, threads)
    rate = ours["decode_tokens_per_second"]
    return {
        "prompt": ours["prefill_tokens_per_second"],
        "peer prompt": prompt,
        "prompt ratio": ours["prefill_tokens_per_second"] / prompt,
        "generation": rate,
        "peer generation": generation,
        "generation ratio": rate / generation,
        "share": rate * (ours["weight_bytes"] + ours["kv_bytes"]) / limits["read_bytes"],
        "bandwidth": limits["read_bytes"],
        "peak": int(peak.read_text()) * 1024,
    }


def compare(name: str, threads: int, rounds: int, least_ratio: float) -> bool:
    folder, gguf = make_files(name)
    file = BUILD / "bench" / "family.dtrans"
    dtrans("compile", folder, "-o", file)
    info = dtrans("inspect", file)
    all_rounds = [time_round(file, gguf, threads) for _ in range(rounds)]
    file.unlink()
    it = {key: statistics.median(each[key] for each in all_rounds) for key in all_rounds[0]}
    state = info["state_bytes"] + info["kv_bytes_per_position"] * (PROMPT_TOKENS + NEW_TOKENS)
    allowed = 1.25 * (info["program_bytes"] + state) + 64 * MIB
    met = it["prompt ratio"] >= least_ratio and it["share"] >= 0.8 and it["peak"] <= allowed
    cells = [
        f"{it[phase]:.0f}, {it[f'peer {phase}']:.0f} ({it[f'{phase} ratio']:.2f})"
        for phase in ["prompt", "generation"]
    ]
    print(
        f"| {name} | {' | '.join(cells)} | {it['share']:.0%} of {it['bandwidth'] / 1e9:.0f} GB/s "
        f"| {it['peak'] / MIB:.0f} of {allowed / MIB:.0f} | {'met' if met else 'MISSED'} |",
        flush=True,
    )
    return met


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench/families", description=__doc__)
    parser.add_argument("--shape", choices=SHAPES, help="only this one")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()

    instructions = llama_cpp.instructions_of(llama_cpp.build(False))
    least_ratio = 3 if {"VNNI", "NEON dot product"} & set(instructions) else 1.5
    print(
        f"Measured: tokens a second, for {NEW_TOKENS} after {PROMPT_TOKENS}, on {options.threads} "
        f"threads. llama.cpp uses {', '.join(instructions)}.\nThe targets are {least_ratio} times "
        "its prompts, 80% of the read bandwidth, and the memory allowed.\n\n"
        "| shape | prompt: dtrans, llama.cpp | generation | bandwidth | MiB | |\n"
        "|---|---|---|---|---|---|"
    )
    names = [options.shape] if options.shape else SHAPES
    met = [compare(name, options.threads, options.rounds, least_ratio) for name in names]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
