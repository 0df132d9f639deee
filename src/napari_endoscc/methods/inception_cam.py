"""Whole frames through Inception v3, with class activation maps (Aubreville et al.)."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from napari_endoscc.methods.card import ModelCard
from napari_endoscc.methods.networks.method import NetworkMethod
from napari_endoscc.methods.networks.schedule import Preset, Schedule
from napari_endoscc.methods.networks.views import Cutter, whole_view
from napari_endoscc.methods.options import option

if TYPE_CHECKING:
    from napari_endoscc.methods.networks.layers import Network

FRAME_SIDE = 299
CELL_CENTRES = range(21, 278, 16)  # the unpadded convolutions keep the 17 cells off the edge
PATCH_SIDE = 107  # the size nearest 100 that the strides use to the last pixel


@dataclass(frozen=True)
class InceptionCam(NetworkMethod):
    """A pretrained Inception network that reads whole frames and shows where it looked."""

    name: ClassVar[str] = "inception-cam"
    presets: ClassVar[dict[Preset, Schedule]] = {
        "quick": Schedule(
            epochs=4,
            batch_size=8,
            learning_rate=1e-3,
            validation="rejoin",
            frames_per_patient=24,
            anneal=True,
            stretch=True,
        ),
        "paper": Schedule(
            epochs=10,
            batch_size=8,
            learning_rate=1e-4,
            validation="stop",
            stem_learning_rate=1e-6,
        ),
    }

    stem_learning_rate: float | None = option(
        None, "Adam's rate for the pretrained layers; 0 leaves them as they are", 0.0, 1.0
    )

    def schedule(self) -> Schedule:
        return super().schedule().overridden(stem_learning_rate=self.stem_learning_rate)

    def cutter(self, card: ModelCard) -> Cutter:
        return Cutter(
            card,
            PATCH_SIDE,
            FRAME_SIDE,
            lambda frame, angle: whole_view(frame, FRAME_SIDE, CELL_CENTRES, angle),
        )

    def network(self, channels: int, classes: int) -> "Network":
        from napari_endoscc.methods.networks.inception import InceptionNet

        return InceptionNet(channels, classes)


METHOD = InceptionCam
