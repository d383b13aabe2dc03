"""Files that a user of the release might have stored: compiled models, and batches' folders."""

import json
import math
import random
import resource
import shutil
import signal
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from release_build import DATA, Release

STORED = DATA / "stored"
WIDTH, FEED_FORWARD, CONTEXT = 8, 12, 160

Shapes = dict[str, tuple[int, ...]]


@dataclass(frozen=True)
class Compiled:
    """The smallest model of its kind. The padding of its matrices is most of its file."""

    family: str
    dtype: str
    layers: int
    is_tied: bool
    has_biases: bool = False
    has_chat: bool = False


COMPILED = {
    "gpt2_tied_int8": Compiled("gpt2", "int8", 2, is_tied=True),
    "gpt2_int4": Compiled("gpt2", "int4", 1, is_tied=False),
    "gpt2_tied_f32": Compiled("gpt2", "f32", 1, is_tied=True),
    "llama_biased_int8": Compiled("llama", "int8", 2, is_tied=True, has_biases=True),
    "llama_chat_int4": Compiled("llama", "int4", 1, is_tied=True, has_chat=True),
    "llama_biased_f16": Compiled("llama", "f16", 1, is_tied=False, has_biases=True),
    "llama_tied_bf16": Compiled("llama", "bf16", 1, is_tied=True),
}
# A journal names its model by a digest of the compiled weights and of the saved tokenizer.
JOURNALS = {
    "batch_of_gpt2": "models/gpt2 --tokenizer tokenizers/gpt2/tokenizer.json",
    "batch_of_llama": "models/llama --tokenizer tokenizers/gpt2/tokenizer.json",
    "batch_of_version1": "stored/version1.dtrans",
    "batch_of_gpt2_int4": "stored/gpt2_int4.dtrans",
}
DIAGNOSED = "batch_with_a_crash"
WITH_SIDE_FILES = "batch_with_side_files"


def batch_command(model: str) -> str:
    files = "-i release/requests.jsonl -o $OUT/results.jsonl"
    return f"batch {model} {files} -n 10 --temp 0.9 --seed 7 --together 4"


def gpt2_checkpoint(model: Compiled, vocabulary: int) -> tuple[dict[str, Any], Shapes]:
    config = {"n_embd": WIDTH, "n_head": 1, "n_inner": FEED_FORWARD}
    config |= {"n_layer": model.layers, "n_positions": CONTEXT}
    shapes: Shapes = {"wte.weight": (vocabulary, WIDTH), "wpe.weight": (CONTEXT, WIDTH)}
    biased: Shapes = {"ln_f": (WIDTH,)}
    for layer in range(model.layers):
        biased |= {
            f"h.{layer}.ln_1": (WIDTH,),
            f"h.{layer}.attn.c_attn": (WIDTH, 3 * WIDTH),
            f"h.{layer}.attn.c_proj": (WIDTH, WIDTH),
            f"h.{layer}.ln_2": (WIDTH,),
            f"h.{layer}.mlp.c_fc": (WIDTH, FEED_FORWARD),
            f"h.{layer}.mlp.c_proj": (FEED_FORWARD, WIDTH),
        }
    for name, shape in biased.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[-1:]}
    return config, {f"transformer.{name}": shape for name, shape in shapes.items()}


def llama_checkpoint(model: Compiled, vocabulary: int) -> tuple[dict[str, Any], Shapes]:
    config = {"hidden_size": WIDTH, "intermediate_size": FEED_FORWARD}
    config |= {"num_attention_heads": 2, "num_key_value_heads": 1}
    config |= {"num_hidden_layers": model.layers, "max_position_embeddings": CONTEXT}
    config |= {"attention_bias": model.has_biases, "mlp_bias": model.has_biases}
    matrices = {
        "self_attn.q_proj": (WIDTH, WIDTH),
        "self_attn.k_proj": (WIDTH // 2, WIDTH),
        "self_attn.v_proj": (WIDTH // 2, WIDTH),
        "self_attn.o_proj": (WIDTH, WIDTH),
        "mlp.gate_proj": (FEED_FORWARD, WIDTH),
        "mlp.up_proj": (FEED_FORWARD, WIDTH),
        "mlp.down_proj": (WIDTH, FEED_FORWARD),
    }
    shapes: Shapes = {"embed_tokens.weight": (vocabulary, WIDTH), "norm.weight": (WIDTH,)}
    for layer in range(model.layers):
        for name in "input_layernorm", "post_attention_layernorm":
            shapes[f"layers.{layer}.{name}.weight"] = (WIDTH,)
        for name, shape in matrices.items():
            shapes[f"layers.{layer}.{name}.weight"] = shape
            if model.has_biases:
                shapes[f"layers.{layer}.{name}.bias"] = shape[:1]
    return config, {f"model.{name}": shape for name, shape in shapes.items()}


def write_weights(shapes: Shapes, file: Path) -> None:
    generator = random.Random(0)
    header, data = {}, b""
    for name, shape in shapes.items():
        mean = 1 if len(shape) == 1 and name.endswith("weight") else 0
        values = [generator.gauss(mean, 0.5) for _ in range(math.prod(shape))]
        start, data = len(data), data + struct.pack(f"<{len(values)}f", *values)
        header[name] = {"dtype": "F32", "shape": shape, "data_offsets": [start, len(data)]}
    text = json.dumps(header).encode()
    file.write_bytes(struct.pack("<Q", len(text)) + text + data)


def write_tokenizer(model: Compiled, folder: Path) -> int:
    """Returns the size of its vocabulary. Letters alone keep the head to one band of 64."""
    if model.has_chat:
        for name in "tokenizer.json", "tokenizer_config.json":
            shutil.copy(DATA / "chats/chatml" / name, folder)
        return 293
    merges = [["▁", "t"], ["▁t", "h"], ["▁th", "e"], ["i", "n"], ["e", "r"]]
    pieces = ["<unk>", "</s>", *"▁abcdefghijklmnopqrstuvwxyz,.", *map("".join, merges)]
    vocabulary = {piece: index for index, piece in enumerate(pieces)}
    spaces = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always"}
    bpe = {"type": "BPE", "vocab": vocabulary, "merges": merges, "unk_token": "<unk>"}
    tokenizer = {"model": bpe, "pre_tokenizer": spaces, "decoder": spaces, "added_tokens": []}
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    return len(pieces)


def store_compiled(release: Release, name: str) -> None:
    model, folder = COMPILED[name], release.scratch / name
    folder.mkdir()
    vocabulary = write_tokenizer(model, folder)
    describe = gpt2_checkpoint if model.family == "gpt2" else llama_checkpoint
    config, shapes = describe(model, vocabulary)
    config |= {"model_type": model.family, "tie_word_embeddings": model.is_tied}
    config |= {"vocab_size": vocabulary, "bos_token_id": 1, "eos_token_id": 1}
    if not model.is_tied:
        shapes["lm_head.weight"] = (vocabulary, WIDTH)
    (folder / "config.json").write_text(json.dumps(config))
    write_weights(shapes, folder / "model.safetensors")
    release.run(f"compile $OUT --dtype {model.dtype} -o stored/{name}.dtrans", folder)


def store_half_done(release: Release, name: str) -> None:
    """A disk that fills stops the batch at the same byte every time, in the middle of a record."""
    command = batch_command(JOURNALS[name])
    whole = release.scratch / name
    whole.mkdir()
    release.run(command, whole)
    limit = (whole / "results.jsonl.state/journal").stat().st_size * 3 // 5 | 1

    def limit_files() -> None:
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    (STORED / name).mkdir()
    try:
        release.run(command, STORED / name, preexec_fn=limit_files)
    except RuntimeError as error:
        if "cannot write" not in str(error):
            raise


def store_crash(release: Release) -> None:
    out = release.scratch / DIAGNOSED
    out.mkdir()
    (out / "hosts").write_text("localhost slots=2\n")
    (out / "in.jsonl").write_text('{"prompt": "the", "max_tokens": 4}\n')
    files = "-i $OUT/in.jsonl -o $OUT/results.jsonl --hostfile $OUT/hosts"
    release.run(f"batch stored/gpt2_tied_int8.dtrans {files} --cards 2 --inject crash@1", out)
    shutil.copytree(out, STORED / DIAGNOSED, ignore=shutil.ignore_patterns("hosts", "in.jsonl"))


def store_side_files(release: Release) -> None:
    """Later releases would read each of these requests in another way."""
    stored, out = STORED / WITH_SIDE_FILES, release.scratch / WITH_SIDE_FILES
    shutil.copytree(DATA / "models/llama", out)
    shutil.copy(DATA / "tokenizers/gpt2/tokenizer.json", out)
    config = {"tokenizer_class": "GPT2Tokenizer", "add_prefix_space": True, "eos_token": "e"}
    (out / "tokenizer_config.json").write_text(json.dumps(config))
    request = {"prompt": "the other thing", "max_tokens": 40, "temp": 1}
    requests = [*[request] * 5, request | {"id": 6, "score": math.nan}]
    (out / "requests.jsonl").write_text("".join(f"{json.dumps(it)}\n" for it in requests))
    release.run("batch $OUT -i $OUT/requests.jsonl -o $OUT/results.jsonl --seed 5", out)

    stored.mkdir()
    for name in "tokenizer_config.json", "requests.jsonl", "results.jsonl":
        shutil.copy(out / name, stored)
    journal = (out / "results.jsonl.state/journal").read_bytes()
    (stored / "journal").write_bytes(journal[: len(journal) // 2])


def store_missing(release: Release) -> None:
    """What is already stored stays as it is."""
    for name in COMPILED:
        if not (STORED / f"{name}.dtrans").exists():
            store_compiled(release, name)
    for name in JOURNALS:
        if not (STORED / name).exists():
            store_half_done(release, name)
    if not (STORED / DIAGNOSED).exists():
        store_crash(release)
    if not (STORED / WITH_SIDE_FILES).exists():
        store_side_files(release)
