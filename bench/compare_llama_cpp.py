"""Times dtrans in int8 beside llama.cpp in Q8_0, and measures the machine's limits in the same run.

Rounds differ a lot on a shared machine, so the engines take turns and the medians are compared.
Exits with 1 if a target is missed.
"""

import argparse
import json
import os
import re
import statistics
import sys
from dataclasses import dataclass
from pathlib import Path

import llama_cpp

BUILD = Path(__file__).resolve().parents[1] / "build"
PROMPT_TOKENS = 512
NEW_TOKENS = 128

Figures = dict[str, float]


@dataclass
class Setup:
    model: str
    threads: int
    kernels: str
    peer: Path
    peer_model: Path


def dtrans(*arguments: str) -> dict[str, float]:
    return dict(json.loads(llama_cpp.run_quietly(BUILD / "dtrans", *arguments, "--json")))


def prompt_multiply_adds(model: str) -> float:
    """For each prompt token. Its last layer ends at the KV append, unless it is the last token."""
    shape = dtrans("inspect", model)
    layers, width = shape["layers"], shape["width"]
    rest_of_layer = width * (width + 2 * shape["feed_forward"] + PROMPT_TOKENS)
    return layers * 3 * width * width + (layers - 1) * rest_of_layer


def one_round(setup: Setup) -> Figures:
    threads = str(setup.threads)
    ours = dtrans(
        *("bench", setup.model, "--threads", threads, "--kernels", setup.kernels),
        *("--prompt-tokens", str(PROMPT_TOKENS), "--new-tokens", str(NEW_TOKENS)),
    )
    limits = json.loads(
        llama_cpp.run_quietly(BUILD / "bench/machine_limits", threads, setup.kernels)
    )

    def peer(workload: str) -> float:
        return llama_cpp.tokens_a_second(
            setup.peer, setup.peer_model, setup.threads, workload.split()
        )

    return {
        "prompt": ours["prefill_tokens_per_second"],
        "generation": ours["decode_tokens_per_second"],
        "bytes_a_token": ours["weight_bytes"] + ours["kv_bytes"],
        "peer_prompt": peer(f"-p {PROMPT_TOKENS} -n 0"),
        "peer_generation": peer(f"-p 0 -n {NEW_TOKENS} -d {PROMPT_TOKENS}"),
        **limits,
    }


def compare(setup: Setup, rounds: int) -> bool:
    instructions = llama_cpp.instructions_of(setup.peer)
    held = setup.kernels == "avx2"
    if not instructions or (held and instructions != ["AVX2"]):
        sys.exit(f"llama.cpp was not compiled as asked: it uses {instructions}")
    results = []
    for index in range(rounds):
        print(f"{setup.kernels}: round {index + 1} of {rounds}", file=sys.stderr)
        results.append(one_round(setup))
    median = {key: statistics.median(result[key] for result in results) for key in results[0]}

    def spread(key: str) -> str:
        values = [result[key] for result in results]
        return f"{median[key]:.0f} ({min(values):.0f} to {max(values):.0f})"

    ratio = {phase: median[phase] / median[f"peer_{phase}"] for phase in ["prompt", "generation"]}
    bandwidth = median["generation"] * median["bytes_a_token"] / median["read_bytes"]
    peak = (
        median["prompt"] * prompt_multiply_adds(setup.model) / max(median["int8_multiply_adds"], 1)
    )
    prompt_met = ratio["prompt"] > 1 if held else ratio["prompt"] >= 4
    generation_met = (
        ratio["generation"] > 1 if held else ratio["generation"] >= 1.5 or bandwidth >= 0.9
    )

    title = "Both held to AVX2" if held else "Best instructions"
    print(f"\n{title}; llama.cpp uses {', '.join(instructions)}.")
    print(
        f"The machine reads {median['read_bytes'] / 1e9:.1f} GB/s, and peaks at "
        f"{median['int8_multiply_adds'] / 1e9:.0f} G int8 or "
        f"{median['f32_multiply_adds'] / 1e9:.0f} G f32 multiply-adds a second.\n"
    )
    print(
        "| tokens a second | dtrans int8 | llama.cpp Q8_0 | ratio | share of the limit | target |"
    )
    print("|---|---|---|---|---|---|")
    for phase, share, target, met in [
        ("prompt", f"{peak:.0%} of the peak", "4 times", prompt_met),
        ("generation", f"{bandwidth:.0%} of the bandwidth", "1.5 times or 90%", generation_met),
    ]:
        verdict = f"{'ahead' if held else target}: {'met' if met else 'MISSED'}"
        cells = [
            phase,
            spread(phase),
            spread(f"peer_{phase}"),
            f"{ratio[phase]:.2f}",
            share,
            verdict,
        ]
        print(f"| {' | '.join(cells)} |", flush=True)
    return prompt_met and generation_met


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("--model", default="openai-community/gpt2", help="a GPT-2 on the hub")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()

    processor = Path("/proc/cpuinfo").read_text()
    names = re.findall(r"model name\s*: (.*)", processor) or [os.uname().machine]
    peers = {"auto": llama_cpp.build(held_to_avx2=False)}
    if " avx2" in processor:
        peers["avx2"] = llama_cpp.build(held_to_avx2=True)
    peer_model = llama_cpp.q8_0_model(options.model)
    print(
        f"Measured: {options.model}, {NEW_TOKENS} tokens after {PROMPT_TOKENS}, "
        f"on {options.threads} threads of {names[0]}.\n"
        f"Medians and ranges of {options.rounds} rounds. "
        f"The peer is the llama.cpp in llama-cpp-python {llama_cpp.VERSION}."
    )
    met = [
        compare(Setup(options.model, options.threads, kernels, peer, peer_model), options.rounds)
        for kernels, peer in peers.items()
    ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
