"""What a model says about itself. It names no path and no patient."""

from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from napari_endoscc.imaging.prepare import Modality
from napari_endoscc.media.recording import MAX_SIDE
from napari_endoscc.study.settings import PATCH_SIZES

MAX_CLASSES = 64
_Side = Annotated[int, Field(ge=1, le=MAX_SIDE)]


class ModelCard(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    method: str
    options: dict[str, Any]
    classes: tuple[str, ...] = Field(min_length=2, max_length=MAX_CLASSES)
    positive: str | None
    colours: dict[str, Annotated[str, Field(pattern="^#[0-9a-fA-F]{6}$")]]
    modality: Modality
    in_colour: bool
    patch_size: int | None = Field(ge=PATCH_SIZES[0], le=PATCH_SIZES[-1])  # None for whole frames
    resolution: tuple[_Side, _Side]  # the commonest height and width of the training images
    patients: int  # 0 when the data names none
    examples: dict[str, int]
    seed: int
    versions: dict[str, str]
    trained_on: tuple[str, ...]  # content fingerprints, to notice a test on training data
    evaluation: dict[str, Any] | None = None  # by-patient figures and how they were measured
    licence: str = ""

    @model_validator(mode="after")
    def _classes_agree(self) -> Self:
        if sorted(self.colours) != sorted(self.classes) or self.positive not in (
            None,
            *self.classes,
        ):
            raise ValueError("the colours and the positive class must name the model's classes")
        return self
