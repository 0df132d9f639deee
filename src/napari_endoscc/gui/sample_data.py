"""File > Open Sample: synthetic frames, and labelled studies of them to learn the tool on."""

from pathlib import Path

import napari
import platformdirs

from napari_endoscc.gui.dock import open_dock
from napari_endoscc.gui.reader import LayerData, layers_of
from napari_endoscc.imaging.prepare import Modality
from napari_endoscc.media.opening import find_media
from napari_endoscc.progress import Progress
from napari_endoscc.study.store import Study
from napari_endoscc.workflows.importing import import_sources
lazy from napari_endoscc.samples.writers import write_cle_samples, write_nbi_samples


def nbi_frames() -> LayerData:
    return layers_of([_write_samples("nbi", "frames", patients=1, frames=4).parent])


def cle_sequence() -> LayerData:
    return layers_of([_write_samples("cle", "frames", patients=1, frames=24).parent])[:1]


def nbi_study() -> LayerData:
    return _open_study("nbi")


def cle_study() -> LayerData:
    return _open_study("cle")


def _write_samples(modality: Modality, kind: str, **amounts: int) -> Path:
    """The manifest of a sample. It is written once, and kept since a study may refer to it."""
    folder = Path(platformdirs.user_data_dir("napari-endoscc")) / f"synthetic-{modality}-{kind}"
    if (folder / "manifest.csv").exists():
        return folder / "manifest.csv"
    write = write_nbi_samples if modality == "nbi" else write_cle_samples
    return write(folder, **amounts)  # type: ignore[arg-type]


def _open_study(modality: Modality) -> LayerData:
    """napari wants a layer at once, so one file shows while the study is made."""
    workspace = open_dock(napari.current_viewer()).workspace
    manifest = _write_samples(modality, "study")

    def make(progress: Progress) -> Path:
        path = manifest.with_name(f"synthetic-{modality}.endoscc")
        with Study.open(path) if path.exists() else Study.create(path, modality) as study:
            if not study.recordings():
                import_sources(study, [manifest], progress=progress)
        return path

    workspace.jobs.start("Making the sample", make, workspace.open_study)
    return layers_of(find_media(manifest.parent)[:1])
