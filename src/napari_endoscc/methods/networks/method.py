"""What the two network methods share. Importing this module does not import torch."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Literal

from napari_endoscc.methods.card import ModelCard
from napari_endoscc.methods.model import Arrays, Device, HeldOut, Method, Model
from napari_endoscc.methods.networks.schedule import Preset, Schedule
from napari_endoscc.methods.networks.stream import Stream
from napari_endoscc.methods.networks.views import Cutter
from napari_endoscc.methods.options import option
from napari_endoscc.methods.training import begin_training
from napari_endoscc.progress import Progress
from napari_endoscc.study.examples import Examples

if TYPE_CHECKING:
    from napari_endoscc.methods.networks.layers import Network


@dataclass(frozen=True)
class NetworkMethod(Method):
    """An option that is None takes the preset's value."""

    presets: ClassVar[dict[Preset, Schedule]]

    preset: Literal["quick", "paper"] = option(
        "quick", "quick takes minutes on a CPU; paper can take hours"
    )
    epochs: int | None = option(None, "Passes over the data, instead of the preset's", 1, 1000)
    frames_per_patient: int | None = option(
        None, "Frames that an epoch draws from each class of each patient", 1, 1_000_000
    )
    learning_rate: float | None = option(None, "Adam's rate for the new layers", 1e-8, 1.0)

    @abstractmethod
    def cutter(self, card: ModelCard) -> Cutter: ...

    @abstractmethod
    def network(self, channels: int, classes: int) -> "Network":
        """The network, without values."""

    def schedule(self) -> Schedule:
        return self.presets[self.preset].overridden(
            epochs=self.epochs,
            frames_per_patient=self.frames_per_patient,
            learning_rate=self.learning_rate,
        )

    def fit(
        self, examples: Examples, progress: Progress, seed: int = 0, device: Device = "auto"
    ) -> Model:
        examples, card = begin_training(self, examples, seed)
        progress.report("Loading PyTorch")
        from napari_endoscc.features.device import choose_device
        from napari_endoscc.methods.networks.fitting import fit_network

        chosen = choose_device(device)
        network = self._network_for(card)
        network.initialise(seed, progress)
        stream = Stream(examples, self.cutter(card), progress)
        return fit_network(network, stream, self.schedule(), seed, chosen)

    def restore(
        self, card: ModelCard, held_out: HeldOut | None, arrays: Arrays, device: Device
    ) -> Model:
        from napari_endoscc.features.device import choose_device
        from napari_endoscc.methods.networks.scoring import NetworkModel

        return NetworkModel.restored(
            self._network_for(card), self.cutter(card), held_out, arrays, choose_device(device)
        )

    def _network_for(self, card: ModelCard) -> "Network":
        return self.network(1 if card.modality == "cle" else 3, len(card.classes))
