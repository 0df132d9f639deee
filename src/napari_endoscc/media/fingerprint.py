"""Recognising a file by its content, wherever it has moved."""

import hashlib
from functools import lru_cache
from pathlib import Path

from napari_endoscc.media.recording import reading

_BLOCK = 64 * 1024
_BLOCKS = 512

FileState = tuple[int, ...]


def fingerprint(path: Path) -> str:
    """Hash a file: all of it up to 32 MiB, else its size and 512 blocks from first to last."""
    path = Path(path)
    return _hash(path, file_state(path))


def file_state(path: Path) -> FileState:
    """What changes when a file is edited or replaced. The size comes first."""
    with reading(path):
        status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


@lru_cache(maxsize=200_000)
def _hash(path: Path, state: FileState) -> str:
    size = state[0]
    digest = hashlib.sha256(f"{size}:".encode())
    with reading(path), path.open("rb") as file:
        if size <= _BLOCK * _BLOCKS:
            digest.update(file.read())
        else:
            for block in range(_BLOCKS):
                file.seek(block * (size - _BLOCK) // (_BLOCKS - 1))
                digest.update(file.read(_BLOCK))
    return digest.hexdigest()[:32]
