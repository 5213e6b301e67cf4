"""The plugin's hook, called by a stand-in for the client."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

from tests.plugin.conftest import ROOT
from tests.recorder import Recorder
from tests.support import eventually

CLIENT = """
import json, os, subprocess, sys
os.environ["CLAUDE_PID"] = str(os.getpid())
for event in sys.argv[3:]:
    payload = {"hook_event_name": event, "session_id": sys.argv[2], "cwd": os.getcwd()}
    if event == "Stop":
        payload |= {"last_assistant_message": sys.argv[2], "background_tasks": [], "session_crons": []}
    subprocess.run(sys.argv[1], shell=True, input=json.dumps(payload).encode(), check=True)
"""
SHORT = ("SessionStart", "UserPromptSubmit", "Stop", "SessionEnd")


@pytest.fixture
def data(home, machine):
    data = home / ".claude/plugins/data/ccfast-ccfast"
    os.environ.update(CLAUDE_PLUGIN_ROOT=str(machine.checkout), CLAUDE_PLUGIN_DATA=str(data))
    return data


@pytest.fixture
def alerts(home):
    return Recorder(home)


def start(name, events=SHORT):
    command = json.loads((ROOT / "plugin/hooks.json").read_text())["hooks"]["Stop"][0]["hooks"][0]["command"]
    argv = [sys.executable, "-c", CLIENT, command, name, *events]
    return subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def messages(*clients):
    """What the person was shown."""
    shown = []
    for client in clients:
        output, errors = client.communicate()
        assert (client.returncode, errors) == (0, "")
        shown += [json.loads(line)["systemMessage"] for line in output.splitlines()]
    return shown


def replies(alerts, count):
    eventually(lambda: len(alerts.all()) >= count, 150)
    return sorted(alert["body"].splitlines()[-1] for alert in alerts.all())


def builds(data):
    return sum(line.startswith("+ ") and "install" in line.split() for line in log(data))


def log(data):
    return (data / "setup.log").read_text().splitlines()


def launcher(machine, *arguments):
    return subprocess.run([machine.checkout / "bin/ccfast", *arguments], capture_output=True, text=True)


@pytest.mark.parametrize("installer", ["uv", "pip"])
def test_two_short_first_sessions_share_one_set_up_and_lose_no_alert(machine, data, alerts, installer):
    machine.add(*["uv"] * (installer == "uv"))
    assert "still setting itself up" in launcher(machine, "--version").stderr
    (shown,) = messages(start("one"), start("two"))
    assert "setting itself up" in shown
    assert replies(alerts, 2) == ["one", "two"]
    machine.wait_for_set_ups()
    assert messages(start("three")) == []
    assert replies(alerts, 3) == ["one", "three", "two"]
    assert builds(data) == 1
    assert any(line.startswith("+ uv") for line in log(data)) == (installer == "uv")
    assert not list(data.glob("*kept-*"))
    assert "as a plugin" in launcher(machine, "install").stdout
    assert not (data.parents[2] / "settings.json").exists()


def test_it_installs_again_after_an_update_and_when_its_python_has_gone(machine, data, alerts):
    import fcntl

    machine.add("uv")
    messages(start("first", ["SessionStart"]))
    machine.wait_for_set_ups()
    newer = shutil.copytree(machine.checkout, machine.checkout.with_name("9.0.0"))
    (newer / "python/ccfast/news.py").touch()
    os.environ["CLAUDE_PLUGIN_ROOT"] = str(newer)
    with open(data / "lock") as lock:  # the older copy alerts however long the update takes
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert messages(start("updated")) == []
        assert replies(alerts, 1) == ["updated"]
    machine.wait_for_set_ups()
    assert list((data / "env").rglob("news.py"))
    (data / "env/bin/python").unlink()
    (data / "env/bin/python").symlink_to("/gone/python")
    messages(start("healed"))
    assert replies(alerts, 2) == ["healed", "updated"]
    assert len(list(data.glob("env-*"))) == 2


def test_a_failure_is_told_once_and_a_new_session_tries_again(machine, data, alerts):
    machine.add("uv")
    machine.connect(False)
    messages(start("first", ["SessionStart"]))
    machine.wait_for_set_ups()
    assert "setup.log says why" in launcher(machine, "doctor").stderr
    assert messages(start("unshown", ["Notification", "SessionEnd"])) == []
    (shown,) = messages(start("second", ["UserPromptSubmit", "Stop"]))
    assert str(data / "setup.log") in shown
    assert "Install uv" in shown
    assert not list(data.glob("*kept-*"))
    machine.connect()
    assert messages(start("third")) == []
    assert replies(alerts, 1) == ["third"]


def test_after_a_failed_update_the_older_copy_goes_on(machine, data, alerts):
    machine.add("uv")
    messages(start("first", ["SessionStart"]))
    machine.wait_for_set_ups()
    newer = shutil.copytree(machine.checkout, machine.checkout.with_name("9.0.0"))
    (newer / "pyproject.toml").write_text("broken")
    os.environ["CLAUDE_PLUGIN_ROOT"] = str(newer)
    messages(start("during"))
    machine.wait_for_set_ups()
    assert "could not install" in messages(start("later", ["Stop"]))[0]
    assert replies(alerts, 2) == ["during", "later"]


def test_a_set_up_that_was_killed_does_not_block_the_next(machine, data, alerts):
    machine.add("uv")
    messages(start("first", ["SessionStart"]))
    eventually(lambda: list(data.glob("env-*/bin/python")))
    while running := machine.set_ups():
        for process in running:
            with suppress(psutil.NoSuchProcess):
                process.kill()
    messages(start("second"))
    assert replies(alerts, 1) == ["second"]


def test_an_installed_ccfast_is_used_and_nothing_is_set_up(machine, data, alerts):
    machine.add("ccfast-hook")
    assert messages(start("one")) == []
    assert replies(alerts, 1) == ["one"]
    assert not data.exists()
