"""Small studies over files of random bytes: the store only ever fingerprints them."""

import shutil

from napari_endoscc.media.fingerprint import fingerprint
from napari_endoscc.study.records import NewRecording
from napari_endoscc.study.store import Study

HEALTHY, VESSELS, PLAQUE = "healthy", "hypertrophic vessels", "leukoplakia"


def media(path, frames=10, shape=(300, 400), content=None, **details):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content or path.name.encode())
    return NewRecording(path, fingerprint(path), frames, shape, **details)


def small_study(folder):
    """A study with two recordings of ten frames, and their ids."""
    study = Study.create(folder / "study.endoscc", "nbi")
    files = [media(folder / "media" / f"{name}.mp4", patient=name) for name in ("Ann", "007")]
    return study, *study.add_recordings(files)


def copy_of(study, name="copy.endoscc"):
    return Study.open(shutil.copy(study.path, study.path.with_name(name)))


def labels_in(study):
    """What was said about which pixels, whatever the ids and times."""
    return sorted(
        (
            study.recording(one.recording).path.name,
            one.frame,
            one.last,
            one.box or (),
            one.label,
            one.reader,
        )
        for one in study.annotations()
    )
