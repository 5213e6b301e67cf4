"""What `focus`, `log` and `scan` take for a session's name."""

from contextlib import ExitStack

import pytest

from ccfast import peers
from ccfast.cli._names import resolve
from tests.peers.fake import FakeSession
from tests.support import posix_only

FOLDERS = {"api": "work/api", "api-docs": "work/api-docs", "web": "site", "webhooks": "site/deep/hooks"}


@pytest.fixture
def live(home):
    with ExitStack() as stack:
        stack.enter_context(FakeSession("build", cwd=str(home / "work/api"), sessionId=None, kind="tool"))
        yield {
            name: stack.enter_context(FakeSession(name, cwd=str(home / folder)))
            for name, folder in FOLDERS.items()
        }


def test_an_exact_name_then_a_prefix_then_a_folder(live, home):
    meanings = {
        "api": "api",
        str(live["web"].pid): "web",
        live["webhooks"].record["sessionId"]: "webhooks",
        "api-": "api-docs",
        "bu": "build",
        "work/api": "api",
        str(home / "work/api-docs") + "/": "api-docs",
        "site": "web",
        "site/deep": "webhooks",
    }
    assert {typed: resolve(typed).name for typed in meanings} == meanings


@pytest.mark.parametrize("typed", ["ap", "work"])
def test_several_matches_are_listed(live, typed):
    with pytest.raises(peers.UnknownSession, match=f"ambiguous.*api .pid {live['api'].pid}") as raised:
        resolve(typed)
    assert {session.name for session in raised.value.candidates} == {"api", "api-docs"}


def test_a_name_that_two_share_is_not_taken_for_a_prefix(live):
    with FakeSession("web") as twin, pytest.raises(peers.UnknownSession, match="ambiguous") as raised:
        resolve("web")
    assert {session.pid for session in raised.value.candidates} == {twin.pid, live["web"].pid}


@pytest.mark.parametrize("typed", ["", "docs", "work/ap"])
def test_no_match_names_the_live_sessions(live, typed):
    with pytest.raises(peers.UnknownSession, match=r"no session .* these are: .*webhooks"):
        resolve(typed)


@posix_only
def test_outside_claude_code_a_dot_is_this_folder_however_it_was_reached(home):
    (home / "link").symlink_to(home)
    with FakeSession("here", cwd=str(home / "link")):
        assert resolve(".").name == "here"
