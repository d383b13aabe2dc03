"""`synth` keeps the release's fields and names of units. Skips without Yosys."""

import pytest

from harness import dtrans
from pins import assert_unchanged, for_each, read_pins


@for_each(read_pins("synthesis"))
def test_json_fields(pin, tmp_path):
    said = dtrans(*pin["command"].split()).stderr
    if "install-fpga-tools" in said:
        pytest.skip(said)
    assert_unchanged(pin, tmp_path)
