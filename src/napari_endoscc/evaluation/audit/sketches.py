"""Finding near-duplicates among many images without comparing every pair."""

import cv2
import numpy as np

from napari_endoscc.progress import Progress

SIDE = 16
SIMILARITY = 0.7  # correlation; unrelated images of the public data sets stay under 0.5

_CENTRE = 0.7  # of each side: rims and burned-in text, which all frames share, lie outside
_ROUNDS = 40
_NEIGHBOURS = 3
_MOST_BITS_APART = 80  # of 256; unrelated sketches differ in about 128


def sketch(grey: np.ndarray) -> np.ndarray:
    """A thumbnail of local contrast, which survives compression, resizing and brightness."""
    top, left = (round(side * (1 - _CENTRE) / 2) for side in grey.shape)
    centre = grey[top : grey.shape[0] - top, left : grey.shape[1] - left].astype(np.float32)
    small = cv2.resize(centre, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    detail = cv2.Laplacian(small, -1)
    # Straight edges, such as those of black bands, run through whole rows or columns.
    detail -= detail.mean(axis=0)
    detail -= detail.mean(axis=1, keepdims=True)
    # Saturated, so that one glint or a piece of the rim cannot make two images alike.
    typical = np.sort(np.abs(detail), axis=None)[detail.size // 2]
    if typical < 1e-3:
        return np.zeros((SIDE, SIDE), dtype=np.int8)
    return (127 * np.tanh(detail / typical)).astype(np.int8)


def similar_pairs(sketches: np.ndarray, owners: np.ndarray, progress: Progress) -> np.ndarray:
    """Pairs of alike sketches with different owners, also when one is mirrored or turned.

    Sorted by a random choice of their sign bits, alike sketches often end up side by side
    (Charikar 2002). Each round tries another choice.
    """
    count = len(sketches)
    turned = [np.rot90(sketches, turns, axes=(1, 2)) for turns in range(4)]
    views = [*turned, *(view[:, ::-1] for view in turned)]
    codes = np.concatenate([np.packbits((view > 0).reshape(count, -1), axis=1) for view in views])
    words, owner_of = codes.view(np.uint64), np.tile(owners, len(views))
    rng = np.random.default_rng(0)
    found = []
    for _ in progress.track(range(_ROUNDS), "Looking for near-duplicates", _ROUNDS):
        chosen = np.take(codes, rng.choice(codes.shape[1], 4, replace=False), axis=1)
        order = chosen.view(np.uint32).ravel().argsort()
        ordered, whose = np.take(words, order, axis=0), owner_of[order]
        for gap in range(1, _NEIGHBOURS + 1):
            apart = np.bitwise_count(ordered[gap:] ^ ordered[:-gap]) @ np.ones(4, dtype=np.uint16)
            close = np.flatnonzero((apart <= _MOST_BITS_APART) & (whose[gap:] != whose[:-gap]))
            found.append(order[close] * len(codes) + order[close + gap])
    candidates = np.stack(np.divmod(np.unique(np.concatenate(found)), len(codes)), axis=1)
    alike = _correlations(views, candidates) >= SIMILARITY
    return np.unique(np.sort(candidates[alike] % count, axis=1), axis=0)


def _correlations(views: list[np.ndarray], pairs: np.ndarray) -> np.ndarray:
    vectors = np.zeros((*pairs.shape, SIDE, SIDE), dtype=np.int8)
    view_of, sketch_of = np.divmod(pairs, len(views[0]))
    for number, view in enumerate(views):
        vectors[view_of == number] = view[sketch_of[view_of == number]]
    products = np.einsum("pahw,pbhw->pab", vectors, vectors, dtype=np.float32)
    return products[:, 0, 1] / np.sqrt(np.maximum(products[:, 0, 0] * products[:, 1, 1], 1))
