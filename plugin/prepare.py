"""Installs the plugin's own checkout into its data folder, and hands one client's kept events over.

    python -I prepare.py PLUGIN_ROOT VERSION CLIENT_PID

not-ready.sh starts one for each event that it keeps, in the data folder and with its output in setup.log.
They take turns, and the first installs. Only the standard library is at hand.

| In the data folder | Is |
|---|---|
| `env/` | The virtual environment |
| `ready-VERSION` | There once that version of the plugin is installed |
| `failed` | There from a failed set-up until the next session starts |
| `kept-CLIENT-N` | A payload that waits for the set-up |
| `told-…` | There once the person has had that message |
"""

import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
import time
import venv
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

DATA = Path.cwd()
PYTHON = DATA / "env" / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
SOURCES = ("pyproject.toml", "README.md", "LICENSE", "native", "packaging", "python")
STEP_TIMEOUT_S = 900
KEEP_S = 3600


def run(*argv: str | Path, build: str = "") -> None:
    print("+", *argv, flush=True)
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    subprocess.run(argv, env=env | {"CCFAST_BUILD": build}, check=True, timeout=STEP_TIMEOUT_S)


class Uv:
    def build(self, source: Path, kind: str) -> None:
        run("uv", "build", "--wheel", "--python", PYTHON, "--out-dir", source / "dist", source, build=kind)

    def install(self, wheel: Path) -> None:
        run(
            "uv",
            "pip",
            "install",
            "--python",
            PYTHON,
            "--compile-bytecode",
            "--reinstall-package=ccfast",
            wheel,
        )


class Pip:
    def build(self, source: Path, kind: str) -> None:
        run(*self._pip(), "wheel", "--no-deps", "--wheel-dir", source / "dist", source, build=kind)

    def install(self, wheel: Path) -> None:
        run(*self._pip(), "install", wheel)
        run(*self._pip(), "install", "--force-reinstall", "--no-deps", wheel)

    def _pip(self) -> list[str | Path]:
        """Debian ships pip and ensurepip apart, and a machine may have either."""
        if importlib.util.find_spec("pip"):
            return [sys.executable, "-m", "pip", "--python", PYTHON]
        run(PYTHON, "-m", "ensurepip")
        return [PYTHON, "-m", "pip"]


@contextmanager
def locked() -> Iterator[None]:
    """The system frees the lock of a process that dies."""
    with open(DATA / "lock", "ab") as file:
        if sys.platform == "win32":
            import msvcrt

            while True:  # each try waits ten seconds
                with suppress(OSError):
                    msvcrt.locking(file.fileno(), msvcrt.LK_LOCK, 1)
                    break
        else:
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX)
        yield


class Plugin:
    def __init__(self, root: Path, version: str) -> None:
        self._root = root
        self._manifest = root / ".claude-plugin" / "plugin.json"
        self._ready = DATA / f"ready-{version}"

    def is_ready(self) -> bool:
        """As hook.sh judges it."""
        is_installed = PYTHON.exists() and PYTHON.with_stem("ccfast-hook").exists()
        is_marked = is_installed and self._ready.exists()
        return is_marked and self._manifest.stat().st_mtime <= self._ready.stat().st_mtime

    def install(self) -> Uv | Pip | None:
        """Installs the pure build, which takes seconds. Returns the installer that worked."""
        installers: list[Uv | Pip] = [Uv()] if shutil.which("uv") else []
        for installer in [*installers, Pip()]:  # pip may succeed where uv fails, which reads no pip.conf
            try:
                if not PYTHON.exists():
                    venv.create(DATA / "env", clear=True, symlinks=sys.platform != "win32")
                with self._wheel(installer, "pure") as wheel:
                    installer.install(wheel)
            except (OSError, subprocess.SubprocessError) as error:
                print(error, flush=True)
            else:
                self._mark_ready()
                for told in DATA.glob("told-failure-*"):
                    told.unlink()
                return installer
        (DATA / "failed").touch()
        return None

    def make_native(self, installer: Uv | Pip) -> None:
        """Alerts go on during the build. During the exchange, hooks keep their events."""
        with self._wheel(installer, "native") as wheel, locked():
            if max(DATA.glob("ready-*"), key=lambda marker: marker.stat().st_ctime) != self._ready:
                return  # an update has come meanwhile
            self._ready.unlink()
            try:
                installer.install(wheel)
            finally:
                self._mark_ready()

    def _mark_ready(self) -> None:
        self._ready.touch()
        shutil.copystat(self._manifest, self._ready)

    @contextmanager
    def _wheel(self, installer: Uv | Pip, kind: str) -> Iterator[Path]:
        """Built from a copy, since the plugin's folder is the client's. Never fetched by name."""
        with tempfile.TemporaryDirectory() as folder:
            source = Path(folder)
            for name in SOURCES:
                if (self._root / name).is_dir():
                    built = shutil.ignore_patterns("target", "_native", "__pycache__")
                    shutil.copytree(self._root / name, source / name, ignore=built)
                else:
                    shutil.copy(self._root / name, source)
            installer.build(source, kind)
            yield next(source.glob("dist/*.whl"))


def hand_over(client: str) -> None:
    for path in DATA.glob("*kept-*"):  # of a set-up that was killed
        with suppress(FileNotFoundError):
            if time.time() - path.stat().st_mtime > KEEP_S:
                path.unlink()
    kept = list(DATA.glob(f"kept-{client}-*"))
    try:
        if kept and PYTHON.with_stem("ccfast-hook").exists():
            subprocess.run(
                [PYTHON, "-I", "-m", "ccfast.install.handover", client, *kept], timeout=STEP_TIMEOUT_S
            )
    finally:
        for path in kept:
            path.unlink()


def main(root: str, version: str, client: str) -> None:
    plugin, installer = Plugin(Path(root), version), None
    with locked():
        if not plugin.is_ready() and not (DATA / "failed").exists():
            installer = plugin.install()
        hand_over(client)
    if installer and shutil.which("cargo") and os.environ.get("CCFAST_BUILD") != "pure":
        try:
            plugin.make_native(installer)
        except (OSError, subprocess.SubprocessError) as error:
            print(f"The pure build stays: {error}")


if __name__ == "__main__":
    main(*sys.argv[1:])
