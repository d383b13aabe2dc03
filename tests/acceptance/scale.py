"""Time and memory must grow only as the arithmetic does."""

import json
import re
import statistics
import subprocess
import tempfile
from pathlib import Path

from running import GPT2, SMOLLM, dtrans

from checkpoints import write_random_llama
from harness import BUILD, DTRANS

MIB = 2**20
# Time for each multiply-add or byte may be this many times the small case's, for noise and caches.
SLACK = 1.25


def measure(model, prompt):
    """Multiply-adds a second for the prompt, bytes a second for generation, and memory."""
    info = dtrans("inspect", model)
    lengths = ["--prompt-tokens", str(prompt), "--new-tokens", "64", "--repeats", "1"]
    command = [DTRANS, "bench", model, *lengths, "--json"]
    # A small parent, since a child's peak counts what it had before its exec.
    result = subprocess.run(
        ["/usr/bin/time", "-f", "%M", *command], capture_output=True, check=True
    )
    figures = json.loads(result.stdout)
    layer_weights = info["weight_bytes"] - info["vocabulary"] * info["width"]
    attention = info["layers"] * info["heads"] * info["head_size"] * prompt
    needed = info["weight_bytes"] + (prompt + 64) * info["kv_bytes_per_position"]
    return {
        "prompt": figures["prefill_tokens_per_second"] * (layer_weights + attention),
        "generation": figures["decode_tokens_per_second"]
        * (info["weight_bytes"] + figures["kv_bytes"]),
        "peak": int(result.stderr.split()[-1]) / 1024,
        "budget": 1.25 * needed / MIB + 64,
    }


def scale():
    """A random Llama of 1.1 billion parameters, and SmolLM2 at 8192 tokens, in int8."""
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        write_random_llama(Path(folder))
        cases = {"SmolLM2": (SMOLLM, 512), "1.1B": (folder, 512), "8192 tokens": (SMOLLM, 8128)}
        rounds = [{name: measure(*case) for name, case in cases.items()} for _ in range(3)]
    for name in "1.1B", "8192 tokens":
        for phase, unit in ("prompt", "multiply-add"), ("generation", "byte"):
            cost = statistics.median(r["SmolLM2"][phase] / r[name][phase] for r in rounds)
            figure = f"{cost:.2f} times SmolLM2's at 512"
            yield f"{phase} time a {unit}, {name}", figure, f"at most {SLACK}", cost <= SLACK
        peak, budget = (rounds[0][name][key] for key in ["peak", "budget"])
        yield f"peak memory, {name}", f"{peak:.0f} MiB", f"at most {budget:.0f}", peak <= budget


def memory():
    """Resident memory while generating, after a prompt of 512 tokens."""
    for model in GPT2, SMOLLM:
        for dtype in "int8", "f32":
            info = dtrans("inspect", model, "--dtype", dtype)
            command = [DTRANS, "run", model, "--dtype", dtype, "-p", " a" * 512]
            command += ["-n", "500", "--ignore-eos"]
            with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
                process.stdout.read(1)
                status = Path(f"/proc/{process.pid}/status").read_text()
                process.stdout.read()
            resident, peak = (
                int(re.search(rf"{key}:\s*(\d+)", status)[1]) / 1024 for key in ["VmRSS", "VmHWM"]
            )
            budget = 1.25 * (info["weight_bytes"] + 512 * info["kv_bytes_per_position"]) / MIB + 64
            yield (
                f"memory, {dtype}, {model}",
                f"{resident:.0f} MiB, peak {peak:.0f}",
                f"at most {budget:.0f} MiB",
                resident <= budget,
            )
