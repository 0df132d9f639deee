"""Patch probability fusion (Aubreville et al.): classify patches, and average them on the frame."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from napari_endoscc.methods.card import ModelCard
from napari_endoscc.methods.networks.method import NetworkMethod
from napari_endoscc.methods.networks.schedule import Preset, Schedule
from napari_endoscc.methods.networks.views import Cutter, grid_views

if TYPE_CHECKING:
    from napari_endoscc.methods.networks.layers import Network

PATCH_SIDE = 80
DISC_SIDE = 288  # half of a 576-pixel frame
_GRID_SIDE = 240


@dataclass(frozen=True)
class PatchFusion(NetworkMethod):
    """A small network, trained from scratch on patches, whose results are averaged on the frame."""

    name: ClassVar[str] = "ppf"
    presets: ClassVar[dict[Preset, Schedule]] = {
        "quick": Schedule(
            epochs=8,
            batch_size=24,
            learning_rate=3e-3,
            validation="rejoin",
            frames_per_patient=20,
            anneal=True,
            stretch=True,
        ),
        "paper": Schedule(
            epochs=60, batch_size=128, learning_rate=1e-2, validation="none", repeats=3
        ),
    }

    def cutter(self, card: ModelCard) -> Cutter:
        # An NBI frame's lit area is seldom round, so the grid fills it, corners and all.
        fills = card.modality == "nbi"
        size = _GRID_SIDE if fills else DISC_SIDE
        return Cutter(
            card, PATCH_SIDE, size, lambda frame, _: grid_views(frame, size, PATCH_SIDE, fills)
        )

    def network(self, channels: int, classes: int) -> "Network":
        from napari_endoscc.methods.networks.patch_net import PatchNet

        return PatchNet(channels, classes, quick=self.preset == "quick")


METHOD = PatchFusion
