"""The boards' cores through Yosys and nextpnr, and the model of their resources beside them."""

import json
import re
import subprocess
import tempfile
from pathlib import Path

from running import dtrans

from harness import DATA, DTRANS, ROOT, yosys

KINDS = ["lut", "ff", "dsp", "bram", "uram"]
DFX_LUTS = 520_000
MOST_LUTS = 600_000

# A LUT and its wire take about 0.45 ns, so this many fit 4 ns beside a register and a carry chain.
MOST_LEVELS = 7

# Nothing in src/fpga/synthesis/resource_model.cpp was measured on these.
HELD_OUT = [
    (
        "u280",
        {
            "lanes": 8,
            "channels": 8,
            "beat_bytes": 32,
            "token_rows": 8,
            "tile_tokens": 64,
            "finish_width": 4,
            "double_int4": "false",  # It needs beats of 64 bytes.
        },
    ),
    (
        "kv260",
        {"lanes": 2, "beat_bytes": 64, "token_rows": 16, "finish_width": 2, "queue_bytes": 131072},
    ),
]


def varied(folder, board, changes):
    text = (ROOT / f"hw/boards/{board}.toml").read_text()
    for key, value in changes.items():
        text = re.sub(rf"(?m)^{key} = .*", f"{key} = {value}", text)
    file = Path(folder, "varied.toml")
    file.write_text(text)
    return file


def counts(report):
    return {kind: report[kind] for kind in KINDS}


def synthesise_board(board):
    report = dtrans("synth", "--hw", board)
    most = 0.6 if board in ["u280", "u55c"] else 1
    fits = all(report[kind] <= most * report["available"][kind] for kind in KINDS)
    yield board, counts(report), f"{most:.0%} of {report['available']}", fits
    if board in ["u55c-wide", "u250", "ypcb"]:
        yield "beside what its platform takes", report["reserved"], "fits", report["fits"]
    if board == "u55c-wide":
        for kind, limit in [("lut", 850_000), ("dsp", 6800)]:
            yield f"its {kind}", report[kind], limit, report[kind] <= limit
    if board == "u280":
        yield "its LUTs", report["lut"], MOST_LUTS, report["lut"] <= MOST_LUTS
        yield "its largest fan-out", report["largest_fan_out"], "none", True
    if board in ["u280", "u55c", "kv260"]:
        path = report["deepest_path"]
        yield "its deepest path", path, f"{MOST_LEVELS} levels", path["levels"] <= MOST_LEVELS
    if board == "ecp5":
        yield "its routed clock", f"{report['fmax_mhz']:.1f} MHz", "75", report["fmax_mhz"] >= 75


def beside_dfx():
    """DFX runs only GPT-2, so this core has no optional unit."""
    count = dtrans("synth", "--hw", DATA / "stored/version2_u280.toml")["lut"]
    yield "LUTs of u280 with no optional unit", count, f"DFX's {DFX_LUTS}", count <= DFX_LUTS


def boards():
    """Each board's resources, deepest path and fan-out, and ecp5's routed clock."""
    names = ["u280", "u55c", "u55c-wide", "u250", "kv260", "ypcb", "ecp5"]
    parts = {board: synthesise_board(board) for board in names}
    return parts | {"beside_dfx": beside_dfx()}


def area_scaling():
    """The epilogue's logic for two widths. No parameter of a core follows the context."""
    logic = []
    with tempfile.TemporaryDirectory() as folder:
        for width in 1024, 4096:
            hardware = varied(folder, "kv260", {"width": width, "feed_forward": 7 * width // 2})
            report = dtrans("synth", "--hw", hardware, "--unit", "epilogue")
            logic.append((report["lut"] - report["memory_lut"], report["ff"], report["dsp"]))
    change = max(abs(wide / narrow - 1) for narrow, wide in zip(*logic, strict=True))
    yield (
        "LUTs, registers and DSPs at 1024 and 4096",
        f"{change:.1%}: {logic}",
        "under 5%",
        change < 0.05,
    )


def model_resources(board, changes):
    workload = [DATA / "models/llama", "--prompt-tokens", 1, "--new-tokens", 1]
    with tempfile.TemporaryDirectory() as folder:
        hardware = varied(folder, board, changes)
        counted = counts(dtrans("synth", "--hw", hardware, "--no-route"))
        modelled = dtrans("estimate", *workload, "--hw", hardware)["resources"]
    worst = max(abs(modelled[k] - counted[k]) / max(counted[k], 1) for k in KINDS)
    yield f"{board} {changes}", f"{worst:.1%}: {modelled}, {counted}", "10%", worst <= 0.1


def resource_model():
    """`estimate`'s resources beside Yosys's, for the boards and for cores that were held out."""
    parts = {board: model_resources(board, {}) for board in ["u280", "kv260", "ypcb", "ecp5"]}
    return parts | {f"held_out_{it}": model_resources(it, changes) for it, changes in HELD_OUT}


def luts_of(units):
    found = {}
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([DTRANS, "export", "-o", folder], capture_output=True, check=True)
        for unit in units:
            yosys(
                folder,
                f"read_slang --ignore-assertions --top {unit} -F rtl/dtrans_core.f; "
                f"synth_xilinx -family xcup -flatten -noiopad -noclkbuf -nodsp -nowidelut "
                f"-top {unit}; tee -q -o stat.json stat -json",
            )
            design = json.loads(Path(folder, "stat.json").read_bytes())["design"]
            found[unit] = sum(
                count * (8 if cell.startswith("RAM") else cell.startswith(("LUT", "INV", "SRL")))
                for cell, count in design["num_cells_by_type"].items()
            )
    return found


def luts():
    """The arithmetic beside one lane's array, without DSPs."""
    found = luts_of(["dtrans_lane_sum", "dtrans_lane_score", "dtrans_lane_softmax"])
    total = sum(found.values())
    yield "LUTs a lane of 4 token rows", f"{total}: {found}", "at most 4000", total <= 4000
