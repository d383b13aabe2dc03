"""Each parser under libFuzzer, from seeds in the shape that tests/fuzz/parsers.cpp reads."""

import json
import os
import re
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor

from running import build

from harness import DATA, PUBLIC_DATA, ROOT
from schemas import SCHEMAS, TOOLS, with_schema
from servers import varied_requests

FOLDER = ROOT / "build-asan/fuzzing"
SECONDS = 600
TOKENIZERS = DATA / "tokenizers"


def joined(*parts):
    return b"<|>".join(it if isinstance(it, bytes) else str(it).encode() for it in parts)


def safetensors():
    for folder in sorted((DATA / "models").iterdir()):
        for file in folder.glob("model*.safetensors"):
            content = file.read_bytes()
            end = 8 + int.from_bytes(content[:8], "little")
            config = (folder / "config.json").read_bytes()
            index = {"weight_map": dict.fromkeys(json.loads(content[8:end]), "shard")}
            yield joined(config, content[8:end], len(content) - end)
            yield joined(config, content[8:end], len(content) - end, json.dumps(index))
            yield joined(config, content[:end], len(content) - end)


def gguf():
    for file in [*sorted(DATA.glob("gguf/*.gguf")), TOKENIZERS / "sentencepiece/tokenizer.gguf"]:
        content = file.read_bytes()
        names = [found.end() for found in re.finditer(rb"\.(weight|bias)", content)]
        end = names[-1] + 40 if names else len(content)
        for text in "", "the other thing":
            yield joined(content[:end], len(content) - end, text)
    count = b"split.count" + struct.pack("<I", 2)
    first, second, _ = (
        file.read_bytes().replace(count + b"\3", count + b"\2")
        for file in sorted(DATA.glob("gguf/split/*"))
    )
    yield joined(first[:9000], len(first), "", second[:1000])


def llama2c():
    width, hidden, layers, heads, vocabulary, context = 8, 16, 1, 2, 4, 8
    sizes = [width, hidden, layers, heads, heads, vocabulary, context]
    matrices, norms = width * (vocabulary + 4 * width + 3 * hidden), 3 * width
    rotary = context * width // heads
    yield joined(struct.pack("<7i", *sizes), 4 * (matrices + norms + rotary))
    yield joined(struct.pack("<8i", *sizes, 0), 2 * (matrices + norms + rotary))
    for version, weights in (1, 4 * matrices), (2, 2 * matrices):
        header = struct.pack("<Ii7iBi", 0x616B3432, version, *sizes, 1, 4)
        yield joined(header, 256 - len(header) + 4 * norms + weights)


def dtrans():
    for file in sorted(DATA.glob("stored/version*.dtrans")):
        content = file.read_bytes()
        data, _, tokenizer = struct.unpack_from("<3Q", content, 24)
        manifest = content[128 + data + tokenizer :]
        for dtype in b"int8", b"int4", b"f16":
            yield joined(manifest.replace(b'"int8"', b'"%s"' % dtype), "", data)
        yield joined(manifest, content[128 + data :][:tokenizer], data)
        yield joined("", "", "", content[:256])


def tokenizers():
    for file in sorted(TOKENIZERS.glob("*/tokenizer.*")):
        yield joined(file.read_bytes(), "", "and more")
    model = json.loads((TOKENIZERS / "gpt2/tokenizer.json").read_bytes())["model"]
    merges = [it if isinstance(it, str) else " ".join(it) for it in model["merges"]]
    yield joined(json.dumps(model["vocab"]), "\n".join(merges), "", '{"model_type": "gpt2"}')


def side_files():
    for line in (TOKENIZERS / "side_files/cases.jsonl").read_text().splitlines():
        files = json.loads(line)["files"]
        names = "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json"
        parts = [json.dumps(files[name]) if name in files else "" for name in names]
        for main_file in range(4):
            yield joined(f"{main_file}{json.dumps(files['config.json'])}", *parts)


def lora():
    bases = sorted(folder.name for folder in (DATA / "models").iterdir())
    for folder in sorted((DATA / "adapters").iterdir()):
        config = (folder / "adapter_config.json").read_bytes()
        content = (folder / "adapter_model.safetensors").read_bytes()
        end = 8 + int.from_bytes(content[:8], "little")
        base = json.loads(config)["base_model_name_or_path"].split("/")[-1]
        yield joined(config, content[8:end], len(content) - end, bases.index(base))


def hardware():
    for file in [*ROOT.glob("hw/boards/*"), *DATA.glob("hardware/*"), *DATA.glob("stored/*.toml")]:
        yield re.sub(rb"#.*", b"", file.read_bytes())
    yield joined(re.sub(rb"#.*", b"", (ROOT / "hw/boards/ecp5.toml").read_bytes()), "export")


def journal():
    content = (DATA / "stored/journal1.bin").read_bytes()
    records = b"".join(content[at : at + 16] for at in range(56, len(content), 24))
    requests = (DATA / "stored/requests.jsonl").read_text()
    yield joined(records[:160])
    yield joined(records, "torn", '{"id": 1, "text": "", "tokens": []}\n')
    yield joined("", content)
    yield joined(
        "", "", "", requests + '{"prompt": "\\u00e9", "top_k": 1, "top_p": 0.5, "seed": 1}'
    )
    yield joined("", "", "", requests.encode("utf-16"))
    yield joined("", "", "", '{"id": 1, "a": [NaN, -Infinity], "prompt": "NaN"}\n{"id": "x", "p')


def templates():
    recorded = json.loads((DATA / "chats/renderings.json").read_bytes())
    chats = recorded["conversations"]
    reply = '<think>a</think>b<tool_call>{"name": "f", "arguments": {}}</tool_call>'
    for source in recorded["own"]:
        yield joined(source, json.dumps(chats["single"]), reply)
    for file in sorted(PUBLIC_DATA.glob("chat-templates/*.jinja")):
        yield joined(file.read_bytes(), json.dumps(chats["tools_used"]), reply)


def requests():
    chats = json.loads((DATA / "chats/renderings.json").read_bytes())["conversations"]
    streamed = {"stream": True, "stream_options": {"include_usage": True}}
    bodies = [it | {"prompt": "Hi"} for it in varied_requests(20)] + list(chats.values())
    bodies += [{"prompt": [[1], [2]], "n": 2, "logit_bias": {"1": 2}, "min_p": 0.1} | streamed]
    bodies += [{"prompt": "Hi", "response_format": with_schema(it)} for it in SCHEMAS]
    for choice in "auto", "required", {"type": "function", "function": {"name": "f"}}:
        bodies += [chats["single"] | {"tools": TOOLS, "tool_choice": choice} | streamed]
    for body in bodies:
        yield joined(json.dumps(body), '{"name": "a", "age": 1}')
        yield joined(
            json.dumps(body), '<tool_call>\n{"name": "clock", "arguments": {}}\n</tool_call>'
        )


PARSERS = [safetensors, gguf, side_files, lora, dtrans, journal, tokenizers, hardware]
PARSERS += [templates, requests, llama2c]


def fuzz_one(seeds):
    name = seeds.__name__
    corpus = FOLDER / name
    corpus.mkdir(parents=True, exist_ok=True)
    for index, seed in enumerate(seeds()):
        (corpus / f"seed{index}").write_bytes(seed)
    limits = [f"-max_total_time={SECONDS}", "-timeout=20", "-malloc_limit_mb=1024"]
    log = FOLDER / f"{name}.log"
    with log.open("w") as file:
        status = subprocess.call(
            [ROOT / "build-asan/tests/fuzz/fuzz", corpus, *limits, f"-artifact_prefix={corpus}-"],
            env=os.environ | {"DTRANS_PARSER": name, "TMPDIR": "/dev/shm"},
            stderr=file,
        )
    done = re.search(r"Done (.*)", log.read_text(errors="replace"))
    return f"fuzzing {name}", done[1] if done else f"see {log}", "no fault", status == 0


def fuzz_at_once(parsers):
    assert build("asan", "fuzz")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        yield from pool.map(fuzz_one, parsers)


def fuzz():
    """Each parser for ten minutes, under the address and undefined-behaviour sanitizers."""
    pairs = [PARSERS[start : start + 2] for start in range(0, len(PARSERS), 2)]
    return {"_and_".join(it.__name__ for it in pair): fuzz_at_once(pair) for pair in pairs}
