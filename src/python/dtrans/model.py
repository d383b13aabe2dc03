"""A model on a device."""

import json
import operator
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from queue import SimpleQueue
from typing import Any, Self, SupportsIndex, Unpack, overload

import numpy as np
from numpy.typing import NDArray

from dtrans import _core
from dtrans._calls import Result, interruptible, started
from dtrans.errors import InvalidArgumentError
from dtrans.options import GenerateOptions, ModelOptions, PathLike, for_generation, for_target
from dtrans.results import Generation, ToolCall

Prompt = str | Sequence[int] | NDArray[np.integer[Any]]
Messages = Sequence[Mapping[str, Any]]


def _load(name: PathLike, options: Mapping[str, Any]) -> _core.Model:
    return interruptible(lambda cancel: _core.load(name, for_target(options), cancel))


def _ids(tokens: Iterable[SupportsIndex]) -> list[int]:
    ids = [operator.index(token) for token in tokens]
    for token in ids:
        if not 0 <= token < 2**31:
            raise InvalidArgumentError(f"{token} is not a token id")
    return ids


def _utf8(text: str) -> str:
    """Raises Python's own error for a lone surrogate, which names its position."""
    str.encode(text)
    return text


def _tokens(model: _core.Model, prompt: Prompt) -> list[int]:
    return model.encode_prompt(_utf8(prompt)) if isinstance(prompt, str) else _ids(prompt)


def _generation(fields: str, prompt: list[int], options: Mapping[str, Any]) -> Generation:
    return Generation(**json.loads(fields), prompt_tokens=prompt, seed=options["seed"])


class Model:
    """A checkpoint that is compiled, and loaded on its device.

    `name` is a hub name, a folder, or a GGUF, llama2.c or `.dtrans` file. Calls are independent of
    each other. They release the GIL, and those from several threads take turns.
    """

    def __init__(self, name: PathLike, **options: Unpack[ModelOptions]) -> None:
        self._model = _load(name, options)
        self._lock = threading.Lock()
        self.info: dict[str, Any] = json.loads(self._model.info())
        self._on_device(self._model.open)

    def close(self) -> None:
        """Gives up the device, such as a board that another program wants, until the next call."""
        with self._lock:
            self._model.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def encode(self, text: str, *, add_special_tokens: bool = True) -> list[int]:
        """By default, these are the tokens that `generate` makes of a prompt."""
        return _tokens(self._model, text) if add_special_tokens else self._model.encode(_utf8(text))

    def decode(self, tokens: Iterable[SupportsIndex]) -> str:
        return self._model.decode(_ids(tokens))

    @overload
    def generate(  # type: ignore[overload-overlap]
        self, prompt: Prompt, **options: Unpack[GenerateOptions]
    ) -> Generation: ...
    @overload
    def generate(
        self, prompt: Sequence[Prompt], **options: Unpack[GenerateOptions]
    ) -> list[Generation]: ...
    def generate(self, prompt: Any, **options: Any) -> Generation | list[Generation]:
        """Continues text or token ids. A list of prompts runs as a batch, and gives a list."""
        if isinstance(prompt, str) or isinstance(next(iter(prompt), None), int | np.integer):
            return self._generate(_tokens(self._model, prompt), [], options)
        return self._generate_many([_tokens(self._model, each) for each in prompt], [], options)

    def stream(self, prompt: Prompt, **options: Unpack[GenerateOptions]) -> Iterator[str]:
        """Gives the text in pieces, as it is made. Closing the iterator stops the model."""
        tokens, plain = _tokens(self._model, prompt), for_generation(options)
        pieces: SimpleQueue[str | None] = SimpleQueue()

        def work(cancel: _core.Cancel) -> str:
            try:
                with self._lock:
                    return self._model.generate(tokens, [], plain, cancel, pieces.put)
            finally:
                pieces.put(None)

        with started(work) as future:
            given = 0
            for piece in iter(pieces.get, None):
                given += len(piece)
                yield piece
            if held_back := _generation(future.result(), tokens, plain).text[given:]:
                yield held_back

    @overload
    def chat(
        self,
        messages: Messages,
        *,
        tools: Sequence[Mapping[str, Any]] = (),
        template: str | None = None,
        template_args: Mapping[str, Any] | None = None,
        date: str | None = None,
        **options: Unpack[GenerateOptions],
    ) -> Generation: ...
    @overload
    def chat(
        self,
        messages: Sequence[Messages],
        *,
        tools: Sequence[Mapping[str, Any]] = (),
        template: str | None = None,
        template_args: Mapping[str, Any] | None = None,
        date: str | None = None,
        **options: Unpack[GenerateOptions],
    ) -> list[Generation]: ...
    def chat(
        self,
        messages: Any,
        *,
        tools: Sequence[Mapping[str, Any]] = (),
        template: str | None = None,
        template_args: Mapping[str, Any] | None = None,
        date: str | None = None,
        **options: Any,
    ) -> Generation | list[Generation]:
        """Replies to messages in OpenAI's format. A list of conversations gives a list."""
        if isinstance(messages, str | Mapping):
            raise TypeError('messages must be a list, such as [{"role": "user", "content": "Hi"}]')
        if not messages:
            return []
        variables = {key: json.dumps(value) for key, value in (template_args or {}).items()}
        templating = {"template": template, "template_args": variables, "date": date}
        is_one = isinstance(messages[0], Mapping)
        chats = [{"messages": each} for each in ([messages] if is_one else messages)]
        offered = {"tools": tools} if tools else {}
        prompts = [self._model.render(json.dumps(each | offered), templating) for each in chats]

        _, first, more_eos = prompts[0]
        if is_one:
            return self._reply(prompts[0][0], self._generate(first, more_eos, options), templating)
        replies = self._generate_many([tokens for _, tokens, _ in prompts], more_eos, options)
        return [
            self._reply(text, reply, templating)
            for (text, _, _), reply in zip(prompts, replies, strict=True)
        ]

    def logits(self, prompt: Prompt) -> NDArray[np.float32]:
        """A row for each token, which predicts the next one."""
        tokens = _tokens(self._model, prompt)
        values = self._on_device(lambda cancel: self._model.logits(tokens, cancel))
        return values.reshape(len(tokens), self.info["vocabulary"])

    def score(self, prompt: Prompt) -> NDArray[np.float32]:
        """The log-probability of each token but the first, given those before it."""
        tokens = _tokens(self._model, prompt)
        return self._on_device(lambda cancel: self._model.logprobs(tokens, cancel))

    def perplexity(self, text: Prompt, *, window: int = 0) -> float:
        """Scores a text of any length in windows: by default the context, up to 1024 tokens."""
        if window < 0:
            raise InvalidArgumentError(f"window must be 0 or more, not {window}")
        tokens = self._model.encode(_utf8(text)) if isinstance(text, str) else _ids(text)
        return self._on_device(lambda cancel: self._model.perplexity(tokens, window, cancel))

    def _on_device(self, work: Callable[[_core.Cancel], Result]) -> Result:
        with self._lock:
            return interruptible(work)

    def _generate(
        self, prompt: list[int], more_eos: list[int], options: Mapping[str, Any]
    ) -> Generation:
        plain = for_generation(options)
        fields = self._on_device(
            lambda cancel: self._model.generate(prompt, more_eos, plain, cancel, None)
        )
        return _generation(fields, prompt, plain)

    def _generate_many(
        self, prompts: list[list[int]], more_eos: list[int], options: Mapping[str, Any]
    ) -> list[Generation]:
        plain = for_generation(options)
        results = self._on_device(
            lambda cancel: self._model.generate_many(prompts, more_eos, plain, cancel)
        )
        # The engine does not count drafts for each request.
        return [
            replace(_generation(fields, prompt, plain), speculation=None)
            for fields, prompt in zip(results, prompts, strict=True)
        ]

    def _reply(self, prompt: str, whole: Generation, templating: dict[str, Any]) -> Generation:
        text, reasoning, calls = self._model.parse_reply(prompt, whole.text, templating)
        tool_calls = [ToolCall(name, json.loads(arguments)) for name, arguments in calls]
        return replace(whole, text=text, reasoning=reasoning, tool_calls=tool_calls)


def verify(
    name: PathLike,
    prompt: Prompt = "Once upon a time",
    *,
    new_tokens: int = 4,
    **options: Unpack[ModelOptions],
) -> dict[str, Any]:
    """Runs a device, by default `rtl`, beside the CPU. `identical` says if every logit agrees."""
    if new_tokens < 1:
        raise InvalidArgumentError(f"new_tokens must be 1 or more, not {new_tokens}")
    model = _load(name, {"device": "rtl", **options})
    tokens = _tokens(model, prompt)
    return dict(json.loads(interruptible(lambda cancel: model.verify(tokens, new_tokens, cancel))))
