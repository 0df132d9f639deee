"""The parts that both networks share, and the fast form that they take once trained."""

import copy
from abc import ABC, abstractmethod
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from napari_endoscc.features.device import compute_dtype, mixed_precision
from napari_endoscc.features.fused import FusedConvolution, can_fuse
from napari_endoscc.progress import Progress


class Output(NamedTuple):
    logits: Tensor  # (images, classes)
    cell_logits: Tensor  # (images, rows, columns, classes)
    descriptors: Tensor  # (images, length), for telling unfamiliar input


class Network(nn.Module, ABC):
    """Describes each cell of an image, averages the cells in the field, and ends in `dense`.

    Layers are built without values, so building a network draws no random number.
    """

    dense: nn.Linear
    fuses_probabilities = False  # how a frame's cells are averaged: these, or else their logits

    def __init__(self, descriptors: int) -> None:
        super().__init__()
        self.stem: nn.Module = nn.Identity()  # the pretrained part, if there is one
        # The mean training descriptor. Rectified features are learnt from faster once centred.
        self.centre = nn.Buffer(torch.zeros(descriptors, 1, 1))

    @abstractmethod
    def initialise(self, seed: int, progress: Progress) -> None: ...

    @abstractmethod
    def describe(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """The cells that `dense` reads and the cells' descriptors, from grey levels 0 to 255."""

    def forward(self, images: Tensor, masks: Tensor) -> Output:
        """`images` are uint8 with channels last; `masks` broadcast to (images, rows, columns)."""
        with mixed_precision(images.device):
            described = self.describe(images.permute(0, 3, 1, 2).float())
        cells, descriptors = (values.permute(0, 2, 3, 1).float() for values in described)
        shares = masks.expand(cells.shape[:3]).flatten(1).float()[:, None]
        shares = shares / shares.sum(2, keepdim=True)
        return Output(
            self.dense((shares @ cells.flatten(1, 2))[:, 0]),
            self.dense(cells),
            (shares @ descriptors.detach().flatten(1, 2))[:, 0],
        )


class Convolution(nn.Module):
    """A convolution, a ReLU and, given `pool_stride`, the maximum over 3×3."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel: tuple[int, int] = (1, 1),
        *,
        padded: bool = False,
        stride: int = 1,
        pool_stride: int = 0,
    ) -> None:
        super().__init__()
        shape = (outputs, inputs, *kernel)
        self.weight = nn.Parameter(torch.empty(shape, memory_format=torch.channels_last))
        self.bias = nn.Parameter(torch.empty(outputs))
        self.padding = [side // 2 if padded else 0 for side in kernel]
        self.stride = [stride, stride]
        self.pool_stride = pool_stride

    def forward(self, x: Tensor) -> Tensor:
        x = functional.conv2d(x, self.weight, self.bias, self.stride, self.padding)
        if self.pool_stride:  # pooling first gives the same result with less to rectify
            x = functional.max_pool2d(x, 3, self.pool_stride)
        return x.relu_()


class PackedConvolution(nn.Module):
    """A `Convolution` that is fixed, where `can_fuse`."""

    def __init__(self, layer: Convolution, dtype: torch.dtype) -> None:
        super().__init__()
        weight, bias = layer.weight.detach().to(dtype), layer.bias.detach().to(dtype)
        self._rectified = FusedConvolution(weight, bias, layer.padding, layer.stride, "relu")
        self._pool_stride = layer.pool_stride

    def forward(self, x: Tensor) -> Tensor:
        x = self._rectified(x)
        return max_pool(x, self._pool_stride) if self._pool_stride else x


def max_pool(rectified: Tensor, stride: int) -> Tensor:
    """The maximum over 3×3 of values that are not negative."""
    if rectified.requires_grad or rectified.device.type != "cpu":
        return functional.max_pool2d(rectified, 3, stride)
    # Such floats sort as their bits do, and this way no positions are recorded.
    x = rectified.view(torch.int16 if rectified.element_size() == 2 else torch.int32)
    for axis in (2, 3):
        first, second, third = x.unfold(axis, 3, stride).unbind(-1)
        x = torch.maximum(first, second).clamp_min_(third)
    return x.view(rectified.dtype)


def frozen[M: nn.Module](module: M, device: torch.device) -> M:
    """A copy that can no longer learn, in the fastest form that `device` has."""
    module = copy.deepcopy(module).requires_grad_(False).to(device)
    if can_fuse(device):
        for name, layer in list(module.named_modules()):
            if isinstance(layer, Convolution):
                module.set_submodule(name, PackedConvolution(layer, compute_dtype(device)))
    return module


def blank_dense(inputs: int, outputs: int) -> nn.Linear:
    return nn.Linear(inputs, outputs, device="meta").to_empty(device="cpu")


def randomise(layers: list[Convolution | nn.Linear], seed: int) -> None:
    """Glorot's initialisation, from a generator of its own."""
    generator = torch.Generator().manual_seed(seed)
    for layer in layers:
        nn.init.xavier_uniform_(layer.weight, generator=generator)
        nn.init.zeros_(layer.bias)
