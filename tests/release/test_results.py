"""The tiny models' logits and tokens are the release's, and their cycles are not many more."""

from pins import assert_unchanged, for_each, read_pins


@for_each(read_pins("logits"))
def test_logits_and_tokens(pin, tmp_path, uncached):
    assert_unchanged(pin, tmp_path, uncached)


@for_each(read_pins("cycles"))
def test_modelled_cycles_and_operations(pin, tmp_path):
    assert_unchanged(pin, tmp_path)


@for_each(read_pins("simulation"))
def test_simulated_cycles(pin, tmp_path):
    assert_unchanged(pin, tmp_path)
