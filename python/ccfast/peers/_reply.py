"""A session's last reply, from its transcript. It stands in for the notice of a client that sends none."""

import os
from typing import Any, NamedTuple

from ccfast import jsonio
from ccfast.peers._frames import MAX_DETAIL_CHARS
from ccfast.text import one_line

# The client's bookkeeping after a reply runs to a few hundred kilobytes.
TAIL_BYTES = 4 << 20


class Reply(NamedTuple):
    first_line: str = ""
    ended_turn: bool = False  # under `-p` with no Stop hook, nothing else marks the end of a turn


def last_reply(path: str) -> Reply:
    """Empty unless the conversation ends with a reply."""
    try:
        with open(path, "rb") as file:
            file.seek(max(0, os.fstat(file.fileno()).st_size - TAIL_BYTES))
            lines = file.read(TAIL_BYTES).split(b"\n")
    except OSError:
        return Reply()
    for line in reversed(lines):
        record = jsonio.load_object(line) or {}
        if record.get("type") == "user":
            break
        if record.get("type") == "assistant" and type(message := record.get("message")) is dict:
            return Reply(_first_line(message.get("content")), message.get("stop_reason") == "end_turn")
    return Reply()


def _first_line(content: Any) -> str:
    texts = (block.get("text") for block in content if type(block) is dict) if type(content) is list else ()
    text = next((text for text in texts if type(text) is str), "")
    return one_line(text.lstrip().partition("\n")[0], MAX_DETAIL_CHARS)
