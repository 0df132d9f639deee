"""An evaluation in the dock: audit, summary, confusion matrix and patients."""

from napari_endoscc.evaluation.codes import patient_code, patient_ids
from napari_endoscc.evaluation.results import Evaluation
from napari_endoscc.gui.evaluate.charts import ConfusionMatrix, PatientBars
from napari_endoscc.gui.evaluate.stepper import Stepper
from napari_endoscc.gui.widgets import Fold, Stack, Text
from napari_endoscc.gui.workspace import Workspace
from napari_endoscc.report.summary import breakdown, sentences
from napari_endoscc.report.wording import counted, percent, with_interval


class Results(Stack):
    def __init__(self, workspace: Workspace, evaluation: Evaluation) -> None:
        self._evaluation, self.stepper = evaluation, Stepper(workspace, evaluation)
        figures, findings = evaluation.results[0].figures, evaluation.findings
        assessed = figures["assessed"]
        self.audit = Text("\n\n".join(each.message for each in findings) or "Nothing was found.")
        accuracy = with_interval(
            assessed["accuracy"], assessed.get("intervals", {}).get("accuracy")
        )
        self.headline = Text(
            f"{figures['method']}: right in {accuracy} of {counted(assessed['cases'], 'case')}. "
            f"Abstained: {breakdown(figures['counts'])}."
        )
        self.matrix, self.bars = ConfusionMatrix(), PatientBars()
        classes = evaluation.examples.classes
        keys = list(
            dict.fromkeys([*(workspace.study.colours() if workspace.study else ()), *classes])
        )
        numbers = [str(keys.index(name) + 1) for name in classes]  # as on the map
        self.matrix.fill(classes, numbers, assessed["confusion"])
        self._patients = self._fill_bars()
        self.matrix.cellClicked.connect(self._step_through_cell)
        self.bars.cellClicked.connect(self._step_through_patient)
        summary = Text("\n\n".join(sentences(figures, evaluation.examples.positive)))
        super().__init__(
            Fold(
                f"Audit: {counted(len(findings), 'finding')}", self.audit, expanded=bool(findings)
            ),
            self.headline,
            Text("Labels down, the model's answers across:"),
            self.matrix,
            self.stepper,
            self.bars,
            Fold("Summary in words", summary),
        )
        self.bars.setVisible(bool(self._patients))

    def _fill_bars(self) -> list[int]:
        """Return each bar's patient. Ids stay on this screen; the report has only the codes."""
        entries = self._evaluation.results[0].figures["patients"] or []
        order = sorted(range(len(entries)), key=lambda number: entries[number]["accuracy"] or 0)
        names, bars = patient_ids(self._evaluation.examples), []
        for number in order:
            accuracy, counts = entries[number]["accuracy"], entries[number]["counts"]
            answered = counts["cases"] - counts["not_assessable"] - counts["failed"]
            abstained = counts["cases"] - counts["accepted"]
            text = f"{percent(accuracy)} of {answered:,}, {abstained:,} abstained"
            bars.append((f"{patient_code(number)}  {names[number]}", accuracy or 0, text))
        self.bars.fill(bars)
        return order

    def _step_through_cell(self, label: int, answer: int) -> None:
        cases = self._evaluation.results[0].cases
        self.bars.clearSelection()
        chosen = (cases.labels == label) & (cases.predicted == answer)
        self.stepper.start(cases[chosen])

    def _step_through_patient(self, row: int, _: int) -> None:
        cases = self._evaluation.results[0].cases
        self.matrix.clearSelection()
        self.stepper.start(cases[cases.patients == self._patients[row]])
