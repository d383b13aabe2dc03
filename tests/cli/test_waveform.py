"""`--waveform`, which needs a simulator of its own."""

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
