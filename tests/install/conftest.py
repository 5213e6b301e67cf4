import json
import os
import sys

import pytest
from click.testing import CliRunner

from ccfast.cli import cli
from ccfast.install import executable


class SettingsOnDisk:
    def __init__(self, path):
        self.path = path

    def write(self, content):
        """Saves bytes, text, or a value in the way that Claude Code does, and returns the bytes."""
        if not isinstance(content, bytes | str):
            content = json.dumps(content, indent=2) + "\n"
        self.path.parent.mkdir(exist_ok=True)
        self.path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return self.path.read_bytes()

    def read(self):
        return json.loads(self.path.read_text("utf-8-sig"))

    def entries(self, event="Stop"):
        return [entry for group in self.read()["hooks"][event] for entry in group["hooks"]]


def place_client(home, version):
    """Puts a `claude` that only tells its version first on PATH."""
    (home / "claude").write_text(f"#!/bin/sh\necho '{version} (Claude Code)'")
    (home / "claude").chmod(0o755)
    os.environ["PATH"] = f"{home}{os.pathsep}{os.environ['PATH']}"


@pytest.fixture
def settings(home):
    return SettingsOnDisk(home / ".claude" / "settings.json")


@pytest.fixture
def place_hook(monkeypatch):
    """Makes it seem that ccfast runs from this folder, with a hook that prints its path and arguments."""

    def place(folder):
        folder.mkdir(parents=True)
        hook = folder / executable.NAME
        hook.write_text('#!/bin/sh\nprintf "%s\\0" "$0" "$@"\n')
        hook.chmod(0o755)
        monkeypatch.setattr(sys, "argv", [str(folder / "ccfast")])
        return hook

    return place


@pytest.fixture
def run():
    """Runs a command in this process, checks its exit status and returns all that it printed."""

    def run(*arguments, status=0):
        result = CliRunner().invoke(cli, arguments, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return run
