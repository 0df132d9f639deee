"""Opening 2 GB recordings, and decoding and writing HD video. Needs 2 GB of temporary disk."""

import os
import struct
import tempfile
import tracemalloc
from itertools import cycle, islice
from pathlib import Path

import av
import cv2
import numpy as np
import tifffile

from benchmarks.harness import DATA, Row, best_time, print_rows
from napari_endoscc.media.opening import find_media, open_recording, read_frame
from napari_endoscc.media.video_writer import video_writer

LARGE = 2 * 10**9
CLE_FRAME = np.random.default_rng(0).integers(-100, 8000, (576, 576), np.int16)
HD_FRAMES = 50


def panned_frames():
    """A slow pan over a real NBI frame."""
    image = cv2.resize(read_frame(find_media(DATA / "nbi-contact")[0]), (2200, 1300))
    return [image[4 * n : 4 * n + 1080, 5 * n : 5 * n + 1920].copy() for n in range(HD_FRAMES)]


def encode_plainly(path, frames, **options):
    height, width = frames[0].shape[:2]
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", 25, options=options, width=width, height=height)
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        container.mux(stream.encode())


def write_mkt(path, size):
    header = b"\n<CSTA\0\0" + struct.pack(">HI2x", 2, CLE_FRAME.nbytes)
    chunk = header + CLE_FRAME.tobytes() + b"\n<CEND".ljust(16)
    with path.open("wb") as file:
        file.writelines([chunk] * (size // len(chunk)))


def write_tiff(path, size):
    shape = (size // CLE_FRAME.nbytes, *CLE_FRAME.shape)
    tifffile.imwrite(path, (CLE_FRAME for _ in range(shape[0])), shape=shape, dtype=np.int16)


def repeat_clip(clip, path, size):
    with av.open(clip) as source, av.open(path, "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        packets = [packet for packet in source.demux(video=0) if packet.size]
        times = [(packet.pts, packet.dts) for packet in packets]
        length = source.streams.video[0].duration
        count = len(packets) * (size // clip.stat().st_size)
        for number, original in enumerate(islice(cycle(packets), count)):
            lap, place = divmod(number, len(packets))
            packet = av.Packet(bytes(original))
            packet.pts, packet.dts = (time + lap * length for time in times[place])
            packet.time_base, packet.is_keyframe = original.time_base, original.is_keyframe
            packet.stream = stream
            target.mux(packet)


def drop_from_cache(path):
    with path.open("rb+") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def opening_rows(path, write):
    def first_frame():
        return open_recording(path)[0]

    write(path, LARGE)
    rows = [Row(f"Open 2 GB of {path.suffix}, to the first frame", best_time(first_frame, 2))]
    tracemalloc.start()
    first_frame()
    rows.append(
        Row("The same: peak allocated", tracemalloc.get_traced_memory()[1] / 1e6, unit="MB")
    )
    tracemalloc.stop()
    if hasattr(os, "posix_fadvise"):
        drop_from_cache(path)
        rows.append(Row("The same: from a cold disk", best_time(first_frame, 1, warm_up=False)))
    path.unlink()
    return rows


def video_rows(clip, frames):
    def decode():
        for _ in open_recording(clip):
            pass

    def decode_plainly():
        with av.open(clip) as container:
            for frame in container.decode(video=0):
                frame.to_ndarray(format="rgb24")

    def encode():
        with video_writer(clip.with_stem("ours")) as write:
            for frame in frames:
                write(frame)

    def encode_likewise():
        encode_plainly(clip.with_stem("plain"), frames, preset="ultrafast", crf="20")

    pairs = {"Decode": (decode, decode_plainly), "Encode": (encode, encode_likewise)}
    return [
        Row(
            f"{verb} 50 HD frames, per frame, against plain PyAV",
            *(best_time(work, 2, warm_up=False) / len(frames) for work in pair),
        )
        for verb, pair in pairs.items()
    ]


def measure():
    with tempfile.TemporaryDirectory() as name:
        folder, frames = Path(name), panned_frames()
        clip = folder / "clip.mp4"
        encode_plainly(clip, frames, preset="superfast", b="20M", bf="2", g="25")
        return [
            *opening_rows(folder / "large.mkt", write_mkt),
            *opening_rows(folder / "large.tif", write_tiff),
            *opening_rows(folder / "large.mp4", lambda path, size: repeat_clip(clip, path, size)),
            *video_rows(clip, frames),
        ]


def main():
    print_rows(measure())


if __name__ == "__main__":
    main()
