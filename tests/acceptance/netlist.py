"""The netlist that Yosys makes for the ecp5 core, simulated in place of the RTL."""

import json
import os
import re
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

from running import unit_tests, verdict

from harness import DTRANS, ROOT, yosys

MODELS = ROOT / "tests/hw/netlist"
MODEL_OF = {"DP16KD": "block_ram", "MULT18X18D": "multiplier"}
PINS = {"CLKA", "A", "B", "P", "SIGNEDA", "SIGNEDB"}
PINS |= {pin + port for pin in ["CE", "WE", "RST", "AD", "DI", "DO"] for port in "AB"}

# Yosys lays an array of ports out with its first element on top.
WRAPPER = """
module dtrans_core import dtrans_hardware_pkg::*, dtrans_axi_pkg::*; (
    input logic clk_i, rst_ni, input lite_request_t control_i, output lite_response_t control_o,
    output read_request_t read_o[Lanes], input read_response_t read_i[Lanes],
    input beat_t [Lanes-1:0] read_data_i, output beat_t [Lanes-1:0] write_data_o,
    output write_request_t write_o[Lanes], input write_response_t write_i[Lanes],
    output ring_out_t ring_o, input ring_in_t ring_i);
  netlist u_netlist (
      .clk_i, .rst_ni, .control_i, .control_o, .read_data_i, .write_data_o, .ring_o, .ring_i,
      .read_o({read_o[0], read_o[1]}), .read_i({read_i[0], read_i[1]}),
      .write_o({write_o[0], write_o[1]}), .write_i({write_i[0], write_i[1]}));
endmodule
"""


def use_model(cell):
    """Turns a cell that Yosys cannot simulate into one of ours."""
    buses = defaultdict(dict)
    for pin, (bit,) in cell["connections"].items():
        name, index = re.fullmatch(r"(\D+)(\d*)", pin).groups()
        buses[name][int(index or 0)] = bit
    given = cell["parameters"]
    assert all(given.get(f"REGMODE_{port}", "NOREG") == "NOREG" for port in "AB")
    contents = [given[key] for key in sorted(given, reverse=True) if key.startswith("INITVAL")]
    cell["type"] = MODEL_OF[cell["type"]]
    cell["connections"] = {
        name: [bits[index] for index in sorted(bits)]
        for name, bits in buses.items()
        if name in PINS
    }
    cell["parameters"] = {key: value for key, value in given.items() if "DATA_WIDTH" in key}
    if "1" in "".join(contents):
        cell["parameters"]["INITVAL"] = "".join(contents).replace("x", "0")
    del cell["port_directions"]


def write_simulable(folder):
    """From netlist.json to netlist.sv. The other cells are simulated by Yosys's own models."""
    core = json.loads((folder / "netlist.json").read_bytes())["modules"]["dtrans_core"]
    for cell in core["cells"].values():
        if cell["type"] in MODEL_OF:
            use_model(cell)
    (folder / "modelled.json").write_text(json.dumps({"modules": {"netlist": core}}))
    yosys(
        folder,
        "read_json modelled.json; read_verilog -nowb -DNO_INCLUDES +/lattice/cells_sim_ecp5.v; "
        "hierarchy -top netlist; proc; flatten -wb; "
        "opt_expr -fine; opt_dff; opt_clean -purge; splitnets; rename -hide w:* x:* %d; "
        "select netlist; write_verilog -selected -noattr netlist.v",
    )
    models = [file.read_text() for file in sorted(MODELS.iterdir())]
    (folder / "netlist.sv").write_text(
        "".join([*models, (folder / "netlist.v").read_text(), WRAPPER])
    )


def netlist():
    """Yosys's netlist for ecp5, simulated, against the CPU and the RTL's cycles."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run([DTRANS, "export", "--hw", "ecp5", "-o", folder], check=True)
        yosys(
            folder,
            "read_slang --ignore-assertions -F rtl/dtrans_core.f --top dtrans_core; "
            "synth_ecp5 -top dtrans_core -run :check; blackbox =A:whitebox; opt_clean -purge; "
            "write_json netlist.json",
        )
        write_simulable(folder)
        environment = os.environ | {"DTRANS_NETLIST": str(folder / "netlist.sv")}
        (test,) = unit_tests("AcceptanceNetlist*", env=environment)
    yield verdict("the netlist's logits and cycles", "failures" not in test and "cycles" in test)
