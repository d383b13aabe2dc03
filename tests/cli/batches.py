"""Files of requests, and the processes that run them."""

import json
import random
import shutil
import subprocess
import time
from pathlib import Path

from harness import DTRANS, as_json

# What `diagnose` must call each injected fault.
DIAGNOSES = {
    kind: kind for kind in ["crash", "hang", "slow", "hot", "link", "corrected", "uncorrected"]
}
DIAGNOSES |= {"garble": "link", "bus": "device", "flip": "corruption", "miscompute": "corruption"}


def wait_for(look, seconds=60):
    """Returns the first thing that `look` finds."""
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.005)
    return found


def make_requests(count, most_tokens=12):
    generator = random.Random(count)
    return [
        {
            "id": generator.choice([index, f'r"{index}\xe9']),
            "prompt": "the other thing " * generator.randrange(9),
            "max_tokens": generator.randrange(most_tokens),
        }
        | generator.choice(
            [{}, {"temp": 1.5, "seed": index}, {"temp": 1, "top_k": 9, "top_p": 0.9}]
        )
        for index in range(count)
    ]


class Batch:
    def __init__(self, model, folder):
        self.model = model
        self.input, self.output = folder / "in put.jsonl", folder / "r\xe9sults.jsonl"
        self.state = folder / "r\xe9sults.jsonl.state"
        self.command = ["batch", model, "-i", self.input, "-o", self.output]

    def write(self, requests):
        self.input.write_text("".join(json.dumps(request) + "\n" for request in requests))

    def results(self):
        return [json.loads(line) for line in self.output.read_bytes().splitlines()]

    def afresh(self, *options):
        shutil.rmtree(self.state, ignore_errors=True)
        as_json(*self.command, "--overwrite", *options)
        return self.results()

    def forget(self):
        shutil.rmtree(self.state)
        self.output.unlink()

    def start(self, *options, env=None):
        """Returns once it has made more tokens, or has ended."""
        journal = self.state / "journal"
        enough = (journal.stat().st_size if journal.exists() else 0) + 2000
        process = subprocess.Popen(
            [DTRANS, *map(str, [*self.command, *options])], stderr=subprocess.PIPE, env=env
        )
        while process.poll() is None and not (journal.exists() and journal.stat().st_size > enough):
            time.sleep(0.001)
        return process

    def diagnosis(self):
        return as_json("diagnose", self.output)

    def blamed(self):
        return [(it["kind"], it["card"]) for it in self.diagnosis()["incidents"]]

    def injected(self):
        return [(DIAGNOSES[it["kind"]], it["card"]) for it in self.diagnosis()["injections"]]

    def processes(self):
        """The command line of each mpirun and rank of this batch, by its id."""
        mark = bytes(self.state).hex()
        found = {}
        for file in Path("/proc").glob("[0-9]*/cmdline"):
            try:
                command = file.read_text(errors="replace")
            except OSError:
                continue
            if mark in command:
                found[int(file.parent.name)] = command.split("\0")
        return found

    def ranks(self):
        """The process of each card."""
        return {
            int(command[2].removeprefix("card")): process
            for process, command in self.processes().items()
            if command[1] == "rank" and command[2].startswith("card")
        }
