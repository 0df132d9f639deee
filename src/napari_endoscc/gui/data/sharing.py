"""Merging a colleague's copy, and exporting."""

from itertools import count
from pathlib import Path

from qtpy.QtWidgets import QCheckBox

from napari_endoscc.gui.widgets import Button, Fold, ask_folder, ask_open, row
from napari_endoscc.gui.workspace import Workspace
from napari_endoscc.progress import Progress
from napari_endoscc.study.merging import MergeReport, merge
from napari_endoscc.study.schema import SUFFIX
lazy from napari_endoscc.workflows.export import ExportResult, export


class Sharing(Fold):
    def __init__(self, workspace: Workspace) -> None:
        self.coco = QCheckBox("Export whole frames with COCO boxes too")
        self.maps = QCheckBox("Export the model's maps and overlays too")
        buttons = row(
            Button("Export…", self._export, "Patches and a manifest, with no names or dates"),
            Button("Merge a copy…", self._merge, "Take in a colleague's work on this study"),
        )
        super().__init__("Share", buttons, self.coco, self.maps, expanded=True)
        self._workspace = workspace
        workspace.model_changed.connect(self._follow_model)
        workspace.blind_changed.connect(self._follow_model)
        self._follow_model()

    def _follow_model(self) -> None:
        has_model = self._workspace.model is not None and not self._workspace.blind
        self.maps.setEnabled(has_model)
        self.maps.setToolTip("" if has_model else "Needs a model, with blind mode off.")

    def _export(self) -> None:
        workspace, study, coco = self._workspace, self._workspace.study, self.coco.isChecked()
        if study is None or not (folder := ask_folder(self, "Folder to export into")):
            return
        model = workspace.model if self.maps.isEnabled() and self.maps.isChecked() else None
        tau = workspace.tau

        def work(progress: Progress) -> ExportResult:
            out = _empty_folder_in(folder)
            return export(study, out, coco=coco, model=model, tau=tau, progress=progress)

        workspace.jobs.start("Exporting", work, self._report_export)

    def _report_export(self, result: ExportResult) -> None:
        for problem in result.problems:
            self._workspace.warn(problem)
        self._workspace.say(result.summary)

    def _merge(self) -> None:
        study = self._workspace.study
        if study and (copy := ask_open(self, "Copy of this study", f"*{SUFFIX}")):
            self._workspace.jobs.start("Merging", lambda _: merge(study, copy), self._report_merge)

    def _report_merge(self, report: MergeReport) -> None:
        for note in report.notes:
            self._workspace.warn(note)
        self._workspace.say(
            f"Merged. Labels added or changed there: {report.added:,}. Deleted or replaced there: "
            f"{report.removed:,}. New recordings: {report.recordings:,}. Review lists any "
            "disagreements."
        )


def _empty_folder_in(folder: Path) -> Path:
    if not any(folder.glob("*")):
        return folder
    return next(out for number in count(1) if not (out := folder / f"export-{number}").exists())
