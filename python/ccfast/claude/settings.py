"""Reading the settings that apply to a client."""

import os
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

from ccfast import jsonio, paths

MANAGED_DIR = {
    "darwin": "/Library/Application Support/ClaudeCode",
    "win32": r"C:\Program Files\ClaudeCode",
}.get(sys.platform, "/etc/claude-code")


class Layer(NamedTuple):
    """`scope` is `managed`, `flag`, `local`, `project` or `user`. Settings given inline have no `path`."""

    scope: str
    path: str
    values: dict[str, Any]


def layers(cwd: str, argv: Sequence[str] = ()) -> list[Layer]:
    """The readable settings of a client started in `cwd` with `argv`, strongest first."""
    sources = (option(argv, "--setting-sources") or ["user,project,local"])[-1].split(",")
    flag = (option(argv, "--settings") or [""])[-1]
    found = [_read("managed", path) for path in _managed_files()]
    if flag.lstrip().startswith("{"):
        found.append(Layer("flag", "", jsonio.load_object(os.fsencode(flag)) or {}))
    elif flag:
        found.append(_read("flag", os.path.join(cwd, flag)))
    for scope, name in (("local", "settings.local.json"), ("project", "settings.json")):
        if cwd and scope in sources:
            found.append(_read(scope, os.path.join(cwd, ".claude", name)))
    if "user" in sources:
        found.append(_read("user", os.path.join(paths.claude_dir(), "settings.json")))
    return [layer for layer in found if layer.values]


def option(argv: Sequence[str], name: str) -> list[str]:
    """Each value that a command line gives an option, as `--name value` or `--name=value`."""
    words = list(argv[: argv.index("--")] if "--" in argv else argv)
    return [
        following if word == name else word.partition("=")[2]
        for word, following in zip(words, [*words[1:], ""], strict=False)
        if word.partition("=")[0] == name
    ]


def _managed_files() -> list[str]:
    folder = os.path.join(MANAGED_DIR, "managed-settings.d")
    names = os.listdir(folder) if os.access(folder, os.R_OK | os.X_OK) and os.path.isdir(folder) else []
    parts = [os.path.join(folder, name) for name in names if name.endswith(".json") and name[0] != "."]
    return [*sorted(parts, reverse=True), os.path.join(MANAGED_DIR, "managed-settings.json")]


def _read(scope: str, path: str) -> Layer:
    return Layer(scope, path, jsonio.read_object(path) or {})
