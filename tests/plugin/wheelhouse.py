"""A folder of wheels, packed from this environment's own packages, so that an install needs no network."""

import zipfile
from importlib import metadata

from packaging.requirements import Requirement


def pack(folder, *names):
    """Packs all that the named distributions need, and those themselves except ccfast."""
    waiting, seen = list(names), set()
    while waiting:
        found = metadata.distribution(waiting.pop())
        if found.name in seen:
            continue
        seen.add(found.name)
        needs = map(Requirement, found.requires or ())
        waiting += [need.name for need in needs if not need.marker or need.marker.evaluate({"extra": ""})]
        if found.name != "ccfast":
            _pack(folder, found)


def _pack(folder, found):
    tag = next(line[5:] for line in found.read_text("WHEEL").splitlines() if line.startswith("Tag: "))
    with zipfile.ZipFile(folder / f"{found.name.replace('-', '_')}-{found.version}-{tag}.whl", "w") as wheel:
        kept = [file for file in found.files if file.parts[0] != ".." and file.suffix != ".pyc"]
        for file in kept:
            if file.name == "RECORD":
                wheel.writestr(str(file), "".join(f"{name},,\n" for name in kept))
            else:
                wheel.write(file.locate(), str(file))
