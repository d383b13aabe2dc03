"""In Yosys's netlist, placed by floorplan.tcl, whatever crosses dies joins two registers."""

import json
import re
from collections import Counter, defaultdict
from typing import NamedTuple

import pytest

from harness import dtrans, yosys
from mock_vitis import run_tcl

WIRES_BETWEEN_DIES = 23_040
HBM_DIE, MIDDLE_DIE = 0, 1

# Each lies whole on one die, so its pins are all that matters. No pin counts as a register.
UNITS = """reset_stretcher registers instruction_queue planner fetcher dispatcher activation_buffer
epilogue store_unit supervisor counters lane lane_port ring""".split()  # noqa: SIM905


class Pin(NamedTuple):
    name: str
    die: int
    is_register: bool


def netlist_of(folder):
    script = "read_slang --ignore-assertions -F rtl/dtrans_core.f --top dtrans_core"
    for unit in UNITS:
        (file,) = folder.glob(f"rtl/*/dtrans_{unit}.sv")
        file.write_text(file.read_text().split("\n);")[0] + "\n);\nendmodule\n")
        script += f" --blackboxed-module dtrans_{unit}"
    script += "; opt_clean; write_json netlist.json"
    yosys(folder, script)
    return json.loads((folder / "netlist.json").read_bytes())["modules"]["dtrans_core"]


def floorplan_of(folder):
    """From an instance's name in Yosys to its die. The little logic between units is central."""
    commands = run_tcl(folder, "floorplan.tcl")
    placed = [(int(it[1][-1]), re.compile(it[2])) for it in commands if it[0].startswith("add_cel")]

    def die_of(name):
        if name.startswith("$"):
            return MIDDLE_DIE
        path = "top/u_core/" + re.sub(r"\b(u_\w+)\.", r"\1/", name)
        (die,) = {die for die, pattern in placed if pattern.fullmatch(path)}
        return die

    return die_of


def pins_of(netlist, die_of):
    """Each net's driver, and its loads."""
    registers = {
        bit: name.removesuffix(".data_q")
        for name, net in netlist["netnames"].items()
        if name.endswith(".u_register.data_q")
        for bit in net["bits"]
    }
    drivers, loads = {}, defaultdict(set)

    def connect(pin, bits, drives):
        for bit in bits:
            if drives:
                drivers[bit] = pin
            else:
                loads[bit].add(pin)

    for name, port in netlist["ports"].items():
        die = HBM_DIE if name.startswith(("read", "write")) else MIDDLE_DIE
        if name != "clk_i":
            connect(Pin(name, die, False), port["bits"], port["direction"] == "input")
    for name, cell in netlist["cells"].items():
        is_register = cell["type"] == "$dff"
        owner = name if cell["type"].startswith("dtrans_") else "$logic"
        if is_register:
            owner = registers.get(cell["connections"]["Q"][0], owner)
        pin = Pin(owner, die_of(owner), is_register)
        for port, bits in cell["connections"].items():
            connect(pin, bits, cell["port_directions"][port] == "output")
    return drivers, loads


def crossings_of(folder):
    """How many wires go from each pin to each on another die."""
    drivers, loads = pins_of(netlist_of(folder), floorplan_of(folder))
    return Counter(
        (driver, load)
        for bit, driver in drivers.items()
        for load in loads[bit]
        if load.die != driver.die
    )


def unregistered(crossings):
    return {
        f"{driver.name} to {load.name}"
        for driver, load in crossings
        if not (driver.is_register and load.is_register and abs(driver.die - load.die) == 1)
    }


def export(hardware, folder):
    assert dtrans("export", "--hw", hardware, "-o", folder).returncode == 0
    return folder


@pytest.mark.parametrize("hardware", ["u280", "u55c"])
def test_every_signal_between_dies_goes_from_a_register_to_a_register(hardware, tmp_path):
    crossings = crossings_of(export(hardware, tmp_path))
    assert unregistered(crossings) == set()
    wires = Counter()
    for (driver, load), count in crossings.items():
        wires[min(driver.die, load.die)] += count
    # Twenty lanes lie above the first die, and twelve above the second. A beat is 512 bits.
    assert 20 * 512 < wires[0] < WIRES_BETWEEN_DIES
    assert 12 * 512 < wires[1] < WIRES_BETWEEN_DIES


@pytest.mark.parametrize(
    ("file", "old", "new", "culprit"),
    [
        ("rtl/lane/dtrans_lanes.sv", "(lane_beat),\n", "(port_beat),\n", "u_port to "),
        ("rtl/lane/dtrans_lanes.sv", "(resets[i/4])", "(rst_i)", "u_reset to "),
        ("floorplan.tcl", "{($stage + 1) / 2}", "{$stage / 2 + 1}", "u_port to "),
    ],
)
def test_a_planted_crossing_is_found(tmp_path, file, old, new, culprit):
    source = export("u280", tmp_path) / file
    assert source.read_text().count(old) == 1
    source.write_text(source.read_text().replace(old, new))
    assert any(culprit in it for it in unregistered(crossings_of(tmp_path)))
