"""Whether Claude Code's events reach the hook, and the hook works."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ccfast import paths
from ccfast.alerts import programs
from ccfast.doctor import Finding
from ccfast.install import InstallError, entry, executable, hooks
from ccfast.install.settings import SCOPES, SettingsFile, path_of

TIMEOUT_S = 30
_REINSTALL = "reinstall ccfast, then run `ccfast install`"


def read_settings() -> tuple[dict[str, SettingsFile], list[Finding]]:
    """The readable settings that apply in this folder, by scope and weakest first."""
    files: dict[str, SettingsFile] = {}
    findings = []
    for scope in SCOPES:
        if scope == "project" and path_of(scope).resolve() == path_of("user").resolve():
            continue
        try:
            files[scope] = SettingsFile(path_of(scope))
        except InstallError as error:
            findings.append(Finding("fault", "settings", str(error), "correct the file"))
    return files, findings


def check_entries(files: dict[str, SettingsFile]) -> Iterator[Finding]:
    installed = {scope: file for scope, file in files.items() if hooks.has_ours(file.value)}
    if not installed:
        yield Finding("fault", "entries", f"not installed in {path_of('user')}", "run `ccfast install`")
    for scope, file in installed.items():
        mend = "run `ccfast install" + ("`" if scope == "user" else f" --scope {scope}`")
        ours = [row for row in hooks.entries(file.value) if entry.is_ours(row[2])]
        plain = [(event, matcher) for event, matcher, found in ours if entry.is_plain(found)]
        findings = []
        lacking = hooks.lacking(file.value)
        if lost := [
            name for name, part in lacking.items() if part == "entry" and hooks.EVENTS[name].essential
        ]:
            findings.append(Finding("fault", "entries", f"{file.path} lacks {', '.join(lost)}", mend))
        elif lacking:
            parts = ", ".join(f"the {name} {part}" for name, part in lacking.items())
            text = f"{file.path} works, but a new install would add or update {parts}"
            findings.append(Finding("warning", "entries", text, mend))
        elif len(plain) > len(hooks.EVENTS):
            findings.append(Finding("warning", "entries", f"{file.path} has spare entries", mend))
        for program in sorted({entry.program(found) for _, _, found in ours}):
            findings += _check_program(program, mend)
        wrapped = f", {len(ours) - len(plain)} wrapped" if len(ours) > len(plain) else ""
        yield from findings or [Finding("ok", "entries", f"{len(plain)} events{wrapped} in {file.path}")]
    switches = [(f.path, f.value["disableAllHooks"]) for f in files.values() if "disableAllHooks" in f.value]
    if switches and switches[-1][1] is True:
        yield Finding(
            "fault", "entries", f"{switches[-1][0]} turns hooks off", "remove `disableAllHooks` there"
        )


def _check_program(program: str, mend: str) -> Iterator[Finding]:
    """Looks but does not run it, since a project's settings can name anything."""
    found = shutil.which(program)
    if found is None:
        yield Finding("fault", "entries", f"{program} is missing or not executable", mend)
    elif executable.in_cache(Path(found)):
        yield Finding("fault", "entries", f"{program} is in a cache that may be cleared", _REINSTALL)
    elif (own := executable.find()) and not os.path.samefile(found, own):
        yield Finding("warning", "entries", f"{program} belongs to another copy of ccfast", mend)


def check_hook() -> Iterator[Finding]:
    """Runs the hook's core on an empty transcript, with state of its own."""
    from ccfast.transcript import default_engine

    try:
        engine = default_engine()
    except ValueError as error:
        yield Finding("fault", "engine", str(error), "unset CCFAST_ENGINE")
        return
    if (hook := executable.find()) is None:
        yield Finding("fault", "executable", f"{executable.NAME} is not beside ccfast", _REINSTALL)
        return
    with tempfile.TemporaryDirectory() as scratch:
        (transcript := Path(scratch, "empty.jsonl")).touch()
        payload = json.dumps({"transcript_path": str(transcript)}).encode()
        try:
            argv, env = [str(hook), "--check"], {"XDG_STATE_HOME": scratch}
            used = json.loads(programs.run(argv, TIMEOUT_S, stdin=payload, env=env, capture=True))["engine"]
        except (programs.Failure, ValueError, LookupError, TypeError) as error:
            why = error if isinstance(error, programs.Failure) else "it printed no report"
            yield Finding("fault", "executable", f"{hook} does not work: {why}", _REINSTALL)
            used = engine
        else:
            yield Finding("ok", "executable", str(hook))
    if used == engine:
        yield Finding("ok", "engine", engine)
    else:
        yield Finding("warning", "engine", f"{engine} in Python but {used} in the hook", _REINSTALL)


def check_state() -> Iterator[Finding]:
    try:
        with tempfile.TemporaryFile(dir=paths.make_state_dir(), buffering=0) as probe:
            probe.write(b"\n")
    except OSError as error:
        text = f"{paths.state_dir()} cannot be written: {error.strerror}"
        yield Finding("fault", "state", text, "make it writable, or set XDG_STATE_HOME to a folder that is")
    else:
        yield Finding("ok", "state", paths.state_dir())
