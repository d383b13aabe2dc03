"""Scores `--bits` beside llama.cpp's calibrated formats, at the bytes a token of each.

llama.cpp's importance matrix comes from the end of the text, and only its start is scored. dtrans
calibrates on text that the model writes. Exits with 1 if a target is missed.
"""

import argparse
import math
import sys
from pathlib import Path

import gguf_files
import llama_cpp
from programs import dtrans

MODELS = [
    "openai-community/gpt2",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "HuggingFaceTB/SmolLM2-360M-Instruct",
]
PEERS = {
    "IQ4_XS, with a Q5_0 embedding": ("IQ4_XS", "--token-embedding-type", "Q5_0"),
    "IQ4_XS": ("IQ4_XS",),
    "Q4_K_M": ("Q4_K_M",),
}
SCORED_TOKENS = 16_384
IMPORTANCE_BYTES = 45_000
MOST_SHARE = 0.75  # Our rise in perplexity over the peer's.


def bits_for(model: str, size: int) -> float:
    """The most that read no more than `size` bytes for a token."""
    least, most = (dtrans("inspect", model, "--bits", bits)["weight_bytes"] for bits in "48")
    return math.floor(1000 * (4 + 4 * (size - least) / (most - least))) / 1000


def compare(model: str, text: Path) -> bool:
    def score(source: str | Path, *options: str) -> dict[str, float]:
        scored: list[str | Path] = ["-f", text, "--max-tokens", str(SCORED_TOKENS)]
        return dtrans("perplexity", source, *scored, *options)

    baseline = score(model, "--dtype", "bf16")["perplexity"]
    importance = llama_cpp.importance_matrix(model, text.read_bytes()[-IMPORTANCE_BYTES:])
    met = []
    for name, (kind, *options) in PEERS.items():
        file = llama_cpp.model(model, kind, "--imatrix", str(importance), *options)
        size = gguf_files.bytes_a_token(file)
        theirs = score(file, "--dtype", "bf16")["perplexity"] / baseline - 1
        bits = bits_for(model, size)
        found = score(model, "--bits", str(bits))
        ours = found["perplexity"] / baseline - 1
        met.append(ours <= MOST_SHARE * theirs and found["weight_bytes"] <= size)
        print(
            f"| {Path(model).name} | {name} | {size / 1e6:.1f} | {theirs:+.2%} | {bits:.2f} "
            f"| {ours:+.2%} | {ours / theirs:.2f} | {'met' if met[-1] else 'MISSED'} |",
            flush=True,
        )
    return all(met)


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench/low-bits", description=__doc__)
    parser.add_argument("text", type=Path, help="WikiText-2's test split")
    parser.add_argument("--model", choices=MODELS, help="only this one")
    options = parser.parse_args()
    print(
        f"Measured: the rise in perplexity over bf16, on {SCORED_TOKENS} tokens. The target is at "
        f"most {MOST_SHARE} of the peer's.\n\n"
        "| model | llama.cpp's file | MB a token | its rise | `--bits` | our rise | share | |\n"
        "|---|---|---|---|---|---|---|---|"
    )
    met = [compare(model, options.text) for model in MODELS if options.model in [None, model]]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
