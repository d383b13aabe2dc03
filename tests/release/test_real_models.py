"""GPT-2 and SmolLM2 give the release's results. Downloads them once, and skips if it cannot."""

import functools

import pytest

from harness import dtrans
from pins import assert_unchanged, for_each, read_pins

NO_DOWNLOAD = ["cannot fetch", "the hub refused", "offline", "OFFLINE"]


@functools.cache
def download(model):
    return dtrans("inspect", model, "--dtype", "stored").stderr


@for_each(read_pins("real_models"))
def test_logits_tokens_and_cycles(pin, tmp_path, uncached):
    said = download(pin["command"].split()[1])
    if any(cause in said for cause in NO_DOWNLOAD):
        pytest.skip(said)
    assert_unchanged(pin, tmp_path, uncached)
