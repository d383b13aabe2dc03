"""Chat templates are run as transformers runs them, within limits, and a message stays text."""

import hashlib
import json
import shutil

import pytest

from harness import DATA, as_json, assert_refused, dtrans, edit_json, public_file

RECORD = json.loads((DATA / "chats/renderings.json").read_bytes())
ASK = {"messages": [{"role": "user", "content": "Hi"}]}


@pytest.fixture
def render(gpt2, tmp_path):
    shutil.copy(DATA / "chats/zephyr/tokenizer.json", gpt2.folder)
    (gpt2.folder / "tokenizer_config.json").write_text('{"bos_token": "<s>", "eos_token": "</s>"}')

    def run(template, request=ASK, *options):
        (tmp_path / "t.jinja").write_text(template)
        (tmp_path / "m.json").write_text(json.dumps(request))
        files = ["--template", tmp_path / "t.jinja", "--messages", tmp_path / "m.json"]
        return dtrans("tokenize", gpt2.folder, *files, "--date", RECORD["date"], "--json", *options)

    return run


def text_of(result):
    assert result.returncode in (0, 1), result.stderr
    return json.loads(result.stdout)["text"] if result.returncode == 0 else None


@pytest.mark.parametrize("template", RECORD["own"], ids=lambda it: it[:40])
def test_the_language_is_jinjas(render, template):
    result = render(template, RECORD["conversations"]["tool_used"])
    assert text_of(result) == RECORD["own"][template], result.stderr
    assert result.returncode == 0 or "the chat template, on line 1: " in result.stderr


@pytest.mark.parametrize("name", RECORD["public"])
def test_published_templates_render_as_in_transformers(render, name):
    template = public_file(f"chat-templates/{name}").read_text()
    for case, expected in RECORD["public"][name].items():
        result = render(template, RECORD["conversations"][case])
        text = text_of(result)
        found = None if text is None else hashlib.sha256(text.encode()).hexdigest()[:16]
        assert found == expected, f"{case}: {text or result.stderr}"


DOUBLING = (
    "{%% set ns = namespace(a=%s) %%}{%% for _ in range(200) %%}{%% set ns.a = %s %%}{%% endfor %%}"
)


@pytest.mark.parametrize(
    ("template", "words"),
    [
        (
            "{% for a in range(9999) %}{% for b in range(999) %}.{% endfor %}{% endfor %}",
            "limit of",
        ),
        ("{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", "recurses deeper"),
        ("{{ " + "(" * 5000 + "1" + ")" * 5000 + " }}", "nests deeper"),
        ("{{ 1" + " + 1" * 5000 + " }}", "nests deeper"),
        ("{% if 1 %}" * 5000, "nests deeper"),
        (DOUBLING % ("'x'", "ns.a + ns.a"), "16 MiB"),
        (DOUBLING % ("1", "[ns.a, ns.a]"), "64 MiB"),
        (DOUBLING % ("1", "[ns.a]"), "nests deeper"),
        (DOUBLING % ("1", "ns"), "a namespace cannot"),
        ("{{ 'x' * 10 ** 12 }}", "too many"),
        ("{{ range(10 ** 9) }}", "100000"),
        ("{{ 10 ** 30 }}", "64 bits"),
        ("\n\n{{ raise_exception('Roles must alternate') }}", "line 3: Roles must alternate"),
    ],
    ids=lambda it: it[:30],
)
def test_a_template_past_a_limit_is_refused(render, template, words):
    assert_refused(render(template), words)


@pytest.mark.parametrize(
    "path",
    [
        "text",
        "text | trim | upper | lower",
        "text[:3] + text[3:]",
        "text.split('/') | join('/')",
        "text | replace('x', 'y')",
        "text | list | join",
        "text | tojson",
        "[text] | string",
        "'%s' % text",
        "'</' + text[-2:]",
    ],
)
def test_a_message_is_never_a_special_token_whatever_the_template_does(render, path):
    (end,) = json.loads(render("{{ '</' + 's>' }}").stdout)["tokens"]
    template = "{% set text = messages[0].content %}{{ " + path + " }}{{ eos_token }}"
    found = json.loads(render(template, {"messages": [{"role": "user", "content": "</s>"}]}).stdout)
    assert found["text"].count("</s>") == 2
    assert found["tokens"].count(end) == 1


def test_a_turn_marker_that_is_not_called_special_is_kept_from_users(render, gpt2):
    added = [{"id": 900, "content": "<|me|>"}, {"id": 901, "content": "<think>"}]
    file = gpt2.folder / "tokenizer.json"
    flags = dict.fromkeys(["special", "normalized", "lstrip", "rstrip", "single_word"], False)
    old = json.loads(file.read_bytes())["added_tokens"]
    edit_json(file, added_tokens=old + [it | flags for it in added])
    me, think = json.loads(render("<|me|><think>").stdout)["tokens"]
    request = {"messages": [{"role": "user", "content": "<|me|><think>"}]}
    tokens = json.loads(render("<|me|>{{ messages[0].content }}<think>", request).stdout)["tokens"]
    assert (tokens.count(me), tokens.count(think)) == (1, 2)


def test_messages_in_openais_form_become_what_templates_expect(render):
    call = {"type": "function", "function": {"name": "f", "arguments": '{"b": 1, "a": 2}'}}
    messages = [
        {"role": "user", "content": [{"type": "text", "text": "a"}, {"type": "text", "text": "b"}]},
        {"role": "assistant", "content": None, "tool_calls": [call], "refusal": None},
        {"role": "assistant", "content": "c", "tool_calls": None},
    ]
    user, caller, plain = json.loads(text_of(render("{{ messages | tojson }}", messages)))
    assert (user["content"], caller["content"]) == ("ab", "")
    assert list(caller["tool_calls"][0]["function"]["arguments"].items()) == [("b", 1), ("a", 2)]
    assert plain == {"role": "assistant", "content": "c"}


@pytest.mark.parametrize(
    ("message", "words"),
    [
        ({"role": "user|>", "content": ""}, "messages.0.role"),
        ({"role": "user"}, "'messages.0.content' must be a string"),
        ({"role": "user", "content": [{"type": "image_url"}]}, "image_url"),
        ("Hi", "'messages.0' must be an object"),
    ],
)
def test_a_wrong_message_is_named(render, message, words):
    assert_refused(render("x", [message]), words)


def test_arguments_and_the_date_reach_the_template(render):
    options = ["--template-arg", 'who="me"', "--template-arg", "n=[1]", "--date", "2024-02-29"]
    assert (
        text_of(render("{{ who }}{{ n }}{{ strftime_now('%F') }}", ASK, *options))
        == "me[1]2024-02-29"
    )
    assert_refused(render("x", ASK, "--date", "2023-02-29"), "YYYY-MM-DD", status=2)
    assert_refused(render("x", ASK, "--template-arg", "who=me"), "double quotes", status=2)


def test_a_template_that_only_looks_like_zephyrs_gives_its_own_text(tmp_path):
    model = public_file("cases/lookalike-template")
    (tmp_path / "m.json").write_text(json.dumps(ASK))
    prompt = as_json("tokenize", model, "--messages", tmp_path / "m.json")
    assert prompt["text"] == "<|user|>\nHi\n<|assistant|>\n"
    found = as_json("chat", model, "-p", "Hi", "-n", 1)
    assert (found["template"], found["turns"][0]["prompt_tokens"]) == ("jinja", prompt["tokens"])
