"""Writes tests/data/chats: a tokenizer with each kind of chat template, and transformers' rendering
of conversations in which the model always answers with one letter.
"""

import json
from typing import Any

from tokenizers import normalizers
from tokenizers import pre_tokenizers as pre
from transformers import PreTrainedTokenizerFast

from make_tokenizers import MARK, OUTPUT, byte_level, sentencepiece, write_cases

MESSAGES = ["  What's the other thing? ", "two\nlines, caf\xe9", "12345"]
ANSWER = "e"
CHATML = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "<|im_start|>assistant{{ '\n' }}"
)
DEFAULT_SYSTEM = (
    "{% if messages[0].role != 'system' %}"
    "{{ '<|im_start|>system\\nYou are brief, aren\\'t you?<|im_end|>\\n' }}{% endif %}"
)
LLAMA3 = (
    "{{ bos_token }}{% for m in messages %}<|start_header_id|>{{ m.role }}<|end_header_id|>\n\n"
    "{{ m.content | trim }}<|eot_id|>{% endfor %}"
    "<|start_header_id|>assistant<|end_header_id|>{{ '\n\n' }}"
)
ZEPHYR = (
    "{% for m in messages %}{{ '<|user|>' if m.role == 'user' else '<|' + m.role + '|>' }}\n"
    "{{ m.content + eos_token }}\n{% endfor %}<|assistant|>{{ '\n' }}"
)


def with_markers(template: str, *markers: str, **special: str) -> Any:
    tokenizer = byte_level(pre.ByteLevel(add_prefix_space=False), size=290)
    tokenizer.add_special_tokens(list(markers))
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer, chat_template=template, **special)


def kinds() -> dict[str, Any]:
    spaces = normalizers.Sequence([normalizers.Prepend(MARK), normalizers.Replace(" ", MARK)])
    llama3 = ["<|begin_of_text|>", "<|start_header_id|>", "<|end_header_id|>", "<|eot_id|>"]
    return {
        "chatml": with_markers(DEFAULT_SYSTEM + CHATML, "<|im_start|>", "<|im_end|>"),
        "llama3": with_markers(LLAMA3, *llama3, "<|eom_id|>", bos_token=llama3[0]),
        "zephyr": PreTrainedTokenizerFast(
            tokenizer_object=sentencepiece(spaces, None), chat_template=ZEPHYR, eos_token="</s>"
        ),
    }


def render(tokenizer: Any, system: str | None, messages: list[str], answer: str) -> list[int]:
    """All the tokens before the last answer."""
    turns = [] if system is None else [{"role": "system", "content": system}]
    for message in messages:
        turns += [{"role": "user", "content": message}, {"role": "assistant", "content": answer}]
    return list(tokenizer.apply_chat_template(turns[:-1], add_generation_prompt=True)["input_ids"])


def main() -> None:
    for name, tokenizer in kinds().items():
        folder = OUTPUT.parent / "chats" / name
        folder.mkdir(parents=True, exist_ok=True)
        tokenizer.backend_tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
        settings = json.dumps({"chat_template": tokenizer.chat_template})
        (folder / "tokenizer_config.json").write_text(settings + "\n")
        cases = [
            {
                "system": system,
                "messages": MESSAGES,
                "answer": tokenizer.convert_tokens_to_ids(ANSWER),
                "tokens": render(tokenizer, system, MESSAGES, ANSWER),
            }
            for system in [None, "Be the other. "]
        ]
        write_cases(folder, cases)


if __name__ == "__main__":
    main()
