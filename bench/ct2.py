"""The second peer: CTranslate2 in int8. Its own converter needs PyTorch, so this fills its spec."""

import os
import time
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np
from ctranslate2.specs import Activation, TransformerDecoderModelSpec

import checkpoints
from checkpoints import Floats
from programs import NEW_TOKENS, PROMPT_TOKENS

VERSION = ctranslate2.__version__


def gpt2_spec(config: Any, tensors: dict[str, Floats]) -> Any:
    spec = TransformerDecoderModelSpec.from_config(
        config["n_layer"], config["n_head"], pre_norm=True, activation=Activation.GELUTanh
    )
    decoder = spec.decoder
    decoder.embeddings.weight = decoder.projection.weight = tensors["wte.weight"]
    decoder.position_encodings.encodings = tensors["wpe.weight"]
    norms = {"ln_f": decoder.layer_norm}
    matrices: dict[str, Any] = {}
    for index, layer in enumerate(decoder.layer):
        attention, ffn = layer.self_attention, layer.ffn
        norms |= {f"h.{index}.ln_1": attention.layer_norm, f"h.{index}.ln_2": ffn.layer_norm}
        names = [f"h.{index}.{x}" for x in ["attn.c_attn", "attn.c_proj", "mlp.c_fc", "mlp.c_proj"]]
        matrices |= dict(zip(names, [*attention.linear, ffn.linear_0, ffn.linear_1], strict=True))
    for name, norm in norms.items():
        norm.gamma, norm.beta = tensors[f"{name}.weight"], tensors[f"{name}.bias"]
    for name, matrix in matrices.items():
        matrix.weight, matrix.bias = tensors[f"{name}.weight"], tensors[f"{name}.bias"]
    return spec


def llama_spec(config: Any, tensors: dict[str, Floats]) -> Any:
    spec = TransformerDecoderModelSpec.from_config(
        config["num_hidden_layers"],
        config["num_attention_heads"],
        num_heads_kv=config["num_key_value_heads"],
        activation=Activation.SWISH,
        pre_norm=True,
        ffn_glu=True,
        rms_norm=True,
        rotary_dim=0,
        rotary_interleave=False,
        rotary_base=config["rope_theta"],
    )
    spec.config.layer_norm_epsilon = config["rms_norm_eps"]
    decoder = spec.decoder
    decoder.embeddings.weight = decoder.projection.weight = tensors["model.embed_tokens.weight"]
    decoder.layer_norm.gamma = tensors["model.norm.weight"]
    for index, layer in enumerate(decoder.layer):
        own = {n.split(".")[-2]: t for n, t in tensors.items() if f".layers.{index}." in n}
        attention, ffn = layer.self_attention, layer.ffn
        attention.layer_norm.gamma = own["input_layernorm"]
        attention.linear[0].weight = np.concatenate([own[f"{x}_proj"] for x in "qkv"])
        attention.linear[1].weight = own["o_proj"]
        ffn.layer_norm.gamma = own["post_attention_layernorm"]
        ffn.linear_0.weight = own["gate_proj"]
        ffn.linear_0_noact.weight = own["up_proj"]
        ffn.linear_1.weight = own["down_proj"]
    return spec


def convert(source: Path, target: Path) -> None:
    config = checkpoints.settings(source)
    make_spec = gpt2_spec if config["model_type"] == "gpt2" else llama_spec
    spec = make_spec(config, checkpoints.tensors(source))
    spec.decoder.scale_embeddings = False
    spec.register_vocabulary(checkpoints.vocabulary(source))
    spec.config.unk_token = spec.config.bos_token = spec.config.eos_token = "<|endoftext|>"
    spec.validate()
    spec.optimize(quantization="int8")
    part = target.with_name("converting")
    part.mkdir(parents=True, exist_ok=True)
    spec.save(str(part))
    part.rename(target)


def tokens_a_second(repository: str, threads: int) -> tuple[float, float]:
    """The rates of the prompt and of generation, after a warm-up."""
    source = checkpoints.download(repository)
    folder = Path(os.environ["DTRANS_TOOLS"], f"ctranslate2-{VERSION}", repository)
    if not folder.exists():
        convert(source, folder)
    generator = ctranslate2.Generator(str(folder), compute_type="int8", intra_threads=threads)
    prompt = checkpoints.vocabulary(source)[300 : 300 + PROMPT_TOKENS]

    def times_of(count: int) -> list[float]:
        times = [time.perf_counter()]
        generator.generate_batch(
            [prompt],
            max_length=count,
            min_length=count,
            include_prompt_in_result=False,
            callback=lambda _: times.append(time.perf_counter()),
        )
        return times

    times_of(2)
    start, first, *rest = times_of(NEW_TOKENS)
    return PROMPT_TOKENS / (first - start), len(rest) / (rest[-1] - first)
