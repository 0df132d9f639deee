"""Places in a frame. `x` is a column and `y` a row, both in pixels."""

from typing import NamedTuple

PATCH_SIZE = 100


class Box(NamedTuple):
    """A square patch, by its top-left pixel."""

    x: int
    y: int
    size: int = PATCH_SIZE

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.y, self.y + self.size), slice(self.x, self.x + self.size)

    def fits(self, frame_shape: tuple[int, ...]) -> bool:
        height, width = frame_shape[:2]
        return 0 <= self.x <= width - self.size and 0 <= self.y <= height - self.size


class Disc(NamedTuple):
    """A round field of view. Pixel centres lie on whole numbers."""

    x: float
    y: float
    radius: float


def is_patch_sized(shape: tuple[int, ...], patch_size: int) -> bool:
    """Whether an image counts as one patch: both sides within 10% of the patch size."""
    return all(10 * abs(side - patch_size) <= patch_size for side in shape[:2])
