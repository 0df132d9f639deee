"""The first twelve blocks of an ImageNet EfficientNet-B0, frozen. Importing this imports torch.

They are run straight from the weights, with each batch norm folded into its convolution: that is
faster than timm's modules, and spares the first click the seconds that importing timm takes.
"""

from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
import torch
from torch.nn import functional

from napari_endoscc.features.device import choose_device, compute_dtype, memory_explained, to_device
from napari_endoscc.features.fused import Activation, FusedConvolution, can_fuse
from napari_endoscc.features.weights import find_weights, load_weights
from napari_endoscc.progress import Progress

WEIGHTS = "efficientnet_b0.ra_in1k"

_BLOCKS = ("0.0", "1.0", "1.1", "2.0", "2.1", "3.0", "3.1", "3.2", "4.0", "4.1", "4.2", "5.0")
_HALVING = ("1.0", "2.0", "3.0", "5.0")
_EARLY = _BLOCKS[:5]
_DEEP = ("3.0", "5.0")
_MEAN, _SPREAD = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)
_BATCH_PIXELS = 32 * 64 * 64  # larger batches fall out of a CPU's cache


def load_backbone(device: str, progress: Progress) -> "Backbone":
    chosen = choose_device(device)
    return _shared(find_weights(WEIGHTS, progress), chosen, compute_dtype(chosen))


@lru_cache(maxsize=2)
def _shared(source: Path, device: torch.device, dtype: torch.dtype) -> "Backbone":
    with memory_explained(device):
        return Backbone(load_weights(WEIGHTS, Progress()), source, device, dtype)


class Backbone:
    """Takes (images, height, width, 3) RGB values from 0 to 255. Safe to share between threads.

    Its channels are the outputs of the five early blocks, then the rectified activations inside
    two deep ones. Unlike a block's linear output, those keep texture energy when averaged.
    """

    def __init__(
        self, state: dict[str, torch.Tensor], source: Path, device: torch.device, dtype: torch.dtype
    ) -> None:
        self.identity = (source, device.type, str(dtype))  # what its results depend on
        self._device, self._dtype = device, dtype
        self._mean_and_spread = torch.tensor([_MEAN, _SPREAD], device=device)
        self._layers = {
            name: _convolution(name, weight.to(device, dtype), bias.to(device, dtype))
            for name, weight, bias in _folded_layers(state)
        }

    @torch.inference_mode()
    def means(self, images: np.ndarray) -> np.ndarray:
        """Each image's mean of every channel."""
        size = max(1, _BATCH_PIXELS // (images.shape[1] * images.shape[2]))
        with memory_explained(self._device):
            batches = [
                torch.cat([tap.mean((2, 3), dtype=torch.float32) for tap in self._taps(batch)], 1)
                for batch in np.split(images, range(size, len(images), size))
            ]
            return torch.cat(batches).cpu().numpy()

    @torch.inference_mode()
    def cells(self, image: np.ndarray, side: int) -> np.ndarray:
        """(side, side, channels) for one square image whose width is a multiple of 32.

        Strided convolutions put each cell half a stride up and left of its place, and the
        opposite way when the image is upside down. The mean of the two is centred.
        """
        taps = self._taps(np.stack([image, cv2.flip(image, -1)]))
        with memory_explained(self._device):
            cells = [functional.adaptive_avg_pool2d(tap.float().cpu(), side) for tap in taps]
        upright, inverted = torch.cat(cells, dim=1).permute(0, 2, 3, 1)
        return ((upright + inverted.flip(0, 1)) / 2).numpy()

    def _taps(self, images: np.ndarray) -> Iterator[torch.Tensor]:
        # Along whole rows, since broadcasting over three channels is seven times slower.
        mean, spread = self._mean_and_spread.repeat(1, images.shape[2])
        x = (to_device(images, self._device).flatten(2) - mean).div_(spread).view(images.shape)
        layers = self._layers
        x = layers["stem"](x.to(self._dtype).permute(0, 3, 1, 2))
        for block in _BLOCKS:
            wide = x if block == _BLOCKS[0] else layers[f"{block}.widen"](x)
            wide = layers[f"{block}.filter"](wide)
            if block in _DEEP:
                yield wide
            if block == _BLOCKS[-1]:
                return
            squeezed = layers[f"{block}.squeeze"](wide.mean((2, 3), keepdim=True))
            gains = layers[f"{block}.excite"](squeezed).sigmoid_()
            narrow = layers[f"{block}.narrow"](wide * gains if block in _DEEP else wide.mul_(gains))
            x = narrow.add_(x) if narrow.shape == x.shape else narrow
            if block in _EARLY:
                yield x


def _convolution(
    name: str, weight: torch.Tensor, bias: torch.Tensor
) -> Callable[[torch.Tensor], torch.Tensor]:
    block, _, role = name.rpartition(".")
    stride = 2 if role == "stem" or (role == "filter" and block in _HALVING) else 1
    padding, groups = weight.shape[-1] // 2, len(weight) if role == "filter" else 1
    is_linear = role in ("excite", "narrow")
    weight = weight.contiguous(memory_format=torch.channels_last)
    if can_fuse(weight.device):
        activation: Activation = "none" if is_linear else "swish"
        return FusedConvolution(weight, bias, [padding] * 2, [stride] * 2, activation, groups)

    def convolve(x: torch.Tensor) -> torch.Tensor:
        x = functional.conv2d(x, weight, bias, stride, padding, groups=groups)
        return x if is_linear else functional.silu(x, inplace=True)

    return convolve


def _folded_layers(
    state: dict[str, torch.Tensor],
) -> Iterator[tuple[str, torch.Tensor, torch.Tensor]]:
    def fold(convolution: str, norm: str) -> tuple[torch.Tensor, torch.Tensor]:
        gain = state[f"{norm}.weight"] / (state[f"{norm}.running_var"] + 1e-5).sqrt()
        bias = state[f"{norm}.bias"] - gain * state[f"{norm}.running_mean"]
        return state[f"{convolution}.weight"] * gain.view(-1, 1, 1, 1), bias

    yield "stem", *fold("conv_stem", "bn1")
    for block in _BLOCKS:
        at = f"blocks.{block}"
        layers = {"widen": "conv_pw", "filter": "conv_dw", "narrow": "conv_pwl"}
        if block == _BLOCKS[0]:
            layers = {"filter": "conv_dw", "narrow": "conv_pw"}
        for number, (role, convolution) in enumerate(layers.items(), start=1):
            yield f"{block}.{role}", *fold(f"{at}.{convolution}", f"{at}.bn{number}")
        for role, layer in (("squeeze", "se.conv_reduce"), ("excite", "se.conv_expand")):
            yield f"{block}.{role}", state[f"{at}.{layer}.weight"], state[f"{at}.{layer}.bias"]
