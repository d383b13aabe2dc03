"""A model that always says the same, and what is typed to it."""

import shutil

from harness import DATA, as_json

CHATS = DATA / "chats"


def teach(model, kind, answer):
    """Gives the tiny GPT-2 a chat's tokenizer, and room for its tokens."""
    for name in "tokenizer.json", "tokenizer_config.json":
        shutil.copy(CHATS / kind / name, model.folder)
    model.configure(vocab_size=400, n_positions=300, eos_token_id=399)
    (model.folder / "generation_config.json").unlink(missing_ok=True)
    for name, rows in ("transformer.wte.weight", 400), ("transformer.wpe.weight", 300):
        values = model.values(name)
        model.tensors[name][1][0] = rows
        model.fill(name, values[:997])
    if isinstance(answer, str):
        answer = as_json("tokenize", model.folder, "-p", answer)["tokens"][-1]
    model.always_choose(answer)
    return model.folder


def typed(messages):
    return "".join(message.replace("\n", "\\\n") + "\n" for message in messages)


def conversation(result):
    return [token for turn in result["turns"] for token in turn["prompt_tokens"] + turn["tokens"]]
