"""`dtrans compile`, and the files that it writes."""

import json
import resource
import shutil
import signal
import struct
import subprocess
import time

import pytest

from harness import DATA, DTRANS, as_json, assert_refused, digest_of, dtrans

DTYPES = ["int8", "int4", "f16", "bf16", "f32"]


@pytest.fixture
def file(llama, tmp_path):
    path = tmp_path / "out" / "mod\xe8le 1.dtrans"
    path.parent.mkdir()
    as_json("compile", llama.folder, "-o", path)
    return path


@pytest.mark.parametrize("dtype", DTYPES)
def test_the_file_alone_gives_the_checkpoints_logits(gpt2, llama, tmp_path, monkeypatch, dtype):
    monkeypatch.setenv("DTRANS_CACHE", str(tmp_path / "cache"))
    for model in gpt2, llama:
        as_json("compile", model.folder, "--dtype", dtype, "-o", tmp_path / "file")
        expected = digest_of(model.folder, "--dtype", dtype)
        shutil.rmtree(model.folder)
        assert digest_of(tmp_path / "file") == expected
        assert as_json("inspect", tmp_path / "file")["dtype"] == dtype


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_file_opens_and_can_be_saved_again(llama, tmp_path, version):
    stored = DATA / f"stored/version{version}.dtrans"
    as_json("compile", stored, "-o", tmp_path / "again")
    assert digest_of(stored) == digest_of(tmp_path / "again") == digest_of(llama.folder)


def test_the_layout_is_as_documented(file):
    content = file.read_bytes()
    magic, version, _, data, _, tokenizer, _, manifest = struct.unpack_from("<8s7Q", content)
    assert (magic, version) == (b"\x89DTRANS\n", 4)
    assert len(content) == 128 + data + tokenizer + manifest
    fields = json.loads(content[-manifest:])
    assert fields["summary"]["feed_forward"] == 172
    first = fields["program"]["operations"][0]
    assert (first["kind"], first["source"], first["epilogue"]) == ("matmul", "residual", "rope")


def test_another_dtype_or_a_longer_context_is_refused(llama, file):
    assert_refused(dtrans("run", file, "--dtype", "f32"), "holds int8", status=2)
    as_json("compile", llama.folder, "--context", 50, "-o", file)
    assert_refused(dtrans("run", file, "--context", 51), "50", "51", status=2)
    assert digest_of(file, "--context", 20) == digest_of(llama.folder)


@pytest.mark.parametrize("kept", [3, 8, 100, 128, 5000, -1])
def test_a_truncated_file(file, kept):
    file.write_bytes(file.read_bytes()[:kept])
    assert_refused(dtrans("run", file), "truncated")


def test_any_changed_byte_is_noticed(file):
    content = file.read_bytes()
    for place in [*range(0, 130, 3), *range(130, len(content), len(content) // 40), -4000, -1]:
        changed = bytearray(content)
        changed[place] ^= 0x10
        file.write_bytes(changed)
        assert_refused(dtrans("inspect", file), "altered")
    file.write_bytes(content + b"\n")
    assert_refused(dtrans("run", file), "altered")


def test_a_newer_version(file):
    # The checksum is xxHash's own, of the 16 bytes before it.
    preamble = struct.pack("<8sQQ", b"\x89DTRANS\n", 5, 0x8ED57480C0780331)
    file.write_bytes(preamble + file.read_bytes()[len(preamble) :])
    assert_refused(dtrans("run", file), "version 5", "update dtrans")


def assert_untouched(file, content):
    assert list(file.parent.iterdir()) == [file]
    assert file.read_bytes() == content


@pytest.mark.parametrize("survives", [True, False])
def test_running_out_of_room_leaves_the_earlier_file(gpt2, file, survives):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN if survives else signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    content = file.read_bytes()
    result = dtrans("compile", gpt2.folder, "-o", file, preexec_fn=limit_files)
    assert result.returncode != 0
    if survives:
        assert_refused(result, "cannot write", "File too large")
    assert_untouched(file, content)


def test_a_kill_at_any_moment_leaves_a_whole_file(gpt2, file, tmp_path):
    as_json("compile", gpt2.folder, "-o", tmp_path / "new")
    whole = [file.read_bytes(), (tmp_path / "new").read_bytes()]
    for milliseconds in range(30):
        with subprocess.Popen([DTRANS, "compile", gpt2.folder, "-o", file]) as process:
            time.sleep(milliseconds / 1000)
            process.kill()
        assert file.read_bytes() in whole


def test_an_output_that_would_lose_data_or_cannot_be_written(gpt2, file):
    content = file.read_bytes()
    assert_refused(dtrans("compile", file, "-o", file), "would replace", status=2)
    assert_refused(dtrans("compile", gpt2.folder, "-o", file.parent), "folder")
    assert_refused(dtrans("compile", gpt2.folder, "-o", file.parent / "no/file"), "no/file")
    assert_untouched(file, content)
