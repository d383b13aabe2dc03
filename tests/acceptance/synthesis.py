"""The core's units through Yosys, for UltraScale+."""

import functools
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from harness import DTRANS

YOSYS = os.environ.get("YOSYS", "yosys")
SKIPPED = ("synthesis", "skipped", "Yosys with read_slang is needed", None)

# A LUT and its wire take about 0.45 ns, so this many fit 4 ns beside a register and a carry chain.
MOST_LEVELS = 7
LOGIC = ("LUT", "INV", "MUXF", "CARRY")
LUTS_OF_MEMORY = {"RAM32M": 4, "RAM64M": 4, "RAM32M16": 8, "RAM64M8": 8, "RAM32X16DR8": 8}
LUTS_OF_MEMORY |= {"RAM64X1D": 2, "RAM128X1D": 4, "RAM256X1D": 8, "RAM64X8SW": 8}

UNITS = [
    "lane",
    "finish",
    "dispatcher",
    "activation_buffer",
    "planner",
    "instruction_queue",
    "fetcher",
    "store_unit",
    "registers",
    "supervisor",
    "counters",
]


def has_yosys():
    try:
        return b"--top" in subprocess.check_output([YOSYS, "-p", "help read_slang"])
    except (OSError, subprocess.CalledProcessError):
        return False


def synthesise(unit, hardware="u280", options=""):
    """The flat netlist of one module."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            [DTRANS, "export", "--hw", hardware, "-o", folder], capture_output=True, check=True
        )
        script = (
            f"read_slang --ignore-assertions --top {unit} -F rtl/dtrans_core.f; "
            f"synth_xilinx -family xcup -uram -flatten -noiopad -noclkbuf {options} -top {unit}; "
            "write_json netlist.json"
        )
        subprocess.run(
            [YOSYS, "-q", "-w", "Resizing cell port", "-p", script], cwd=folder, check=True
        )
        return json.loads(Path(folder, "netlist.json").read_bytes())["modules"][unit]


def resources(netlist):
    cells = Counter(cell["type"] for cell in netlist["cells"].values())

    def count(*prefixes):
        return sum(number for name, number in cells.items() if name.startswith(prefixes))

    return {
        "lut": count("LUT", "INV", "SRL")
        + sum(cells[n] * luts for n, luts in LUTS_OF_MEMORY.items()),
        "ff": count("FD"),
        "dsp": count("DSP"),
        "bram": count("RAMB36") + count("RAMB18") / 2,
        "uram": count("URAM"),
    }


def deepest_path(netlist):
    """The most LUTs between two registers. Reading a LUT memory counts as one."""
    drivers = {}
    for cell in netlist["cells"].values():
        kind = cell["type"]
        if not kind.startswith(LOGIC) and kind not in LUTS_OF_MEMORY:
            continue
        pins = {"input": [], "output": []}
        for port, bits in cell["connections"].items():
            direction = cell["port_directions"][port]
            if kind.startswith(LOGIC) or direction == "output" or port.startswith(("ADDR", "DPRA")):
                pins[direction] += bits
        level = 0 if kind.startswith(("MUXF", "CARRY", "INV")) else 1
        drivers |= dict.fromkeys(pins["output"], (level, pins["input"]))

    @functools.cache
    def depth(bit):
        level, inputs = drivers.get(bit, (0, []))
        return level + max(map(depth, inputs), default=0)

    sys.setrecursionlimit(10_000)
    return max(map(depth, drivers), default=0)


def units():
    """Resources and deepest logic: u280's units, and a whole kv260 for the paths between."""
    if not has_yosys():
        yield SKIPPED
        return
    for unit, hardware in [*((unit, "u280") for unit in UNITS), ("dtrans_core", "kv260")]:
        netlist = synthesise(unit, hardware, "-abc9 -nowidelut")
        levels = deepest_path(netlist)
        figure = f"{levels} levels, {resources(netlist)}"
        yield (
            f"{unit} of {hardware}",
            figure,
            f"at most {MOST_LEVELS} levels",
            levels <= MOST_LEVELS,
        )


def luts():
    """The arithmetic beside one lane's array."""
    if not has_yosys():
        yield SKIPPED
        return
    counts = {
        unit: resources(synthesise(unit, options="-nodsp -nowidelut"))["lut"]
        for unit in ["lane_sum", "lane_score", "lane_softmax"]
    }
    total = sum(counts.values())
    yield "LUTs a lane of 4 token rows", f"{total}: {counts}", "at most 4000", total <= 4000
