"""Yosys proves each harness in proofs/ by induction, so for all time, and finds planted slips."""

import pytest
from prover import prove


@pytest.mark.parametrize(
    ("unit", "options"),
    [
        ("fifo", ""),
        ("skid_buffer", ""),
        ("control_port", ""),
        *(("burst_splitter", f"-G BurstLines={lines}") for lines in [1, 2, 4, 8, 16]),
    ],
)
def test_the_proof_holds(exported, unit, options):
    assert prove(exported, unit, options) is None


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("cells/dtrans_fifo", "(pop_i || !valid_o)", "(pop_i || push_i || !valid_o)"),
        ("cells/dtrans_skid_buffer", "ready_o && valid_i", "valid_i"),
        ("control/dtrans_burst_splitter", " - int'(line_o) % BurstLines", ""),
        ("control/dtrans_control_port", "if (axi_i.b_ready) write_d", "write_d"),
        ("control/dtrans_control_port", "if (reads_o) r_data_q", "r_data_q"),
    ],
)
def test_a_planted_slip_has_a_counterexample(exported, file, old, new):
    source = exported / f"rtl/{file}.sv"
    assert old in source.read_text()
    source.write_text(source.read_text().replace(old, new))
    assert "model found for base case" in prove(exported, source.stem.removeprefix("dtrans_"))
