"""`--bits`, its calibration text, and `perplexity --against`."""

import pytest

from harness import DATA, as_json, assert_refused, digest_of, dtrans

TEXT = "the other thing, and then another thing.\n" * 20


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("DTRANS_CACHE", str(tmp_path / "cache"))


def test_more_bits_come_closer_to_f32(llama):
    def score(*options):
        return as_json(
            "perplexity", llama.folder, "-f", "-", "--against", "f32", *options, input=TEXT.encode()
        )

    same = score("--dtype", "f32")
    assert (same["kl"], same["top1_agreement"]) == (pytest.approx(0, abs=1e-9), 1)
    four, six, eight = (score("--bits", bits) for bits in [4, 6, 8])
    assert four["kl"] > 4 * six["kl"] > 4 * eight["kl"] > 0
    assert four["weight_bytes"] < six["weight_bytes"] < eight["weight_bytes"]
    assert eight["perplexity"] == score("--dtype", "int8")["perplexity"]


def test_a_file_keeps_its_widths(llama, tmp_path):
    as_json("compile", llama.folder, "--bits", 5, "-o", tmp_path / "file")
    assert digest_of(tmp_path / "file") == digest_of(llama.folder, "--bits", 5)
    assert digest_of(tmp_path / "file") == digest_of(DATA / "stored/version4_5_bits.dtrans")
    assert_refused(dtrans("run", tmp_path / "file", "--bits", 6), "widths already", status=2)


def test_calibration_text_counts_however_it_was_saved(llama, tmp_path):
    def digest(content):
        (tmp_path / "text").write_bytes(content)
        return digest_of(llama.folder, "--bits", 4.5, "--calibration", tmp_path / "text")

    own = digest(TEXT.encode())
    assert own != digest_of(llama.folder, "--bits", 4.5)
    assert own == digest(TEXT.replace("\n", "\r\n").encode("utf-16"))


def test_wrong_uses_are_refused(llama, tmp_path):
    assert_refused(llama.run("--bits", 3), "--bits", status=2)
    assert_refused(llama.run("--bits", 5, "--dtype", "int8"), "goes with int4", status=2)
    (tmp_path / "text").write_text("")
    assert_refused(llama.run("--calibration", tmp_path / "text"), "--bits", status=2)
    assert "empty" in llama.run("--bits", 5, "--calibration", tmp_path / "text").stderr
