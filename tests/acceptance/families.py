"""The newer families, on the real weights and tokenizers that can be had."""

import json
import random
import tempfile
from pathlib import Path

import gguf
from huggingface_hub import hf_hub_download
from running import SKIPPED, WIKITEXT, dtrans, outcome, passes, verdict
from tokenizers import Tokenizer

import gguf_files
from harness import DATA, ROOT
from random_text import random_text

# Each with its GGUF pre-tokenizer, and the tokens that it scores.
REAL_FAMILIES = {
    "pythia": ("EleutherAI/pythia-160m", "olmo", 16384),
    "granite": ("ibm-granite/granite-4.0-350m", "dbrx", 8192),
    "smollm3": ("HuggingFaceTB/SmolLM3-3B", "smaug-bpe", 2048),
}


def tokens_of(model, text, *options):
    command = ["tokenize", model, "-f", "-", "--verbatim", *options]
    return dtrans(*command, input=text.encode())["tokens"]


def same_tokens(model, pre_tokenizer):
    file = Path(hf_hub_download(model, "tokenizer.json"))
    text = "." + random_text(random.Random(3), 100_000)
    expected = Tokenizer.from_file(str(file)).encode(text).ids
    yield verdict(f"random Unicode, {model}", tokens_of(model, text) == expected)
    with tempfile.NamedTemporaryFile(suffix=".gguf") as converted:
        writer = gguf.GGUFWriter(converted.name, "llama")
        gguf_files.add_tokenizer(writer, file.parent, pre_tokenizer)
        gguf_files.finish(writer)
        yield verdict("the same from GGUF", tokens_of(converted.name, text) == expected)


def same_text(model):
    recorded = json.loads((DATA / "real/greedy.json").read_bytes())[model]
    options = ["--dtype", "f32", "--context", 256, "--ignore-eos", "-n", len(recorded["tokens"])]
    ours = dtrans("run", model, "-p", recorded["prompt"], *options)["tokens"]
    yield verdict(f"{len(ours)} greedy tokens in f32, {model}", ours == recorded["tokens"])


def small_loss(model, tokens):
    if not WIKITEXT.exists():
        yield SKIPPED
        return
    command = ["perplexity", model, "-f", WIKITEXT, "--max-tokens", tokens, "--dtype"]
    int8, bf16 = (dtrans(*command, dtype)["perplexity"] for dtype in ["int8", "bf16"])
    loss = int8 / bf16 - 1
    figures = f"{int8:.3f} against {bf16:.3f}, {loss:+.2%}"
    yield f"int8 against bf16, {tokens} tokens, {model}", figures, "within 0.7%", abs(loss) <= 0.007


def families():
    """Pythia, Granite and SmolLM3: tokens, greedy text and perplexity. The last needs 13 GB."""
    parts = {}
    for name, (model, pre_tokenizer, tokens) in REAL_FAMILIES.items():
        parts[f"{name}_tokens"] = same_tokens(model, pre_tokenizer)
        parts[f"{name}_text"] = same_text(model)
        parts[f"{name}_perplexity"] = small_loss(model, tokens)
    return parts


def speed_in_shape(shape):
    yield outcome(f"bench/families, {shape}", passes(ROOT / "bench/families", "--shape", shape))


def family_speed():
    """Random weights in four real shapes, beside llama.cpp."""
    shapes = ["Qwen3-0.6B", "Gemma-3-1B", "LFM2-350M", "Qwen3.5-0.8B"]
    return {shape.split("-")[0].lower().replace(".", "_"): speed_in_shape(shape) for shape in shapes}
