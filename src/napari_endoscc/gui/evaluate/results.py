"""An evaluation in the dock: audit, summary, confusion matrix and patients."""

from qtpy.QtCore import QUrl
from qtpy.QtGui import QDesktopServices

from napari_endoscc.evaluation.codes import patient_code, patient_ids
from napari_endoscc.evaluation.results import Evaluation
from napari_endoscc.gui.evaluate.charts import ConfusionMatrix, PatientBars
from napari_endoscc.gui.evaluate.stepper import Stepper
from napari_endoscc.gui.widgets import Button, Fold, Stack, Text
from napari_endoscc.gui.workspace import Workspace
from napari_endoscc.report.summary import breakdown, sentences
from napari_endoscc.report.wording import counted, percent, with_interval


class Results(Stack):
    def __init__(self, workspace: Workspace, evaluation: Evaluation, stepper: Stepper) -> None:
        self._workspace, self._evaluation, self._stepper = workspace, evaluation, stepper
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
        self.matrix.fill(evaluation.examples.classes, assessed["confusion"])
        self._patients = self._fill_bars()
        self.matrix.cellClicked.connect(self._step_through_cell)
        self.bars.cellClicked.connect(self._step_through_patient)
        summary = Text("\n\n".join(sentences(figures, evaluation.examples.positive)))
        super().__init__(
            Fold(
                f"Audit: {counted(len(findings), 'finding')}", self.audit, expanded=bool(findings)
            ),
            self.headline,
            Fold("Summary in words", summary),
            Text("Labels down, the model's answers across:"),
            self.matrix,
            self.bars,
            Button("Open the report", self._open_report, str(evaluation.report_path)),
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
        self._stepper.start(self._evaluation, cases[chosen])

    def _step_through_patient(self, row: int, _: int) -> None:
        cases = self._evaluation.results[0].cases
        self.matrix.clearSelection()
        self._stepper.start(self._evaluation, cases[cases.patients == self._patients[row]])

    def _open_report(self) -> None:
        path = self._evaluation.report_path
        if not QDesktopServices.openUrl(QUrl.fromLocalFile(str(path))):
            self._workspace.warn(f"No browser could be started. The report is {path}.")
