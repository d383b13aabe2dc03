"""Times the cuda device beside PyTorch and the GPU's bandwidth. Exits with 1 if a target is missed.

Usage: compare_gpu.py GPU_SPEED, the path of that program.
"""

import json
import statistics
import sys
import time

import torch

from eager_gpt2 import EagerGpt2
from programs import NEW_TOKENS, PROMPT_TOKENS, run_quietly

RUNS = {"medium": ["int8", "int4", "f16", "bf16", "f32"], "7b": ["int8", "int4", "f16"]}


def bandwidth() -> float:
    """Times a large copy, counting the bytes read and those written."""
    source = torch.ones(2**30, dtype=torch.uint8, device="cuda")
    target, copies = source.clone(), 50
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(copies):
        target.copy_(source)
    torch.cuda.synchronize()
    return 2 * copies * 2**30 / (time.perf_counter() - start)


def main(gpu_speed: str) -> int:
    peer = EagerGpt2("cuda", torch.float16)
    rounds = [peer.tokens_a_second() for _ in range(4)][1:]
    prompt, generation = (statistics.median(phase) for phase in zip(*rounds, strict=True))
    del peer
    limit = bandwidth()
    torch.cuda.empty_cache()
    print(
        f"Measured on {torch.cuda.get_device_name()}, which moves {limit / 1e9:.0f} GB/s: tokens "
        f"a second, for {NEW_TOKENS} after {PROMPT_TOKENS}, with random weights.\n\n"
        "| shape | engine | prompt | generation | of the bandwidth | 16 together |\n"
        "|---|---|---|---|---|---|\n"
        f"| medium | PyTorch {torch.__version__}, fp16 | {prompt:.0f} | {generation:.0f} | | |"
    )
    rates, shares = {}, {}
    for shape, dtypes in RUNS.items():
        for dtype in dtypes:
            ours = json.loads(run_quietly(gpu_speed, shape, dtype))
            rate = rates[shape, dtype] = ours["generation"]
            share = shares[shape, dtype] = rate * ours["bytes_a_token"] / limit
            print(
                f"| {shape} | {dtype} | {ours['prompt']:.0f} | {rate:.0f} | {share:.0%} "
                f"| {ours['together']:.0f} |"
            )
    lead, share = rates["medium", "int8"] / generation, shares["7b", "int8"]
    print(f"\nGPT-2 medium in int8 generates {lead:.1f} times as fast as PyTorch (target: 5).")
    print(f"The 7B shape in int8 uses {share:.0%} of the bandwidth (target: 80%).")
    return 0 if lead >= 5 and share >= 0.8 else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
