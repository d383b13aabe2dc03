"""The server on SmolLM2: right, repeatable, and flat under abuse. server_speed.py times it."""

import contextlib
import json
import os
import random
import re
import signal
import socket
import struct
import subprocess
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jsonschema
from running import SMOLLM, verdict

from harness import ROOT
from schemas import SCHEMAS, with_schema
from servers import CHAT, TEXT, choices_of, serving

TOPICS = ["the sea", "bread", "a red fox", "Rome", "trains"]
TOPICS += ["the moon", "chess", "rain", "tea", "owls"]
SOAK_SECONDS = 240


def asking(text, system="You are a patient teacher. Answer in whole sentences. " * 8):
    return [{"role": "system", "content": system}, {"role": "user", "content": text}]


def seeded_requests():
    generator = random.Random(1)
    extras = [{}, {"top_p": 0.9}, {"top_k": 40}, {"min_p": 0.05}, {"presence_penalty": 1}]
    extras += [{"logprobs": True, "top_logprobs": 2}, {"stop": "."}, {"n": 2}]
    extras += [{"response_format": with_schema(SCHEMAS[0])}]
    return [
        {"messages": asking(f"Tell me of {generator.choice(TOPICS)}."), "seed": seed}
        | {"max_tokens": generator.randrange(8, 48), **generator.choice(extras)}
        for seed in range(200)
    ]


def replies(server, requests, clients):
    """The bytes of each one's choices. Only its id, its time and its cached count are left out."""

    def ask(body):
        with server.open(CHAT, body) as reply:
            return re.search(rb'"choices":(.*),"usage":', reply.read())[1]

    with ThreadPoolExecutor(clients) as pool:
        return list(pool.map(ask, requests))


def repeatable():
    """200 seeded requests: alone, among 32 clients, cold, warm, and with ranks being killed."""
    requests = seeded_requests()
    with serving(SMOLLM, "--cache-tokens", 0) as server:
        alone = replies(server, requests, 1)
        yield verdict("32 clients, no cache", replies(server, requests, 32) == alone)
    with serving(SMOLLM, "--batch-size", 32) as server:
        for cache in "cold", "warm":
            yield verdict(f"32 clients, {cache}", replies(server, requests, 32) == alone)
        yield verdict("alone, warm", replies(server, requests, 1) == alone)
    for ranks in "--replicas", "--cards":
        yield from through_kills(requests, [json.loads(it) for it in alone], ranks)


def through_kills(requests, expected, ranks):
    done, is_same = threading.Event(), True
    with (
        serving(SMOLLM, ranks, 2, "--most-failures", 100) as server,
        ThreadPoolExecutor(33) as pool,
    ):

        def kill_often():
            generator = random.Random(1)
            while not done.wait(10):
                os.kill(generator.choice(server.ranks()), signal.SIGKILL)

        killer = pool.submit(kill_often)
        try:
            while server.metrics()["interruptions_total"] < 6 and not killer.done():
                found = pool.map(lambda it: choices_of(server.stream(CHAT, **it)), requests)
                is_same &= list(found) == expected
        finally:
            done.set()
        killer.result()
        kills = server.metrics()["interruptions_total"]
    yield verdict(f"streams with {ranks} 2, through {kills:.0f} kills", is_same)


def constrained():
    """200 replies under 20 schemas, judged by the jsonschema package."""

    def ask(index):
        schema = SCHEMAS[index % len(SCHEMAS)]
        messages = asking(f"Describe {TOPICS[index // len(SCHEMAS)]} in JSON.", "Be brief.")
        body = {"response_format": with_schema(schema), "seed": index, "max_tokens": 200}
        (choice,) = server.post(CHAT, messages=messages, **body)["choices"]
        if choice["finish_reason"] != "stop":
            return None
        checker = jsonschema.Draft202012Validator(schema, format_checker=jsonschema.FormatChecker())
        is_valid = checker.is_valid(json.loads(choice["message"]["content"]))
        if not is_valid:
            print(schema, choice)
        return is_valid

    with serving(SMOLLM) as server, ThreadPoolExecutor(16) as pool:
        ended = [it for it in pool.map(ask, range(200)) if it is not None]
    yield "valid replies", f"{sum(ended)} of {len(ended)} that ended", "all", ended and all(ended)


def lm_eval():
    """lm-evaluation-harness scores a task through the server, and with transformers."""
    use = (
        "source scripts/lib/install.sh; use_python judges; python tests/acceptance/lm_eval_task.py"
    )
    with serving(SMOLLM, "--dtype", "f32") as server, tempfile.NamedTemporaryFile() as report:
        command = ["bash", "-ec", f'{use} "$@"', "bash", SMOLLM, server.url, report.name]
        subprocess.run(command, cwd=ROOT, check=True)
        ours, theirs = json.loads(Path(report.name).read_bytes())
    pairs = list(zip(ours["scores"], theirs["scores"], strict=True))
    worst = max(abs(a[0] - b[0]) for a, b in pairs)
    yield (
        f"the largest difference in {len(pairs)} log-likelihoods",
        f"{worst:.1e}",
        "1e-3",
        worst < 1e-3,
    )
    yield verdict("which are greedy", all(a[1] == b[1] for a, b in pairs))
    yield "accuracy", ours["accuracy"], theirs["accuracy"], ours["accuracy"] == theirs["accuracy"]


def misbehave(server, generator):
    """One client: slow, vanishing, malformed or ordinary."""
    # A new bound makes a new grammar.
    schema = {"type": "string", "maxLength": generator.randrange(1, 60)}
    body = {"messages": asking(str(generator.random()), "Hi"), "max_tokens": 12, "stream": True}
    body |= generator.choice(
        [{}, {"n": 2, "logprobs": True}, {"response_format": with_schema(schema)}]
    )
    content = json.dumps(body).encode()
    head = f"POST {CHAT} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n".encode()
    whole = head + b"Content-Length: %d\r\n\r\n" % len(content) + content
    kind = generator.choice(["slow", "resets", "leaves", "garbled", "huge", "ordinary"])
    with contextlib.suppress(OSError), server.connect() as connection:
        if kind == "slow":
            for byte in whole[:40]:
                connection.send(bytes([byte]))
                time.sleep(0.05)
        elif kind == "garbled":
            at = generator.randrange(len(whole))
            connection.sendall(whole[:at] + generator.randbytes(4) + whole[at + 4 :])
        elif kind == "huge":
            size = generator.choice([1 << 20, 9 << 20])
            connection.sendall(head + b"Content-Length: %d\r\n\r\n" % size + b"[" * size)
        else:
            connection.sendall(whole)
        if kind == "resets":
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            return
        while connection.recv(4096) and kind != "leaves":
            pass


def soak():
    """Four minutes of 24 clients that are slow, vanish or send nonsense."""

    def visit(seed, until):
        generator, count = random.Random(seed), 0
        while time.monotonic() < until:
            misbehave(server, generator)
            count += 1
        return count

    # A garbled `max_tokens` lets a reply fill the context, and the KV cache keeps its peak size.
    options = ["--idle-timeout", 1, "--cache-tokens", 2048, "--context", 256]
    with serving(SMOLLM, *options) as server, ThreadPoolExecutor(24) as pool:
        process, sizes, files, visits = Path(f"/proc/{server.process.pid}"), [], [], 0
        expected = server.post(TEXT, prompt="Hi", seed=1)["choices"]
        for quarter in range(4):
            until = [time.monotonic() + SOAK_SECONDS / 4] * 24
            visits += sum(pool.map(visit, range(24 * quarter, 24 * quarter + 24), until))
            time.sleep(3)
            sizes += [
                int(re.search(r"VmRSS:\s*(\d+)", (process / "status").read_text())[1]) // 1024
            ]
            files += [len(list(process.glob("fd/*")))]
        left = server.metrics()["requests_running"] + server.metrics()["requests_waiting"]
        yield verdict(
            "a reply afterwards", server.post(TEXT, prompt="Hi", seed=1)["choices"] == expected
        )
    yield (
        f"MiB after each minute, {visits} clients",
        sizes,
        "within 5%",
        sizes[-1] < 1.05 * sizes[0],
    )
    yield (
        "open files, and requests left",
        (files, left),
        "no growth",
        (files[-1], left) == (files[0], 0),
    )
