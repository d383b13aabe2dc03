"""The simulator's stand-in for the dot unit computes what the unit does.

The stand-in adds up plain products. No SAT solver gets through the unit's multipliers, so the proof
that it does the same has three parts: each multiplier is tried with every input, Yosys proves that
two tokens' sums can share a word, and it proves the adders for any products.
"""

import re
import subprocess

import pytest
from prover import PROOFS, prove

from harness import ROOT

REAL = "rtl/lane/dtrans_lane_dot.sv"
ADDERS = "cutpoint t:$mul; "


def replace(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def set_beat(folder, beat_bytes):
    replace(folder / "rtl/dtrans_hardware_pkg.sv", "BeatBytes = 8;", f"BeatBytes = {beat_bytes};")


def narrow_the_dsp_block(folder):
    replace(folder / "rtl/dtrans_hardware_pkg.sv", "DspBits = 27;", "DspBits = 25;")


def try_every_input(folder, packed, *parameters):
    stand_in = (ROOT / "hw/sim/stand_ins/lane/dtrans_lane_dot.sv").read_text()
    (folder / "stand_in.sv").write_text(re.sub(r"module \w+", "module lane_dot_stand_in", stand_in))
    verilator = f"verilator --binary -O3 -j 0 --top-module lane_dot_bench -GPacked={packed}"
    sources = ["-F", "rtl/dtrans_core.f", "stand_in.sv", PROOFS / "lane_dot_bench.sv"]
    flags = [
        "-CFLAGS",
        f"-include{ROOT}/hw/sim/dots.h",
        "-MAKEFLAGS",
        "OPT_FAST=-O2 OPT_GLOBAL=-O1",
    ]
    subprocess.run([*verilator.split(), *parameters, *sources, *flags], cwd=folder, check=True)
    bench = folder / "obj_dir/Vlane_dot_bench"
    return subprocess.run([bench], capture_output=True, text=True, check=False).stdout


@pytest.mark.parametrize(("beat_bytes", "packed"), [(8, 2), (64, 1)])
def test_every_input_of_a_multiplier_gives_its_product(exported, beat_bytes, packed):
    set_beat(exported, beat_bytes)
    assert f"all {255 ** (1 + packed)} cases agree" in try_every_input(exported, packed)


@pytest.mark.parametrize("is_narrow", [False, True])
def test_a_multiplier_gives_the_products_of_two_queries(exported, is_narrow):
    replace(exported / "rtl/dtrans_hardware_pkg.sv", "DoubleAttention = 0;", "DoubleAttention = 1;")
    if is_narrow:
        narrow_the_dsp_block(exported)
    assert f"all {255**3} cases agree" in try_every_input(exported, 2)


def test_a_narrow_multiplier_that_borrows_gives_its_product(exported):
    narrow_the_dsp_block(exported)
    assert f"all {255**3} cases agree" in try_every_input(exported, 2, "-GBorrows=1'b1")


@pytest.mark.parametrize(("terms", "holds"), [(1, True), (2, True), (4, False)])
def test_they_can_share_a_narrow_word_for_four_products(exported, terms, holds):
    assert (prove(exported, "field_sum", f"-G Terms={terms} -G Field=17") is None) == holds


def test_the_adders_after_a_narrow_multiplier_give_each_tokens_sum(exported):
    narrow_the_dsp_block(exported)
    assert prove(exported, "lane_dot", "-G Packed=2", ADDERS) is None


@pytest.mark.parametrize(("terms", "holds"), [(1, True), (2, True), (4, True), (8, False)])
def test_two_tokens_can_share_a_word_for_eight_products(exported, terms, holds):
    assert (prove(exported, "field_sum", f"-G Terms={terms}") is None) == holds


@pytest.mark.parametrize("packed", [1, 2])
@pytest.mark.parametrize("beat_bytes", [8, 16, 32, 64])
def test_the_adders_give_each_tokens_sum(exported, beat_bytes, packed):
    set_beat(exported, beat_bytes)
    assert prove(exported, "lane_dot", f"-G Packed={packed}", ADDERS) is None


def test_a_slip_in_a_multiplier_is_found(exported):
    replace(exported / REAL, "Apart'($signed(tokens_i[0][i]))", "Apart'(tokens_i[0][i])")
    assert "a product is wrong" in try_every_input(exported, 2)


def test_a_slip_in_the_adders_has_a_counterexample(exported):
    replace(exported / REAL, " + dot_t'(borrowed)", "")
    assert "model found for base case" in prove(exported, "lane_dot", "-G Packed=2", ADDERS)
