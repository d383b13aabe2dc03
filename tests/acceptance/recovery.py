"""What batching gains and what failures cost, for GPT-2 124M on the CPU."""

import contextlib
import os
import random
import signal
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import mean, median

from faults import events, launch
from running import GPT2, dtrans, unit_tests

from batches import Batch, wait_for

TEXT = "Once upon a time there was a small town by the sea where nobody ever locked a door"


@contextlib.contextmanager
def gpt2_batch(count, lengths=(32, 96)):
    generator = random.Random(1)
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "gpt2.dtrans")
        dtrans("compile", GPT2, "-o", model)
        batch = Batch(model, Path(folder))
        batch.write(
            {
                "prompt": " ".join(TEXT.split()[: generator.randint(6, 18)]),
                "max_tokens": generator.randint(*lengths),
            }
            for _ in range(count)
        )
        yield batch


def rate_of(batch, *options):
    summary = dtrans(*batch.command, *options)
    batch.forget()
    return summary["new_tokens"] / summary["seconds"]


def batching():
    """Sixteen requests together beside one alone, and the journal's and the recorder's share."""
    with gpt2_batch(16, (128, 128)) as many, gpt2_batch(2, (128, 128)) as few:
        rounds = [(rate_of(many), rate_of(few, "--batch-size", 1)) for _ in range(5)]
        gain = median(together / alone for together, alone in rounds)
        rates = ", ".join(f"{median(it):.0f}" for it in zip(*rounds, strict=True))
        yield "16 together over one alone", f"{gain:.2f}: {rates} tokens a second", "5", gain >= 5

        (test,) = unit_tests("AcceptanceBookkeeping*")
        share = float(test["seconds_a_pass"]) * median(together for together, _ in rounds) / 16
        yield "the journal and the recorder", f"{share:.3%} of a pass", "under 2%", share < 0.02


def recovery():
    """Two cards, of which one is killed every 30 seconds, beside the same run undisturbed."""
    with gpt2_batch(20_000) as batch:
        options = ["--cards", 2]
        waits, shares = [], []
        journal = batch.state / "journal"

        def tokens_in_half_a_minute(card):
            start, before = time.monotonic(), journal.stat().st_size
            if card is not None:
                recovered = len(events(batch, "recovered"))
                os.kill(batch.ranks()[card], signal.SIGKILL)
                wait_for(lambda: len(events(batch, "recovered")) > recovered)
                waits.append(time.monotonic() - start)
            time.sleep(30 - (time.monotonic() - start))
            return journal.stat().st_size - before

        with batch.start(*options) as supervisor:
            time.sleep(5)
            # In turns, since the machine's own speed drifts.
            for turn in range(3):
                shares.append(tokens_in_half_a_minute(turn % 2) / tokens_in_half_a_minute(None))
            supervisor.terminate()
    shown = ", ".join(f"{share:.1%}" for share in shares)
    yield (
        "from a kill to the next token",
        f"{max(waits):.2f} s at most, {mean(waits):.2f} on average",
        "under 2 s",
        max(waits) < 2,
    )
    yield (
        "throughput with a kill every 30 s",
        f"{mean(shares):.1%}: {shown}",
        "93%",
        mean(shares) >= 0.93,
    )


def stragglers():
    """Ten minutes beside other work that comes and goes, and then a card at half speed."""
    generator = random.Random(1)
    with gpt2_batch(20_000) as batch:
        with launch(
            batch, "--cards", 2, "--replicas", 2, "--inject", "slow,every=600"
        ) as supervisor:
            end = time.monotonic() + 600
            while time.monotonic() < end:
                burst = ["dd", "if=/dev/zero", "of=/dev/null", "bs=64M"]
                subprocess.run(["timeout", str(generator.uniform(1, 15)), *burst], check=False)
                time.sleep(generator.uniform(0, 10))
            wait_for(lambda: events(batch, "injected"))
            time.sleep(15)
            supervisor.terminate()
        (injected,) = events(batch, "injected")
        flags = [(it["card"], it["time"] - injected["time"]) for it in events(batch, "incident")]
    false = [flag for flag in flags if flag[0] != injected["card"] or flag[1] < 0]
    seconds = min((after for card, after in flags if (card, after) not in false), default=99)
    yield "healthy cards flagged", false or 0, 0, not false
    yield "a card at half speed is flagged after", f"{seconds:.1f} s", "10 s", seconds <= 10
