"""JSON objects as other programs write them, and as ccfast does."""

import json
import os
from typing import Any

MAX_FILE_BYTES = 4 << 20

# `int` refuses NaN and Infinity, which are not JSON.
_decode = json.JSONDecoder(strict=False, parse_constant=int).decode
_encode = json.JSONEncoder(separators=(",", ":"), default=str, allow_nan=False).encode


def load_object(data: bytes) -> dict[str, Any] | None:
    """The JSON object in `data`, or None if it holds anything else. A BOM and bad UTF-8 are tolerated."""
    try:
        value = _decode(data.decode("utf-8", "replace").removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        return None
    return value if type(value) is dict else None


def read_object(path: str) -> dict[str, Any] | None:
    """None if the file is missing, unreadable, half-written, huge, or something else, such as a FIFO."""
    try:
        if os.path.isfile(path) and os.path.getsize(path) <= MAX_FILE_BYTES:
            with open(path, "rb") as file:
                return load_object(file.read())
    except OSError:
        pass
    return None


def dump(value: object) -> bytes:
    """One line of compact, ASCII-only JSON."""
    return _encode(value).encode()
