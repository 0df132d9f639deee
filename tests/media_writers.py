"""Test files, made by writers that share no code with the readers."""

import struct
from fractions import Fraction

import av
import numpy as np
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.encaps import encapsulate
from pydicom.uid import ExplicitVRLittleEndian, SecondaryCaptureImageStorage, generate_uid


def noise(*shape, dtype=np.uint8, seed=0):
    limits = np.iinfo(dtype)
    return np.random.default_rng(seed).integers(limits.min, limits.max, shape, dtype, endpoint=True)


def moving_frames(count, height=64, width=96):
    """Smooth colour frames, each unlike the others."""
    y, x = np.mgrid[:height, :width]
    waves = [[x + 2 * n, y - n, x + y + 0.37 * n] for n in range(count)]
    return (128 + 90 * np.sin(np.moveaxis(np.array(waves), 1, -1) / 11)).astype(np.uint8)


def chunk(kind, payload):
    header = b"\n<CSTA\xaa\xbb" + struct.pack(">HI", kind, len(payload)) + b"\x00\x08"
    return header + payload + b"\n<CEND".ljust(16, b"\0")


def index_chunk(entries=2, **keys):
    text = "".join(f"{key}={value}\n\0" for key, value in keys.items())
    return chunk(5, struct.pack("<I", entries) + b"=\n12" * 3 * entries + text.encode())


def write_mkt(path, frames, index=True, **keys):
    height, width = frames[0].shape
    body = b"".join(chunk(2, frame.astype("<i2").tobytes()) for frame in frames)
    keys = {"width": width, "height": height} | keys
    path.write_bytes(chunk(1, b"header") + body + (index_chunk(**keys) if index else b""))
    return path


def write_video(path, frames, codec="libx264", *, ticks=None, configure=None, mux=None, **options):
    """`ticks` are the frames' times in 25ths of a second."""
    with av.open(str(path), "w", container_options=mux or {}) as container:
        stream = container.add_stream(codec, 25, options=options)
        stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
        stream.codec_context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        if configure:
            configure(stream)
        for number, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24" if pixels.ndim == 3 else "gray")
            frame.pts, frame.time_base = number if ticks is None else ticks[number], Fraction(1, 25)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def decode_straight(path):
    with av.open(str(path)) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]


def dicom_of(pixels, photometric, **tags):
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    dataset.SOPClassUID, dataset.SOPInstanceUID = SecondaryCaptureImageStorage, generate_uid()
    dataset.set_pixel_data(pixels, photometric, 8 * pixels.itemsize)
    dataset.update(tags)
    return dataset


def save_dicom(path, dataset, syntax=None, fragments=None):
    if syntax:
        dataset.file_meta.TransferSyntaxUID = syntax
    if fragments:
        dataset.PixelData = encapsulate(fragments, has_bot=False)
        dataset["PixelData"].VR = "OB"
    dataset.save_as(path, enforce_file_format=True)
    return path


def cut(path, share):
    data = path.read_bytes()
    path.write_bytes(data[: int(len(data) * share)])
    return path


def wipe_packet(path, number):
    data = bytearray(path.read_bytes())
    with av.open(str(path)) as container:
        packet = list(container.demux(video=0))[number]
    data[packet.pos : packet.pos + packet.size] = bytes(packet.size)
    path.write_bytes(data)
    return path
