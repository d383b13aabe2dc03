"""The server's speed on SmolLM2 in int8: beside llama-server, from its cache, and with a schema."""

import contextlib
import itertools
import os
import random
import re
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median, quantiles

from running import SMOLLM, WORDS

import llama_cpp
from schemas import SMALL, WORD, record, with_schema
from servers import CHAT, TEXT, Server, serving

CLIENTS, PROMPT_TOKENS, NEW_TOKENS = 16, 128, 64
SEEDS = itertools.count()


def words(count):
    """A text that no server has seen."""
    return "".join(f" {it}" for it in random.Random(next(SEEDS)).choices(WORDS, k=count))


def timed(server, path, **body):
    """Seconds to the first token and to the last, and the usage."""
    start, times = time.perf_counter(), []
    for chunk in server.stream(path, stream_options={"include_usage": True}, **body):
        times += [
            time.perf_counter() - start
            for it in chunk["choices"]
            if it.get("text") or it.get("delta", {}).get("content")
        ]
    return times[0], times[-1], chunk["usage"]


@contextlib.contextmanager
def llama_server(flash_attention):
    options = f"--host 127.0.0.1 --port 0 -np {CLIENTS} -c {CLIENTS * 256} -fa {flash_attention}"
    command = [llama_cpp.server(), "-m", llama_cpp.model(SMOLLM, "Q8_0"), *options.split()]
    command += ["-t", str(len(os.sched_getaffinity(0))), "--cache-ram", "0"]
    with (
        tempfile.NamedTemporaryFile() as log,
        subprocess.Popen(command, stdout=log, stderr=log) as process,
    ):
        try:
            yield Server(process, Path(log.name))
        finally:
            process.kill()


def under_load(server):
    """Tokens a second, and the 95th percentile of the seconds to the first."""
    body = {"max_tokens": NEW_TOKENS, "ignore_eos": True, "seed": 1}
    body |= {"temperature": 0.8, "top_k": 40, "top_p": 0.95, "min_p": 0.05}
    prompts = [words(PROMPT_TOKENS) for _ in range(2 * CLIENTS)]
    start = time.perf_counter()
    with ThreadPoolExecutor(CLIENTS) as pool:
        found = list(pool.map(lambda it: timed(server, TEXT, prompt=it, **body), prompts))
    assert all(usage["completion_tokens"] == NEW_TOKENS for *_, usage in found)
    rate = len(found) * NEW_TOKENS / (time.perf_counter() - start)
    return rate, quantiles([it[0] for it in found], n=20, method="inclusive")[-1]


def beside_llama_server():
    rounds = []
    with serving(SMOLLM) as ours, llama_server("on") as one, llama_server("off") as other:
        for _ in range(3):
            rates, waits = zip(under_load(one), under_load(other), strict=True)
            rounds.append([*under_load(ours), max(rates), min(waits)])
    rate, wait, their_rate, their_wait = map(median, zip(*rounds, strict=True))
    has_dot_product = re.search(r"avx512_vnni|asimddp", Path("/proc/cpuinfo").read_text())
    ratio, least = median(it[0] / it[2] for it in rounds), 2.5 if has_dot_product else 1
    yield (
        "tokens a second",
        f"{ratio:.2f} times: {rate:.0f} and {their_rate:.0f}",
        least,
        ratio >= least,
    )
    yield "first token, 95th percentile", f"{wait:.2f} s", f"{their_wait:.2f} s", wait < their_wait


def cached_turn():
    rounds = []
    with serving(SMOLLM) as server:
        for _ in range(7):
            first = [{"role": "user", "content": words(1000)}]
            answer = server.post(CHAT, messages=first, max_tokens=8, temperature=0)["choices"][0]
            rest = [answer["message"], {"role": "user", "content": "And what happened then?"}]
            unseen = [{"role": "user", "content": words(1000)}]
            warm, cold = (
                timed(server, CHAT, messages=it + rest, max_tokens=4, temperature=0)
                for it in [first, unseen]
            )
            assert warm[2]["prompt_tokens_details"]["cached_tokens"] >= 1000
            rounds.append([cold[0] / warm[0], warm[0], cold[0]])
    ratio, warm, cold = map(median, zip(*rounds, strict=True))
    yield (
        "a cached turn's first token",
        f"{ratio:.1f} times sooner: {warm * 1e3:.0f} and {cold * 1e3:.0f} ms",
        10,
        ratio >= 10,
    )


def constrained_token():
    person = record(name=WORD, age=SMALL, story={"type": "string"}, is_alive={"type": "boolean"})
    schema = with_schema({"type": "array", "items": person, "minItems": 20})
    body = {"messages": [{"role": "user", "content": "List people in JSON."}], "ignore_eos": True}
    body |= {"max_tokens": 128, "temperature": 0.7, "top_k": 40}
    costs = []
    # JSON repeats itself, so speculation would gain more than the schema costs, and hide it.
    with serving(SMOLLM, "--speculate", "off") as server:
        for seed in range(21):
            pair = [
                timed(server, CHAT, seed=seed, **body, **it)
                for it in [{"response_format": schema}, {}]
            ]
            assert [it[2]["completion_tokens"] for it in pair] == [128, 128]
            costs.append((pair[0][1] - pair[0][0]) / (pair[1][1] - pair[1][0]) - 1)
    figure = f"{median(costs):+.1%}; in a schema's first reply, {costs[0]:+.1%}"
    yield "a constrained token's cost", figure, "under 10%", median(costs) < 0.1


def server_speed():
    """With 16 clients beside llama-server; a cached turn; a constrained token."""
    return {it.__name__: it() for it in [beside_llama_server, cached_turn, constrained_token]}
