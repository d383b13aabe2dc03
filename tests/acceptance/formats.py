"""The slow checks of number formats, and of the files and templates that people bring."""

import hashlib
import json
import tempfile
import unicodedata
from pathlib import Path

from running import GPT2, REAL_MODELS, SKIPPED, SMOLLM, WIKITEXT, dtrans, verdict
from transformers import PreTrainedTokenizerFast

import checkpoints
import gguf_files
import llama_cpp
from chats import conversation, teach, typed
from harness import BUILD, DTRANS, Checkpoint, tokenizer_cases

TEMPLATES = {
    "meta-llama-Llama-3.1-8B-Instruct": "llama3",
    "meta-llama-Llama-3.2-3B-Instruct": "llama3",
    "Qwen-Qwen2.5-7B-Instruct": "chatml",
}


def score(model, dtype):
    """The perplexity of all WikiText, which is also kept for `baseline`."""
    source, sums = (llama_cpp.model(model, dtype), "f32") if dtype == "Q4_0" else (model, dtype)
    found = dtrans("perplexity", source, "--dtype", sums, "-f", WIKITEXT)["perplexity"]
    score_file(model, dtype).parent.mkdir(parents=True, exist_ok=True)
    score_file(model, dtype).write_text(str(found))
    return found


def score_file(model, dtype):
    digest = hashlib.sha256(DTRANS.read_bytes() + WIKITEXT.read_bytes()).hexdigest()[:16]
    return BUILD / "acceptance/perplexity" / f"{Path(model).name}.{dtype}.{digest}"


def baseline(model, dtype):
    """The score that this very binary gave in an earlier check, or else a new one."""
    file = score_file(model, dtype)
    return float(file.read_text()) if file.exists() else score(model, dtype)


def perplexity_in(model, dtype):
    if not WIKITEXT.exists():
        yield SKIPPED
        return
    what, found = f"{dtype} perplexity, {model}", score(model, dtype)
    if (model, dtype) == (GPT2, "f32"):
        yield what, f"{found:.4f}", "29.94 +- 0.05", abs(found - 29.94) <= 0.05
    elif dtype in ["f32", "Q4_0"]:
        yield what, f"{found:.4f}", "none", True
    elif dtype == "int4":
        theirs = baseline(model, "Q4_0")
        yield what, f"{found:.4f}", f"Q4_0's {theirs:.4f}", found <= theirs
        ours = dtrans("inspect", model, "--dtype", "int4")["weight_bytes"]
        theirs = gguf_files.bytes_a_token(llama_cpp.model(model, "Q4_0"))
        yield f"int4 bytes a token, {model}", ours, f"1.1 times {theirs}", ours <= 1.1 * theirs
    else:
        f32 = baseline(model, "f32")
        loss = found / f32 - 1
        yield what, f"{found:.4f} against {f32:.4f}, {loss:+.2%}", "within 1%", abs(loss) <= 0.01


def perplexity():
    """The whole of WikiText in each dtype, and llama.cpp's Q4_0 weights scored in f32."""
    return {
        f"{name}_{dtype.lower()}": perplexity_in(model, dtype)
        for name, model in REAL_MODELS.items()
        for dtype in ["f32", "f16", "bf16", "int8", "Q4_0", "int4"]
    }


def gguf():
    """Real models and vocabularies in GGUF."""
    for model in GPT2, SMOLLM:
        options = ["-p", "The capital of France is", "-n", 8, "--dtype", "f32", "--seed", 0]
        from_hub = dtrans("run", model, *options)
        del from_hub["revision"]
        same = from_hub == dtrans("run", llama_cpp.model(model, "F32"), *options)
        yield verdict(f"{model} as GGUF", same)
    for name in "llama-spm", "llama-bpe", "qwen2", "qwen35", "gemma-4", "refact", "starcoder":
        file = llama_cpp.source() / f"models/ggml-vocab-{name}.gguf"
        bos = dtrans("tokenize", file, "-p", "")["tokens"]
        same = all(
            dtrans("tokenize", file, "-f", "-", "--verbatim", input=text)["tokens"]
            in [ids, bos + ids]
            for text, ids in tokenizer_cases(file)
            # Qwen3.5 was trained on NFC, as its tokenizer.json says. llama.cpp does not normalise.
            if name != "qwen35" or unicodedata.is_normalized("NFC", text.decode())
        )
        yield verdict(f"llama.cpp's cases for {name}", same)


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
