"""`synth` on the smallest core, against Yosys's own counts."""

import json
import os
import signal
import subprocess
import time

import pytest

from harness import DTRANS, ROOT, as_json, dtrans, yosys

KINDS = ["lut", "ff", "dsp", "bram", "uram"]


def test_the_smallest_core_fits_and_its_units_add_up():
    command = [DTRANS, "synth", "--hw", "ecp5", "--no-route", "--json"]
    report = json.loads(subprocess.check_output(command))
    assert (report["fits"], report["whole"], report["fmax_mhz"]) == (True, True, None)
    # 16 multipliers a lane. Each queue's 32 KiB take 16 blocks of 2 KiB.
    lanes = report["units"]["lane"]
    assert (lanes["copies"], lanes["dsp"]) == (2, 32)
    assert lanes["bram"] >= 32
    for kind in KINDS:
        apart = sum(unit[kind] for unit in report["units"].values())
        assert 0.85 * apart <= report[kind] <= 1.15 * apart, kind

    work = [ROOT / "tests/data/models/llama", "--prompt-tokens", 1, "--new-tokens", 1]
    modelled = as_json("estimate", *work, "--hw", "ecp5")["resources"]
    assert modelled == pytest.approx({kind: report[kind] for kind in KINDS}, rel=0.1)

    again = dtrans("synth", "--hw", "ecp5", "--no-route")
    assert "running Yosys" not in again.stderr
    assert "It fits." in again.stdout
    assert "Not placed or routed" in again.stdout


def test_counts_and_depth_are_yosyss_own(exported):
    report = as_json("synth", "--hw", "ecp5", "--unit", "float_multiply")
    yosys(
        exported,
        "read_slang --ignore-assertions -F rtl/dtrans_core.f --top dtrans_float_multiply; "
        f"{report['command']} -top dtrans_float_multiply; tee -q -o stat.json stat -json; "
        "tee -q -o path.txt ltp t:TRELLIS_FF %n",
    )
    cells = json.loads((exported / "stat.json").read_text())["design"]["num_cells_by_type"]
    assert [report[kind] for kind in KINDS] == [
        cells["LUT4"] + 2 * cells["CCU2C"],
        cells["TRELLIS_FF"],
        cells["MULT18X18D"],
        0,
        0,
    ]
    path = report["deepest_path"]
    longest = int((exported / "path.txt").read_text().split("length=")[1].split(")")[0])
    assert 0 < path["levels"] == path["cells"].count("LUT") <= longest


def test_two_products_share_a_dsp_and_a_queue_is_block_ram():
    # Two beats of 16 weights by two tokens, and 512 Kb in blocks of 36 Kb or of 288.
    assert as_json("synth", "--hw", "kv260", "--unit", "lane_array")["dsp"] == 32
    queue = as_json("synth", "--hw", "kv260", "--unit", "lane_queue")
    assert 36 * queue["bram"] + 288 * queue["uram"] >= 512
    assert queue["memory_lut"] <= 2, "only the two bits of `half` wait in shift registers"


def test_a_register_that_drives_a_whole_bus_is_the_largest_fan_out():
    # Whether the buffer is empty chooses each of 8 bits, and goes to a few gates and a port.
    largest = as_json("synth", "--hw", "kv260", "--unit", "skid_buffer")["largest_fan_out"]
    assert largest["net"] == "ready_o"
    assert 9 <= largest["loads"] <= 12


def test_a_core_too_large_for_its_fpga_says_so(tmp_path):
    small = (ROOT / "hw/boards/ecp5.toml").read_text().replace("dsp = 156", "dsp = 1")
    (tmp_path / "small.toml").write_text(small)
    assert not as_json("synth", "--hw", tmp_path / "small.toml", "--unit", "float_multiply")["fits"]


def test_an_interrupt_ends_yosys_and_caches_nothing(tmp_path):
    environment = os.environ | {"DTRANS_CACHE": str(tmp_path)}
    with subprocess.Popen([DTRANS, "synth"], env=environment) as process:
        while not list(tmp_path.glob("synthesis/*/script.ys")) and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
    assert process.returncode == 1
    assert {file.suffix for file in tmp_path.glob("synthesis/*")} <= {".log"}


def test_a_damaged_result_is_synthesised_again(tmp_path):
    command = ["synth", "--hw", "ecp5", "--unit", "float_multiply", "--no-route"]
    environment = os.environ | {"DTRANS_CACHE": str(tmp_path)}
    expected = as_json(*command, env=environment)["lut"]
    for seal in tmp_path.glob("synthesis/*.xxh3"):
        kept = seal.with_suffix("")
        kept.write_bytes(kept.read_bytes().replace(b"1", b"2"))
    again = dtrans(*command, "--json", env=environment)
    assert "is damaged, so it is made again" in again.stderr
    assert json.loads(again.stdout)["lut"] == expected
