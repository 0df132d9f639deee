"""Exporting a study for sharing."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from napari_endoscc.errors import EndosccError
from napari_endoscc.progress import Progress
from napari_endoscc.study.export import Exporter
from napari_endoscc.study.store import Study


@dataclass(frozen=True)
class ExportResult:
    folder: Path
    images: int  # patches and labelled frames
    problems: tuple[str, ...] = ()

    @property
    def summary(self) -> str:
        return f"Exported {self.images:,} labelled images to {self.folder}."


def export(
    study: Study | Path,
    out: Path,
    *,
    coco: bool = False,
    progress: Progress | None = None,
) -> ExportResult:
    """Write a study's agreed labels to a new or empty folder, under anonymous names.

    The class folders and their manifest go directly in `out`. With `coco` they go in
    `out/patches`, beside `out/coco`.
    """
    progress, out = progress or Progress(), Path(out)
    with nullcontext(study) if isinstance(study, Study) else Study.open(study) as opened:
        examples = opened.examples()
        if not examples.rows:
            raise EndosccError(f"{opened.path} has no labelled patches or frames to export.")
        exporter = Exporter(opened, examples, progress)
    for note in examples.notes:
        progress.note(note)
    with _filled_at_once(out) as folder:
        exporter.write_class_folders(folder / "patches" if coco else folder)
        if coco:
            exporter.write_coco(folder / "coco")
    return ExportResult(out, len(examples))


@contextmanager
def _filled_at_once(out: Path) -> Iterator[Path]:
    """Yield a hidden folder whose contents move to `out` once they are complete."""
    try:
        out.mkdir(parents=True, exist_ok=True)
        # What an earlier export left would carry its old labels into this one.
        if any(not entry.name.startswith(".") for entry in out.iterdir()):
            raise EndosccError(f"{out} is not empty. Export to a new or empty folder.")
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=out) as partial:
            yield Path(partial)
            for entry in list(Path(partial).iterdir()):
                entry.rename(out / entry.name)
    except OSError as error:
        raise EndosccError(f"Cannot write to {out}: {error.strerror or error}.") from error
