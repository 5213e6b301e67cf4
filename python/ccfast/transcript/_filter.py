"""Passing over the lines that cannot matter. See native/src/lines.rs."""

from __future__ import annotations

from ccfast import jsonio

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ccfast.transcript._python import Parse

# A record's own fields come before its first nested object.
BULK_HEAD = rb"""
    \{ [^{]{0,1024}+ (?:
        (?<=,"type":"user","message":)
            (?P<result> \{"role":"user","content":\[\{ (?:"tool_use_id":|"type":"tool_result") )
        | (?<=,"message":) \{ [^{}]{0,1024} "role":"assistant"
        | (?<=,"attachment":) \{"type":" (?!queued_command")
        | (?<=,"type":"progress","data":)
    )
    | \{ [^{]{0,1024} "type":" (?!user"|system"|attachment"|queue-operation")
"""
# Every tool result that means something has a key that ends like one of these. Inside a string the quote
# would be escaped, so quoted markers never match. `re` is only quick to find a fixed first byte.
RESULT_KEY = rb""" " (?<=[dsr]") (?<=(?:kId|tus|ess|_id|"id|For)") """


def candidate_parser() -> Parse:
    """It gives each line's record, unless that is sure to hold no event. An unfamiliar layout is parsed."""
    import re

    bulk_head, result_key = re.compile(BULK_HEAD, re.VERBOSE).match, re.compile(RESULT_KEY, re.VERBOSE).search
    return lambda lines: [
        None
        if (head := bulk_head(line))
        and not (head.lastindex and (at := line.find(b'"toolUseResult"')) > 0 and result_key(line, at))
        else jsonio.load_object(line)
        for line in lines
    ]
