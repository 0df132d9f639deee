"""Which of a video's packets are its frames, in what order, and at what times."""

from typing import NamedTuple

import numpy as np

from napari_endoscc.media.video_packets import Packets

_PROBE_PACKETS = 12
_RAW_STREAMS = ("h264", "hevc")  # no container, so no timestamps
_OPEN_ENDED = ("mpeg", "mpegts", "mpegvideo", *_RAW_STREAMS)  # they state no length


class FrameOrder(NamedTuple):
    packets: np.ndarray  # the number of each frame's packet
    regular: bool  # whether the packets foretold it, one frame each


def frame_order(packets: Packets) -> FrameOrder:
    """Only the ends are decoded, unless the packets do not tell, or the first frames belie them."""
    table, order = packets.table, _foretold_order(packets)
    if order is not None:
        stop = int(np.argmax(table["key"])) + _PROBE_PACKETS
        head = _decoded(packets, 0, stop)
        # A clip cut from a longer one may begin with frames that lack their references.
        order = order[np.isin(order, head[:1]).argmax() :]
    if order is None or not np.array_equal(head, order[order < stop]):
        return FrameOrder(_decoded(packets, 0), regular=False)
    if is_cut_short(packets) or packets.container.format.name in _OPEN_ENDED:
        tail = _decoded(packets, packets.keys[-2:][0])
        order = order[(order < packets.keys[-1]) | np.isin(order, tail)]
    return FrameOrder(order, regular=True)


def frame_times(packets: Packets, order: FrameOrder) -> np.ndarray | None:
    """Seconds since the first frame, or None if the file does not keep time."""
    table, container = packets.table[order.packets], packets.container.format.name
    ticks = np.sort(table["dts"]) if container == "avi" and not order.regular else table["pts"]
    ticks = ticks - ticks[0]
    if packets.is_mpeg and len(ticks) > 2 and (container == "mpegvideo" or not _rises(ticks)):
        # MPEG stamps only some frames, and FFmpeg's guesses for the others can slip a little.
        step = np.median(np.diff(ticks))
        even = step * np.arange(len(ticks))
        ticks = even if np.abs(ticks - even).max() <= 4 * step else ticks
    if container in _RAW_STREAMS or not _rises(ticks):
        return None
    return np.nan_to_num(ticks) * float(packets.stream.time_base)


def is_cut_short(packets: Packets) -> bool:
    """Whether the packets end before the container says that they should."""
    table, stream, container = packets.table, packets.stream, packets.container
    last = stream.index_entries[-1] if len(stream.index_entries) else None
    if table["partial"][-1] or (last and last.pos + last.size > container.size):
        return True
    if container.format.name == "avi":
        return bool(table["dts"][-1] + 2 < stream.frames * (1 - 1 / len(table)))
    stated = stream.metadata.get("DURATION")  # Matroska's, as 01:02:03.4
    if stated is None or len(table) < 2:
        return False
    seconds = np.sort(table["pts"]) * float(stream.time_base)
    length = float(np.polyval([float(part) for part in stated.split(":")], 60))
    return bool(seconds[-1] + 1.5 * np.diff(seconds).max() < length)


def _foretold_order(packets: Packets) -> np.ndarray | None:
    table, codec = packets.table, packets.stream.codec_context
    numbers, when = np.arange(len(table)), table["pts"]
    untimed = packets.container.format.name in ("avi", *_RAW_STREAMS)
    if packets.is_mpeg:  # a B-frame is shown at once; any other when the next such one arrives
        when, others = numbers.copy(), numbers[~table["b_frame"]]
        when[others] = np.append(others, len(table))[1:]
    elif untimed and codec.name in _RAW_STREAMS and codec.has_b_frames:
        return None
    order = np.argsort(when)
    # Frames move a few places at most, unless the clock was reset where clips were joined.
    if not _rises(when[order]) or np.abs(order - numbers).max() > 32:
        return None
    return order[~table["hidden"][order] & _is_whole(packets, order)]


def _decoded(packets: Packets, first: int, stop: int | None = None) -> np.ndarray:
    numbers = dict.fromkeys(frame.pts for frame in packets.decode(first, stop))
    found = np.array([number for number in numbers if number is not None], dtype=np.int64)
    return found[_is_whole(packets, found)]


def _is_whole(packets: Packets, numbers: np.ndarray) -> np.ndarray:
    return numbers < len(packets.table) - packets.table["partial"][-1]


def _rises(values: np.ndarray) -> bool:
    return bool(np.all(np.diff(values) > 0))
