"""Which of a video's packets are its frames, in what order, and at what times."""

import numpy as np

from napari_endoscc.media.video_packets import REORDER, Packets

_PROBE_PACKETS = 6
_RAW_STREAMS = ("h264", "hevc")  # no container, so no timestamps
_OPEN_ENDED = ("mpeg", "mpegts", "mpegvideo", *_RAW_STREAMS)  # they state no length


class FrameOrder:
    """Only the ends are decoded, unless the packets do not tell, or the first frames belie them."""

    def __init__(self, packets: Packets) -> None:
        self._packets, table = packets, packets.table
        self._whole = np.arange(len(table)) < len(table) - table["partial"][-1]
        self._shown = self._whole & ~table["hidden"]
        self._when = _mpeg_order(table) if packets.is_mpeg else table["pts"]
        self._foretold = self._head_agrees()
        if not self._foretold:
            decoded = self._decoded(0)
            self._when = np.full(len(table), np.nan)
            self._when[decoded] = np.arange(len(decoded))
            self._shown = ~np.isnan(self._when)
        elif is_cut_short(packets) or packets.kind in _OPEN_ENDED:
            last, tail = packets.keys[-1], self._decoded(packets.keys[-2:][0])
            self._shown[last:] &= np.isin(np.arange(last, len(table)), tail)
        self.count = int(self._shown.sum())
        self.shown_before = np.cumsum(self._shown) - self._shown  # for each packet
        # Other packets may rightly hold no frame. What is missing at the end is a cut.
        missing = table["key"] & ~table["hidden"] & ~self._shown
        self.lost = int(np.count_nonzero(missing & (self.shown_before < self.count)))

    def frame_of(self, packet: int) -> int:
        """The number of a decoded packet's frame, or -1 if it has none.

        Later packets that are shown before it were decoded first, so their times are known.
        """
        if not self._shown[packet]:
            return -1
        before, after = slice(max(0, packet - REORDER), packet), slice(packet, packet + REORDER + 1)
        overtaken = self._shown[before] & (self._when[before] > self._when[packet])
        overtaking = self._shown[after] & (self._when[after] < self._when[packet])
        return int(self.shown_before[packet] - overtaken.sum() + overtaking.sum())

    def times(self, table: np.ndarray) -> np.ndarray | None:
        """Seconds since the first frame, from a table read in full; None if it keeps no time."""
        packets = self._packets
        if packets.kind in _RAW_STREAMS or len(table) != len(self._shown):
            return None
        if self._foretold and packets.is_mpeg:
            ticks = table["pts"][self._shown][np.argsort(self._when[self._shown])]
            ticks = _evened(ticks) if packets.kind == "mpegvideo" or not _rises(ticks) else ticks
        else:
            guessed = packets.kind == "avi" and not self._foretold
            ticks = table["dts" if guessed else "pts"][self._shown]
            ticks = np.sort(ticks) if _is_local_order(ticks) else ticks
        seconds = np.nan_to_num(ticks - ticks[0]) * float(packets.stream.time_base)
        return seconds if _rises(ticks) else None

    def _head_agrees(self) -> bool:
        packets = self._packets
        untimed = packets.kind in ("avi", *_RAW_STREAMS) and packets.codec.name in _RAW_STREAMS
        if untimed and packets.codec.has_b_frames:
            return False
        if not packets.indexed and not _is_local_order(self._when):
            return False
        stop = int(max(packets.table["key"].argmax(), self._shown.argmax())) + _PROBE_PACKETS
        head = self._decoded(0, stop)
        # A clip cut from a longer one may begin with frames that lack their references.
        self._shown &= ~(self._when < self._when[head].min(initial=np.inf))
        complete = np.array_equal(np.sort(head), np.flatnonzero(self._shown[:stop]))
        return len(head) > 0 and complete and _rises(self._when[head])

    def _decoded(self, first: int, stop: int | None = None) -> np.ndarray:
        numbers = dict.fromkeys(frame.pts for frame in self._packets.decode(first, stop))
        found = np.array([number for number in numbers if number is not None], dtype=np.int64)
        return found[self._whole[found]]


def is_cut_short(packets: Packets) -> bool:
    """Whether the packets end before the container says that they should."""
    table, stream = packets.table, packets.stream
    last = stream.index_entries[-1] if len(stream.index_entries) else None
    if table["partial"][-1] or (last and last.pos + last.size > packets.container.size):
        return True
    if packets.kind == "avi":
        return bool(table["dts"][-1] + 2 < stream.frames * (1 - 1 / len(table)))
    stated = stream.metadata.get("DURATION")  # as 01:02:03.4
    if packets.kind != "matroska" or stated is None or len(table) < 2:
        return False
    seconds = np.sort(table["pts"]) * float(stream.time_base)
    length = float(np.polyval([float(part) for part in stated.split(":")], 60))
    return bool(seconds[-1] + 1.5 * np.diff(seconds).max() < length)


def _mpeg_order(table: np.ndarray) -> np.ndarray:
    """A B-frame is shown at once; any other when the next such one arrives."""
    when, others = np.arange(len(table), dtype=float), np.flatnonzero(~table["b_frame"])
    when[others] = np.append(others, len(table))[1:]
    return when


def _evened(ticks: np.ndarray) -> np.ndarray:
    """MPEG stamps only some frames, and FFmpeg's guesses for the others can slip a little."""
    step = np.median(np.diff(ticks)) if len(ticks) > 1 else 0
    even = ticks[0] + step * np.arange(len(ticks))
    return even if np.abs(ticks - even).max() <= 4 * step else ticks


def _is_local_order(times: np.ndarray) -> bool:
    """False if times are missing, or the clock was reset where clips were joined."""
    order = np.argsort(times)
    return _rises(times[order]) and np.abs(order - np.arange(len(order))).max() <= REORDER


def _rises(values: np.ndarray) -> bool:
    return bool(np.all(np.diff(values) > 0))
