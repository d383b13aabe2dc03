"""Runs llama.cpp's own converter on a folder that has no tokenizer.

Usage: convert_to_gguf.py LLAMA_CPP FOLDER OUTPUT TYPE. It needs a process of its own, since the
converter brings its own version of the `gguf` package.
"""

import importlib
import json
import sys
import tempfile
from pathlib import Path
from typing import Any


def main(source: str, folder: str, output: str, kind: str) -> None:
    sys.path[:0] = [source, f"{source}/gguf-py"]
    converter = importlib.import_module("convert_hf_to_gguf")
    config = json.loads(Path(folder, "config.json").read_bytes())
    vocabulary = config.get("text_config", config)["vocab_size"]

    def set_no_vocabulary(model: Any) -> None:
        model.gguf_writer.add_tokenizer_model("none")
        model.gguf_writer.add_vocab_size(vocabulary)

    def without_tokenizer(*arguments: Any, **options: Any) -> Any:
        own = find_class(*arguments, **options)
        own.set_vocab = set_no_vocabulary
        return own

    find_class = converter.get_model_class
    vars(converter)["get_model_class"] = without_tokenizer
    # It would read the config through transformers, which renames keys that it needs.
    converter.ModelBase.load_hparams = staticmethod(lambda *_, **__: json.loads(json.dumps(config)))
    with tempfile.TemporaryDirectory() as copy:
        for file in Path(folder).glob("model*"):
            Path(copy, file.name).symlink_to(file.resolve())
        Path(copy, "config.json").write_text(json.dumps(config))
        # Gemma's converter cuts the embedding to the tokens that this lists.
        tokens = {"model": {"vocab": list(range(vocabulary))}, "added_tokens": []}
        Path(copy, "tokenizer.json").write_text(json.dumps(tokens))
        sys.argv = [
            "convert",
            copy,
            "--outfile",
            output,
            "--outtype",
            kind,
            "--model-name",
            "random",
        ]
        if "linear_conv_kernel_dim" in config and not config.get("mtp_num_hidden_layers"):
            sys.argv.append("--no-nextn")
        converter.main()


if __name__ == "__main__":
    main(*sys.argv[1:])
