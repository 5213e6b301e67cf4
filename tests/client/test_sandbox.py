"""`ccfast run` and `send` from the Bash tool, under the real client's sandbox."""

import sys

import pytest

from ccfast import peers
from tests.client.steps import call, say
from tests.support import eventually, require

BUILD = "ccfast run --name build -- expr 7000 + 61"


@pytest.fixture
def sandboxed(claude, model):
    """Starts a client that runs a command, with more sandbox settings if given."""
    if sys.platform == "linux":
        require("bwrap", "socat")

    def start(command, **settings):
        # The weaker kind is the one that also works in a container.
        sandbox = {"enabled": True, "enableWeakerNestedSandbox": True} | settings
        return claude.headless(
            model.script(call("Bash", command=command), say("Ran.")), settings={"sandbox": sandbox}
        )

    return start


def test_the_command_runs_and_claude_is_told_why_it_is_no_peer(sandboxed, model):
    sandboxed(f"{BUILD}; echo status=$?")
    heard = model.wait_to_hear("7061")
    assert "nothing can wait for build" in heard
    assert "sandbox.excludedCommands" in heard
    assert "status=0" in heard


def test_send_names_the_sandbox(sandboxed, model):
    sandboxed("ccfast send . hello; echo status=$?")
    assert "sandbox.excludedCommands" in model.wait_to_hear("status=4")


def test_an_excluded_run_is_a_peer(sandboxed, gate):
    sandboxed(f"ccfast run --name build -- {gate().command}", excludedCommands=["ccfast run *"])
    eventually(lambda: "build" in [session.name for session in peers.sessions()])
