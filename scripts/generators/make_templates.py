"""Writes tests/data/chats/renderings.json: what transformers makes of chat templates.

Our own small templates are recorded with their text. The public ones are not part of the project,
so only a digest of each rendering is kept. A null means that transformers refuses.
"""

import hashlib
import json
import os
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any
from unittest import mock

from transformers import PreTrainedTokenizerFast

ROOT = Path(__file__).resolve().parents[2]
CHATS = ROOT / "tests/data/chats"
PUBLIC = Path(os.environ.get("DTRANS_PUBLIC_DATA", ROOT.parent / "shared/data")) / "chat-templates"
DAY = "2025-03-07"

TOOLS = [
    {
        "type": "function",
        "function": {
            "name": "weather",
            "description": 'Says if it\'s "fine" in a café <or> town & more',
            "parameters": {
                "type": "object",
                "properties": {
                    "town": {"type": "string", "description": "Its name"},
                    "unit": {"type": "string", "enum": ["K", "C"], "description": "Of heat"},
                    "days": {
                        "type": "array",
                        "items": {"type": "integer"},
                        "description": "From 0",
                    },
                    "at": {
                        "type": "object",
                        "properties": {"height": {"type": "number", "default": 1.5}},
                        "description": "A place",
                    },
                },
                "required": ["town"],
            },
        },
    },
    {
        "type": "function",
        "function": {
            "name": "clock",
            "description": "The time",
            "parameters": {"type": "object", "properties": {}},
        },
    },
]


def turn(role: str, content: str, **more: Any) -> dict[str, Any]:
    return {"role": role, "content": content, **more}


def call(identity: str, name: str, **arguments: Any) -> dict[str, Any]:
    return {"id": identity, "type": "function", "function": {"name": name, "arguments": arguments}}


def conversations() -> dict[str, dict[str, Any]]:
    ask, system = turn("user", "  What's in 東京?\n"), turn("system", "Be brief. ")
    many = [
        ask,
        turn("assistant", "<think>\nHm.\n</think>\n\nTowers. "),
        turn("user", "And {{ 1 }}?"),
    ]
    first = call("a23456789", "weather", town="Zürich", days=[1, 2], at={"height": 2.0})
    used = [
        turn("assistant", "", tool_calls=[first]),
        turn("tool", '{"sky": "blue"}', tool_call_id="a23456789", name="weather"),
    ]
    twice = [
        turn("assistant", "Both.", tool_calls=[first, call("b23456789", "clock")]),
        used[1],
        turn("tool", "noon", tool_call_id="b23456789", name="clock"),
    ]
    thought = turn("assistant", "Yes.", reasoning_content="Why not")
    return {
        "single": {"messages": [ask]},
        "system": {"messages": [system, ask]},
        "many": {"messages": many},
        "system_many": {"messages": [system, *many, thought, ask]},
        "no_thinking": {"messages": many, "chat_template_kwargs": {"enable_thinking": False}},
        "thinking": {"messages": [ask], "chat_template_kwargs": {"enable_thinking": True}},
        "finished": {"messages": [ask, thought], "add_generation_prompt": False},
        "tools": {"messages": [ask], "tools": TOOLS},
        "tool_used": {"messages": [system, ask, *used], "tools": TOOLS},
        "tools_used": {"messages": [ask, *twice, thought, ask], "tools": TOOLS},
    }


def snippets() -> Iterator[str]:
    """Each line is a template, with ¶ for a line end."""
    for line in (CHATS / "snippets.txt").read_text().splitlines():
        yield line.replace("¶", "\n")


def render(tokenizer: Any, template: str, request: dict[str, Any]) -> str | None:
    try:
        with mock.patch("transformers.utils.chat_template_utils.datetime") as clock:
            clock.now.return_value = datetime.fromisoformat(DAY)
            text = tokenizer.apply_chat_template(
                request["messages"],
                tools=request.get("tools"),
                chat_template=template,
                tokenize=False,
                add_generation_prompt=request.get("add_generation_prompt", True),
                **request.get("chat_template_kwargs", {}),
            )
    except Exception:
        return None
    return str(text)


def digest(text: str | None) -> str | None:
    return None if text is None else hashlib.sha256(text.encode()).hexdigest()[:16]


def load_tokenizer() -> Any:
    file = str(CHATS / "zephyr/tokenizer.json")
    return PreTrainedTokenizerFast(tokenizer_file=file, bos_token="<s>", eos_token="</s>")


def main() -> None:
    tokenizer, requests = load_tokenizer(), conversations()
    public = {
        file.name: {
            name: digest(render(tokenizer, file.read_text(), it)) for name, it in requests.items()
        }
        for file in sorted(PUBLIC.glob("*.jinja"))
    }
    assert public, f"{PUBLIC} has no templates"
    own = {it: render(tokenizer, it, requests["tool_used"]) for it in snippets()}
    record = {"date": DAY, "conversations": requests, "public": public, "own": own}
    (CHATS / "renderings.json").write_text(json.dumps(record, ensure_ascii=False, indent=1) + "\n")


if __name__ == "__main__":
    main()
