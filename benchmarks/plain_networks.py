"""The two networks as one would first write them: float32 PyTorch, NumPy and `warpPolar`.

This is the baseline of `benchmarks.networks`. It is told where the disc is.
"""

import cv2
import numpy as np
import timm
import torch
from torch import nn

SIDE = 576
RADIUS = 276
DISC = np.hypot(*(np.mgrid[:SIDE, :SIDE] - (SIDE - 1) / 2)) <= 285
CELLS = torch.from_numpy(np.hypot(*np.mgrid[-8:9, -8:9]) <= 8.5)
CORNERS = [(y, x) for y in range(0, 200, 40) for x in range(0, 200, 40) if y % 160 or x % 160]


def extrapolated(raw, size, angle=0):
    low, high = np.percentile(raw[DISC], [0.5, 99.5])
    image = np.clip((raw - low) / (high - low) * 255, 0, 255).astype(np.uint8)
    centre = ((SIDE - 1) / 2,) * 2
    if angle:
        image = cv2.warpAffine(image, cv2.getRotationMatrix2D(centre, angle, 1), (SIDE, SIDE))
    polar = cv2.warpPolar(image, (0, 0), centre, RADIUS, cv2.INTER_LINEAR)
    mirrored = np.hstack([polar, polar[:, ::-1]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    image = cv2.warpPolar(mirrored, (SIDE, SIDE), centre, 2 * RADIUS, flags)
    return cv2.resize(image, (size, size), interpolation=cv2.INTER_AREA).astype(np.float32)


def device_of(network):
    return next(network.parameters()).device


class PatchFusion(nn.Sequential):
    def __init__(self):
        super().__init__(
            *(nn.Conv2d(1, 32, 5), nn.ReLU(), nn.MaxPool2d(3)),
            *(nn.Conv2d(32, 64, 5), nn.ReLU(), nn.MaxPool2d(3)),
            *(nn.Flatten(), nn.Linear(3136, 64), nn.ReLU(), nn.Linear(64, 2)),
        )

    def images(self, raw, angle=0):
        image = extrapolated(raw, 288)[24:, 24:]
        patches = [np.rot90(image[y : y + 80, x : x + 80], angle // 90) for y, x in CORNERS]
        return torch.from_numpy(np.stack([(p - p.mean()) / p.std() for p in patches]))[:, None]

    @torch.no_grad()
    def map(self, raw):
        total, count = np.zeros((6, 6, 2)), np.zeros((6, 6, 1))
        results = self(self.images(raw).to(device_of(self))).softmax(1).cpu().numpy()
        for (y, x), result in zip(CORNERS, results, strict=True):
            tiles = np.s_[y // 40 : y // 40 + 2, x // 40 : x // 40 + 2]
            total[tiles] += result
            count[tiles] += 1
        return total / np.maximum(count, 1)


class InceptionCam(nn.Module):
    def __init__(self, fine_tune=False):
        super().__init__()
        layers = list(timm.create_model("inception_v3").children())
        self.stem = nn.Sequential(*layers[:12]).eval().requires_grad_(fine_tune)
        self.added = nn.Sequential(nn.Conv2d(768, 128, 1), nn.ReLU())
        self.dense = nn.Linear(128, 2)

    def images(self, raw, angle=0):
        return torch.from_numpy(extrapolated(raw, 299, angle) / 127.5 - 1).repeat(1, 3, 1, 1)

    def forward(self, images):
        return self.dense(self.added(self.stem(images))[:, :, CELLS].mean(2))

    @torch.no_grad()
    def map(self, raw):
        cells = self.added(self.stem(self.images(raw).to(device_of(self))))
        return self.dense(cells.permute(0, 2, 3, 1)).softmax(-1).cpu().numpy()


def train_epoch(network, optimiser, frames, labels, batch_size):
    rng = np.random.default_rng(0)
    parts = [network.images(raw, int(rng.integers(360))) for raw in frames]
    images = torch.cat(parts).to(device_of(network))
    targets = torch.from_numpy(labels).repeat_interleave(len(parts[0])).to(images.device)
    for batch in torch.randperm(len(images)).split(batch_size):
        optimiser.zero_grad()
        nn.functional.cross_entropy(network(images[batch]), targets[batch]).backward()
        optimiser.step()
    next(network.parameters()).cpu()  # waits until a GPU has finished
