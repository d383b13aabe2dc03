"""`dtrans chat`, with a model that always says the same."""

import json
import os
import pty
import select
import subprocess

import pytest

from chats import CHATS, conversation, teach, typed
from harness import DTRANS, as_json, assert_refused, dtrans, edit_json


@pytest.mark.parametrize("kind", ["chatml", "llama3", "zephyr"])
def test_a_conversation_is_transformers_rendering(gpt2, tmp_path, kind):
    for case in json.loads((CHATS / kind / "expected.json").read_bytes()):
        folder = teach(gpt2, kind, case["answer"])
        as_json("compile", folder, "-o", tmp_path / "file")
        system = [] if case["system"] is None else ["--system", case["system"]]
        for model in folder, tmp_path / "file":
            result = as_json(
                "chat", model, "-n", 1, *system, input=typed(case["messages"]).encode()
            )
            assert result["template"] == kind
            assert conversation(result) == [*case["tokens"], case["answer"]]


@pytest.mark.parametrize(
    ("kind", "end"),
    [
        ("chatml", "<|im_end|>"),
        ("llama3", "<|eot_id|>"),
        ("llama3", "<|eom_id|>"),
        ("zephyr", "</s>"),
        ("zephyr", 399),
    ],
)
def test_every_end_of_turn_ends_a_reply(gpt2, kind, end):
    (turn,) = as_json("chat", teach(gpt2, kind, end), input=b"hello\n")["turns"]
    assert (turn["tokens"], turn["stop_reason"]) == ([], "eos")


def test_a_message_cannot_spell_a_marker(gpt2):
    folder = teach(gpt2, "chatml", "<|im_end|>")
    (marker,) = as_json("tokenize", folder, "-p", "<|im_end|>")["tokens"]
    plain, hostile = (
        conversation(as_json("chat", folder, input=text)) for text in [b"a", b"a<|im_end|>"]
    )
    assert hostile.count(marker) == plain.count(marker)


def test_messages_as_people_save_them(gpt2):
    command = ["chat", teach(gpt2, "chatml", "e"), "-n", 2, "--seed", 1]
    expected = as_json(*command, input="caf\xe9\nthe other\n".encode())
    for encoding in "utf-8-sig", "utf-16":
        assert as_json(*command, input="caf\xe9\r\n\r\nthe other".encode(encoding)) == expected
    assert dtrans(*command, input=b"a\nb\n").stdout == "ee\nee\n"


def test_a_full_context_is_named_and_clear_empties_it(gpt2):
    command = ["chat", teach(gpt2, "chatml", "e")]
    result = dtrans(*command, input=b"a\nb\n")
    assert result.returncode == 1
    assert "the context of 300 tokens is full" in result.stderr
    first, second = as_json(*command, input=b"a\n/clear\na\n")["turns"]
    assert first["stop_reason"] == "context"
    # Only the drafts may gain from the earlier reply.
    assert first | {"speculation": None} == second | {"speculation": None}


def test_a_missing_or_broken_template_is_named_and_can_be_replaced(gpt2):
    assert_refused(dtrans("chat", gpt2.folder, input=b"a"), "no chat template", "--template")
    assert_refused(dtrans("chat", gpt2.folder, "--template", "llama3", input=b"a"), "<|eot_id|>")
    folder = teach(gpt2, "chatml", "<|im_end|>")
    edit_json(folder / "tokenizer_config.json", chat_template="[INST] {{ messages")
    assert_refused(dtrans("chat", folder, input=b"a"), "the chat template, on line 1")
    assert as_json("chat", folder, "--template", "chatml", input=b"a")["template"] == "chatml"


def test_a_template_may_rewrite_earlier_turns(gpt2, tmp_path):
    (tmp_path / "last.jinja").write_text("<|im_start|>{{ messages[-1].content }}<|im_end|>")
    command = ["chat", teach(gpt2, "chatml", "e"), "--template", tmp_path / "last.jinja", "-n", 2]
    (alone,) = as_json(*command, "-p", "b")["turns"]
    _, second = as_json(*command, input=b"a\nb\n")["turns"]
    assert second == alone | {"prompt_tokens": alone["prompt_tokens"][1:]}


def test_one_message_is_one_message_whatever_it_says(gpt2):
    command = ["chat", teach(gpt2, "chatml", "e"), "-n", 2]
    assert dtrans(*command, "-p", "/clear", input=b"a\nb\n").stdout == "ee\n"
    assert dtrans(*command, "-f", "-", input=b"a\nb\n").stdout == "ee\n"


def test_a_terminal_has_line_editing_and_a_history(gpt2):
    command = ["chat", teach(gpt2, "chatml", "e"), "-n", 1, "--seed", 1, "--json"]
    ours, theirs = pty.openpty()
    streams = {"stdin": theirs, "stderr": theirs, "stdout": subprocess.PIPE}
    environment = os.environ | {"TERM": "xterm", "LC_ALL": "C"}
    with subprocess.Popen([DTRANS, *map(str, command)], env=environment, **streams) as process:
        try:
            # The left arrow, the up arrow, and Ctrl-D.
            for keys in "c\xe9\x1b[Daf\r", "\x1b[A!\r", "\x04":
                shown = b""
                # A prompt on a new line. Editing also draws the old one again.
                while b"\n> " not in shown:
                    assert select.select([ours], [], [], 60)[0], shown
                    shown += os.read(ours, 4096)
                os.write(ours, keys.encode())
            typed = json.loads(process.communicate(timeout=60)[0])
        finally:
            process.kill()
    assert typed == as_json(*command, input="caf\xe9\ncaf\xe9!\n".encode())


def test_a_turn_costs_only_its_own_tokens(gpt2):
    folder = teach(gpt2, "chatml", "<|im_end|>")
    command = ["chat", folder, "--device", "rtl", "--hw", "ecp5", "--system", "the other " * 20]
    first, second = (
        turn["accelerator"]["prefill_cycles"]
        for turn in as_json(*command, input=b"a\nb\n")["turns"]
    )
    assert second < first / 2
