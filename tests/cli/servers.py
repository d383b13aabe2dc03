"""A server on loopback, a client for it, and requests."""

import contextlib
import http.client
import json
import random
import re
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

from batches import wait_for
from harness import DATA, DTRANS, Checkpoint
from schemas import SCHEMAS, with_schema

CHAT, TEXT = "/v1/chat/completions", "/v1/completions"
HI = [{"role": "user", "content": "Hi"}]

# Describes tools as Hermes's does, in few tokens.
TEMPLATE = """{% if tools %}{{ tools | map(attribute='function.name') | join }}
<tool_call>"arguments": {% endif %}{% for m in messages %}<|im_start|>{{ m.content }}<|im_end|>
{% endfor %}{{ '<think>' if thinks }}"""


def make_talker(folder, context=512):
    """The tiny Llama, with a chat's tokenizer and a template."""
    model = Checkpoint(folder, "llama")
    shutil.copy(DATA / "chats/chatml/tokenizer.json", folder)
    (folder / "chat_template.jinja").write_text(TEMPLATE)
    model.configure(max_position_embeddings=context)
    return model


def varied_requests(count):
    generator = random.Random(count)
    extras = [{}, {"top_p": 0.8}, {"frequency_penalty": 1}, {"logprobs": 2}, {"stop": "e"}]
    extras += [{"response_format": with_schema(SCHEMAS[0])}, {"logprobs": 0, "echo": True}]
    return [
        {"prompt": "the other thing " * generator.randrange(1, 40), "seed": seed, "max_tokens": 40}
        | generator.choice(extras)
        for seed in range(count)
    ]


class Server:
    def __init__(self, process, log):
        self.process, self.log = process, log
        started = r"listening on http://127.0.0.1:(\d+)\n"
        wait_for(lambda: re.search(started, log.read_text()) or process.poll() is not None, 300)
        assert process.poll() is None, log.read_text()
        self.port = int(re.search(started, log.read_text())[1])
        self.url = f"http://127.0.0.1:{self.port}"

    @contextlib.contextmanager
    def open(self, path, body=None, headers=None, method=None):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=300)
        content = json.dumps(body) if isinstance(body, dict) else body
        with contextlib.closing(connection):
            connection.request(
                method or ("GET" if body is None else "POST"), path, content, headers or {}
            )
            with connection.getresponse() as reply:
                yield reply

    def ask(self, path, body=None, headers=None, method=None):
        """The status and the JSON."""
        with self.open(path, body, headers, method) as reply:
            return reply.status, json.loads(reply.read())

    def post(self, path, **body):
        status, reply = self.ask(path, body)
        assert status == 200, reply
        return reply

    def stream(self, path, **body):
        with self.open(path, body | {"stream": True}) as reply:
            assert reply.status == 200, reply.read()
            for line in reply:
                if line == b"data: [DONE]\n":
                    return
                if line.startswith(b"data: "):
                    yield json.loads(line.removeprefix(b"data: "))
        raise AssertionError("the stream was cut")

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), timeout=60)

    def metrics(self):
        with self.open("/metrics") as reply:
            lines = re.findall(r"(?m)^dtrans_(\S+) (\S+)$", reply.read().decode())
        return {name: float(value) for name, value in lines}

    def ranks(self):
        """The processes that run its cards."""
        found, parents = [], [self.process.pid]
        while parents:
            with contextlib.suppress(OSError):
                parent = Path(f"/proc/{parents.pop()}")
                for children in parent.glob("task/*/children"):
                    parents += children.read_text().split()
                if b"\0rank\0card" in (parent / "cmdline").read_bytes()[:300]:
                    found += (
                        [int(parent.name)] if (parent / "exe").resolve() == DTRANS.resolve() else []
                    )
        return found


@contextlib.contextmanager
def serving(model, *options, env=None, status=0):
    command = [DTRANS, "serve", model, "--port", "0", *map(str, options)]
    with (
        tempfile.NamedTemporaryFile() as log,
        subprocess.Popen(command, stderr=log, env=env) as process,
    ):
        try:
            yield Server(process, Path(log.name))
            process.send_signal(signal.SIGTERM)
            assert process.wait(60) == status, Path(log.name).read_text()
        finally:
            process.kill()


def choices_of(chunks):
    """What a stream adds up to, in the form of a whole reply's choices."""

    def merge(whole, part):
        for key, value in part.items():
            if isinstance(value, dict):
                whole[key] = merge(whole.get(key) or {}, value)
            elif isinstance(value, str | list) and key in whole and whole[key] is not None:
                whole[key] += value
            elif value is not None or key not in whole:
                whole[key] = value
        return whole

    choices = {}
    for chunk in chunks:
        for choice in chunk["choices"]:
            merge(choices.setdefault(choice["index"], {}), choice)
    for choice in choices.values():
        if "delta" in choice:
            message = choice["message"] = choice.pop("delta")
            for call in message.get("tool_calls", []):
                del call["index"]
                message["content"] = message["content"] or None
    return [choices[index] for index in sorted(choices)]
