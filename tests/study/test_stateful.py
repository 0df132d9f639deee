"""Random edits, undo, redo and reopening, against a model that is only dictionaries."""

import copy
import os
import random
import signal
import time
import warnings

import pytest
from study_builders import HEALTHY, media, small_study

from napari_endoscc.imaging.geometry import Box
from napari_endoscc.study.records import NewAnnotation
from napari_endoscc.study.store import Study

READERS = ("A", "B")


def state_of(study):
    name = {entry.id: entry.path.name for entry in study.recordings()}
    labels = {place_of(one, name): one.label for one in study.annotations()}
    assert len(labels) == len(study.annotations())
    return {
        "classes": list(study.colours()),
        "patients": {entry.path.name: entry.patient for entry in study.recordings()},
        "labels": labels,
        "excluded": {(name[key], n) for key, ns in study.excluded_frames().items() for n in ns},
    }


def place_of(one, name):
    return name[one.recording], one.frame, one.last, one.box, one.reader


class Editor:
    """Makes each edit twice: in the study, and by hand in `state`."""

    def __init__(self, study, state, rng):
        self.study, self.state, self.rng = study, state, rng
        self.label = rng.choice(state["classes"])
        self.file = rng.choice(sorted(state["patients"]))
        self.key = study.recording_at(study.path.parent / "media" / self.file).id
        self.reader = study.reader = rng.choice(READERS)
        name = {entry.id: entry.path.name for entry in study.recordings()}
        every = [(one.id, place_of(one, name)) for one in study.annotations()]
        self.some = dict(
            rng.sample(sorted(every, key=lambda pair: str(pair[1])), min(3, len(every)))
        )

    def corner(self):
        x, y = self.rng.choice([-30, 0, 150, 900]), self.rng.choice([0, 250])
        return x, y, Box(min(max(x, 0), 300), min(y, 200))

    def add_patch(self):
        frame, (x, y, box) = self.rng.randrange(2), self.corner()
        self.study.add_patch(self.key, frame, x, y, self.label)
        self.state["labels"][self.file, frame, frame, box, self.reader] = self.label

    def label_range(self):
        first, last = sorted(self.rng.choices(range(10), k=2))
        self.study.add_annotations([NewAnnotation(self.key, self.label, first, last=last)])
        self.state["labels"][self.file, first, last, None, self.reader] = self.label

    def move(self):
        for key, place in [pair for pair in self.some.items() if pair[1][3]][:1]:
            x, y, box = self.corner()
            self.study.move_patch(key, x, y)
            self.state["labels"][*place[:3], box, place[4]] = self.state["labels"].pop(place)

    def relabel(self):
        self.study.relabel(self.some, self.label)
        labels = self.state["labels"]
        changed = [place for place in self.some.values() if labels[place] != self.label]
        for place in changed:
            del labels[place]
        labels.update({(*place[:4], self.reader): self.label for place in changed})

    def delete(self):
        self.study.delete(self.some)
        for place in self.some.values():
            del self.state["labels"][place]

    def exclude(self):
        frames, excluded = self.rng.sample(range(10), 3), self.rng.random() < 0.6
        self.study.set_excluded([(self.key, frame) for frame in frames], excluded)
        change = set.update if excluded else set.difference_update
        change(self.state["excluded"], {(self.file, frame) for frame in frames})

    def set_patient(self):
        patient = self.state["patients"][self.file] = self.rng.choice(["Ann", "007", None])
        self.study.set_details([self.key], patient=patient)

    def rename_class(self):
        name, state = f"class {self.rng.random()}", self.state
        self.study.rename_class(self.label, name)
        state["classes"][state["classes"].index(self.label)] = name
        state["labels"].update(
            {at: name for at, old in state["labels"].items() if old == self.label}
        )

    def add_recording(self):
        name = f"{self.rng.random()}.mp4"
        self.study.add_recordings([media(self.study.path.parent / "media" / name)])
        self.state["patients"][name] = None

    def remove_recording(self):
        state = self.state
        if len(state["patients"]) > 1:
            self.study.remove_recordings([self.key])
            del state["patients"][self.file]
            state["labels"] = {at: v for at, v in state["labels"].items() if at[0] != self.file}
            state["excluded"] = {at for at in state["excluded"] if at[0] != self.file}


EDITS = [
    *[Editor.add_patch] * 6,
    *(Editor.label_range, Editor.move, Editor.move, Editor.relabel, Editor.delete, Editor.exclude),
    *(Editor.set_patient, Editor.rename_class, Editor.add_recording, Editor.remove_recording),
]


@pytest.mark.parametrize("seed", range(5))
def test_edits_undo_redo_and_reopening_agree_with_a_plain_model(tmp_path, seed):
    rng, (study, _, _) = random.Random(seed), small_study(tmp_path)
    past, future = [state_of(study)], []
    for _ in range(300):
        dice = rng.random()
        if dice < 0.22 and len(past) > 1:
            assert study.undo()
            future.append(past.pop())
        elif dice < 0.36:
            assert bool(study.redo()) == bool(future)
            past += future[-1:]
            del future[-1:]
        elif dice < 0.42:
            study.close()
            study = Study.open(study.path)
        else:
            state = copy.deepcopy(past[-1])
            rng.choice(EDITS)(Editor(study, state, rng))
            if state != past[-1]:
                past, future = [*past, state], []
        assert state_of(study) == past[-1]


def write_until_killed(path, key, pipe):
    """Each edit adds three patches that tell its number; finishing one is reported."""
    study = Study.open(path)
    done = len(study.annotations()) // 3
    os.write(pipe, b"!")
    for number in range(done, 60_000):
        box = Box(*divmod(number, 200))
        study.add_annotations([NewAnnotation(key, HEALTHY, frame, box) for frame in range(3)])
        os.write(pipe, b".")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_killing_the_writer_at_100_random_moments_loses_no_finished_edit(tmp_path):
    rng, (study, key, _) = random.Random(0), small_study(tmp_path)
    study.close()
    stored = interrupted = 0
    for _ in range(100):
        reports, pipe = os.pipe()
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            child = os.fork()
        if child == 0:
            try:
                write_until_killed(study.path, key, pipe)
            finally:
                os._exit(1)
        os.close(pipe)
        with os.fdopen(reports, "rb") as stream:
            assert stream.read(2) == b"!."
            time.sleep(rng.uniform(0, 0.01))
            os.kill(child, signal.SIGKILL)
            assert os.WIFSIGNALED(os.waitpid(child, 0)[1])
            finished = stored + 1 + len(stream.read())
        interrupted += study.path.with_name("study.endoscc-journal").exists()
        with Study.open(study.path) as study:
            boxes = [one.box for one in study.annotations()]
        stored = len(boxes) // 3
        assert stored in (finished, finished + 1)  # it may die between committing and reporting
        assert boxes == [Box(*divmod(n, 200)) for n in range(stored) for _ in range(3)]
    assert interrupted >= 10, "the kills should land inside transactions"
    with Study.open(study.path) as study:
        assert study.database.execute("PRAGMA integrity_check") == [("ok",)]
        assert study.undo()
        assert len(study.annotations()) == 3 * (stored - 1)
