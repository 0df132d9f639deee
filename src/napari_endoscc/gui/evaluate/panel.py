"""The Evaluate step: test the chosen method by patient, and look at where it fails."""

from functools import partial

from qtpy.QtCore import QUrl
from qtpy.QtGui import QDesktopServices, QShowEvent

from napari_endoscc.gui.evaluate.job import Outcome, as_typed, evaluate_study
from napari_endoscc.gui.train.trainer import TRAINING_TABLES, kept_model_path
from napari_endoscc.gui.widgets import Button, Choice, Panel, Text, form, row
from napari_endoscc.gui.workspace import Workspace
from napari_endoscc.methods.model_file import save_model
lazy from napari_endoscc.gui.evaluate.results import Results

EVALUATING = "Evaluating"
SPLITS = {
    "automatic": None,
    "leave one patient out": "leave-one-out",
    "5 folds by patient": "5",
    "the given folds": "folds",
    "one cohort at a time": "cohort",
}


class EvaluatePanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.outcome: Outcome | None = None
        self.results: Results | None = None
        self._edited = False  # since the evaluation on show began
        self.about, self.notice = Text(), Text()
        self.split = Choice(*SPLITS)
        self.run = Button("Evaluate by patient", self._evaluate)
        self.report = Button("Open the report", self._open_report)
        self.add(self.about, form({"Split": self.split}), row(self.run, self.report), self.notice)
        workspace.study_changed.connect(self._forget)
        workspace.study_edited.connect(self._follow_edit)
        workspace.model_changed.connect(self._fill_card)
        workspace.blind_changed.connect(self._refresh)
        workspace.jobs.changed.connect(self._refresh)
        self._forget()

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def _evaluate(self) -> None:
        workspace, trainer = self._workspace, self._workspace.trainer
        assert workspace.study is not None
        work = partial(
            evaluate_study,
            workspace.study,
            trainer.method,
            split=SPLITS[self.split.currentText()],
            device=workspace.device,
            seed=trainer.seed,
            tau=workspace.tau,
        )
        self._forget()
        workspace.jobs.start(EVALUATING, work, self._use, on_error=self._fail)

    def _use(self, outcome: Outcome) -> None:
        self.outcome = outcome
        self.results = Results(self._workspace, outcome.evaluation)
        self.add(self.results)
        self._workspace.say(f"Saved in {outcome.evaluation.folder.name}, beside the study.")
        self._fill_card()
        self._refresh()

    def _open_report(self) -> None:
        assert self.outcome is not None
        path = self.outcome.evaluation.report_path
        if not QDesktopServices.openUrl(QUrl.fromLocalFile(str(path))):
            self._workspace.warn(f"No browser could be started. The report is {path}.")

    def _fail(self, problem: str) -> None:
        self.notice.setText(problem)
        self.notice.show()
        self._workspace.warn("The evaluation stopped. The Evaluate step says why.")

    def _forget(self) -> None:
        if self.results is not None:
            self.results.stepper.stop()
            self.results.hide()
            self.results.deleteLater()
        self.outcome, self.results, self._edited = None, None, False
        self.notice.clear()
        self._refresh()

    def _follow_edit(self) -> None:
        if self._workspace.edited_tables & TRAINING_TABLES:
            self._edited = True
            self._refresh()

    def _fill_card(self) -> None:
        workspace, model = self._workspace, self._workspace.model
        if self.outcome is None or self._edited or model is None or workspace.study is None:
            return
        summary = self.outcome.result.card_summary()
        if model.card.evaluation == summary or not self.outcome.describes(model.card):
            return
        model.card = model.card.model_copy(update={"evaluation": summary})
        workspace.model_changed.emit()
        if workspace.model_origin == "trained":
            path = kept_model_path(workspace.study)
            workspace.jobs.latest("Saving the model's card", lambda _: save_model(model, path))

    def _refresh(self) -> None:
        workspace = self._workspace
        self.about.setText(
            f"Tests {as_typed(workspace.trainer.method)}, as chosen in the Train step, on each "
            "patient with a model trained on other patients."
        )
        self.run.require(self._missing())
        self.report.require("Evaluate first." if self.outcome is None else self._missing())
        if self.results is not None:
            self.results.setVisible(not workspace.blind)
        if self.outcome is not None and self._edited:
            self.notice.setText("The study has changed since these results. Evaluate again.")
        self.notice.setVisible(bool(self.notice.text()))

    def _missing(self) -> str:
        if self._workspace.study is None:
            return "Open or create a study in the Data step first."
        if self._workspace.blind:
            return "Blind mode hides the model and other readers' labels."
        return "The evaluation is under way." if self._workspace.jobs.running(EVALUATING) else ""
