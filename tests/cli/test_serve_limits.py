"""Whom the server lets in, what it refuses, and how it ends."""

import json
import os
import signal
import time

import pytest

from batches import wait_for
from harness import assert_refused, dtrans
from servers import CHAT, HI, TEXT, make_talker, serving

# It goes on for minutes.
ENDLESS = {"prompt": "Hi", "max_tokens": 8000, "ignore_eos": True, "n": 4}
SLOWLY = ["--kernels", "reference"]


@pytest.fixture(scope="module")
def talker(tmp_path_factory):
    return make_talker(tmp_path_factory.mktemp("serve") / "talker", context=8192).folder


@pytest.fixture(scope="module")
def server(talker):
    with serving(talker, "--context", 64, "--allow-origin", "https://ours.example") as it:
        yield it


def send(server, body, path=TEXT):
    connection, content = server.connect(), json.dumps(body).encode()
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(content)}\r\n\r\n"
    connection.sendall(head.encode() + content)
    return connection


def status_on(connection):
    with connection:
        return int(connection.recv(4096).split()[1])


@pytest.mark.parametrize(
    ("path", "body", "words"),
    [
        (TEXT, b"{oops", "not valid JSON"),
        (TEXT, b"[]", "JSON object"),
        (TEXT, b'{"prompt": "\xff"}', "not valid JSON"),
        (TEXT, b"[" * 100_000, "nests deeper"),
        (TEXT, {}, "'prompt'"),
        (TEXT, {"prompt": []}, "no tokens"),
        (TEXT, {"prompt": [1, 99999]}, "outside the model's vocabulary"),
        (TEXT, {"prompt": [1] * 65}, "has 65 tokens, but the context holds 64"),
        (TEXT, {"prompt": "a " * 3_000_000}, "but the context holds 64"),
        (TEXT, {"prompt": "a", "temperature": -1}, "'temperature'"),
        (TEXT, {"prompt": "a", "n": 0}, "'n'"),
        (TEXT, {"prompt": ["a"] * 200, "n": 2}, "256 choices"),
        (TEXT, {"prompt": "a", "logprobs": 21}, "'logprobs'"),
        (TEXT, {"prompt": "a", "stop": [""]}, "stop string"),
        (TEXT, {"prompt": "a", "logit_bias": {"a": 1}}, "token ids"),
        (TEXT, {"prompt": "a", "suffix": "b"}, "'suffix' is not supported"),
        (CHAT, {"messages": []}, "must not be empty"),
        (CHAT, {"messages": HI, "tool_choice": "required"}, "needs tools"),
        (CHAT, {"messages": HI, "tools": [{"type": "web"}]}, "tools.0.type"),
        (CHAT, {"messages": HI, "response_format": {"type": "xml"}}, "response_format.type"),
        ("/detokenize", {"tokens": [-1]}, "tokens.0"),
    ],
    ids=lambda it: str(it)[:30],
)
def test_a_bad_request_gets_openais_error_with_its_cause(server, path, body, words):
    status, reply = server.ask(path, body)
    assert (status, reply["error"]["type"]) == (400, "invalid_request_error")
    assert words in reply["error"]["message"]
    assert (reply["error"]["code"] == "context_length_exceeded") == ("context" in words)


def test_a_reply_that_fills_the_context_says_so(server):
    reply = server.post(TEXT, prompt=[1] * 60, max_tokens=99, ignore_eos=True)
    assert (reply["choices"][0]["finish_reason"], reply["usage"]["total_tokens"]) == ("length", 65)


def test_a_model_without_a_template_or_tools_says_so(llama, talker):
    with serving(llama.folder) as server:
        assert "no chat template" in server.ask(CHAT, {"messages": HI})[1]["error"]["message"]
        assert server.post(TEXT, prompt="Hi")["choices"]
    with serving(talker, "--template", "chatml") as server:
        tools = [{"type": "function", "function": {"name": "f"}}]
        status, reply = server.ask(CHAT, {"messages": HI, "tools": tools})
        assert status == 400
        assert "does not describe tools" in reply["error"]["message"]


def test_other_paths_and_methods_are_refused(server):
    assert server.ask("/health") == (200, {"status": "ok"})
    assert [server.ask(it)[0] for it in ["/../etc", TEXT, "/v1/models/other"]] == [404, 405, 404]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1"}, 200),
        ({"Host": "[::1]:1"}, 200),
        ({"Host": "theirs.example"}, 403),
        ({"Host": "127.0.0.1.theirs.example"}, 403),
        ({"Host": "localhost:1", "Origin": "http://localhost:1"}, 200),
        ({"Host": "localhost:1", "Origin": "http://localhost:2"}, 403),
        ({"Host": "theirs.example", "Origin": "http://theirs.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "https://ours.example"}, 200),
    ],
)
def test_only_our_own_pages_may_call(server, headers, status):
    with server.open(TEXT, {"prompt": "a", "max_tokens": 1}, headers) as reply:
        assert reply.status == status
        is_other_site = "ours" in headers.get("Origin", "")
        assert ("Access-Control-Allow-Origin" in reply.headers) == is_other_site


def test_a_key_is_needed_once_there_is_one(talker):
    with serving(talker, env=os.environ | {"DTRANS_API_KEY": "s3cret"}) as server:
        for key, status in (
            ("", 401),
            ("Bearer s3cre", 401),
            ("Bearer s3crets3cret", 401),
            ("bearer s3cret", 200),
        ):
            assert server.ask("/v1/models", headers={"Authorization": key})[0] == status
        assert server.ask("/metrics")[0] == 401
        assert server.ask("/health")[0] == 200


def test_it_will_not_listen_beyond_loopback_without_a_key_nor_on_a_port_in_use(server, talker):
    assert_refused(
        dtrans("serve", talker, "--host", "0.0.0.0"), "--api-key", "--no-api-key", status=2
    )
    assert_refused(dtrans("serve", talker, "--port", server.port), "Address already in use")


def test_a_large_body_or_header_is_refused(server):
    assert server.ask(TEXT, b" " * (9 << 20))[0] == 413
    assert server.ask(TEXT, iter([b" " * (1 << 20)] * 9))[0] == 413
    announced = server.connect()
    announced.sendall(
        b"POST /tokenize HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99999999\r\n\r\n"
    )
    assert status_on(announced) == 413
    long = server.connect()
    long.sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\nX: " + b"a" * 33_000 + b"\r\n\r\n")
    assert status_on(long) == 431


def test_a_client_that_trickles_is_timed_out_and_one_too_many_is_told(talker):
    with serving(talker, "--idle-timeout", 1, "--most-connections", 2) as server:
        silent, slow = server.connect(), server.connect()
        assert server.ask("/health")[0] == 503
        slow.sendall(b"GET / HTTP/1.1\r\nX: ")
        for _ in range(3):
            time.sleep(0.2)
            slow.sendall(b"a")
        assert (status_on(silent), status_on(slow)) == (408, 408)
        wait_for(lambda: server.ask("/health")[0] == 200)


@pytest.mark.parametrize("cluster", [[], ["--replicas", 1, "--spares", 1]])
@pytest.mark.parametrize("streams", [False, True])
def test_a_full_queue_refuses_and_a_client_that_leaves_frees_its_place(talker, streams, cluster):
    def counts():
        found = server.metrics()
        return found["requests_running"] + found["requests_waiting"], found[
            "requests_cancelled_total"
        ]

    with serving(talker, "--batch-size", 1, "--most-queued", 2, *SLOWLY, *cluster) as server:
        with send(server, ENDLESS | {"stream": streams}):
            wait_for(lambda: counts() == (4, 0))
            assert server.ask(TEXT, {"prompt": "a"})[0] == 503
        wait_for(lambda: counts() == (0, 4))
        assert server.post(TEXT, prompt="a")["choices"]


def test_a_signal_lets_open_requests_finish_and_takes_no_more(talker):
    with serving(talker, *SLOWLY) as server:
        stream = server.stream(TEXT, prompt="Hi", max_tokens=1500, ignore_eos=True)
        next(stream)
        server.process.send_signal(signal.SIGTERM)
        wait_for(lambda: "finishing 1 open request" in server.log.read_text())
        with pytest.raises(ConnectionRefusedError):
            server.connect()
        assert len(list(stream)) == 1500
        assert server.process.wait(30) == 0


def test_a_model_that_changes_ends_the_server_with_an_error_for_the_client(talker, tmp_path):
    file = tmp_path / "m.dtrans"
    assert dtrans("compile", talker, "-o", file).returncode == 0
    with serving(file, *SLOWLY, status=1) as server:
        stream = server.stream(TEXT, **ENDLESS)
        next(stream)
        with file.open("r+b") as weights:
            weights.seek(file.stat().st_size // 2)
            weights.write(b"other weights")
        *_, last = stream
        assert last["error"]["type"] == "server_error"
        server.process.wait(30)
        assert "changed" in server.log.read_text()
