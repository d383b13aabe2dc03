"""Modelled time, energy and area, from a model's shape alone."""

import html
import json
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

from dtrans import _core
from dtrans._calls import interruptible
from dtrans.options import EstimateOptions, PathLike, Setting, for_target, spell


def _framed(page: str) -> str:
    """The frame keeps the page's styles and the notebook's apart."""
    style = "width: 100%; height: 720px; border: 0"
    return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{html.escape(page)}"></iframe>'


class Estimate(dict[str, Any]):
    """The fields of `dtrans estimate --json`. A notebook shows its report."""

    def __init__(self, model: PathLike, options: dict[str, Any]) -> None:
        fields = interruptible(lambda cancel: _core.estimate(model, options, cancel))
        super().__init__(json.loads(fields))
        self._model, self._options = model, options

    def html(self) -> str:
        """The report, as a page that needs no other file."""
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "report.html")
            interruptible(
                lambda cancel: _core.write_report(self._model, self._options, file, cancel)
            )
            return file.read_text("utf-8")

    def _repr_html_(self) -> str:
        return _framed(self.html())


class Exploration(dict[str, Any]):
    """The fields of `dtrans explore --json`. A notebook shows its report."""

    def __init__(self, fields: str, hardware_file: str, folder: Path) -> None:
        super().__init__(json.loads(fields))
        self._hardware_file = hardware_file
        self._page = (folder / "report.html").read_text("utf-8")
        self._table = (folder / "designs.csv").read_text("utf-8")

    def html(self) -> str:
        """The report, as a page that needs no other file."""
        return self._page

    def csv(self) -> str:
        """A row for every design, with those that do not fit."""
        return self._table

    def hardware_file(self) -> str:
        """The chosen design, as the text of a file for `hw`."""
        return self._hardware_file

    def _repr_html_(self) -> str:
        return _framed(self._page)


def estimate(
    model: PathLike, *, prompt_tokens: int, new_tokens: int, **options: Unpack[EstimateOptions]
) -> Estimate:
    """For a hub name, it fetches only `config.json`."""
    lengths = {"prompt_tokens": prompt_tokens, "new_tokens": new_tokens}
    return Estimate(model, for_target(options) | lengths)


def explore(
    model: PathLike,
    *,
    prompt_tokens: int,
    new_tokens: int,
    sweep: Mapping[str, Iterable[Setting]] | None = None,
    workloads: Sequence[tuple[PathLike, int, int]] = (),
    most_share: float = 0.8,
    **options: Unpack[EstimateOptions],
) -> Exploration:
    """Tries every combination of the values in `sweep`, whose keys are the hardware file's.

    Each of `workloads` is a further model, with its prompt's length and its new tokens. A design
    may take `most_share` of each of the FPGA's resources.
    """
    plain = for_target(options) | {"prompt_tokens": prompt_tokens, "new_tokens": new_tokens}
    axes = [(key, [spell(value) for value in values]) for key, values in (sweep or {}).items()]
    with tempfile.TemporaryDirectory() as folder:
        fields, hardware_file = interruptible(
            lambda cancel: _core.explore(model, plain, axes, workloads, most_share, folder, cancel)
        )
        return Exploration(fields, hardware_file, Path(folder))
