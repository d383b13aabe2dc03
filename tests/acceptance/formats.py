"""The slow checks of number formats, and of the files and templates that people bring."""

import json
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from running import GPT2, SKIPPED, SMOLLM, WIKITEXT, dtrans, verdict
from transformers import PreTrainedTokenizerFast

import checkpoints
import gguf_files
import llama_cpp
from harness import Checkpoint
from test_chat import conversation, teach, typed

TEMPLATES = {
    "meta-llama-Llama-3.1-8B-Instruct": "llama3",
    "meta-llama-Llama-3.2-3B-Instruct": "llama3",
    "Qwen-Qwen2.5-7B-Instruct": "chatml",
}


def perplexity():
    """The whole of WikiText in each dtype, and llama.cpp's Q4_0 weights scored in f32."""
    if not WIKITEXT.exists():
        yield SKIPPED
        return
    for model in GPT2, SMOLLM:
        q4_0 = llama_cpp.model(model, "Q4_0")
        runs = {x: [model, "--dtype", x] for x in ["f32", "f16", "bf16", "int8", "int4"]}
        runs["Q4_0"] = [q4_0, "--dtype", "f32"]
        with ThreadPoolExecutor(2) as pool:
            results = pool.map(
                lambda run: dtrans("perplexity", *run, "-f", WIKITEXT), runs.values()
            )
            score = {name: result["perplexity"] for name, result in zip(runs, results, strict=True)}
        f32 = score["f32"]
        if model == GPT2:
            yield (
                f"f32 perplexity, {model}",
                f"{f32:.4f}",
                "29.94 +- 0.05",
                abs(f32 - 29.94) <= 0.05,
            )
        for dtype in "f16", "bf16", "int8":
            loss = score[dtype] / f32 - 1
            figure = f"{score[dtype]:.4f} against {f32:.4f}, {loss:+.2%}"
            yield f"{dtype} perplexity, {model}", figure, "within 1%", abs(loss) <= 0.01
        ours, theirs = score["int4"], score["Q4_0"]
        yield f"int4 perplexity, {model}", f"{ours:.4f}", f"Q4_0's {theirs:.4f}", ours <= theirs
        ours = dtrans("inspect", model, "--dtype", "int4")["weight_bytes"]
        theirs = gguf_files.bytes_a_token(q4_0)
        yield f"int4 bytes a token, {model}", ours, f"1.1 times {theirs}", ours <= 1.1 * theirs


def gguf():
    """Real models and vocabularies in GGUF."""
    for model in GPT2, SMOLLM:
        options = ["-p", "The capital of France is", "-n", 8, "--dtype", "f32", "--seed", 0]
        same = dtrans("run", model, *options) == dtrans(
            "run", llama_cpp.model(model, "F32"), *options
        )
        yield verdict(f"{model} as GGUF", same)
    for name in "llama-spm", "llama-bpe", "qwen2":
        file = llama_cpp.source() / f"models/ggml-vocab-{name}.gguf"
        texts = Path(f"{file}.inp").read_bytes().split(b"\n__ggml_vocab_test__\n")[:-1]
        lines = Path(f"{file}.out").read_text().splitlines()
        bos = dtrans("tokenize", file, "-p", "")["tokens"]
        same = all(
            dtrans("tokenize", file, "-f", "-", "--verbatim", input=text)["tokens"]
            in [ids, bos + ids]
            for text, line in zip(texts, lines, strict=True)
            for ids in [list(map(int, line.split()))]
        )
        yield verdict(f"llama.cpp's {len(texts)} cases for {name}", same)


def is_transformers_rendering(folder, messages, *options):
    """With a system prompt and without."""
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_file=str(folder / "tokenizer.json"),
        chat_template=checkpoints.settings(folder, "tokenizer_config.json")["chat_template"],
        bos_token="<|begin_of_text|>",
    )
    for system in [], ["--system", "Be brief."]:
        result = dtrans("chat", folder, *system, *options, input=typed(messages).encode())
        turns = [{"role": "system", "content": text} for text in system[1:]]
        for message, turn in zip(messages, result["turns"], strict=True):
            turns += [{"role": "user", "content": message}]
            turns += [{"role": "assistant", "content": turn["text"]}]
        rendered = tokenizer.apply_chat_template(turns[:-1], add_generation_prompt=True)
        if conversation(result) != rendered["input_ids"] + result["turns"][-1]["tokens"]:
            return False
    return True


def chat():
    """Published chat templates, against transformers' rendering."""
    messages = ["What is the capital of France?", "And of Italy?"]
    yield verdict(
        f"chat, {SMOLLM}", is_transformers_rendering(checkpoints.download(SMOLLM), messages)
    )
    for name, kind in TEMPLATES.items():
        with tempfile.TemporaryDirectory() as scratch:
            folder = teach(Checkpoint(Path(scratch, "model")), kind, "e")
            template = (llama_cpp.source() / f"models/templates/{name}.jinja").read_text()
            (folder / "tokenizer_config.json").write_text(json.dumps({"chat_template": template}))
            yield verdict(f"chat, {name}", is_transformers_rendering(folder, messages, "-n", 1))
