"""Score maps of frames, computed once for each content, field of view and model."""

import threading
from collections.abc import Hashable
from dataclasses import dataclass
from weakref import WeakKeyDictionary, WeakValueDictionary

from napari_endoscc.cache import BoundedCache
from napari_endoscc.gui.frames import Frames
from napari_endoscc.imaging.geometry import Disc
from napari_endoscc.methods.model import Model
from napari_endoscc.methods.score_map import ScoreMap

CACHE_BYTES = 256 << 20
# Drawing holds Python's lock half the time, and one map alone cannot fill the cores in between.
MAPS_AT_ONCE = 2


@dataclass(frozen=True)
class MapRequest:
    model: Model
    frames: Frames
    index: int
    disc: Disc | None


class MapSource:
    def __init__(self) -> None:
        self._maps: BoundedCache[ScoreMap] = BoundedCache(CACHE_BYTES)
        self._tokens: WeakKeyDictionary[Model, object] = WeakKeyDictionary()
        self._next_in_line = threading.Lock()
        self._places = threading.Semaphore(MAPS_AT_ONCE)
        self._claims: WeakValueDictionary[Hashable, threading.Lock] = WeakValueDictionary()
        self._claiming = threading.Lock()

    def peek(self, request: MapRequest) -> ScoreMap | None:
        """The map if it is at hand. Never decodes or computes, so the GUI thread may ask."""
        if not request.frames.is_at_hand(request.index):
            return None
        return self._maps.get(self._key(request))

    def is_under_way(self, request: MapRequest) -> bool:
        if not request.frames.is_at_hand(request.index):
            return False
        claim = self._claims.get(self._key(request))
        return claim is not None and claim.locked()

    def compute(self, request: MapRequest) -> ScoreMap:
        """Whoever asks for a map that is being computed waits for that one."""
        key = self._key(request)
        with self._claiming:
            claim = self._claims.setdefault(key, threading.Lock())
        with claim:
            if (scores := self._maps.get(key)) is None:
                scores = self._score_in_turn(request)
                self._maps.put(key, scores, _size(scores))
            return scores

    def _score_in_turn(self, request: MapRequest) -> ScoreMap:
        """A pass over a sequence must not starve the slider."""
        with self._next_in_line:
            self._places.acquire()
        try:
            return request.model.score_frame(request.frames.read(request.index), request.disc)
        finally:
            self._places.release()

    def _key(self, request: MapRequest) -> Hashable:
        """A token stands for the model, so that the cache keeps no discarded model alive."""
        token = self._tokens.setdefault(request.model, object())
        return token, request.frames.digest(request.index), request.disc


def _size(scores: ScoreMap) -> int:
    logits = scores.activation.logits.nbytes if scores.activation else 0
    return scores.field.nbytes + scores.cells.probabilities.nbytes + logits
