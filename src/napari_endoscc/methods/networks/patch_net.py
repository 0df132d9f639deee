"""The small network that classifies 80×80 patches."""

import torch
from torch import Tensor

from napari_endoscc.methods.networks.layers import Convolution, Network, blank_dense, randomise
from napari_endoscc.progress import Progress

_DARK_OFFSET = 8  # grey levels; keeps the logarithm from magnifying noise in the dark
_LOG_GAIN = 3  # brings the spread of log intensities near 1
_EDGE_GAIN = 5


class PatchNet(Network):
    """A patch is one cell. It is read standardised, or else as its centred logarithm.

    Neither depends on the illumination, but the logarithm keeps the tissue's contrast.
    """

    fuses_probabilities = True

    def __init__(self, channels: int, classes: int, standardise: bool) -> None:
        super().__init__(descriptors=32 + 64)
        self._standardise = standardise
        self.first = Convolution(channels, 32, (5, 5), pool_stride=3)
        self.second = Convolution(32, 64, (5, 5), pool_stride=3)
        self.hidden = blank_dense(7 * 7 * 64, 64)
        self.dense = blank_dense(64, classes)

    @torch.no_grad()
    def initialise(self, seed: int, progress: Progress) -> None:
        randomise([self.first, self.second, self.hidden, self.dense], seed)
        # Filters that sum to zero see fine texture at once, which shading would otherwise drown.
        self.first.weight.sub_(self.first.weight.mean((1, 2, 3), keepdim=True)).mul_(_EDGE_GAIN)

    def describe(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        first = self.first(self._scaled(pixels))
        second = self.second(first)
        centred = second - self.centre[32:].to(second.dtype)
        hidden = self.hidden(centred.permute(0, 2, 3, 1).flatten(1)).relu()
        energies = [layer.detach().mean((2, 3), keepdim=True) for layer in (first, second)]
        return hidden[:, :, None, None], torch.cat(energies, 1)

    def _scaled(self, pixels: Tensor) -> Tensor:
        if self._standardise:
            spread = pixels.std((1, 2, 3), correction=0, keepdim=True).clamp_min(1)
            values = pixels / spread
        else:
            values = (pixels + _DARK_OFFSET).log_().mul_(_LOG_GAIN)
        return values.sub_(values.mean((1, 2, 3), keepdim=True))
