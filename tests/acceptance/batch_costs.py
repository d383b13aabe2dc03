"""What `batch` saves by sharing a prefix, and the memory that it takes."""

import contextlib
import random
import subprocess
import tempfile
from pathlib import Path
from statistics import median

from faults import tiny_batch
from running import GPT2, WORDS, dtrans, verdict

from batches import Batch
from harness import DTRANS

PREFIX_TOKENS, NEW_TOKENS = 1000, 8


@contextlib.contextmanager
def batch_of(model, requests):
    with tempfile.TemporaryDirectory() as folder:
        batch = Batch(model, Path(folder))
        batch.write(requests)
        yield batch


def peak_bytes(batch, *options):
    """GNU time is a small parent. A child's peak counts what it had before its exec."""
    timed = ["/usr/bin/time", "--format=%M", DTRANS, *batch.command, *map(str, options)]
    result = subprocess.run(timed, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    return int(result.stderr.split()[-1]) * 1024


def shared_prefix():
    """Eight requests to GPT-2 in int8 that share 1000 tokens, beside one of them."""
    prefix = "".join(f" {word}" for word in random.Random(1).choices(WORDS, k=PREFIX_TOKENS))
    prompts = [f"{prefix} {word} and then" for word in WORDS[:8]]
    requests = [{"prompt": prompt, "max_tokens": NEW_TOKENS} for prompt in prompts]
    alone = [dtrans("run", GPT2, "-p", prompt, "-n", NEW_TOKENS) for prompt in prompts]
    assert len({tuple(run["prompt_tokens"][:PREFIX_TOKENS]) for run in alone}) == 1
    assert len({run["prompt_tokens"][PREFIX_TOKENS] for run in alone}) == 8

    rounds, is_same = [], True
    with batch_of(GPT2, requests) as eight, batch_of(GPT2, requests[:1]) as one:
        # In turns, since the machine's own speed drifts. `seconds` leaves out the loading.
        for _ in range(7):
            rounds.append([dtrans(*batch.command)["seconds"] for batch in [eight, one]])
            is_same &= [it["tokens"] for it in eight.results()] == [it["tokens"] for it in alone]
            eight.forget()
            one.forget()
    yield verdict("the tokens, beside lone runs'", is_same)
    together, single = map(median, zip(*rounds, strict=True))
    figure = f"{together / single:.2f} times: {together:.2f} s and {single:.2f} s"
    yield "eight requests over one", figure, "at most 2", together <= 2 * single


def many_requests():
    peaks = []
    for count in 10_000, 100_000:
        with tiny_batch(1) as (batch, _):
            batch.write({"prompt": "the", "max_tokens": 3} for _ in range(count))
            peaks.append(peak_bytes(batch, "--replicas", 2) // 1024)
    yield "peak KiB", peaks, "within 20%", peaks[1] < 1.2 * peaks[0]


def large_batch():
    expected = dtrans("run", GPT2, "-p", "Hi", "-n", 1)["tokens"]
    with batch_of(GPT2, [{"prompt": "Hi", "max_tokens": 1}] * 300) as batch:
        peak = peak_bytes(batch, "--batch-size", 256)
        tokens = [result["tokens"] for result in batch.results()]
    yield verdict("the tokens, beside a lone run's", tokens == [expected] * 300)
    yield "peak resident memory", f"{peak / 1e6:.0f} MB", "under 600 MB", peak < 600e6


def batch_memory():
    """A cluster's peak for ten times the requests, and GPT-2's for 300 at --batch-size 256."""
    return {"many_requests": many_requests(), "large_batch": large_batch()}
