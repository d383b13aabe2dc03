"""`--waveform` and `--no-stand-ins`, which need simulators of their own."""

import struct

from harness import as_json, assert_refused

ON_RTL = ["--device", "rtl", "--hw", "ecp5"]


def test_a_waveform_is_an_fst_file(gpt2, tmp_path):
    waveform = tmp_path / "a wave.fst"
    as_json("run", gpt2.folder, "-p", "a", "-n", 1, *ON_RTL, "--waveform", waveform)
    content = waveform.read_bytes()
    # An FST file opens with a header block of 329 bytes, which names its writer.
    assert content[:9] == b"\0" + (329).to_bytes(8, "big")
    assert b"fstWriter" in content[:330] or b"Verilat" in content[:330]
    assert len(content) > 50_000
    assert not list(tmp_path.glob("*.tmp*"))
    assert_refused(gpt2.run(*ON_RTL, "--waveform", tmp_path / "no/wave.fst"), "no/wave.fst")


def test_a_window_keeps_only_its_cycles(gpt2, tmp_path):
    waveform = tmp_path / "wave.fst"
    window = ["--waveform", waveform, "--waveform-cycles", "1000:1200"]
    as_json("run", gpt2.folder, "-p", "a", "-n", 1, *ON_RTL, *window)
    # The header has the first and the last time, in ps. The dumps are half a cycle apart.
    first, last = struct.unpack_from(">QQ", waveform.read_bytes(), 9)
    half_cycle = round(1e6 / 75 / 2)
    assert (last - first, first > 2000 * half_cycle) == (399 * half_cycle, True)


def test_the_stand_ins_change_no_logit_and_no_cycle(llama):
    command = ["run", llama.folder, "-p", "the other thing", "-n", 3, "--ignore-eos", *ON_RTL]
    assert as_json(*command, "--no-stand-ins", "--seed", 1) == as_json(*command, "--seed", 1)
