"""Fixed convolutions on an x86 CPU: one oneDNN call each. Importing this imports torch."""

from collections.abc import Sequence
from typing import Literal

import torch
from torch import Tensor

Activation = Literal["none", "relu", "swish"]


def can_fuse(device: torch.device) -> bool:
    x86 = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    return device.type == "cpu" and x86 and torch.backends.mkldnn.is_available()


class FusedConvolution:
    """A convolution and its activation, on weights that are laid out once for each image size."""

    def __init__(
        self,
        weight: Tensor,
        bias: Tensor,
        padding: Sequence[int],
        stride: Sequence[int],
        activation: Activation,
        groups: int = 1,
    ) -> None:
        self._weight, self._bias, self._activation = weight, bias, activation
        self._geometry = (list(padding), list(stride), [1, 1], groups)
        self._packed: dict[torch.Size, Tensor] = {}

    def __call__(self, x: Tensor) -> Tensor:
        if (packed := self._packed.get(x.shape[2:])) is None:
            packed = self._packed[x.shape[2:]] = torch.ops.mkldnn._reorder_convolution_weight(
                self._weight, *self._geometry, list(x.shape)
            )
        x = x.to(self._weight.dtype, memory_format=torch.channels_last)
        return torch.ops.mkldnn._convolution_pointwise(
            x, packed, self._bias, *self._geometry, self._activation, [], ""
        )
