import pytest

pytest.register_assert_rewrite("harness", "batches")

from batches import Batch  # noqa: E402
from harness import Checkpoint  # noqa: E402


@pytest.fixture
def gpt2(tmp_path):
    return Checkpoint(tmp_path / "mod\xe8le gpt2")


@pytest.fixture
def llama(tmp_path):
    return Checkpoint(tmp_path / "llama", "llama")


@pytest.fixture
def batch(llama, tmp_path):
    return Batch(llama.folder, tmp_path)
