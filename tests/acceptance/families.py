"""The newer families, on the real weights and tokenizers that can be had."""

import json
import random
import re
import tempfile
from pathlib import Path

import gguf
from huggingface_hub import hf_hub_download
from running import SKIPPED, WIKITEXT, dtrans, outcome, passes, verdict
from tokenizers import Regex, Tokenizer, pre_tokenizers
from transformers import GemmaTokenizer, Qwen3_5Tokenizer

import gguf_files
import llama_cpp
from harness import DATA, ROOT
from random_text import random_text

# Each with its GGUF pre-tokenizer, and the tokens that it scores.
REAL_FAMILIES = {
    "pythia": ("EleutherAI/pythia-160m", "olmo", 16384),
    "granite": ("ibm-granite/granite-4.0-350m", "dbrx", 8192),
    "smollm3": ("HuggingFaceTB/SmolLM3-3B", "smaug-bpe", 2048),
}


def tokens_of(model, text):
    command = ["tokenize", model, "-f", "-", "--verbatim"]
    return dtrans(*command, input=text.encode())["tokens"]


def same_on_random_text(name, model, reference):
    text = "." + random_text(random.Random(3), 100_000)
    return verdict(f"random Unicode, {name}", tokens_of(model, text) == reference.encode(text).ids)


def same_tokens(model, pre_tokenizer):
    file = Path(hf_hub_download(model, "tokenizer.json"))
    reference = Tokenizer.from_file(str(file))
    yield same_on_random_text(model, model, reference)
    yield same_from_gguf(file.parent, pre_tokenizer, reference)


def same_from_gguf(folder, pre_tokenizer, reference):
    with tempfile.NamedTemporaryFile(suffix=".gguf") as converted:
        writer = gguf.GGUFWriter(converted.name, "llama")
        gguf_files.add_tokenizer(writer, folder, pre_tokenizer)
        gguf_files.finish(writer)
        return same_on_random_text(f"GGUF's {pre_tokenizer}", converted.name, reference)


def same_for_vocabulary(name, tokenizer_class, **options):
    """transformers' class has the rules, and llama.cpp's tests have the vocabulary."""
    file = llama_cpp.source() / f"models/ggml-vocab-{name}.gguf"
    fields = gguf.GGUFReader(file).fields
    tokens, merges = (fields[f"tokenizer.ggml.{key}"].contents() for key in ["tokens", "merges"])
    vocabulary = {spelling: token for token, spelling in enumerate(tokens)}
    tokenizer = tokenizer_class(vocabulary, [tuple(it.split(" ")) for it in merges], **options)
    yield same_on_random_text(f"GGUF's {name}", file, tokenizer.backend_tokenizer)
    with tempfile.TemporaryDirectory() as folder:
        tokenizer.save_pretrained(folder)
        yield same_on_random_text(tokenizer_class.__name__, folder, tokenizer.backend_tokenizer)


def same_for_pattern(name, case, ignores_merges):
    """llama.cpp's source quotes each model's pattern. The vocabulary is SmolLM3's."""
    source = (llama_cpp.source() / "src/llama-vocab.cpp").read_text()
    quoted = re.search(rf'(?s)case LLAMA_VOCAB_PRE_TYPE_{case}:.*?// ("[^\n]*")', source)[1]
    file = Path(hf_hub_download(REAL_FAMILIES["smollm3"][0], "tokenizer.json"))
    reference = Tokenizer.from_file(str(file))
    reference.model.ignore_merges = ignores_merges
    reference.pre_tokenizer[0] = pre_tokenizers.Split(Regex(json.loads(quoted)), "isolated")
    yield same_from_gguf(file.parent, name, reference)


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
    """Pythia, Granite and SmolLM3: tokens, text and perplexity, in 13 GB. Then other tokenizers."""
    parts = {}
    for name, (model, pre_tokenizer, tokens) in REAL_FAMILIES.items():
        parts[f"{name}_tokens"] = same_tokens(model, pre_tokenizer)
        parts[f"{name}_text"] = same_text(model)
        parts[f"{name}_perplexity"] = small_loss(model, tokens)
    return parts | {
        "qwen3_5_tokens": same_for_vocabulary("qwen35", Qwen3_5Tokenizer),
        "gemma_tokens": same_for_vocabulary("gemma-4", GemmaTokenizer, add_bos_token=True),
        "phi4_tokens": same_for_pattern("gpt-4o", "GPT4O", ignores_merges=False),
        "tekken_tokens": same_for_pattern("tekken", "TEKKEN", ignores_merges=True),
    }


def speed_in_shape(shape):
    yield outcome(f"bench/families, {shape}", passes(ROOT / "bench/families", "--shape", shape))


def family_speed():
    """Random weights in four real shapes, beside llama.cpp."""
    shapes = ["Qwen3-0.6B", "Gemma-3-1B", "LFM2-350M", "Qwen3.5-0.8B"]
    return {
        shape.split("-")[0].lower().replace(".", "_"): speed_in_shape(shape) for shape in shapes
    }
