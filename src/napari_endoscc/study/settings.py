"""A study's classes, modality, patch size and patient codes."""

import hashlib
import hmac
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from napari_endoscc.errors import EndosccError
from napari_endoscc.imaging.geometry import PATCH_SIZE
from napari_endoscc.imaging.prepare import Modality
from napari_endoscc.study.classes import PRESETS, colours_for, preset_positive
from napari_endoscc.study.history import History, new_id
from napari_endoscc.study.listing import name_key
from napari_endoscc.study.records import TissueClass

PATCH_SIZES = range(16, 1025)


class Settings(History):
    @property
    def modality(self) -> Modality | None:
        """None until it is set, or the first recording is added."""
        return self._setting("modality")

    @property
    def patch_size(self) -> int:
        return self._setting("patch_size") or PATCH_SIZE

    @property
    def positive(self) -> str | None:
        return self._class_names().get(self._setting("positive"))

    def classes(self) -> tuple[TissueClass, ...]:
        sql = "SELECT id, name, colour FROM classes ORDER BY position, name"
        return self._remember(
            "classes", "all", lambda: tuple(map(TissueClass._make, self.database.execute(sql)))
        )

    def colours(self) -> dict[str, str]:
        """Each class's name and colour, in order."""
        return {tissue.name: tissue.colour for tissue in self.classes()}

    def set_modality(self, modality: Modality) -> None:
        """Set the modality, and swap an unused preset for this modality's."""
        with self.edit("Set modality"):
            if self.modality != modality:
                self._set("modality", modality)
                if self._has_unused_preset() and tuple(self.colours()) != PRESETS[modality]:
                    self._replace_classes(PRESETS[modality])

    def set_patch_size(self, size: int) -> None:
        if size not in PATCH_SIZES:
            raise EndosccError(f"A patch is {PATCH_SIZES[0]} to {PATCH_SIZES[-1]} pixels wide.")
        with self.edit("Set patch size"):
            if self.database.execute("SELECT 1 FROM annotations WHERE size != ? LIMIT 1", size):
                raise EndosccError(f"{self.database.path} already has patches of another size.")
            self._set("patch_size", size)

    def set_positive(self, name: str | None) -> None:
        with self.edit("Set positive class"):
            self._set("positive", None if name is None else self._class_id(name))

    def add_class(self, name: str, colour: str | None = None) -> None:
        with self.edit("Add class"):
            name = self._free_name(name)
            colour = colour or colours_for([name], self.colours().values())[name]
            [(last,)] = self.database.execute("SELECT coalesce(max(position), 0) FROM classes")
            row = {"id": new_id(), "name": name, "colour": _checked(colour), "position": last + 1}
            self.put("classes", row)

    def ensure_classes(self, names: Iterable[str]) -> None:
        """Add the classes that are missing. Names from another scheme replace an unused preset."""
        names = list(dict.fromkeys(name.strip() for name in names))
        with self.edit("Add classes"):
            missing = [name for name in names if name not in self.colours()]
            if missing and self._has_unused_preset():
                self._replace_classes(names)
            else:
                for name in missing:
                    self.add_class(name)

    def rename_class(self, name: str, new_name: str) -> None:
        if new_name.strip() != name:
            with self.edit("Rename class"):
                row = self._existing("classes", self._class_id(name))
                self.put("classes", row | {"name": self._free_name(new_name, name)})

    def recolour_class(self, name: str, colour: str) -> None:
        with self.edit("Change colour"):
            row = self._existing("classes", self._class_id(name))
            self.put("classes", row | {"colour": _checked(colour)})

    def remove_class(self, name: str) -> None:
        """Remove a class that no annotation uses."""
        with self.edit("Remove class"):
            key = self._class_id(name)
            [(used,)] = self.database.execute("SELECT count(*) FROM annotations WHERE class=?", key)
            if used:
                raise EndosccError(f"“{name}” has {used} labels. Relabel or delete them first.")
            for proposal in self.database.rows("proposals", "class = ?", key):
                self.put("proposals", proposal | {"class": None})
            if self.positive == name:
                self._set("positive", None)
            self.drop("classes", key)

    def patient_for_identifier(self, identifier: str) -> str:
        """The study-local name for a patient id found in a file. Copies of a study agree on it."""
        return "ID-" + _slow_hash(identifier.strip(), self._setting("salt"))

    def patient_code(self, patient: str) -> str:
        """The anonymous code that stands for a patient's name outside the study."""
        digest = hmac.digest(self._setting("salt").encode(), patient.encode(), "sha256")
        return "P-" + digest[:4].hex().upper()

    def _setting(self, name: str) -> Any:
        sql = "SELECT id, value FROM settings"
        return self._remember("settings", "all", lambda: dict(self.database.execute(sql))).get(name)

    def _set(self, name: str, value: object) -> None:
        if self._setting(name) != value:
            self.put("settings", {"id": name, "value": value})

    def _class_names(self) -> dict[str, str]:
        return {tissue.id: tissue.name for tissue in self.classes()}

    def _class_id(self, name: str) -> str:
        for tissue in self.classes():
            if tissue.name == name.strip():
                return tissue.id
        raise EndosccError(f"{self.database.path} has no class “{name}”.")

    def _free_name(self, name: str, renaming: str | None = None) -> str:
        name = name.strip()
        if not name:
            raise EndosccError("A class needs a name.")
        for other in self.colours():
            if other != renaming and name_key(other) == name_key(name):
                raise EndosccError(f"There is already a class “{other}”.")
        return name

    def _has_unused_preset(self) -> bool:
        is_preset = tuple(self.colours()) in PRESETS.values()
        return is_preset and not self.database.execute("SELECT 1 FROM annotations LIMIT 1")

    def _replace_classes(self, names: Iterable[str]) -> None:
        for name in self.colours():
            self.remove_class(name)
        for name, colour in colours_for(names).items():
            self.add_class(name, colour)
        self.set_positive(preset_positive(self.colours()))


def _checked(colour: str) -> str:
    if not re.fullmatch(r"#[0-9a-fA-F]{6}", colour):
        raise EndosccError(f"“{colour}” is not a colour of the form #rrggbb.")
    return colour


@lru_cache(maxsize=4096)
def _slow_hash(identifier: str, salt: str) -> str:
    """Slow and short, so that trying every hospital number is costly and inconclusive."""
    return (
        hashlib.pbkdf2_hmac("sha256", identifier.encode(), salt.encode(), 50_000, 4).hex().upper()
    )
