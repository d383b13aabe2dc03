"""The command line's contract: fields, streams and exit statuses."""

import json
import math
import os
import pty
import re
import signal
import subprocess

import pytest

from harness import DTRANS, Checkpoint, as_json, assert_refused, dtrans, edit_json

SAMPLED = ["-p", "the", "-n", 12, "--temp", 2, "--ignore-eos"]


def test_run_streams_the_text_that_its_json_holds(gpt2):
    fields = as_json("run", gpt2.folder, *SAMPLED, "--seed", 3)
    assert fields["prompt_tokens"] == as_json("tokenize", gpt2.folder, "-p", "the")["tokens"]
    assert len(fields["tokens"]) == 12
    assert re.fullmatch("[0-9a-f]{16}", fields["logits_digest"])
    assert [fields[key] for key in ["stop_reason", "dtype", "device", "seed"]] == [
        "length",
        "int8",
        "cpu",
        3,
    ]
    plain = dtrans("run", gpt2.folder, *SAMPLED, "--seed", 3)
    assert plain.stdout == fields["text"] + "\n"
    assert "converted the f32 weights to int8" in plain.stderr
    assert "\x1b" not in plain.stderr


def test_a_terminal_sees_the_prompt_too(gpt2):
    ours, theirs = pty.openpty()
    subprocess.run(
        [DTRANS, "run", gpt2.folder, "-p", "the other", "-n", "1"], stdout=theirs, check=True
    )
    assert os.read(ours, 100).startswith(b"the other")


def test_a_printed_seed_repeats_the_run(gpt2):
    first = dtrans("run", gpt2.folder, *SAMPLED)
    seed = int(re.search(r"seed (\d+)", first.stderr)[1])
    assert seed < 2**53
    assert dtrans("run", gpt2.folder, *SAMPLED, "--seed", seed).stdout == first.stdout
    zero, zero_again, one = (
        as_json("run", gpt2.folder, *SAMPLED, "--seed", s)["tokens"] for s in [0, 0, 1]
    )
    assert zero == zero_again != one


@pytest.mark.parametrize("option", [["--top-p", 0], ["--top-k", 1]])
def test_keeping_one_token_is_greedy(gpt2, option):
    greedy = as_json("run", gpt2.folder, "-p", "the", "-n", 12, "--ignore-eos")
    assert as_json("run", gpt2.folder, *SAMPLED, *option)["tokens"] == greedy["tokens"]


@pytest.mark.parametrize("dtype", ["int8", "f32"])
def test_threads_do_not_change_the_logits(llama, dtype):
    command = ["run", llama.folder, "-p", "a b " * 20, "--dtype", dtype]
    assert len({as_json(*command, "--threads", n)["logits_digest"] for n in [1, 3, 16]}) == 1


def test_an_empty_prompt_starts_from_bos(gpt2):
    assert as_json("run", gpt2.folder, "-p", "", "-n", 1)["prompt_tokens"] == [300]
    assert as_json("tokenize", gpt2.folder, "-p", "")["tokens"] == [300]


def test_a_prompt_past_the_context(gpt2):
    assert_refused(dtrans("run", gpt2.folder, "-p", "z" * 161), "161", "160")
    full = as_json("run", gpt2.folder, "-p", "z" * 8, "--context", 8, "--ignore-eos")
    assert (full["stop_reason"], len(full["tokens"])) == ("context", 1)


def test_stops_at_any_eos(gpt2):
    gpt2.always_choose(7)
    edit_json(gpt2.folder / "generation_config.json", eos_token_id=[300, 7])
    stopped = as_json("run", gpt2.folder, "-p", "a")
    assert (stopped["stop_reason"], stopped["tokens"], stopped["text"]) == ("eos", [], "")
    assert as_json("run", gpt2.folder, "-p", "a", "-n", 3, "--ignore-eos")["tokens"] == [7, 7, 7]


def test_stopping_inside_a_character_is_valid_json(gpt2):
    gpt2.always_choose(as_json("tokenize", gpt2.folder, "-p", "\U0001f44d")["tokens"][0])
    assert as_json("run", gpt2.folder, "-p", "a", "-n", 1)["text"] == "\ufffd"
    assert dtrans("run", gpt2.folder, "-p", "a", "-n", 2).stdout == "\ufffd\ufffd\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_prompt_file_as_editors_save_it(gpt2, tmp_path, encoding, newline):
    text = "caf\xe9\n\n\U0001f44d\n"
    (tmp_path / "prompt").write_text(text, encoding=encoding, newline=newline)
    assert as_json("tokenize", gpt2.folder, "-f", tmp_path / "prompt") == as_json(
        "tokenize", gpt2.folder, "-p", text
    )


def test_verbatim_keeps_line_ends(gpt2):
    piped = as_json("tokenize", gpt2.folder, "-f", "-", "--verbatim", input=b"a\r\n")
    assert piped == as_json("tokenize", gpt2.folder, "-p", "a\r\n")


def test_unreadable_prompts(gpt2, tmp_path):
    assert_refused(
        dtrans("run", gpt2.folder, "-f", "-", input=b"caf\xe9 "), "not UTF-8", "offset 3"
    )
    assert_refused(dtrans("run", gpt2.folder, "-p", os.fsdecode(b"\xff")), "not UTF-8")
    assert_refused(dtrans("run", gpt2.folder, "-f", tmp_path / "absent"), "absent", "No such file")
    assert_refused(dtrans("run", gpt2.folder, "-f", tmp_path), "directory")
    assert_refused(dtrans("perplexity", gpt2.folder, "-f", "-", input=b""), "at least 2 tokens")


def test_perplexity_windows(gpt2):
    command = ["perplexity", gpt2.folder, "-f", "-"]
    whole = as_json(*command, input=b"z" * 400)
    assert (whole["window"], whole["scored_tokens"]) == (160, 397)
    cut = as_json(*command, "--window", 50, "--max-tokens", 120, input=b"z" * 400)
    assert (cut["window"], cut["scored_tokens"]) == (50, 117)
    assert_refused(dtrans(*command, "--window", 161, input=b"zz"), "161", "160", status=2)


def test_bench_needs_no_tokenizer(llama):
    (llama.folder / "tokenizer.json").unlink()
    assert_refused(llama.run(), "tokenizer.json")
    fields = as_json("bench", llama.folder, "--prompt-tokens", 20, "--new-tokens", 5)
    assert {"prefill_tokens_per_second", "decode_tokens_per_second"} <= fields.keys()
    # Padded: width 64, feed-forward 192, 4 + 2 + 2 heads of 64, vocabulary 320.
    matrices = [(64, 512), (256, 64), (64, 384), (192, 64)] * 2 + [(64, 320)]
    gains = 5 * 64 * 4
    assert (
        fields["weight_bytes"]
        == sum(outputs * (inputs + 4) for inputs, outputs in matrices) + gains
    )
    assert_refused(dtrans("bench", llama.folder, "--prompt-tokens", 150), "150", "160")


@pytest.mark.parametrize("name", ["gpt2", "gpt2_rescaled", "llama", "llama_biased", "qwen2"])
def test_inspect_counts_the_parameters_from_the_config_alone(tmp_path, name):
    model = Checkpoint(tmp_path / "model", name)
    model.weights.unlink()
    fields = as_json("inspect", model.folder, "--operations")
    assert fields["parameters"] == sum(math.prod(shape) for _, shape, _ in model.tensors.values())
    assert (fields["layers"], fields["context"], fields["dtype"]) == (2, 160, "int8")
    assert name.startswith(fields["architecture"])
    assert len(fields["operations"]) == 11


def test_stored_says_what_it_picked(llama):
    result = llama.run("--dtype", "stored", "--json")
    assert json.loads(result.stdout)["dtype"] == "bf16"
    assert "bf16" in result.stderr


@pytest.mark.parametrize(
    "options",
    [
        "-n -1",
        "-n 1.5",
        "--temp -1",
        "--temp nan",
        "--temp 0,8",
        "--top-p 1.5",
        "--threads 0",
        "--seed 9007199254740992",
        "--dtype int3",
        "--device tpu",
        "--kernels sse",
        "--context 161",
        "--bogus",
        "-f x",
    ],
)
def test_wrong_usage_exits_with_2(gpt2, options):
    assert_refused(gpt2.run(*options.split()), status=2)


def test_help_and_missing_arguments(gpt2):
    assert "perplexity" in dtrans("--help").stdout
    assert "Example" in dtrans("run", "--help").stdout
    for arguments in [], ["run"], ["walk"], ["tokenize", gpt2.folder], ["perplexity", gpt2.folder]:
        assert_refused(dtrans(*arguments), status=2)


def start_long_run(llama, *flags):
    llama.configure(max_position_embeddings=65536)
    options = [
        "--context",
        "65536",
        "-n",
        "65000",
        "--ignore-eos",
        "--temp",
        "9",
        "--kernels",
        "reference",
    ]
    process = subprocess.Popen(
        [DTRANS, "run", llama.folder, *options, *flags],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )
    assert b"converted" in process.stderr.readline()
    assert flags or process.stdout.read(1)
    return process


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_ends_the_text_cleanly(llama, number):
    process = start_long_run(llama)
    process.send_signal(number)
    assert process.stdout.read().endswith(b"\n")
    assert process.wait() == 1
    assert b"interrupt" in process.stderr.read()


def test_an_interrupt_still_gives_json(llama):
    process = start_long_run(llama, "--json")
    process.send_signal(signal.SIGINT)
    assert json.loads(process.stdout.read())["stop_reason"] == "cancelled"
    assert process.wait() == 1


def test_a_closed_pipe_is_no_signal(llama):
    process = start_long_run(llama)
    process.stdout.close()
    assert process.wait() == 1
    assert b"standard output" in process.stderr.read()
