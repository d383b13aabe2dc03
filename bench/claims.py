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
TARGETS: dict[str, tuple[float | None, float]] = {
    "DFX's speed, on the worst of its 15 workloads": (6.3, 6),
    "DFX's speed, in mean latency": (9.8, 9),
    "a V100's speed, in mean latency": (11.99, 11.99),
    "DFX's energy efficiency, at our pessimistic end": (5.22, 5.22),
    "a V100's energy efficiency, at our pessimistic end": (11.7, 11.7),
    "CODO's speed, on the worst of its three rows": (None, 4),
}


@functools.cache
def estimate(workload: Workload, *options: str, model: str = "gpt2-medium") -> Any:
    lengths = ["--prompt-tokens", str(workload[0]), "--new-tokens", str(workload[1])]
    command = [f"{ROOT}/build/dtrans", "estimate", f"{ROOT}/bench/models/{model}", *lengths]
    return json.loads(subprocess.check_output([*command, *options, "--json"]))


def end_to_end(workload: Workload, *options: str) -> Any:
    return estimate(workload, *options)["end_to_end"]


def ratios_of(ours_for: Callable[[Workload], Any]) -> dict[str, float]:
    ours = [ours_for(workload) for workload in DFX_WORKLOADS]
    theirs = [dfx_ms(workload) for workload in DFX_WORKLOADS]
    gains = [ms / it["latency_ms"] for ms, it in zip(theirs, ours, strict=True)]
    speed = mean(theirs) / mean(it["latency_ms"] for it in ours)
    efficiency = DFX_WATTS * mean(theirs) / mean(it["energy_mj_range"][1] for it in ours)
    v100 = efficiency * V100_OVER_DFX * V100_WATTS / DFX_WATTS
    rows = zip(EQUAL, CODO.figures, strict=True)
    codo = min(it[0] / ours_for(workload)["latency_ms"] for workload, it in rows)
    figures = [min(gains), speed, speed * V100_OVER_DFX, efficiency, v100, codo]
    return dict(zip(TARGETS, figures, strict=True))


def claims() -> Iterator[tuple[str, float, float]]:
    """Each ratio, what it is, and the least that it may be."""
    columns = {"with the host": ratios_of(end_to_end), "core alone": ratios_of(estimate)}
    for column, (how, ratios) in enumerate(columns.items()):
        for what, figure in ratios.items():
            if least := TARGETS[what][column]:
                yield f"{what}, {how}", figure, least
