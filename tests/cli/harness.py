"""Running the real binary, and editing copies of the tiny checkpoints."""

import json
import math
import os
import shutil
import struct
import subprocess
from itertools import cycle, islice
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT / "tests/data"
BUILD = Path(os.environ.get("DTRANS_BUILD", ROOT / "build"))
DTRANS = BUILD / "dtrans"
YOSYS = os.environ.get("YOSYS", "yosys")
IS_SANITIZED = BUILD.name.endswith("san")
PUBLIC_DATA = Path(os.environ.get("DTRANS_PUBLIC_DATA", ROOT.parent / "shared/data"))
# A command that takes longer is taken to hang. Under a sanitizer, making a real model's int4
# weights takes over three minutes on two idle cores, and other tests run beside it.
TIMEOUT = 1800 if IS_SANITIZED else 300


def dtrans(*arguments, **options):
    command = [DTRANS, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, timeout=TIMEOUT, check=False, **options)
    result.stdout, result.stderr = result.stdout.decode(), result.stderr.decode()
    return result


def as_json(*arguments, **options):
    result = dtrans(*arguments, "--json", **options)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def assert_refused(result, *words, status=1):
    assert (result.returncode, result.stdout) == (status, ""), result.stderr
    for word in words:
        assert word in result.stderr


def public_file(name):
    if not (PUBLIC_DATA / name).exists():
        pytest.skip(f"the public file {name} is not in {PUBLIC_DATA}; set DTRANS_PUBLIC_DATA")
    return PUBLIC_DATA / name


def tokenizer_cases(vocabulary):
    """The texts and tokens that llama.cpp keeps beside one of its GGUF vocabularies."""
    between = b"\n__ggml_vocab_test__\n"  # Most files also end with it.
    texts = Path(f"{vocabulary}.inp").read_bytes().removesuffix(between).split(between)
    lines = Path(f"{vocabulary}.out").read_text().splitlines()
    return [(text, list(map(int, line.split()))) for text, line in zip(texts, lines, strict=True)]


def yosys(folder, script):
    command = [YOSYS, "-q", "-w", "Resizing|tri-state", "-p", script]
    subprocess.run(command, cwd=folder, check=True)


def digest_of(model, *options):
    return as_json("run", model, "-p", "the other thing", "-n", 4, *options)["logits_digest"]


def edit_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_bytes()) | changes))


def without_flock(folder):
    """An environment in which `flock` fails as it does on some network file systems."""
    source = '#include <cerrno>\nextern "C" int flock(int, int) { errno = ENOSYS; return -1; }'
    library = folder / "no_flock.so"
    command = ["c++", "-shared", "-fPIC", "-x", "c++", "-", "-o", library]
    subprocess.run(command, input=source, text=True, check=True)
    return os.environ | {"LD_PRELOAD": str(library), "ASAN_OPTIONS": "verify_asan_link_order=0"}


class Checkpoint:
    """A copy of a tiny model. `tensors` maps a name to [dtype, shape, bytes]."""

    def __init__(self, folder, name="gpt2"):
        self.folder = shutil.copytree(DATA / "models" / name, folder)
        shutil.copy(DATA / "tokenizers/gpt2/tokenizer.json", folder)
        self.weights = folder / "model.safetensors"
        self.tensors = {}
        if self.weights.exists():
            content = self.weights.read_bytes()
            start = 8 + int.from_bytes(content[:8], "little")
            for key, entry in json.loads(content[8:start]).items():
                if key != "__metadata__":
                    first, end = entry["data_offsets"]
                    self.tensors[key] = [
                        entry["dtype"],
                        entry["shape"],
                        content[start + first : start + end],
                    ]

    def configure(self, **changes):
        edit_json(self.folder / "config.json", **changes)

    def values(self, name):
        dtype, _, content = self.tensors[name]
        if dtype == "BF16":
            content = b"".join(b"\0\0" + content[i : i + 2] for i in range(0, len(content), 2))
        return [value for (value,) in struct.iter_unpack("<e" if dtype == "F16" else "<f", content)]

    def fill(self, name, values):
        """Repeats `values` through a tensor, which becomes f32."""
        count = math.prod(self.tensors[name][1])
        self.tensors[name][0] = "F32"
        self.tensors[name][2] = struct.pack(f"<{count}f", *islice(cycle(values), count))

    def save(self, misalign=0, hole=0, edit_header=lambda header: header):
        """A `hole` is an unused first tensor of that many bytes, which take no disk."""
        header, end = {"hole": {"dtype": "U8", "shape": [hole], "data_offsets": [0, hole]}}, hole
        for name, (dtype, shape, content) in self.tensors.items():
            header[name] = {
                "dtype": dtype,
                "shape": shape,
                "data_offsets": [end, end + len(content)],
            }
            end += len(content)
        text = edit_header(json.dumps(header)).encode()
        text += b" " * (-len(text) % 8 + misalign)
        with self.weights.open("wb") as file:
            file.write(len(text).to_bytes(8, "little") + text)
            file.seek(hole, os.SEEK_CUR)
            file.writelines(content for _, _, content in self.tensors.values())

    def always_choose(self, token):
        """Makes a GPT-2 predict one token, whatever came before."""
        self.fill("transformer.ln_f.weight", [0.0])
        self.fill("transformer.ln_f.bias", [1.0])
        self.tensors["lm_head.weight"] = list(self.tensors["transformer.wte.weight"])
        vocabulary, width = self.tensors["lm_head.weight"][1]
        self.fill("lm_head.weight", [float(i // width == token) for i in range(vocabulary * width)])
        self.save()

    def run(self, *options):
        return dtrans("run", self.folder, "-p", "the other thing", "-n", 4, *options)

    def digests(self):
        results = [self.run("--json", "--dtype", dtype) for dtype in ["f32", "int8"]]
        assert [result.returncode for result in results] == [0, 0], (
            results[0].stderr + results[1].stderr
        )
        return [json.loads(result.stdout)["logits_digest"] for result in results]
