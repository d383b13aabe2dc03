"""What the modelled accelerator is held to."""

import functools
import json
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import mean
from typing import Any

from published import (
    CODO,
    DFX,
    DFX_WATTS,
    DFX_WORKLOADS,
    EQUAL,
    V100_OVER_DFX,
    V100_WATTS,
    Workload,
    dfx_ms,
)

ROOT = Path(__file__).resolve().parents[1]

# With the host, and for the core alone.
TARGETS: dict[str, tuple[float | None, float | None]] = {
    "DFX's speed, on the worst of its 15 workloads": (6.3, 6),
    "DFX's speed, in mean latency": (9.8, 9),
    "DFX's speed in generation alone, at [32:32]": (None, None),
    "DFX's speed to the first token, at [32:32]": (None, None),
    "a V100's speed, in mean latency": (11.99, 11.99),
    "DFX's energy efficiency, at our pessimistic end": (5.22, 5.22),
    "a V100's energy efficiency, at our pessimistic end": (11.7, 11.7),
    "CODO's speed, on the worst of its three rows": (None, 4),
}

# The least tokens a second in generation at [32:32], with the host.
RATES: list[tuple[str, tuple[str, ...], float | None]] = [
    ("gpt2", (), 2800),
    ("gpt2-medium", (), None),
    ("gpt2-medium", ("--temp", "1", "--top-k", "40"), 1050),
    ("gpt2-medium", ("--temp", "1", "--top-p", "0.9"), 900),
]
MOST_MS = 35  # For GPT-2 medium at [32:32].


@functools.cache
def estimate(workload: Workload, *options: str, model: str = "gpt2-medium") -> Any:
    lengths = ["--prompt-tokens", str(workload[0]), "--new-tokens", str(workload[1])]
    command = [f"{ROOT}/build/dtrans", "estimate", f"{ROOT}/bench/models/{model}", *lengths]
    return json.loads(subprocess.check_output([*command, *options, "--json"]))


def end_to_end(workload: Workload, *options: str, model: str = "gpt2-medium") -> Any:
    return estimate(workload, *options, model=model)["end_to_end"]


def ratios_of(ours_for: Callable[[Workload], Any]) -> dict[str, float]:
    ours = [ours_for(workload) for workload in DFX_WORKLOADS]
    theirs = [dfx_ms(workload) for workload in DFX_WORKLOADS]
    gains = [ms / it["latency_ms"] for ms, it in zip(theirs, ours, strict=True)]
    speed = mean(theirs) / mean(it["latency_ms"] for it in ours)
    efficiency = DFX_WATTS * mean(theirs) / mean(it["energy_mj_range"][1] for it in ours)
    v100 = efficiency * V100_OVER_DFX * V100_WATTS / DFX_WATTS
    rows = zip(EQUAL, CODO.figures, strict=True)
    codo = min(it[0] / ours_for(workload)["latency_ms"] for workload, it in rows)
    _, first_ms, rate = DFX.figures[0]
    short = ours_for(EQUAL[0])
    phases = [short["decode_tokens_per_second"] / rate, first_ms / short["first_token_ms"]]
    figures = [min(gains), speed, *phases, speed * V100_OVER_DFX, efficiency, v100, codo]
    return dict(zip(TARGETS, figures, strict=True))


def claims() -> Iterator[tuple[str, float, float]]:
    """What each figure is, the figure, and the least that it may be."""
    columns = {"with the host": ratios_of(end_to_end), "core alone": ratios_of(estimate)}
    for column, (how, ratios) in enumerate(columns.items()):
        for what, figure in ratios.items():
            if least := TARGETS[what][column]:
                yield f"times {what}, {how}", figure, least
    yield f"{MOST_MS} ms over our time for [32:32]", MOST_MS / end_to_end(EQUAL[0])["latency_ms"], 1
    for model, options, least in RATES:
        if least:
            rate = end_to_end(EQUAL[0], *options, model=model)["decode_tokens_per_second"]
            yield " ".join(["tokens a second,", model, *options]), rate, least
