"""The xrt device, against a stand-in for a board that is backed by the Verilated core."""

import math
import os
import re
import shutil
import subprocess
import tomllib

import pytest

from harness import DTRANS, as_json, assert_refused, dtrans
from mock_vitis import Board, link, small_alveo

TEXT = ["-p", "the other", "-n", 2, "--ignore-eos"]
AFTER_KNOWN_ANSWERS = 6


@pytest.fixture
def board(tmp_path):
    return Board(tmp_path)


def run(model, board, *options, **settings):
    command = ["run", model.folder, *TEXT, *board.options, *options]
    return dtrans(*command, env=board.environment(**settings))


def test_a_board_gives_the_cpus_digest_its_cycles_and_its_health(llama, board):
    result = as_json("run", llama.folder, *TEXT, *board.options, env=board.environment())
    assert result["logits_digest"] == as_json("run", llama.folder, *TEXT)["logits_digest"]
    card = result["accelerator"]
    assert (result["device"], card["source"], card["clock_mhz"]) == ("xrt", "board", 75)
    assert card["prefill_cycles"] > card["decode_cycles"] > 0
    assert card["health"] == {
        "corrected_errors": 5,
        "uncorrected_errors": 0,
        "temperature_c": 61,
        "power_w": 41.5,
    }


def test_missing_sensors_are_unknown_and_a_lowered_clock_is_used(gpt2, board):
    link(board.folder, 60)
    said = run(gpt2, board, no_sensors=1).stderr
    assert "clock is 60 MHz, not the hardware file's 75" in said
    assert "measured on ecp5 at 60 MHz" in said
    assert "temperature unknown, power unknown, memory errors unknown" in said
    link(board.folder)
    assert "names no clock, so times assume 75 MHz" in run(gpt2, board).stderr


def test_another_core_is_refused_by_its_parameter(gpt2, board):
    assert_refused(run(gpt2, board, "--hw", "kv260"), "'kv260'", "core.lanes is 2, not 4")


@pytest.mark.parametrize(("version", "words"), [(0, "an earlier release"), (4, "a later release")])
def test_another_releases_bitstream_is_refused(gpt2, board, version, words):
    assert_refused(run(gpt2, board, version=version), words, "needs version 3", "dtrans export")


@pytest.mark.parametrize(
    ("fault", "program", "words"),
    [
        ("stuck bit", 0, ["known-answer test in int8", "logit 0 of row 1"]),
        ("stuck bit", 3, ["known-answer test in int4"]),
        ("ecc", AFTER_KNOWN_ANSWERS, ["a read of lane 1 with an error\n"]),
        ("gone", AFTER_KNOWN_ANSWERS, ["board 0 does not answer"]),
        ("stopped clock", 0, ["deadline: instruction 3 took over 0.5 s"]),
        ("silent memory", 0, ["the core hung", "did not reset within 2 s", "xbutil reset"]),
    ],
)
def test_a_fault_is_named(gpt2, board, fault, program, words):
    # On a busy host, the simulated watchdog must still come before the deadline.
    seconds = {"stopped clock": 0.5, "silent memory": 2}.get(fault)
    deadline = ["--deadline", seconds] if seconds else []
    assert_refused(run(gpt2, board, *deadline, fault=fault, program=program), *words)


def test_a_wrong_xclbin_is_refused(gpt2, board):
    whole = board.xclbin.read_bytes()
    for content, words in [
        (whole.replace(b"dtrans_kernel", b"vector_adders"), "holds no dtrans_kernel"),
        (whole[:-100], "is cut short"),
        (whole[:20], "is cut short"),
        (b"PK\3\4" + whole, "an xclbin"),
    ]:
        board.xclbin.write_bytes(content)
        assert_refused(run(gpt2, board), "dtrans.xclbin", words)


def test_wrong_usage_is_refused(gpt2, board):
    assert_refused(gpt2.run("--device", "xrt"), "--xclbin", status=2)
    assert_refused(gpt2.run("--xclbin", board.xclbin), "--device xrt", status=2)
    assert_refused(run(gpt2, board, "--device-index", 1), "cannot open board 1")


def test_the_real_library_says_that_there_is_no_such_board(gpt2, board):
    assert_refused(gpt2.run(*board.options, "--device-index", 99), "XRT cannot open board 99")


def test_xrt_is_loaded_only_when_asked_for(gpt2, board, tmp_path):
    assert (
        "libxrt"
        not in dtrans("run", gpt2.folder, *TEXT, env=os.environ | {"LD_DEBUG": "files"}).stderr
    )
    command = [shutil.copy(DTRANS, tmp_path), "run", gpt2.folder, *board.options]
    alone = subprocess.run(command, capture_output=True, text=True, check=False)
    assert_refused(alone, "needs XRT", "libxrt-dev")


def host_work(model, board, prompt, new_tokens, *sampling):
    """The transfers and register accesses that the board saw after the model was loaded."""
    log = board.folder / "transcript"
    text = ["-p", prompt, "-n", new_tokens, "--ignore-eos", "--no-digest", *sampling]
    result = as_json(
        "run", model.folder, *text, *board.options, env=board.environment(transcript=log)
    )
    assert result["tokens"] == as_json("run", model.folder, *text)["tokens"]

    # A request starts with its first row's position. Waiting for done counts as one access.
    loaded = log.read_text().rsplit("set 56 1\n", 1)[1]
    seen = re.sub(r"(?m)^(get 0\n)+", "get 0\n", loaded[loaded.index("set 2048 ") :])
    transfers = len(re.findall(r"(?m)^(?:read|write) ", seen))
    accesses = len(re.findall(r"(?m)^(?:get|set) ", seen))

    lengths = ["--prompt-tokens", len(result["prompt_tokens"]), "--new-tokens", new_tokens]
    predicted = as_json("estimate", model.folder, "--hw", "ecp5", *lengths, *sampling)["end_to_end"]
    found = result["accelerator"]["end_to_end"]
    for counted in found, predicted:
        assert (counted["transfers"], counted["register_accesses"]) == (transfers, accesses)
    assert found["host_ms"] == pytest.approx(predicted["host_ms"], rel=1e-9)
    return transfers, accesses, len(result["prompt_tokens"])


@pytest.mark.parametrize("model", ["gpt2", "llama"])
def test_a_greedy_token_takes_no_transfer_and_at_most_8_accesses(request, board, model):
    model = request.getfixturevalue(model)
    before, after = (host_work(model, board, "the other", tokens) for tokens in (3, 4))
    assert after[0] == before[0]
    assert 0 < after[1] - before[1] <= 8


@pytest.mark.parametrize("model", ["gpt2", "llama"])
def test_a_tile_of_prompt_takes_at_most_one_transfer(request, board, model):
    tile = tomllib.loads(small_alveo())["core"]["tile_tokens"]
    transfers, _, tokens = host_work(request.getfixturevalue(model), board, "the other " * 12, 1)
    assert tokens > tile
    assert transfers <= math.ceil(tokens / tile)


@pytest.mark.parametrize("sampling", [["--top-k", 40], ["--top-p", 0.9], []], ids=str)
def test_a_sampled_token_takes_one_transfer_and_is_the_cpus(gpt2, board, sampling):
    options = ["--temp", 1.5, "--seed", 3, *sampling]
    before, after = (host_work(gpt2, board, "the other", tokens, *options) for tokens in (3, 4))
    assert after[0] - before[0] == 1
