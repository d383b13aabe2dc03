"""The exported top against cocotbext-axi: its AXI4 memory and its AXI4-Lite master."""

import os
import subprocess
import sys
import xml.etree.ElementTree as xml
from pathlib import Path

import cocotb.config
from find_libpython import find_libpython

from harness import Checkpoint, dtrans
from mock_vitis import Board

# Only the top's ports need to be reached, and that builds far sooner than all signals.
PUBLIC = '`verilator_config\npublic_flat_rw -module "dtrans_kernel" -var "*"\n'


def known_answer_transcript(board, folder):
    """Records the known-answer test, whose logits the host has held to the specification."""
    file = folder / "transcript"
    command = ["run", Checkpoint(folder / "model").folder, "-p", "a", "-n", 1, *board.options]
    assert dtrans(*command, env=board.environment(transcript=file)).returncode == 0
    reset = "set 56 1\n"
    file.write_text(reset.join(file.read_text().split(reset)[:3]))
    return file


def test_the_known_answers_come_out_of_the_flat_top(tmp_path):
    board = Board(tmp_path)
    transcript = known_answer_transcript(board, tmp_path)
    rtl = (board.folder / "rtl").rename(tmp_path / "rtl")
    (rtl / "public.vlt").write_text(PUBLIC)
    libraries = cocotb.config.libs_dir
    main = Path(cocotb.config.share_dir, "lib/verilator/verilator.cpp")
    verilator = "verilator --cc --exe --build -j 0 --vpi --prefix Vtop --timescale 1ns/1ps"
    subprocess.run(
        [
            *verilator.split(),
            *["--top-module", "dtrans_kernel", "public.vlt", "-f", "dtrans_kernel.f", main],
            *["-LDFLAGS", f"-Wl,-rpath,{libraries} -L{libraries} -lcocotbvpi_verilator"],
            *["-MAKEFLAGS", "OPT_FAST=-O0 OPT_GLOBAL=-O0", "--output-split", "60000"],
        ],
        cwd=rtl,
        check=True,
        stdout=subprocess.DEVNULL,
    )
    environment = os.environ | {
        "MODULE": "replay",
        "TOPLEVEL": "dtrans_kernel",
        "TRANSCRIPT": str(transcript),
        "LIBPYTHON_LOC": find_libpython(),
        "PYTHONPATH": os.pathsep.join([str(Path(__file__).parent), *sys.path]),
    }
    subprocess.run(["obj_dir/Vtop"], cwd=rtl, env=environment, check=True, timeout=600)
    (case,) = xml.parse(rtl / "results.xml").iter("testcase")
    assert [outcome.tag for outcome in case] == []
