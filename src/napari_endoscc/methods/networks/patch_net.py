"""The small network that classifies 80×80 patches."""

import torch
from torch import Tensor

from napari_endoscc.methods.networks.layers import Convolution, Network, blank_dense, randomise
from napari_endoscc.progress import Progress

_DARK_OFFSET = 8  # grey levels; keeps the logarithm from magnifying noise in the dark
_LOG_GAIN = 3  # brings the spread of log intensities near 1
_EDGE_GAIN = 5


class PatchNet(Network):
    """A patch is one cell.

    The `quick` form learns in a few hundred steps. It reads a patch's centred logarithm, which
    keeps the contrast that standardising removes, and its first dense layer has the same weights
    at all 7×7 positions.
    """

    fuses_probabilities = True

    def __init__(self, channels: int, classes: int, quick: bool) -> None:
        super().__init__(descriptors=32 + 64)
        self._quick = quick
        self.first = Convolution(channels, 32, (5, 5), pool_stride=3)
        self.second = Convolution(32, 64, (5, 5), pool_stride=3)
        self.hidden = blank_dense(64 if quick else 7 * 7 * 64, 64)
        self.dense = blank_dense(64, classes)

    @torch.no_grad()
    def initialise(self, seed: int, progress: Progress) -> None:
        randomise([self.first, self.second, self.hidden, self.dense], seed)
        if self._quick:  # filters that sum to zero see fine texture, which shading would drown
            weight = self.first.weight
            weight.sub_(weight.mean((1, 2, 3), keepdim=True)).mul_(_EDGE_GAIN)

    def describe(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        first = self.first(self._scaled(pixels))
        second = self.second(first)
        means = [layer.mean((2, 3), keepdim=True) for layer in (first.detach(), second)]
        features = (means[1] if self._quick else second) - self.centre[32:]
        hidden = self.hidden(features.flatten(1)).relu()
        return hidden[:, :, None, None], torch.cat(means, 1)

    def _scaled(self, pixels: Tensor) -> Tensor:
        if self._quick:
            values = (pixels + _DARK_OFFSET).log_().mul_(_LOG_GAIN)
        else:
            values = pixels / pixels.std((1, 2, 3), correction=0, keepdim=True).clamp_min(1)
        return values.sub_(values.mean((1, 2, 3), keepdim=True))
