"""Times dtrans beside llama.cpp and CTranslate2, and measures the machine's limits in the same run.

Rounds differ a lot on a shared machine, so the engines take turns, and a ratio is the median of
each round's own. Exits with 1 if a target is missed.
"""

import argparse
import json
import os
import re
import statistics
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import ct2
import llama_cpp
from programs import BUILD, NEW_TOKENS, PROMPT_TOKENS, dtrans, run_quietly, seconds_to_first_byte
from targets import PHASES, Median, verdicts

MODELS = ["openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"]
PEER_TYPES = {"int4": "Q4_0", "int8": "Q8_0", "f16": "F16", "f32": "F32", "bf16": "BF16"}
LIMITS = ["read_bytes", "int8_multiply_adds", "f32_multiply_adds"]
FIRST_PROMPT = "The capital of France is"

Figures = dict[str, float]


@dataclass
class Setup:
    model: str
    threads: int
    is_held: bool  # To AVX2, on a processor that has more.
    files: dict[str, Path]

    @property
    def kernels(self) -> str:
        return "avx2" if self.is_held else "auto"


def time_dtrans(setup: Setup, dtype: str) -> Figures:
    options = [str(setup.files[dtype]), "--threads", str(setup.threads), "--kernels", setup.kernels]
    lengths = ["--prompt-tokens", str(PROMPT_TOKENS), "--new-tokens", str(NEW_TOKENS)]
    ours = dtrans("bench", *options, *lengths)
    limits = run_quietly(BUILD / "bench/machine_limits", str(setup.threads), setup.kernels)
    return {
        "prompt": ours["prefill_tokens_per_second"],
        "generation": ours["decode_tokens_per_second"],
        "bytes": ours["decode_tokens_per_second"] * (ours["weight_bytes"] + ours["kv_bytes"]),
        "start": seconds_to_first_byte(
            BUILD / "dtrans", "run", *options, "-p", FIRST_PROMPT, "-n", "1"
        ),
        **json.loads(limits),
    }


def time_peers(setup: Setup, dtype: str) -> Figures:
    peer = (
        llama_cpp.build(setup.is_held),
        llama_cpp.model(setup.model, PEER_TYPES[dtype]),
        setup.threads,
    )
    rates = {"peer": llama_cpp.tokens_a_second(*peer)}
    if dtype == "int8" and not setup.is_held:
        rates["ct2"] = ct2.tokens_a_second(setup.model, setup.threads)
    figures = {f"{who} {phase}": rates[who][i] for who in rates for i, phase in enumerate(PHASES)}
    return figures | {"peer start": llama_cpp.seconds_to_first_token(*peer, FIRST_PROMPT)}


def measure(setup: Setup, count: int) -> Median:
    rounds = []
    for index in range(count):
        print(f"{setup.model}: round {index + 1} of {count}", file=sys.stderr)
        # Ours run together, since some of them are compared with each other.
        rounds.append(
            {
                f"{dtype} {name}": figure
                for time in [time_dtrans, time_peers]
                for dtype in setup.files
                for name, figure in time(setup, dtype).items()
            }
        )
    return lambda key, over=None: statistics.median(
        r[key] / (r[over] if over else 1) for r in rounds
    )


def print_table(setup: Setup, median: Median) -> None:
    columns = "prompt | generation | times `f32`'s | of the bandwidth | first token, ms"
    print(f"| dtrans, llama.cpp | {columns} |\n|---|---|---|---|---|---|")
    for dtype in setup.files:
        cells = [f"`{dtype}`, {PEER_TYPES[dtype]}"]
        for phase in PHASES:
            ours, theirs = f"{dtype} {phase}", f"{dtype} peer {phase}"
            cells += [f"{median(ours):.0f}, {median(theirs):.0f} ({median(ours, theirs):.2f})"]
        has_f32 = "f32" in setup.files
        cells += [f"{median(f'{dtype} generation', 'f32 generation'):.2f}" if has_f32 else ""]
        cells += [f"{median(f'{dtype} bytes', f'{dtype} read_bytes'):.0%}"]
        cells += [
            ", ".join(f"{median(f'{dtype} {x}') * 1000:.0f}" for x in ["start", "peer start"])
        ]
        print(f"| {' | '.join(cells)} |")
    if "int8" in setup.files and not setup.is_held:
        cells = [
            f"{median(f'int8 {x}'):.0f}, {median(f'int8 ct2 {x}'):.0f} "
            f"({median(f'int8 {x}', f'int8 ct2 {x}'):.2f})"
            for x in PHASES
        ]
        print(f"| `int8`, CTranslate2's int8 | {' | '.join(cells)} | | | |")


def compare(setup: Setup, rounds: int) -> bool:
    instructions = llama_cpp.instructions_of(llama_cpp.build(setup.is_held))
    if not instructions or (setup.is_held and instructions != ["AVX2"]):
        sys.exit(f"llama.cpp was not compiled as asked: it uses {instructions}")
    median = measure(setup, rounds)
    read, int8, f32 = (median(f"{next(iter(setup.files))} {x}") / 1e9 for x in LIMITS)
    print(
        f"\n{setup.model}{', both held to AVX2' if setup.is_held else ''}; llama.cpp uses "
        f"{', '.join(instructions)}.\n"
        f"The machine reads {read:.1f} GB/s, and peaks at {int8:.0f} G int8 or {f32:.0f} G f32 "
        "multiply-adds a second.\n"
    )
    print_table(setup, median)
    print()
    all_met = True
    for dtype in setup.files:
        for target, figure, met in verdicts(median, dtype, setup.model == MODELS[0], setup.is_held):
            print(f"{'met' if met else 'MISSED':8}{dtype}, {target}: {figure}", flush=True)
            all_met &= met
    return all_met


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("--model", choices=MODELS, help="only this one")
    parser.add_argument("--dtype", choices=["int4", "int8", "f32"], help="only this one")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()

    processor = Path("/proc/cpuinfo").read_text()
    has_more_than_avx2 = re.search(r" (avx512f|avx_vnni)\b", processor)
    names = re.findall(r"model name\s*: (.*)", processor) or [os.uname().machine]
    print(
        f"Measured: tokens a second, for {NEW_TOKENS} after {PROMPT_TOKENS}, on {options.threads} "
        f"threads of {names[0]}.\nMedians of {options.rounds} rounds. The peers are the llama.cpp "
        f"in llama-cpp-python {llama_cpp.VERSION}, and CTranslate2 {ct2.VERSION}."
    )
    met = []
    for model in [options.model] if options.model else MODELS:
        with tempfile.TemporaryDirectory(dir=BUILD) as folder:
            files = {
                dtype: Path(folder, dtype) for dtype in PEER_TYPES if options.dtype in [None, dtype]
            }
            for dtype, file in files.items():
                dtrans("compile", model, "--dtype", dtype, "-o", file)
                llama_cpp.model(model, PEER_TYPES[dtype])
            met.append(compare(Setup(model, options.threads, False, files), options.rounds))
            if model == MODELS[0] and "int8" in files and has_more_than_avx2:
                held = Setup(model, options.threads, True, {"int8": files["int8"]})
                met.append(compare(held, options.rounds))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
