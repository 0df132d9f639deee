"""Which of a video's packets are its frames, in what order, and at what times."""

import numpy as np

from napari_endoscc.media.video_packets import Packets

_PROBE_PACKETS = 12
_UNTIMED_CONTAINERS = ("avi", "h264", "hevc")  # they do not record the order of H.264 frames
_OPEN_ENDED_CONTAINERS = ("mpeg", "mpegts", "mpegvideo", "h264", "hevc")  # they state no length


def frame_order(packets: Packets) -> np.ndarray:
    """The number of each frame's packet. Only the ends are decoded, if they bear the times out."""
    table = packets.table
    shown = np.flatnonzero(~table["hidden"][: len(table) - table["partial"][-1]])
    order = shown[np.argsort(table["pts"][shown], kind="stable")]
    start = int(np.argmax(table["key"]))
    stop = start + _PROBE_PACKETS
    head = _decoded(packets, 0, stop)
    # A clip cut from a longer one may begin with frames that lack their references.
    order = order[np.isin(order, head[:1]).argmax() :]
    if not _times_give_order(packets) or not np.array_equal(head, order[order < stop]):
        return _decoded(packets, 0)
    if is_cut_short(packets) or packets.container.format.name in _OPEN_ENDED_CONTAINERS:
        tail = _decoded(packets, packets.keys[-2:][0])
        order = order[(order < packets.keys[-1]) | np.isin(order, tail)]
    return order


def frame_times(packets: Packets, order: np.ndarray) -> np.ndarray | None:
    """Seconds since the first frame, or None if the file does not keep time."""
    if _times_give_order(packets):
        ticks = packets.table["pts"][order]
    else:
        ticks = np.sort(packets.table["dts"][order])
    if packets.container.format.name in ("h264", "hevc") or not np.all(np.diff(ticks) > 0):
        return None
    return np.nan_to_num(ticks - ticks[0]) * float(packets.stream.time_base)


def is_cut_short(packets: Packets) -> bool:
    """Whether the packets end before the container says that they should."""
    table, stream, container = packets.table, packets.stream, packets.container
    if table["partial"][-1] or (stream.index_entries and _indexed_end(packets) > container.size):
        return True
    if container.format.name == "avi":
        return bool(table["dts"][-1] + 2 < stream.frames * (1 - 1 / len(table)))
    stated = stream.metadata.get("DURATION")  # Matroska's, as 01:02:03.4
    if stated is None or len(table) < 2:
        return False
    seconds = np.sort(table["pts"]) * float(stream.time_base)
    length = float(np.polyval([float(part) for part in stated.split(":")], 60))
    return bool(seconds[-1] + 1.5 * np.diff(seconds).max() < length)


def _indexed_end(packets: Packets) -> int:
    last = packets.stream.index_entries[-1]
    return last.pos + last.size


def _times_give_order(packets: Packets) -> bool:
    codec, times = packets.stream.codec_context, packets.table["pts"]
    untimed = packets.container.format.name in _UNTIMED_CONTAINERS
    if untimed and codec.name in ("h264", "hevc") and codec.has_b_frames:
        return False
    if np.isnan(times).any() or len(np.unique(times)) < len(times):
        return False
    # Frames move a few places at most, unless the clock was reset where clips were joined.
    return bool(np.abs(np.argsort(times) - np.arange(len(times))).max() <= 32)


def _decoded(packets: Packets, first: int, stop: int | None = None) -> np.ndarray:
    numbers = dict.fromkeys(frame.pts for frame in packets.decode(first, stop))
    found = np.array([number for number in numbers if number is not None], dtype=np.int64)
    return found[~packets.table["partial"][found] | (found < len(packets.table) - 1)]
