"""`endoscc predict`: apply a model to recordings, images or labelled data."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from napari_endoscc.errors import EndosccError
from napari_endoscc.evaluation.audit.overlap import tested_on_training
from napari_endoscc.files import write_table
from napari_endoscc.imaging.geometry import PATCH_SIZE, is_patch_sized
from napari_endoscc.imaging.prepare import Modality
from napari_endoscc.media.fingerprint import fingerprint
from napari_endoscc.methods.confidence import DEFAULT_TAU, Scores, Status, pool_accepted
from napari_endoscc.methods.error_rate import choose_tau
from napari_endoscc.methods.model import Device, Model
from napari_endoscc.methods.model_file import MODEL_SUFFIX, load_model, save_model
from napari_endoscc.methods.tables import prediction_header, prediction_row, result_cells
from napari_endoscc.progress import Progress
from napari_endoscc.workflows.batch import Batch, BatchResult, Frame, Opened, parts_folder
from napari_endoscc.workflows.inputs import Inputs, Source, boxes_of, find_sources


def predict(
    model: Model | Path | str,
    inputs: Inputs,
    out: Path | str,
    *,
    maps: bool = False,
    tau: float = DEFAULT_TAU,
    max_error: float | None = None,
    device: Device = "auto",
    modality: Modality | None = None,
    layout: str | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> BatchResult:
    """Write `predictions.csv`, `recordings.csv` and, with `maps`, the folder `maps` in `out`.

    Files that cannot be read are listed in the result's `problems`; the others are still done.
    """
    progress, out = progress or Progress(), Path(out).absolute()
    progress.report("Loading the model")
    file = _model_file(model, out)
    model = _load(file, fingerprint(file), device)
    if modality not in (None, model.card.modality):
        raise EndosccError(f"The model is for {model.card.modality.upper()} images.")
    threshold = choose_tau(model, tau, max_error)
    sources, problems = find_sources(inputs, out, layout)
    readable = [source.path for source in sources if source.path.is_file()]
    for note in filter(None, (threshold.message, tested_on_training(model.card, readable))):
        progress.note(note)

    stems = _map_stems(sources, out / "maps") if maps else {}
    work = _Predictor(file, fingerprint(file), device, threshold.tau, maps, stems)
    batch = Batch(work, sources, out / "predictions.csv")
    batch.result.problems += problems
    batch.run(scheduler, progress)
    classes = model.card.classes
    write_table(batch.result.table, prediction_header(classes), batch.rows())
    _write_recordings(out / "recordings.csv", batch.rows(), classes)
    _note_unassessable(batch.rows(), classes, progress)
    return batch.finish()


@dataclass(frozen=True)
class _Predictor:
    model_file: Path
    model_fingerprint: str
    device: Device
    tau: float
    maps: bool
    stems: dict[Path, Path] = field(repr=False)

    def __call__(self, frames: Iterator[Frame]) -> Iterator[list[Any]]:
        model = _load(self.model_file, self.model_fingerprint, self.device)
        patch_size = model.card.patch_size or PATCH_SIZE
        for file, own in groupby(frames, key=lambda frame: frame.file):
            if self.maps and not is_patch_sized(file.recording.frame_shape, patch_size):
                yield from self._mapped_rows(model, file, own)
            else:
                yield from (row for frame in own for row in self._rows(model, frame))

    def _mapped_rows(
        self, model: Model, file: Opened, frames: Iterator[Frame]
    ) -> Iterator[list[Any]]:
        from napari_endoscc.workflows.maps import MapWriter

        times = file.recording.timestamps
        times = None if times is None else times[list(file.wanted)]
        stem = self.stems[file.source.path]
        with MapWriter(stem, model, self.tau, len(file.wanted), times) as writer:
            for frame in frames:
                scores = writer.add(frame.number, frame.image, file.source.disc)
                yield from self._rows(model, frame, scores.frame)

    def _rows(self, model: Model, frame: Frame, whole: Scores | None = None) -> Iterator[list[Any]]:
        source, boxes = frame.file.source, boxes_of(frame.rows)
        results = {}
        if patches := [box for box in boxes if box]:
            scores = model.score_boxes(frame.image, patches, source.disc)
            results = {box: scores[index] for index, box in enumerate(patches)}
        for box in boxes:
            result = results[box] if box else whole or model.score_image(frame.image, source.disc)
            yield prediction_row(
                source.path, frame.number, box, result, model.card.classes, self.tau
            )


def _model_file(model: Model | Path | str, out: Path) -> Path:
    """Workers on other machines load the model themselves, so it has to be in a file."""
    if not isinstance(model, Model):
        return Path(model).absolute()
    file = parts_folder(out / "predictions.csv") / f"model{MODEL_SUFFIX}"
    save_model(model, file)
    return file


@lru_cache(maxsize=1)
def _load(file: Path, content: str, device: Device) -> Model:
    return load_model(file, device)


def _map_stems(sources: Sequence[Source], folder: Path) -> dict[Path, Path]:
    """Name maps after their files, adding the folder and then a number where names clash."""
    counts = Counter(source.path.stem.casefold() for source in sources)
    stems, taken = {}, set[str]()
    for path in (source.path for source in sources):
        name = path.stem if counts[path.stem.casefold()] == 1 else f"{path.parent.name}_{path.stem}"
        if name.casefold() in taken:
            name = f"{name}_{len(taken)}"
        taken.add(name.casefold())
        stems[path] = folder / name
    return stems


def _write_recordings(table: Path, rows: Iterator[list[Any]], classes: Sequence[str]) -> None:
    """One result for each file of several frames, from its accepted frames alone."""
    header = prediction_header(classes)
    size, status = header.index("size"), header.index("status")

    def results() -> Iterator[list[Any]]:
        whole_frames = (row for row in rows if row[size] is None)
        for path, own in groupby(whole_frames, key=lambda row: row[0]):
            frames, accepted = 0, []
            for row in own:
                frames += 1
                if row[status] == str(Status.ACCEPTED):
                    accepted.append(row[-len(classes) :])
            if frames > 1:
                probabilities = np.reshape(accepted, (-1, len(classes)))
                pooled = pool_accepted(Scores(probabilities, np.ones(len(accepted), bool)), 0)
                predicted, confidence, _, *shares = result_cells(pooled, classes, 0)
                yield [path, frames, len(accepted), predicted, confidence, *shares]

    columns = ["path", "frames", "accepted", "predicted", "confidence", *header[-len(classes) :]]
    write_table(table, columns, results())


def _note_unassessable(
    rows: Iterator[list[Any]], classes: Sequence[str], progress: Progress
) -> None:
    status = prediction_header(classes).index("status")
    files = Counter(row[0] for row in rows if row[status] == str(Status.NOT_ASSESSABLE))
    if files:
        others = f" and {len(files) - 1} more files" if len(files) > 1 else ""
        progress.note(
            f"Not assessable: {files.total()} of the frames or patches in {next(iter(files))}"
            f"{others}. They show no field of view, or mostly glare."
        )
