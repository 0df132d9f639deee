"""`endoscc export`: a study's labels, and a model's maps of it, in a form fit for sharing."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from napari_endoscc.errors import EndosccError
from napari_endoscc.imaging.geometry import is_patch_sized
from napari_endoscc.media.opening import open_recording
from napari_endoscc.methods.confidence import DEFAULT_TAU
from napari_endoscc.methods.error_rate import check_threshold
from napari_endoscc.methods.model import Device, Model
from napari_endoscc.methods.model_file import load_model
from napari_endoscc.progress import Progress
from napari_endoscc.study.export import Exporter, anonymous_names
from napari_endoscc.study.relinking import problem_with
from napari_endoscc.study.store import Study
from napari_endoscc.workflows.maps import MapWriter


@dataclass
class ExportResult:
    folder: Path
    images: int  # patches and labelled frames
    maps: int = 0  # recordings
    problems: list[str] = field(default_factory=list)  # why a recording has no map

    @property
    def summary(self) -> str:
        maps = f" Recordings mapped: {self.maps:,}." if self.maps else ""
        return f"Labelled images exported to {self.folder}: {self.images:,}.{maps}"


def export(
    study: Study | Path | str,
    out: Path | str,
    *,
    coco: bool = False,
    model: Model | Path | str | None = None,
    tau: float = DEFAULT_TAU,
    device: Device = "auto",
    progress: Progress | None = None,
) -> ExportResult:
    """Write a study's agreed labels to a new or empty folder, under anonymous names.

    The class folders and their manifest go directly in `out`. With `coco` or a `model` they go in
    `out/patches`, beside `out/coco` and `out/maps`, which would otherwise pass for classes.
    """
    progress, out = progress or Progress(), Path(out)
    check_threshold(tau, None)
    if isinstance(model, Path | str):
        model = load_model(Path(model), device)
    with nullcontext(study) if isinstance(study, Study) else Study.open(study) as opened:
        examples = opened.examples()
        if not (examples.rows or (model and opened.recordings())):
            raise EndosccError(f"{opened.path} has no labelled patches or frames to export.")
        if model and model.card.modality != examples.modality:
            raise EndosccError(f"The model is for {model.card.modality.upper()} images.")
        for note in examples.notes:
            progress.note(note)
        result, exporter = ExportResult(out, len(examples)), Exporter(opened, examples, progress)
        with _filled_at_once(out) as folder:
            if examples.rows:
                exporter.write_class_folders(folder / "patches" if coco or model else folder)
            if examples.rows and coco:
                exporter.write_coco(folder / "coco")
            if model:
                _write_maps(opened, model, tau, folder / "maps", result, progress)
    return result


def _write_maps(
    study: Study, model: Model, tau: float, folder: Path, result: ExportResult, progress: Progress
) -> None:
    """Map every frame that is not excluded. Pre-cut patches have no map."""
    names, excluded = anonymous_names(study), study.excluded_frames()
    for entry in study.recordings():
        frames = sorted(set(range(entry.frames)) - excluded.get(entry.id, set()))
        if not frames or is_patch_sized(entry.shape, study.patch_size):
            continue
        try:
            if problem := problem_with(entry):
                raise EndosccError(f"{entry.path} has no map, because the file is {problem}.")
            recording = open_recording(entry.path)
            times = None if recording.timestamps is None else recording.timestamps[frames]
            with MapWriter(folder / names[entry.path].stem, model, tau, len(frames), times) as maps:
                for frame in progress.track(frames, f"Mapping {entry.path.name}", len(frames)):
                    maps.add(frame, recording[frame], entry.disc)
            result.maps += 1
        except EndosccError as error:
            result.problems.append(str(error))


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
