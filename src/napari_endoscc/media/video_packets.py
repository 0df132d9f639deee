"""A video's packets, numbered as they are stored, and decoding from any of its key frames.

Containers disagree about timestamps after a seek. So a packet is recognised by its place in the
file, and given its number as its timestamp, which the decoder hands on to the frame.
"""

import io
import re
import weakref
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

import av
import numpy as np

from napari_endoscc.errors import EndosccError
from napari_endoscc.media.recording import MAX_FRAMES, MAX_SIDE, check_limits

REORDER = 32  # no frame is shown further than this from where it is stored

# Playlists are left out, because they would make FFmpeg open other files and addresses.
_OPTIONS = {
    "format_whitelist": "mov,avi,matroska,mpeg,mpegts,mpegvideo,h264,hevc,asf",
    "protocol_whitelist": "file",
    "fflags": "+genpts",
}
_COLUMNS = np.dtype(
    [("pts", "f8"), ("dts", "f8"), ("position", "i8"), ("size", "i8")]
    + [(flag, "?") for flag in ("key", "hidden", "partial", "b_frame")]
)
_CHUNK_HEADER_BYTES = {"mov": 0, "avi": 8}  # the containers whose index lists every packet
_MPEG_PICTURE = re.compile(rb"\0\0\x01\0.(.)", re.DOTALL)  # the byte that holds its type

Source = Callable[[], str | io.RawIOBase]  # gives what FFmpeg opens, afresh each time


class Packets:
    """`table` has a row for each packet; an unknown timestamp is NaN. Not thread-safe.

    A table taken from the file's own index gains each `pts` only as its packet is decoded.
    """

    def __init__(self, path: Path, source: Source, *, use_index: bool = True) -> None:
        self._path, self._source = path, source
        self._open()
        self.kind = self.container.format.name.partition(",")[0]
        self.is_mpeg = self.codec.name in ("mpeg1video", "mpeg2video")
        self.indexed = use_index and self._take_index()
        if not self.indexed:
            self._reopen()
            self._set_table(map(self._describe, self._demux()))
        check_limits(path, len(self.table), (self.codec.height, self.codec.width))

    def decode(self, first: int, stop: int | None = None) -> Iterator[av.VideoFrame]:
        """Decode from the key packet `first` on. A frame's `pts` is the number of its packet."""
        numbers = range(len(self.table))[first:stop]
        for number, packet in zip(numbers, self._from(first), strict=False):
            if self.indexed and packet.pts is not None:
                self.table["pts"][number] = packet.pts
            packet.pts = packet.dts = number
            yield from self._frames(packet)
        yield from self._frames(None)

    def _open(self) -> None:
        try:
            self.container: Any = av.open(self._source(), "r", container_options=_OPTIONS)
        except (av.InvalidDataError, av.ArgumentError, av.EOFError) as error:
            raise EndosccError(
                f"Cannot read {self._path}: it is not an image or recording of a supported kind, "
                "or it is damaged or cut short."
            ) from error
        # A container and its streams refer to each other, which would keep the file open.
        self._close = weakref.finalize(self, self.container.close)
        self._close.atexit = False  # a thread may still be decoding then
        self.stream: Any = self.container.streams.best("video")
        if self.stream is None or self.stream.codec_context is None:
            raise EndosccError(f"Cannot read {self._path}: it holds no video that can be decoded.")
        self.codec: Any = self.stream.codec_context
        self.codec.thread_type = "AUTO"
        self.codec.options = {"max_pixels": str(MAX_SIDE**2)}

    def _reopen(self) -> None:
        self._close()
        self._open()

    def _set_table(self, rows: Iterator[tuple[object, ...]]) -> None:
        self.table = np.fromiter(islice(rows, MAX_FRAMES + 1), _COLUMNS)
        self.keys = np.union1d(np.flatnonzero(self.table["key"]), [0])

    def _describe(self, packet: av.Packet) -> tuple[object, ...]:
        times = (np.nan if time is None else time for time in (packet.pts, packet.dts))
        position = -1 if packet.pos is None else packet.pos
        picture = _MPEG_PICTURE.search(memoryview(packet)) if self.is_mpeg else None
        b_frame = picture is not None and picture[1][0] >> 3 & 7 == 3
        flags = packet.is_keyframe, packet.is_discard, packet.is_corrupt, b_frame
        return *times, position, packet.size, *flags

    def _take_index(self) -> bool:
        """Spare reading the whole file, if it ends with just the packets that its index lists."""
        header = _CHUNK_HEADER_BYTES.get(self.kind)
        if header is None or self.is_mpeg or not len(self.stream.index_entries):
            return False
        self._set_table(
            (np.nan, at.timestamp, at.pos + header, at.size, at.is_keyframe, at.is_discard, 0, 0)
            for at in self.stream.index_entries
        )
        listed = self.table[["position", "size"]][self.keys[-1] :].tolist()
        found = islice(self._from(self.keys[-1]), len(listed) + 1)
        return [(packet.pos, packet.size) for packet in found] == listed

    def _frames(self, packet: av.Packet | None) -> list[av.VideoFrame]:
        try:
            return self.codec.decode(packet)
        except av.FFmpegError:  # a damaged packet has no frame, which the caller sees
            return []

    def _demux(self) -> Iterator[av.Packet]:
        with suppress(av.InvalidDataError, av.EOFError):  # how a cut file ends
            yield from (packet for packet in self.container.demux(self.stream) if packet.size)

    def _from(self, first: int) -> Iterator[av.Packet]:
        """Seek ever further back until a known packet at or before `first` turns up."""
        place = int(np.searchsorted(self.keys, first))
        for key in self.keys[[max(0, place - back) for back in (0, 1, 4, 16)]]:
            with suppress(av.FFmpegError, ValueError):  # some containers cannot seek
                if packets := self._seek(key, first):
                    return packets
        self._reopen()
        return islice(self._demux(), first, None)

    def _seek(self, key: int, first: int) -> Iterator[av.Packet] | None:
        row = self.table[key]
        self.container.seek(int(np.fmax(row["pts"], row["dts"])), stream=self.stream)
        packets = self._demux()
        for packet in islice((packet for packet in packets if packet.pos is not None), REORDER):
            same = (self.table["position"] == packet.pos) & (self.table["size"] == packet.size)
            if same.sum() == 1 and (number := int(same.argmax())) <= first:
                return islice(chain([packet], packets), first - number, None)
        return None
