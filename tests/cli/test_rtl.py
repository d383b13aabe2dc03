"""The accelerator's commands and hardware files, on the smallest core."""

import bisect
import os
import re
import shutil
import signal
import subprocess
import time

import pytest

from harness import DTRANS, ROOT, as_json, assert_refused, dtrans

ECP5 = (ROOT / "hw/boards/ecp5.toml").read_text()
ON_RTL = ["--device", "rtl", "--hw", "ecp5"]
TEXT = ["-p", "the other thing and the one before it", "-n", 3, "--ignore-eos"]


def inspect_with(model, tmp_path, content):
    file = tmp_path / "ma carte \xe9.toml"
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return dtrans("inspect", model.folder, "--hw", file, "--instructions")


@pytest.mark.parametrize(
    "options",
    [[], ["--random-stalls", 1], ["--without", "overlap", "--without", "transform"]],
    ids=str,
)
def test_run_gives_the_cpus_digest_and_its_cycles(llama, options):
    result = as_json("run", llama.folder, *TEXT, *ON_RTL, *options)
    assert result["logits_digest"] == as_json("run", llama.folder, *TEXT)["logits_digest"]
    card = result["accelerator"]
    assert (result["device"], card["hw"], card["source"]) == ("rtl", "ecp5", "rtl")
    assert card["clock_mhz"] == 75
    for phase in "prefill", "decode":
        for causes in card[f"{phase}_causes"].values():
            assert sum(causes.values()) == card[f"{phase}_cycles"] > 0
    assert {"memory", "softmax", "norm"} <= card["stalls"].keys()


@pytest.mark.parametrize(
    "sampling", [[], ["--top-k", 3], ["--top-k", 65], ["--top-p", 0.9], ["--top-k", 40]], ids=str
)
@pytest.mark.parametrize("has_ties", [False, True])
def test_every_way_of_sampling_gives_the_cpus_tokens(gpt2, sampling, has_ties):
    if has_ties:
        # Every third token has the same row of the head, and so the same logit.
        width = gpt2.tensors["transformer.wte.weight"][1][1]
        gpt2.fill("transformer.wte.weight", gpt2.values("transformer.wte.weight")[: 3 * width])
        gpt2.save()
    command = ["run", gpt2.folder, *TEXT, "--seed", 1, "--temp", 2 if sampling else 0, *sampling]
    result = as_json(*command, *ON_RTL, "--no-digest")
    assert (result["tokens"], result["logits_digest"]) == (as_json(*command)["tokens"], None)


def test_a_report_has_the_simulated_cycles(gpt2, tmp_path):
    # With stalls, no model could have known the count.
    options = [*ON_RTL, "--random-stalls", 1, "--report", tmp_path / "page.html"]
    card = as_json("run", gpt2.folder, *TEXT, *options)["accelerator"]
    page = (tmp_path / "page.html").read_text()
    assert "imulated" in page
    assert str(card["decode_cycles"]) in page.replace(",", "")


def test_run_says_that_its_figures_are_simulated(gpt2):
    assert "simulated ecp5 at 75 MHz" in gpt2.run(*ON_RTL).stderr


def test_verify_defaults_to_the_rtl(gpt2):
    result = as_json("verify", gpt2.folder, "--hw", "ecp5")
    assert (result["identical"], result["device"], result["steps"]) == (True, "rtl", 4)
    assert dtrans("verify", gpt2.folder, "--device", "cpu").stdout.startswith("identical")


def test_perplexity_is_the_cpus(gpt2):
    command = ["perplexity", gpt2.folder, "-f", ROOT / "README.md", "--max-tokens", 20]
    assert as_json(*command, *ON_RTL)["perplexity"] == as_json(*command)["perplexity"]


def test_wrong_usage_is_refused(gpt2):
    assert_refused(gpt2.run(*ON_RTL, "--dtype", "f32"), "int8", status=2)
    assert_refused(gpt2.run("--device", "rtl", "--hw", "u281"), "u281", "u280", status=2)
    assert_refused(gpt2.run(*ON_RTL, "--without", "fusion"), "estimate", status=2)
    assert_refused(gpt2.run("--waveform", "w.fst"), "--device rtl", status=2)
    assert_refused(gpt2.run("--no-stand-ins"), "--device rtl", status=2)
    assert gpt2.run("--no-stand-ins=false").returncode == 0
    for window in "9:3", "5", "1:x":
        options = [*ON_RTL, "--waveform", "w.fst", "--waveform-cycles", window]
        assert_refused(gpt2.run(*options), "the smaller first", status=2)


def test_a_model_too_large_is_refused_before_its_weights_are_read(llama):
    llama.configure(num_hidden_layers=400, hidden_size=768, intermediate_size=3072)
    result = llama.run(*ON_RTL)
    assert_refused(result, "has 512 MiB")
    assert int(re.search(r"needs (\d+) MiB", result.stderr)[1]) > 400 * 3 * 768 * 3072 / 2**20


def test_verify_compares_the_logits_of_a_model_that_nearly_fills_the_card(llama, tmp_path):
    (tmp_path / "small.toml").write_text(ECP5.replace("channel_mib = 512", "channel_mib = 2"))
    llama.configure(max_position_embeddings=8192)
    card = [llama.folder, "--hw", tmp_path / "small.toml", "--context"]
    longest = bisect.bisect(range(1, 8193), 0, key=lambda n: dtrans("inspect", *card, n).returncode)
    result = dtrans("verify", *card, longest, "-n", 1)
    assert result.stdout.startswith("identical")
    assert "lacks the room to locate" in result.stderr
    assert as_json("verify", *card, 64, "-n", 1)["can_locate"]


def test_a_model_too_large_for_one_card_may_fit_several(llama):
    llama.configure(num_hidden_layers=400, hidden_size=768, intermediate_size=3072)
    llama.weights.unlink()
    card = as_json("inspect", llama.folder, "--hw", "ecp5", "--cards", 8)
    assert 50 * 3 * 768 * 3072 < card["card_bytes"] < card["card_capacity_bytes"] == 2**29


def test_a_file_name_that_is_not_utf8_gives_valid_json(gpt2, tmp_path):
    file = tmp_path / os.fsdecode(b"caf\xe9.toml")
    file.write_text(ECP5.replace('name = "ecp5"', ""))
    assert as_json("inspect", gpt2.folder, "--hw", file)["hw"] == "caf\ufffd"


def test_inspect_disassembles(gpt2):
    layers = as_json("inspect", gpt2.folder)["layers"]
    listing = as_json("inspect", gpt2.folder, "--instructions")["instructions"]
    assert [each["text"].split()[0] for each in listing] == [
        "load",
        "load",
        *(["linear"] * 3 + ["attend"] + ["linear"] * 3) * layers,
        "linear",
    ]
    assert (listing[5]["operation"], listing[-1]["operation"]) == ("layer0.attend", "head")
    serial = dtrans("inspect", gpt2.folder, "--instructions", "--without", "overlap")
    assert "attend serial" in serial.stdout
    assert "matmul epilogue=gelu" in serial.stdout
    assert any(each["text"].startswith("linear finish=gelu") for each in listing)


@pytest.mark.parametrize(
    "content",
    [
        ECP5.replace("\n", "\r\n").encode("utf-8-sig"),
        ECP5.encode("utf-16"),
        ECP5.replace("lanes = 2", "lanes = 2.0  # two").replace("32768", "32_768").rstrip(),
        ECP5.replace("finish_width", "epilogue_width"),
    ],
    ids=["windows", "utf-16", "typed", "alias"],
)
def test_a_hardware_file_reads_however_it_was_saved(gpt2, tmp_path, content):
    expected = dtrans("inspect", gpt2.folder, "--hw", "ecp5", "--instructions").stdout
    assert inspect_with(gpt2, tmp_path, content).stdout == expected


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("lanes = 2", "lanes = 0", ["core.lanes", "from 1", "not 0"]),
        ("queries = 8", "queries = 3", ["core.queries", "power of two", "not 3"]),
        ("lanes = 2", "lanes = 64", ["core.lanes", "to 32"]),
        ("lanes = 2", "lanes = 1e40", ["core.lanes", "to 32"]),
        ("lanes = 2", "lanes = 2.5", ["core.lanes", "not 2.5"]),
        ("lanes = 2", 'lanes = "2"', ["core.lanes"]),
        ("lanes = 2", "lanes = true", ["core.lanes"]),
        ("lanes = 2", "lane = 2", ["core.lanes is missing"]),
        ("lanes = 2", "lanes = 2\nturbo = 1", ["core.turbo", "not a key"]),
        ("lanes = 2", "lanes = 2\nlanes = 4", ["not TOML", "line 9"]),
        ("finish_width = 2", "finish_width = 4", ["core.finish_width", "core.beat_bytes"]),
        ("finish_width = 2", "epilogue_width = 4", ["core.epilogue_width", "core.beat_bytes"]),
        ("finish_width = 2", "", ["core.epilogue_width is missing", "core.finish_width"]),
        ("lanes = 2", "lanes = 2\nepilogue_width = 2", ["core.finish_width", "give only one"]),
        ("queue_bytes = 32768", "queue_bytes = 8192", ["core.queue_bytes", "from 16384"]),
        ("width = 768", "width = 700", ["limits.width", "multiple of 64"]),
        ("clock_mhz = 75", "clock_mhz = nan", ["core.clock_mhz"]),
        ("latency_ns = 300", "latency_ns = -1", ["memory.latency_ns"]),
        ("ecc = false", "ecc = 0", ["memory.ecc"]),
        ("version = 3", "version = 5", ["version 5", "newer"]),
        ("[memory]", "[units]\nscratch = 100\n[memory]", ["units.scratch", "multiple of 256"]),
        ("[memory]", "[units]\ndouble_attention = true\n[memory]", ["core.token_rows of 4"]),
        ("[memory]", "[units]\nwindows = 1\n[memory]", ["units.windows"]),
        ("[memory]", "[units]\ndelta_head = 64\n[memory]", ["units.delta_head", "units.scratch"]),
        ("[memory]", "[units]\nexperts = 8\n[memory]", ["units.experts", "not a key"]),
        ("[fpga]", "[host]\ntransfer_us = 19\n[fpga]", ["host.transfer_us", "source"]),
        ("version = 3", "version = 3\nx = " + "[" * 9000, ["not TOML"]),
        ("version = 3", "version = 3\n" + "a." * 7000 + "a = 1", ["'a.a'"]),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_wrong_hardware_file_names_the_key(gpt2, tmp_path, old, new, words):
    assert_refused(inspect_with(gpt2, tmp_path, ECP5.replace(old, new)), "carte", *words)


def test_a_lone_binary_says_that_it_needs_verilator(gpt2, tmp_path):
    environment = {"PATH": str(tmp_path), "DTRANS_CACHE": str(tmp_path / "cache")}
    command = [shutil.copy(DTRANS, tmp_path), "run", gpt2.folder, *ON_RTL]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert_refused(result, "verilator", "apt-get install")


def test_an_interrupted_build_leaves_nothing_behind(gpt2, tmp_path):
    scratch, cache = tmp_path / "scratch", tmp_path / "a cache"
    scratch.mkdir()
    environment = os.environ | {"DTRANS_CACHE": str(cache), "TMPDIR": str(scratch)}
    with subprocess.Popen([DTRANS, "run", gpt2.folder, *ON_RTL], env=environment) as process:
        while not list(scratch.glob("*/objects/*.mk")) and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
    assert process.returncode == 1
    assert not list(cache.rglob("*.so")) + list(scratch.glob("dtrans-*"))
