"""Campaigns of faults against real processes, on a tiny model."""

import contextlib
import json
import os
import random
import signal
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

from running import verdict

from batches import DIAGNOSES, Batch, make_requests, wait_for
from harness import DTRANS, Checkpoint

DEADLINE = 2
CLUSTER = ["--seed", 1, "--cards", 2, "--replicas", 2]
CLUSTER += ["--deadline", DEADLINE, "--most-failures", 999]


@contextlib.contextmanager
def tiny_batch(requests):
    """Yields it with the results of one card, which has no faults."""
    with tempfile.TemporaryDirectory() as folder:
        batch = Batch(Checkpoint(Path(folder, "model"), "llama").folder, Path(folder))
        batch.write(make_requests(requests, 60))
        expected = batch.afresh("--seed", 1)
        batch.forget()
        yield batch, expected


def events(batch, kind):
    lines = (batch.state / "events.jsonl").read_text().split("\n")[:-1]
    return [event for event in map(json.loads, lines) if event["event"] == kind]


def launch(batch, *options, **settings):
    command = [DTRANS, *map(str, [*batch.command, *options])]
    return subprocess.Popen(command, stderr=subprocess.DEVNULL, **settings)


def figures_after(what, batch, expected, caused):
    named = batch.blamed()
    yield verdict(f"{what}: results", batch.results() == expected)
    kinds = dict(Counter(kind for kind, _ in caused))
    wrong = Counter(named) - Counter(caused), Counter(caused) - Counter(named)
    yield (
        f"{what}: {len(caused)} faults, {kinds}",
        "all named" if named == caused else wrong,
        "all named",
        named == caused,
    )
    yield f"{what}: processes left", len(batch.processes()), 0, not batch.processes()


def faults():
    """Over 200 injected faults of every kind."""
    quick = sorted(DIAGNOSES.keys() - {"slow", "hot"})
    count = 0
    # The work must outlast the campaign, also on a fast processor.
    with tiny_batch(30_000) as (batch, expected):
        for seed in range(6):
            # Without replays the caches are kept, and a wrong output would go unseen.
            replay = seed % 2
            kinds = [kind for kind in quick if replay or kind != "miscompute"]
            campaign = ",".join([*(f"{kind}*4" for kind in kinds), "slow,hot", f"seed={seed}"])
            options = ["--inject", campaign, "--replay", replay, "--spares", 2, "--batch-size", 4]
            launch(batch, *CLUSTER, *options).wait()
            count += len(batch.injected())
            yield from figures_after(f"seed {seed}", batch, expected, batch.injected())
            batch.forget()
    yield "faults injected", count, "over 200", count > 200


def signals():
    """kill -9 and kill -STOP from outside, of ranks and of the supervisor."""
    generator = random.Random(1)
    caused = []
    with tiny_batch(20_000) as (batch, expected):
        options = [*CLUSTER, "--batch-size", 2]
        supervisor = batch.start(*options)
        for victim, sent in [
            (v, s) for v in ["rank"] * 4 + ["supervisor"] for s in [signal.SIGKILL, signal.SIGSTOP]
        ] * 3:
            wait_for(lambda: len(batch.processes()) == 6)
            time.sleep(0.5 + generator.random())
            if victim == "rank":
                card = generator.randrange(4)
                os.kill(batch.ranks()[card], sent)
                caused.append(("crash" if sent == signal.SIGKILL else "hang", card))
                wait_for(lambda: len(batch.blamed()) >= len(caused))
                time.sleep(0.3)
            elif sent == signal.SIGSTOP:
                supervisor.send_signal(sent)
                time.sleep(2 * DEADLINE)
                supervisor.send_signal(signal.SIGCONT)
            else:
                supervisor.kill()
                supervisor.communicate()
                wait_for(lambda: not batch.processes(), 5)
                caused.append(("supervisor", None))
                supervisor = batch.start(*options)
        supervisor.terminate()
        supervisor.communicate()
        launch(batch).wait()
        yield from figures_after("signals", batch, expected, caused)


def ip(*words):
    subprocess.run(["ip", *words], check=True, capture_output=True)


@contextlib.contextmanager
def two_hosts():
    """Network namespaces that a cable joins, and that reach nothing else."""
    near, far = (f"dtrans-{os.getpid()}-{side}" for side in ["near", "far"])
    try:
        for host in near, far:
            ip("netns", "add", host)
        ip(
            "-n",
            near,
            "link",
            "add",
            "cable",
            "type",
            "veth",
            "peer",
            "name",
            "cable",
            "netns",
            far,
        )
        for number, host in enumerate([near, far], 1):
            ip("-n", host, "address", "add", f"192.0.2.{number}/24", "dev", "cable")
            for link in "lo", "cable":
                ip("-n", host, "link", "set", link, "up")
        yield near, far
    finally:
        for host in near, far:
            subprocess.run(["ip", "netns", "delete", host], check=False)


def last_pass(batch):
    exchange = batch.diagnosis()["launches"][-1]["ranks"][-1]["last_exchange"]
    return exchange["pass"] if exchange else 0


def namespaces():
    """A ring across two hosts, then a replica on the far one; their cable is cut. Needs root."""
    if os.geteuid() != 0:
        yield "two hosts", "skipped", "root is needed", None
        return
    with tiny_batch(6000) as (batch, expected), two_hosts() as (near, far):
        folder = batch.input.parent
        # As with sshd, what it starts on the far host outlives it.
        agent = folder / "ssh"
        enter = f"ip netns exec {far} setsid --wait unshare --uts"
        agent.write_text(f'#!/bin/sh\nshift\n{enter} sh -c "hostname far; $*"\n')
        agent.chmod(0o755)
        (folder / "hosts").write_text("localhost\n192.0.2.2\nlocalhost slots=2\n")
        environment = os.environ | {"OMPI_MCA_plm_rsh_agent": str(agent)}
        for what, shape in ("a ring", "--cards"), ("a replica", "--replicas"):
            options = ["--seed", 1, shape, 2, "--hostfile", folder / "hosts"]
            options += ["--deadline", DEADLINE]
            command = ["ip", "netns", "exec", near, DTRANS, *map(str, [*batch.command, *options])]
            with subprocess.Popen(command, env=environment) as supervisor:
                recorder = "0/1" if shape == "--cards" else "1/0"
                wait_for((batch.state / "recorders" / recorder).exists)
                wait_for(lambda: last_pass(batch) > 200)
                ip("-n", far, "link", "set", "cable", "down")
                supervisor.wait()
            wait_for(
                lambda: not subprocess.check_output(["ip", "netns", "pids", far]), 5 * DEADLINE
            )
            yield from figures_after(what, batch, expected, [("link", 1)])
            ip("-n", far, "link", "set", "cable", "up")
            batch.forget()
