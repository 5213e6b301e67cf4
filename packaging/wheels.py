"""Builds distributions into dist/, and checks that each holds what it should and nothing else.

    python packaging/wheels.py sdist pure x86_64-unknown-linux-gnu

An argument is `sdist`, `pure` or a Rust triple. It needs uv and git, and for a triple rustup. Linux and
Mac wheels build on any Linux, and each also on its own system.
"""

import os
import shutil
import struct
import subprocess
import sys
import tarfile
import tempfile
import tomllib
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
METADATA = {"METADATA", "RECORD", "WHEEL", "entry_points.txt", "licenses/LICENSE"}
# The library's name, the hook's, and the first bytes of both.
SYSTEMS = {
    "linux": ("lib_native.so", "ccfast-hook", b"\x7fELF"),
    "darwin": ("lib_native.dylib", "ccfast-hook", b"\xcf\xfa\xed\xfe"),
    "windows": ("_native.dll", "ccfast-hook.exe", b"MZ"),
}
CPUS = {
    "linux": {0x3E: "x86_64", 0xB7: "aarch64"},
    "darwin": {0x07: "x86_64", 0x0C: "aarch64"},
    "windows": {0x8664: "x86_64", 0xAA64: "aarch64"},
}
LC_SYMTAB, LC_CODE_SIGNATURE = 0x02, 0x1D


def build(kind: str) -> Path:
    options = ["--sdist" if kind == "sdist" else "--wheel"]
    if kind not in ("sdist", "pure"):
        targets = {kind, kind.replace("linux-gnu", "linux-musl")}  # the hook is always built on musl
        subprocess.run(["rustup", "target", "add", *targets], check=True)
        options += ["--config-setting", f"target={kind}"]
    with tempfile.TemporaryDirectory() as folder:
        env = os.environ | {"CCFAST_BUILD": "pure"}  # a target outranks it
        subprocess.run(["uv", "build", "--out-dir", folder, *options, ROOT], env=env, check=True)
        [built] = Path(folder).glob("ccfast-*")
        (ROOT / "dist").mkdir(exist_ok=True)
        return Path(shutil.copy(built, ROOT / "dist"))


def tracked(*paths: str) -> set[str]:
    listing = subprocess.check_output(["git", "ls-files", "--", *paths], cwd=ROOT, encoding="utf-8")
    return set(listing.splitlines())


def compare(found: set[str], expected: set[str]) -> list[str]:
    return [f"lacks {name}" for name in expected - found] + [f"holds {name}" for name in found - expected]


def sdist_faults(path: Path) -> list[str]:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    included = project["tool"]["hatch"]["build"]["targets"]["sdist"]["only-include"]
    with tarfile.open(path) as archive:
        found = {name.partition("/")[2] for name in archive.getnames()}
    return compare(
        found, tracked(*included, ".gitignore", "LICENSE", "README.md", "pyproject.toml") | {"PKG-INFO"}
    )


def cpu_of(binary: bytes, system: str) -> str | None:
    if not binary.startswith(SYSTEMS[system][2]):
        return None
    at = {"linux": 18, "darwin": 4, "windows": int.from_bytes(binary[60:64], "little") + 4}[system]
    return CPUS[system].get(int.from_bytes(binary[at : at + 2], "little"))


def mach_o_faults(binary: bytes) -> list[str]:
    """Why macOS would refuse to load this 64-bit binary."""
    commands, at = {}, 32
    for _ in range(struct.unpack_from("<I", binary, 16)[0]):
        kind, size = struct.unpack_from("<II", binary, at)
        commands[kind], at = at, at + size
    _, _, strings_at = struct.unpack_from("<III", binary, commands[LC_SYMTAB] + 8)
    faults = ["has a string pool that is not aligned to 8 bytes"] if strings_at % 8 else []  # from macOS 27
    if cpu_of(binary, "darwin") == "aarch64" and LC_CODE_SIGNATURE not in commands:
        faults.append("is not signed")
    return faults


def wheel_faults(path: Path, kind: str) -> list[str]:
    """maturin packs whatever hook was staged, even one for another system."""
    stem = "-".join(path.name.split("-")[:2])
    expected = {name.removeprefix("python/") for name in tracked("python")}
    expected |= {f"{stem}.dist-info/{name}" for name in METADATA}
    with zipfile.ZipFile(path) as wheel:
        found = set(wheel.namelist())
        if kind == "pure":
            return compare(found, expected)
        [system] = (name for name in SYSTEMS if name in kind)
        library, hook, _ = SYSTEMS[system]
        binaries = {f"ccfast/_native/{library}", f"{stem}.data/scripts/{hook}"}
        expected |= binaries | {"ccfast/_native/__init__.py", "ccfast/_native/ffi.py"}
        faults = compare(found, expected)
        for name in binaries & found:
            if cpu_of(binary := wheel.read(name), system) != kind.partition("-")[0]:
                faults.append(f"holds a {name} that is not for {kind}")
            elif system == "darwin":
                faults += [f"holds a {name} that {fault}" for fault in mach_o_faults(binary)]
        return faults


if __name__ == "__main__":
    for kind in sys.argv[1:] or sys.exit(__doc__):
        path = build(kind)
        if faults := sdist_faults(path) if kind == "sdist" else wheel_faults(path, kind):
            path.unlink()
            sys.exit("\n".join(f"{path.name} {fault}" for fault in sorted(faults)))
        print(path)
