"""Inception v3 up to Mixed_6b, with a head whose dense layer also draws the activation map.

Batch normalisation is folded into the convolutions, so it keeps its ImageNet statistics however
small the batches are. Layers bear timm's names, which is how they find their weights.
"""

from collections import OrderedDict
from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from napari_endoscc.features.weights import load_weights
from napari_endoscc.methods.networks.layers import (
    Convolution,
    Network,
    blank_dense,
    max_pool,
    randomise,
)
from napari_endoscc.progress import Progress

WEIGHTS = "inception_v3.tv_in1k"
HEAD_WIDTH = 128
_NORM_EPSILON = 1e-3

Step = tuple[int, tuple[int, int]]  # a convolution's outputs and kernel


class InceptionNet(Network):
    def __init__(self, channels: int, classes: int) -> None:
        super().__init__(descriptors=768)
        self.stem = _stem(channels)
        self.added = Convolution(768, HEAD_WIDTH)
        self.dense = blank_dense(HEAD_WIDTH, classes)

    def initialise(self, seed: int, progress: Progress) -> None:
        pretrained = load_weights(WEIGHTS, progress)
        for name, layer in self.stem.named_modules():
            if isinstance(layer, Convolution):
                _fold(layer, pretrained, name)
        randomise([self.added, self.dense], seed)

    def describe(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        features = self.stem(pixels / 127.5 - 1)  # these weights expect -1 to 1
        return self.added(features - self.centre.to(features.dtype)), features


class _Mixed(nn.Module):
    """Branches side by side. Without `pooled` outputs, the block halves the grid."""

    def __init__(self, inputs: int, branches: Mapping[str, list[Step]], pooled: int = 0) -> None:
        super().__init__()
        self._branches: list[list[str]] = []
        for branch, steps in branches.items():
            names = [f"{branch}_{n + 1}" if len(steps) > 1 else branch for n in range(len(steps))]
            width = inputs
            for name, (outputs, kernel) in zip(names, steps, strict=True):
                halves = not pooled and name == names[-1]
                layer = Convolution(width, outputs, kernel, padded=not halves, stride=1 + halves)
                self.add_module(name, layer)
                width = outputs
            self._branches.append(names)
        self.branch_pool = Convolution(inputs, pooled) if pooled else None

    def forward(self, x: Tensor) -> Tensor:
        results = []
        for names in self._branches:
            results.append(x)
            for name in names:
                results[-1] = getattr(self, name)(results[-1])
        if self.branch_pool is None:
            return torch.cat([*results, max_pool(x, 2)], 1)
        return torch.cat([*results, self.branch_pool(functional.avg_pool2d(x, 3, 1, 1))], 1)


def _stem(channels: int) -> nn.Sequential:
    point, square, across, down = (1, 1), (3, 3), (1, 7), (7, 1)
    double = [(64, point), (96, square), (96, square)]
    fives = {
        "branch1x1": [(64, point)],
        "branch5x5": [(48, point), (64, (5, 5))],
        "branch3x3dbl": double,
    }
    sevens = {
        "branch1x1": [(192, point)],
        "branch7x7": [(128, point), (128, across), (192, down)],
        "branch7x7dbl": [(128, point), (128, down), (128, across), (128, down), (192, across)],
    }
    return nn.Sequential(
        OrderedDict(
            Conv2d_1a_3x3=Convolution(channels, 32, square, stride=2),
            Conv2d_2a_3x3=Convolution(32, 32, square),
            Conv2d_2b_3x3=Convolution(32, 64, square, padded=True, pool_stride=2),
            Conv2d_3b_1x1=Convolution(64, 80),
            Conv2d_4a_3x3=Convolution(80, 192, square, pool_stride=2),
            Mixed_5b=_Mixed(192, fives, pooled=32),
            Mixed_5c=_Mixed(256, fives, pooled=64),
            Mixed_5d=_Mixed(288, fives, pooled=64),
            Mixed_6a=_Mixed(288, {"branch3x3": [(384, square)], "branch3x3dbl": double}),
            Mixed_6b=_Mixed(768, sevens, pooled=192),
        )
    )


@torch.no_grad()
def _fold(layer: Convolution, pretrained: Mapping[str, Tensor], name: str) -> None:
    gain, shift, mean, variance = (
        pretrained[f"{name}.bn.{part}"]
        for part in ("weight", "bias", "running_mean", "running_var")
    )
    scale = gain / (variance + _NORM_EPSILON).sqrt()
    weight = pretrained[f"{name}.conv.weight"] * scale[:, None, None, None]
    grey = layer.weight.shape[1] == 1  # the same as giving it three equal channels
    layer.weight.copy_(weight.sum(1, keepdim=True) if grey else weight)
    layer.bias.copy_(shift - mean * scale)
