"""What the modelled accelerator is held to."""

import functools
import json
import subprocess
from collections.abc import Iterator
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


@functools.cache
def estimate(workload: Workload, *options: str, model: str = "gpt2-medium") -> Any:
    lengths = ["--prompt-tokens", str(workload[0]), "--new-tokens", str(workload[1])]
    command = [f"{ROOT}/build/dtrans", "estimate", f"{ROOT}/bench/models/{model}", *lengths]
    return json.loads(subprocess.check_output([*command, *options, "--json"]))


def claims() -> Iterator[tuple[str, float, float]]:
    """Each ratio, what it is, and the least that it may be."""
    ours = [estimate(workload) for workload in DFX_WORKLOADS]
    theirs = [dfx_ms(workload) for workload in DFX_WORKLOADS]
    gains = [ms / it["latency_ms"] for ms, it in zip(theirs, ours, strict=True)]
    speed = mean(theirs) / mean(it["latency_ms"] for it in ours)
    efficiency = DFX_WATTS * mean(theirs) / mean(it["energy_mj_range"][1] for it in ours)
    yield "DFX's speed, on the worst of its 15 workloads", min(gains), 6
    yield "DFX's speed, in mean latency", speed, 9
    yield "a V100's speed, in mean latency", speed * V100_OVER_DFX, 11.99
    yield "DFX's energy efficiency, at our pessimistic end", efficiency, 5.22
    v100 = efficiency * V100_OVER_DFX * V100_WATTS / DFX_WATTS
    yield "a V100's energy efficiency, at our pessimistic end", v100, 11.7
    rows = zip(EQUAL, CODO.figures, strict=True)
    yield (
        "CODO's speed, on the worst of its three rows",
        min(it[0] / estimate(workload)["latency_ms"] for workload, it in rows),
        4,
    )
