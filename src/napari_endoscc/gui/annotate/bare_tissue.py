"""Taking the model's maps off the tissue for a while, so that a reader can judge it."""

from napari_endoscc.gui.workspace import Workspace


class BareTissue:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._hidden: set[str] = set()

    def hide_maps(self) -> None:
        maps = self._workspace.maps
        for kind in list(maps.kinds) if maps.models else ():
            self._hidden.add(kind)
            maps.set_kind(kind, False)

    def restore_maps(self) -> None:
        while self._hidden and not self._workspace.closed:
            self._workspace.maps.set_kind(self._hidden.pop(), True)

    def toggle(self) -> None:
        if self._hidden:
            self.restore_maps()
        else:
            self.hide_maps()
