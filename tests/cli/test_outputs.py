"""The one rule for outputs: never an input, and a stream is written as a stream."""

import json
import os
import shutil
import subprocess

import pytest

from batches import make_requests
from harness import DATA, DTRANS, ROOT, as_json, assert_refused, digest_of, dtrans

WORK = ["--prompt-tokens", "2", "--new-tokens", "2"]
ESTIMATE = ["estimate", "llama", "--hw", "hw.toml", *WORK]
BATCH = ["batch", "llama", "-i", "requests", "--seed", "1"]


@pytest.fixture(autouse=True)
def inputs(llama, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "prompt").write_text("the")
    (tmp_path / "hosts").write_text("localhost slots=2\n")
    (tmp_path / "requests").write_text("".join(f"{json.dumps(it)}\n" for it in make_requests(5)))
    shutil.copy(ROOT / "hw/boards/ecp5.toml", "hw.toml")
    shutil.copy(llama.folder / "tokenizer.json", "other.json")
    shutil.copy(DATA / "stored/version2.dtrans", "m.dtrans")
    shutil.copytree(DATA / "gguf/split", "split")
    shutil.copytree(DATA / "adapters/plain", "adapter")


def shell(arguments, redirections):
    script = f'"$0" "$@" {redirections}'
    return subprocess.run(
        ["bash", "-c", script, DTRANS, *arguments], capture_output=True, check=False
    )


@pytest.mark.parametrize("link", [None, os.symlink, os.link], ids=["itself", "soft", "hard"])
@pytest.mark.parametrize(
    ("command", "victim"),
    [
        (["batch", "m.dtrans", "-i", "requests", "--overwrite", "-o"], "m.dtrans"),
        ([*BATCH, "--overwrite", "-o"], "requests"),
        ([*BATCH, "--overwrite", "--hostfile", "hosts", "-o"], "hosts"),
        (["compile", "llama", "-o"], "llama/model.safetensors"),
        (["compile", "llama", "-o"], "llama/tokenizer.json"),
        (["compile", "llama", "--tokenizer", "other.json", "-o"], "other.json"),
        (["compile", "llama", "--lora", "adapter", "-o"], "adapter/adapter_model.safetensors"),
        (["compile", "split", "-o"], "split/tiny-F16-00002-of-00003.gguf"),
        (["run", "llama", "-f", "prompt", "--trace"], "prompt"),
        (["run", "llama", "-f", "prompt", "--device", "rtl", "--waveform"], "prompt"),
        ([*ESTIMATE, "--trace"], "llama/config.json"),
        ([*ESTIMATE, "--report"], "hw.toml"),
        (["explore", "llama", "--hw", "hw.toml", *WORK, "-o"], "hw.toml"),
    ],
)
def test_no_output_replaces_an_input(tmp_path, command, victim, link):
    content = (tmp_path / victim).read_bytes()
    if link:
        link(victim, "link")
    assert_refused(dtrans(*command, "link" if link else victim), "would replace", status=2)
    assert (tmp_path / victim).read_bytes() == content


def test_redirected_files_are_inputs_and_outputs_too(tmp_path):
    assert shell(["run", "llama", "-f", "-", "--trace", "prompt"], "<prompt").returncode == 2
    assert shell([*BATCH, "-o", "-"], ">>requests").returncode == 2
    assert (tmp_path / "prompt").read_text() == "the"
    assert len((tmp_path / "requests").read_text().splitlines()) == 5


def test_a_batchs_files_are_safe_from_diagnose_and_its_inputs_from_it(tmp_path):
    as_json(*BATCH, "-o", "out")
    for victim in "out", "out.state/journal":
        assert_refused(dtrans("diagnose", "out", "--trace", victim), "would replace", status=2)
    (tmp_path / "new.state").mkdir()
    shutil.copy("m.dtrans", "new.state/model.dtrans")
    result = dtrans("batch", "new.state/model.dtrans", "-i", "requests", "-o", "new", "--cards", 2)
    assert_refused(result, "own folder", status=2)


def test_two_outputs_need_two_names():
    for first, second in ("x", "./x"), ("-", "/dev/stdout"):
        result = dtrans(*ESTIMATE, "--trace", first, "--report", second)
        assert_refused(result, "two outputs", status=2)


def test_a_core_can_be_exported_again_from_its_own_hardware_file(tmp_path):
    as_json("export", "--hw", "hw.toml", "-o", "core")
    own = tmp_path / "core/hardware.toml"
    own.write_bytes(content := b"\xef\xbb\xbf" + own.read_bytes())
    as_json("export", "--hw", own, "-o", "core")
    assert own.read_bytes() == content


@pytest.mark.parametrize(
    "command",
    [
        [*BATCH, "--json", "-o"],
        [*BATCH, "--cards", "2", "-o"],
        ["compile", "llama", "-o"],
        ["run", "llama", "-p", "the", "-n", "2", "--trace"],
        [*ESTIMATE, "--report"],
    ],
    ids=["batch", "cards", "compile", "trace", "report"],
)
def test_a_stream_gets_what_a_file_would_and_nothing_else(tmp_path, command):
    assert dtrans(*command, "file").returncode == 0
    expected = (tmp_path / "file").read_bytes()
    before = set(tmp_path.iterdir())
    assert shell([*command, "-"], "").stdout == expected
    assert set(tmp_path.iterdir()) == before

    (tmp_path / "all").write_text("earlier\n")
    assert shell([*command, "/dev/stdout"], ">>all").returncode == 0
    assert (tmp_path / "all").read_bytes() == b"earlier\n" + expected

    os.mkfifo("pipe")
    with subprocess.Popen([DTRANS, *command, "pipe"], stdout=subprocess.DEVNULL):
        assert (tmp_path / "pipe").read_bytes() == expected


def test_closed_standard_streams_leave_the_outputs_clean(tmp_path):
    as_json(*BATCH, "-o", "expected")
    assert shell([*BATCH, "-o", "out"], "<&- >&- 2>&-").returncode == 0
    assert (tmp_path / "out").read_bytes() == (tmp_path / "expected").read_bytes()
    assert shell(["compile", "llama", "-o", "new.dtrans"], "<&- >&- 2>&-").returncode == 0
    assert digest_of("new.dtrans") == digest_of("llama")
    assert shell(["run", "llama", "-n", "1"], ">&-").returncode == 1
