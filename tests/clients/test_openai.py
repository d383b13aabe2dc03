"""OpenAI's own package, checking each reply against its types."""

import json

import openai
import pydantic
import pytest

from schemas import TOOLS
from servers import HI, make_talker, serving


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    model = make_talker(tmp_path_factory.mktemp("serve") / "talker").folder
    with serving(model, "--api-key", "key", "--model-name", "our/talker") as it:
        yield it


def connect(server, key="key", is_strict=True):
    return openai.OpenAI(
        base_url=f"{server.url}/v1",
        api_key=key,
        max_retries=0,
        http_client=openai.DefaultHttpxClient(trust_env=False),
        _strict_response_validation=is_strict,
    )


@pytest.fixture
def client(server):
    return connect(server)


def test_models(client):
    (model,) = client.models.list()
    assert client.models.retrieve("our/talker") == model


def test_chat(client):
    asked = {
        "model": "m",
        "messages": HI,
        "seed": 1,
        "max_tokens": 9,
        "logprobs": True,
        "top_logprobs": 2,
    }
    (whole,) = client.chat.completions.create(**asked).choices
    with client.chat.completions.stream(
        **asked | {"stop": "e", "max_tokens": 400}, stream_options={"include_usage": True}
    ) as stream:
        streamed = stream.get_final_completion()
    assert len(whole.logprobs.content[0].top_logprobs) == 2
    assert streamed.choices[0].logprobs.content[0] == whole.logprobs.content[0]
    assert streamed.usage.prompt_tokens_details.cached_tokens == streamed.usage.prompt_tokens - 1


def test_a_tool_is_called_and_answered(client):
    named = {"type": "function", "function": {"name": "f"}}
    asked = {"model": "m", "messages": HI, "seed": 1, "tools": TOOLS, "tool_choice": named}
    message = client.chat.completions.create(**asked).choices[0].message
    (call,) = message.tool_calls
    with client.chat.completions.stream(**asked) as stream:
        (streamed,) = stream.get_final_completion().choices[0].message.tool_calls
    assert (streamed.id, streamed.function.arguments) == (call.id, call.function.arguments)
    assert list(json.loads(call.function.arguments)) == ["z", "a"]
    messages = [*HI, message, {"role": "tool", "tool_call_id": call.id, "content": "4"}]
    assert client.chat.completions.create(
        model="m", messages=messages, tools=TOOLS, max_tokens=2
    ).choices


def test_a_pydantic_model_is_parsed(client):
    class Place(pydantic.BaseModel):
        is_near: bool

    class Trip(pydantic.BaseModel):
        days: int = pydantic.Field(ge=1, le=9)
        to: Place | None

    reply = client.chat.completions.parse(model="m", messages=HI, seed=1, response_format=Trip)
    assert 1 <= reply.choices[0].message.parsed.days <= 9


def test_completions(client):
    reply = client.completions.create(
        model="m", prompt=[[1, 2], [3]], n=2, logprobs=1, max_tokens=3, seed=1
    )
    assert [len(it.logprobs.tokens) for it in reply.choices] == [3] * 4
    assert (
        client.completions.create(model="m", prompt="Hi", echo=True)
        .choices[0]
        .text.startswith("Hi")
    )


def test_streamed_and_scored_completions(server):
    """The package's types lack two nulls that OpenAI's own server sends. All else is checked."""
    create = connect(server, is_strict=False).completions.create
    asked = {"model": "m", "prompt": "Hi", "seed": 1}
    chunks = list(create(stream=True, **asked))
    assert "".join(it.choices[0].text for it in chunks) == create(**asked).choices[0].text
    for chunk in chunks[:-1]:
        assert chunk.choices[0].finish_reason is None
        chunk.choices[0].finish_reason = "stop"
    scored = create(echo=True, logprobs=1, **asked)
    scores = scored.choices[0].logprobs
    assert (scores.token_logprobs.pop(0), scores.top_logprobs.pop(0)) == (None, None)
    for reply in *chunks, scored:
        openai.types.Completion.model_validate_json(reply.to_json(), strict=True)


def test_errors_have_their_types(server, client):
    with pytest.raises(openai.AuthenticationError):
        connect(server, "wrong").models.list()
    with pytest.raises(openai.NotFoundError):
        client.models.retrieve("other")
    with pytest.raises(openai.BadRequestError) as refusal:
        client.completions.create(model="m", prompt=[1] * 513)
    assert refusal.value.code == "context_length_exceeded"
