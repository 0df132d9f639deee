"""Telling the user about missing and changed files, and putting them right."""

from functools import partial

from qtpy.QtCore import Signal

from napari_endoscc.gui.widgets import Button, Stack, Text, ask_folder, confirm, row
from napari_endoscc.gui.workspace import Workspace
from napari_endoscc.progress import Progress
from napari_endoscc.study.relinking import Problem, describe, find_problems, relink

CHECKING = "Checking files"


class LostFiles(Stack):
    """Hidden while all is well."""

    checked = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.problems: dict[str, Problem] = {}
        self.summary = Text()
        self._accept = Button(
            "Keep labels…", self._accept_changed, "For a file saved again as it was"
        )
        find = Button("Relink…", self._relink, "Search a folder for the same content, by any name")
        self.add(self.summary, row(find, self._accept))
        self.hide()

    def check(self) -> None:
        if study := self._workspace.study:
            work = partial(find_problems, study.recordings())
            self._workspace.jobs.latest(CHECKING, work, self._show)

    def _changed(self) -> list[str]:
        return [key for key, problem in self.problems.items() if problem == "changed"]

    def _show(self, problems: dict[str, Problem]) -> None:
        if problems != self.problems:
            self.problems = problems
            changed = len(self._changed())
            self.summary.setText(
                f"⚠ Files missing: {len(problems) - changed}. Changed since they were added: "
                f"{changed}. Their labels are safe, but training needs the original files."
            )
            self._accept.require("" if changed else "No file has changed.")
            self.setVisible(bool(problems))
            self.checked.emit()

    def _relink(self) -> None:
        workspace = self._workspace
        if workspace.study and (folder := ask_folder(self, "Folder that holds the files now")):
            work = partial(relink, workspace.study, folder)
            workspace.jobs.start("Relinking", work, self._report)

    def _report(self, outcome: tuple[int, int]) -> None:
        found, lost = outcome
        tell = self._workspace.warn if lost else self._workspace.say
        tell(f"Files found by their content: {found}. Still missing or changed: {lost}.")
        self.check()

    def _accept_changed(self) -> None:
        study, keys = self._workspace.study, self._changed()
        question = (
            f"Keep the labels of the {len(keys)} changed files? Do so only if you have looked, "
            "and they still show the same tissue in the same places."
        )
        if study is None or not confirm(self, question):
            return

        def accept(progress: Progress) -> None:
            paths = [study.recording(key).path for key in keys]
            files = [describe(path) for path in progress.track(paths, "Reading", len(paths))]
            with study.edit("Accept changed files"):
                for key, file in zip(keys, files, strict=True):
                    study.accept_changed(key, file)

        self._workspace.jobs.start("Accepting changed files", accept)
