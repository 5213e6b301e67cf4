"""Taking a file from the command line as a transcript, or saying why it is none."""

import codecs
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import click

from ccfast import jsonio
from ccfast.text import one_line
from ccfast.transcript._lines import read_lines

RECORD_FIELDS = {
    "uuid",
    "parentUuid",
    "sessionId",
    "messageId",
    "leafUuid",
    "message",
    "operation",
    "subtype",
    "toolUseResult",
}
FORMATS = {
    codecs.BOM_UTF16_LE: "it is UTF-16, and transcripts are UTF-8",
    codecs.BOM_UTF16_BE: "it is UTF-16, and transcripts are UTF-8",
    b"\x1f\x8b": "it is compressed with gzip",
}


@contextmanager
def readable(name: str) -> Iterator[str]:
    """The path of a regular file that holds the transcript `name`, which may be a pipe or `-`."""
    with ExitStack() as stack:
        try:
            path = name
            if name == "-" or stat.S_ISFIFO(os.stat(name).st_mode):
                path = os.path.join(stack.enter_context(tempfile.TemporaryDirectory()), "transcript.jsonl")
                with click.open_file(name, "rb") as source, open(path, "wb") as copy:
                    shutil.copyfileobj(source, copy)
            if reason := _why_no_transcript(path):
                raise click.ClickException(f"{one_line(name, 1000)}: no transcript record in it: {reason}")
            yield path
        except BrokenPipeError:
            raise
        except OSError as error:
            raise click.ClickException(f"{one_line(name, 1000)}: {error.strerror}") from None


def _why_no_transcript(path: str) -> str:
    with open(path, "rb") as file:
        if reason := FORMATS.get(file.read(2)):
            return reason
        size, too_long = os.fstat(file.fileno()).st_size, False
        for _, line in read_lines(file, 0, size):
            record = jsonio.load_object(line) or {}
            if "type" in record and not RECORD_FIELDS.isdisjoint(record):
                return ""
            too_long |= not line
    if too_long:
        return "a line is over the limit of 128 MiB"
    return (
        "a transcript has one JSON record on each line, and no line is one" if size else "the file is empty"
    )
