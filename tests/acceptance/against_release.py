"""This build's speed beside the first release's, in the same run.

One timing on a shared machine is off by far more than 5%, but two short ones back to back drift
together. So a figure is the median of the ratios of many such pairs, and the time that is left
after the first few goes to the cases whose verdict is still in doubt.
"""

import json
import math
import os
import shutil
import subprocess
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

from running import GPT2, SMOLLM, passes

from harness import BUILD, DTRANS, ROOT
from release_build import COMMIT

HOME = Path(os.environ["DTRANS_TOOLS"]) / f"release-{COMMIT[:7]}"
NO_RELEASE = "the release", "skipped", f"commit {COMMIT[:7]} or $DTRANS_RELEASE is needed", None
LEAST_RATIO = 0.95
FEWEST_PAIRS, SECONDS = 6, 270
LENGTHS = ["--prompt-tokens", 256, "--new-tokens", 32, "--repeats", 1]


def build_release():
    binary = HOME / "source/build/dtrans"
    if not binary.exists():
        source = HOME / "source"
        shutil.rmtree(source, ignore_errors=True)
        subprocess.run(["git", "clone", "--quiet", "--no-checkout", ROOT, source], check=True)
        subprocess.run(["git", "checkout", "--quiet", "--detach", COMMIT], cwd=source, check=True)
        subprocess.run([source / "scripts/build"], check=True)
    return binary


def ask(binary, *arguments, **options):
    command = [binary, *map(str, arguments), "--json"]
    result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def compile_for_both(release, model, dtype, folder):
    """Each gets a file in its own format. int4 weights are slow to make, so they are shared."""
    theirs, ours = (folder / f"{Path(model).name}.{dtype}.{who}" for who in ["theirs", "ours"])
    cache = os.environ | {"DTRANS_CACHE": str(HOME / "cache")}
    ask(release, "compile", model, "--dtype", dtype, "-o", theirs, env=cache)
    ask(DTRANS, "compile", theirs if dtype == "int4" else model, "--dtype", dtype, "-o", ours)
    return [(DTRANS, ours), (release, theirs)]


def time_bench(binary, file):
    rates = ask(binary, "bench", file, *LENGTHS)
    return {
        "prompt": rates["prefill_tokens_per_second"],
        "generation": rates["decode_tokens_per_second"],
    }


def time_batch(binary, file):
    with tempfile.TemporaryDirectory() as folder:
        requests = Path(folder, "requests.jsonl")
        # No two start alike, so sharing a prefix gains nothing here.
        prompts = [f"{number} reasons why the town by the sea was" for number in range(10, 26)]
        requests.write_text("".join(json.dumps({"prompt": it}) + "\n" for it in prompts))
        summary = ask(binary, "batch", file, "-i", requests, "-o", Path(folder, "out"), "-n", 24)
    return {"16 requests": summary["new_tokens"] / summary["seconds"]}


def bounds_of_median(values):
    """The sign test's 95% confidence interval, which assumes nothing about the noise."""
    count, outside = len(values), 0
    while sum(math.comb(count, k) for k in range(outside + 2)) <= 0.025 * 2**count:
        outside += 1
    ordered = sorted(values)
    return ordered[outside], ordered[-1 - outside]


class Case:
    def __init__(self, name, measure, contestants):
        self.name, self.measure, self.contestants = name, measure, contestants
        self.pairs = 0
        self.rates = defaultdict(list)  # For each phase, pairs of our rate and the release's.

    def time_a_pair(self):
        order = -1 if self.pairs % 2 else 1  # Whichever runs second finds warmer caches.
        ours, theirs = [self.measure(*it) for it in self.contestants[::order]][::order]
        for phase in ours:
            self.rates[phase].append((ours[phase], theirs[phase]))
        self.pairs += 1

    def ratios(self, phase):
        return [ours / theirs for ours, theirs in self.rates[phase]]

    def is_in_doubt(self):
        bounds = [bounds_of_median(self.ratios(phase)) for phase in self.rates]
        return any(low < LEAST_RATIO <= high for low, high in bounds)

    def figures(self):
        for phase, rates in self.rates.items():
            ratio = median(self.ratios(phase))
            low, high = bounds_of_median(self.ratios(phase))
            ours, theirs = map(median, zip(*rates, strict=True))
            figure = (
                f"{ratio:.3f} times the release ({low:.3f} to {high:.3f}, {self.pairs} pairs): "
                f"{ours:.0f} and {theirs:.0f} tokens a second"
            )
            yield f"{self.name}, {phase}", figure, f"at least {LEAST_RATIO}", ratio >= LEAST_RATIO


def find_release():
    """$DTRANS_RELEASE, or else a build of it, or else None."""
    named = os.environ.get("DTRANS_RELEASE")
    if not named and not passes("git", "cat-file", "-e", COMMIT):
        return None
    release = Path(named) if named else build_release()
    assert not release.samefile(DTRANS), "$DTRANS_RELEASE is the build under test"
    return release


def time_first_token(binary, file):
    """From the start of the process. Also returns its peak of resident memory."""
    command = ["/usr/bin/time", "--format=%M", binary, "run", file, "-p", "Hello", "-n", "16"]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.read(1)
        seconds = time.perf_counter() - start
        return 1000 * seconds, int(process.communicate()[1].split()[-1]) / 1024


def first_token():
    """What guarding a `.dtrans` file costs: the first token and memory, beside the release's."""
    if not (release := find_release()):
        yield NO_RELEASE
        return
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        for model in GPT2, SMOLLM:
            contestants = compile_for_both(release, model, "int8", Path(folder))
            orders = [1, -1] * 10
            pairs = [[time_first_token(*it) for it in contestants[::by]][::by] for by in orders]
            for index, what in enumerate(["ms to the first token", "peak MiB"]):
                ratio = median(ours[index] / theirs[index] for ours, theirs in pairs)
                ours, theirs = (median(pair[who][index] for pair in pairs) for who in [0, 1])
                figure = f"{ratio:.2f} times the release: {ours:.0f} and {theirs:.0f}"
                yield f"{model}, {what}", figure, "at most 1.2", ratio <= 1.2


def against_release():
    """`bench` and `batch` beside the first release."""
    if not (release := find_release()):
        yield NO_RELEASE
        return

    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        cases = []
        for model in GPT2, SMOLLM:
            for dtype in "int8", "int4", "f16":
                contestants = compile_for_both(release, model, dtype, Path(folder))
                cases.append(Case(f"{model}, {dtype}", time_bench, contestants))
                if (model, dtype) == (GPT2, "int8"):
                    cases.append(Case(f"{model}, {dtype}", time_batch, contestants))
        deadline = time.monotonic() + SECONDS
        for _ in range(FEWEST_PAIRS):
            for case in cases:
                case.time_a_pair()
        while time.monotonic() < deadline and (doubtful := [*filter(Case.is_in_doubt, cases)]):
            min(doubtful, key=lambda case: case.pairs).time_a_pair()
    for case in cases:
        yield from case.figures()


def simulator():
    """A whole run of GPT-2 on the u280 RTL, with its loading, beside the release's."""
    if not (release := find_release()):
        yield NO_RELEASE
        return

    def run(binary, file, tokens=8):
        start = time.perf_counter()
        cache = os.environ | {"DTRANS_CACHE": str(HOME / "cache")} if binary == release else None
        result = ask(binary, "run", file, "--device", "rtl", "-p", "Hello", "-n", tokens, env=cache)
        card = result["accelerator"]
        return time.perf_counter() - start, card["prefill_cycles"] + card["decode_cycles"]

    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        contestants = compile_for_both(release, GPT2, "int8", Path(folder))
        for contestant in contestants:
            run(*contestant, tokens=1)  # Builds its simulator.
        pairs = [[run(*it) for it in contestants[::by]][::by] for by in [1, -1, 1, -1, 1]]
    ratio = median(theirs[0] / ours[0] for ours, theirs in pairs)
    ours, theirs = (median(pair[who][1] / pair[who][0] for pair in pairs) for who in [0, 1])
    figure = f"{ratio:.2f} times the release: {ours:.0f} and {theirs:.0f} cycles a second"
    yield "the simulator's speed", figure, "at least 2", ratio >= 2
