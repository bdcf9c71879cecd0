"""Named arrays through a pipe. As .npz they pass between environments with other versions of Python and NumPy."""

from collections.abc import Mapping
from io import BytesIO
from typing import IO, Any

import numpy as np

HEADER = 8  # bytes, which hold the length of what follows


def send(pipe: IO[bytes], arrays: Mapping[str, Any]) -> None:
    message = BytesIO()
    np.savez(message, **arrays)
    pipe.write(message.getbuffer().nbytes.to_bytes(HEADER))
    pipe.write(message.getbuffer())
    pipe.flush()


def receive(pipe: IO[bytes]) -> dict[str, np.ndarray]:
    length = int.from_bytes(_read(pipe, HEADER))
    with np.load(BytesIO(_read(pipe, length))) as message:
        return dict(message)


def _read(pipe: IO[bytes], length: int) -> bytes:
    data = pipe.read(length)
    if len(data) < length:
        raise EOFError
    return data
