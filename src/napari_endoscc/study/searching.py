"""Choosing the frames in which to look for patches worth labelling."""

import random
from collections import Counter, defaultdict
from itertools import cycle, islice

from napari_endoscc.imaging.geometry import Box
from napari_endoscc.study.records import StudyRecording
from napari_endoscc.study.relinking import require_intact
from napari_endoscc.study.store import Study


def frames_to_search(
    study: Study, count: int, patient: str | None = None
) -> list[tuple[StudyRecording, int, list[Box]]]:
    """Random frames that are not excluded, each with its labelled, waiting and skipped patches.

    Patients take turns, starting with those who have had the least attention.
    """
    proposals = study.proposals() + study.proposals(skipped=True)
    attention = Counter(study.recording(one.recording).patient for one in proposals)
    for (name, _), labels in study.counts().items():
        attention[name] += labels
    files, excluded = defaultdict(list), study.excluded_frames()
    for entry in study.recordings():
        if patient in (None, entry.patient) and len(excluded.get(entry.id, ())) < entry.frames:
            files[entry.patient].append(entry)
    rng, chosen = random.Random(attention.total()), {}
    for name in islice(cycle(sorted(files, key=attention.__getitem__)), count):
        entry = rng.choice(files[name])
        frame = rng.choice(sorted(set(range(entry.frames)) - excluded.get(entry.id, set())))
        taken = [one.box for one in study.annotations_on(entry.id, frame) if one.box]
        taken += [one.box for one in proposals if (one.recording, one.frame) == (entry.id, frame)]
        chosen[entry.id, frame] = entry, frame, taken
    require_intact([entry for entry, _, _ in chosen.values()])
    return list(chosen.values())
