"""Lengths of time, as people type them."""

import re

UNIT_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_PART = r"([0-9]+(?:\.[0-9]+)?) *(d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?) *"


def seconds(duration: str) -> float | None:
    """None unless it is such as `90s`, `45m` or `1h30m`."""
    spelt = duration.strip().lower()
    if not re.fullmatch(f"(?:{_PART})+", spelt):
        return None
    return sum(float(number) * UNIT_SECONDS[unit[0]] for number, unit in re.findall(_PART, spelt))
