"""`endoscc demo`: the whole job on synthetic recordings, with no download."""

import os
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from napari_endoscc.errors import EndosccError
from napari_endoscc.imaging.prepare import Modality
from napari_endoscc.methods.model_file import MODEL_SUFFIX
from napari_endoscc.progress import Progress
from napari_endoscc.samples.writers import write_cle_samples, write_nbi_samples
from napari_endoscc.study.schema import SUFFIX
from napari_endoscc.workflows.evaluate import evaluate
from napari_endoscc.workflows.importing import import_sources
from napari_endoscc.workflows.predict import predict
from napari_endoscc.workflows.train import train

METHOD = "texture"
_WRITERS: dict[str, Callable[..., Path]] = {"nbi": write_nbi_samples, "cle": write_cle_samples}


@dataclass(frozen=True)
class DemoResult:
    folder: Path
    summary: str


def demo(
    out: Path | str = "endoscc-demo",
    *,
    modality: Modality | None = None,
    seed: int = 0,
    window: bool = True,
    progress: Progress | None = None,
) -> DemoResult:
    """Make a synthetic NBI study and a CLE one, each with a model, and open one in napari.

    With no display, write a new patient's overlays and a by-patient evaluation instead.
    """
    progress, out = progress or Progress(), Path(out)
    kinds = [modality] if modality else list(_WRITERS)
    ready = [_prepare(out / kind, kind, seed, progress) for kind in kinds]
    if window and _has_display():
        progress.note(f"Opening {ready[0][0]} in napari.")
        # Its own process keeps napari and Qt out of everything below the GUI.
        if subprocess.call([sys.executable, "-m", "napari_endoscc.gui", *ready[0]]):
            raise EndosccError(
                "napari stopped with an error. If it found no Qt, run: pip install PyQt6. "
                "To run the demo without a window, add --no-window."
            )
        return DemoResult(out, f"The synthetic studies and their models are in {out}.")
    for kind, (study, model) in zip(kinds, ready, strict=True):
        unseen = _WRITERS[kind](out / kind / "new-patient", patients=1, seed=seed + 1).parent
        predict(model, unseen, out / kind / "prediction", maps=True, progress=progress)
        evaluate(
            study,
            out / kind / "evaluation",
            methods=[METHOD],
            split=3,
            seed=seed,
            progress=progress,
        )
    return DemoResult(
        out,
        "\n".join(
            f"Synthetic {kind.upper()}: overlays in {out / kind / 'prediction' / 'maps'}, "
            f"metrics and report in {out / kind / 'evaluation'}."
            for kind in kinds
        ),
    )


def _prepare(folder: Path, kind: str, seed: int, progress: Progress) -> tuple[Path, Path]:
    """A study that is already there is kept: the user may have labelled in it."""
    study, model = (folder / f"synthetic-{kind}{suffix}" for suffix in (SUFFIX, MODEL_SUFFIX))
    if not study.exists():
        progress.report(f"Drawing synthetic {kind.upper()} recordings")
        manifest = _WRITERS[kind](folder / "recordings", seed=seed)
        import_sources(study, [manifest], progress=progress)
    if not model.exists():
        licence = "Trained on synthetic images, for learning the tool."
        train(study, model, method=METHOD, seed=seed, licence=licence, progress=progress)
    return study, model


def _has_display() -> bool:
    if sys.platform in ("win32", "darwin"):
        return True
    return bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))
