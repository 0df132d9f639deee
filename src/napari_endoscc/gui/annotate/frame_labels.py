"""Labelling a frame, a range or a whole sequence, and saying what the frame on show has."""

from pathlib import Path

from napari_endoscc.gui.annotate.reading import Reading
from napari_endoscc.gui.widgets import Button, Stack, Text, row
from napari_endoscc.study.records import Annotation, NewAnnotation


class FrameLabels(Stack):
    def __init__(self, reading: Reading) -> None:
        super().__init__()
        self._reading, self._workspace = reading, reading.workspace
        self._range_start: int | None = None
        self.summary = Text()
        self.summary.setMinimumHeight(2 * self.summary.fontMetrics().lineSpacing())
        self._range = Button("Range", self._label_range, "R at the first frame, and R at the last")
        self._clear = Button("Clear", self._remove, "Remove this frame's narrowest label (C)")
        self.keys = {
            "F": self._label_frame,
            "R": self._label_range,
            "Esc": self._forget_range,
            "W": self._label_sequence,
            "C": self._remove,
            "X": self._toggle_excluded,
        }
        buttons = row(
            Button("Label frame", self._label_frame, "Give this frame the chosen class (F)"),
            self._range,
            Button("Whole", self._label_sequence, "Give the whole sequence the chosen class (W)"),
            self._clear,
        )
        self.add(buttons, self.summary)
        self._workspace.sequence_changed.connect(self._forget_range)
        self._workspace.frame_changed.connect(self._refresh)
        self._workspace.study_edited.connect(self._refresh)
        reading.reader_changed.connect(self._refresh)
        self._refresh()

    def _labels(self) -> list[Annotation]:
        """The labels on the whole frame that the reader may see, narrowest first."""
        spot, reader, blind = self._reading.spot, self._reading.reader, self._workspace.blind
        found = spot.study.annotations_on(spot.recording.id, spot.frame) if spot else []
        own = (one for one in found if not blind or (one.reader == reader and not one.verdict))
        return sorted((one for one in own if not one.box), key=lambda one: one.last - one.frame)

    def _refresh(self) -> None:
        spot, labels = self._reading.spot, self._labels()
        self._range.setText("Range" if self._range_start is None else "End here")
        self._clear.require("" if labels else "This frame has no label of its own.")
        if spot is None:
            self.summary.setText("Add or double-click a recording in the Data step to label it.")
            return
        lines = [f"{spot.recording.path.name}, patient {spot.recording.patient or 'not given'}"]
        if spot.study.is_excluded(spot.recording.id, spot.frame):
            lines.append("⚠ Excluded: nothing on this frame is trained on.")
        lines += [self._describe(one, spot.recording.frames) for one in labels]
        if self._range_start is not None:
            lines.append(f"Range from frame {self._range_start}: go to its last frame and press R.")
        self.summary.setText("\n".join(lines))

    def _describe(self, label: Annotation, frames: int) -> str:
        extent = "Frame" if label.frame == label.last else f"Frames {label.frame}–{label.last}"
        if label.last - label.frame + 1 == frames > 1:
            extent = "Recording"
        return f"{extent}: {label.label} ({'settled' if label.verdict else label.reader})"

    def _label(
        self, new: list[NewAnnotation], title: str, *, replacing: bool = False, kept: int = 0
    ) -> None:
        """Narrower labels outrank the new one, so they are either replaced or pointed out."""
        study = self._workspace.study
        if study is None or not (new or kept):
            return

        def differing() -> list[Annotation]:
            return [one for span in new for one in study.contradicting(span)]

        def store() -> int:
            with study.edit(title):
                replaced = differing() if replacing else []
                study.delete(one.id for one in replaced)
                study.add_annotations(new)
                return len(replaced or differing()) + kept

        count = self._workspace.edit(store)
        if count and replacing:
            self._workspace.say(f"Earlier labels replaced: {count}.")
        elif count:
            self._workspace.warn(
                f"Frame and range labels of another class that still count: {count}. "
                "To replace them, label a range over them."
            )

    def _spans(self, first: int, last: int) -> list[NewAnnotation]:
        """One label for a recording's frames, or one for each still."""
        study, frames, label = self._workspace.study, self._workspace.frames, self._reading.label
        if not (study and label and frames and self._reading.spot):
            return []
        ends: dict[Path, list[int]] = {}
        for path, frame in map(frames.recording.locate, range(first, last + 1)):
            ends.setdefault(path, [frame, frame])[1] = frame
        return [
            NewAnnotation(entry.id, label, start, last=end)
            for path, (start, end) in ends.items()
            if (entry := study.recording_at(path))
        ]

    def _label_frame(self) -> None:
        self._label(self._spans(self._workspace.frame, self._workspace.frame), "Label frame")

    def _label_sequence(self) -> None:
        """A still has one label, so only a class that all stills share counts as the sequence's."""
        study, title = self._workspace.study, "Label sequence"
        spans = self._spans(0, len(self._workspace.frames or ()) - 1)
        if study is None or len(spans) < 2:
            self._label(spans, title)
            return
        differing = [study.contradicting(span) for span in spans]
        if all(differing) and len({labels[0].label for labels in differing}) == 1:
            self._label(spans, title, replacing=True)
        else:
            free = [span for span, labels in zip(spans, differing, strict=True) if not labels]
            self._label(free, title, kept=len(spans) - len(free))

    def _label_range(self) -> None:
        start, here = self._range_start, self._workspace.frame
        self._range_start = here if start is None else None
        if start is not None:
            self._label(self._spans(*sorted((start, here))), "Label range", replacing=True)
        self._refresh()

    def _forget_range(self) -> None:
        self._range_start = None
        self._refresh()

    def _remove(self) -> None:
        if (study := self._workspace.study) and (labels := self._labels()):
            own = [one for one in labels if one.reader == self._reading.reader]
            self._workspace.edit(lambda: study.delete([(own or labels)[0].id]))

    def _toggle_excluded(self) -> None:
        if spot := self._reading.spot:
            self._workspace.edit(lambda: spot.study.toggle_excluded(spot.recording.id, spot.frame))
