"""The peer on a GPU: GPT-2 with random weights, in PyTorch's eager mode, with a KV cache."""

import time

import torch
from torch.nn import functional

from programs import NEW_TOKENS, PROMPT_TOKENS

HEAD_SIZE = 64


class EagerGpt2:
    def __init__(
        self, device: str, dtype: torch.dtype, layers: int = 24, width: int = 1024
    ) -> None:
        def random(*shape: int) -> torch.Tensor:
            return torch.randn(shape, device=device, dtype=dtype) / 50

        sizes = [(3 * width, width), (width, width), (4 * width, width), (width, 4 * width)]
        self.layers = [[(random(*size), random(size[0])) for size in sizes] for _ in range(layers)]
        self.norm = ((width,), random(width) + 1, random(width))
        self.tokens, self.positions = random(50257, width), random(1024, width)
        self.cache = random(layers, 2, 1, width // HEAD_SIZE, 1024, HEAD_SIZE)

    def next_token(self, tokens: list[int], start: int) -> int:
        end = start + len(tokens)
        stream = (
            self.tokens[torch.tensor(tokens, device=self.tokens.device)] + self.positions[start:end]
        )
        for (qkv, output, up, down), cache in zip(self.layers, self.cache, strict=True):
            made = functional.linear(functional.layer_norm(stream, *self.norm), *qkv)
            heads = made.view(1, len(tokens), 3, -1, HEAD_SIZE).permute(2, 0, 3, 1, 4)
            cache[:, :, :, start:end] = heads[1:]
            attended = functional.scaled_dot_product_attention(
                heads[0], *cache[:, :, :, :end], is_causal=start == 0
            )
            stream = stream + functional.linear(attended[0].transpose(0, 1).flatten(1), *output)
            hidden = functional.linear(functional.layer_norm(stream, *self.norm), *up)
            stream = stream + functional.linear(functional.gelu(hidden, approximate="tanh"), *down)
        logits = functional.linear(functional.layer_norm(stream[-1], *self.norm), self.tokens)
        return int(logits.argmax())

    def tokens_a_second(self) -> tuple[float, float]:
        """The rates of the prompt and of greedy generation."""
        with torch.inference_mode():
            start = time.perf_counter()
            token = self.next_token([1] * PROMPT_TOKENS, 0)
            first = time.perf_counter()
            for position in range(PROMPT_TOKENS, PROMPT_TOKENS + NEW_TOKENS - 1):
                token = self.next_token([token], position)
        return PROMPT_TOKENS / (first - start), (NEW_TOKENS - 1) / (time.perf_counter() - first)
