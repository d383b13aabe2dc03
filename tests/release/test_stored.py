"""What a user stored with the release still opens, and gives what it gave then."""

from harness import DATA, as_json
from pins import assert_unchanged, for_each, read_pins

PINS = read_pins("stored")


@for_each(PINS)
def test_compiled_models_journals_and_recorders(pin, tmp_path):
    assert_unchanged(pin, tmp_path)


@for_each([pin for pin in PINS if ".dtrans" in pin["command"]])
def test_a_model_that_is_compiled_again_is_the_same_model(pin, tmp_path):
    stored = pin["command"].split()[1]
    as_json("compile", DATA / stored, "-o", tmp_path / "new.dtrans")
    assert_unchanged(pin | {"command": pin["command"].replace(stored, "$OUT/new.dtrans")}, tmp_path)
