import subprocess
import sys
from functools import partial

import pytest

from ccfast.transcript import available_engines
from tests.peers.support import configure, spawn  # noqa: F401
from tests.support import missing
from tests.views.support import Session, Stream, status


@pytest.fixture
def session():
    """Makes a stand-in session that is at its prompt. With `is_hooked`, a real follower follows it."""
    configure(channels=[])
    made = []

    def make(name="alpha", **options):
        made.append(Session(name, **options))
        return made[-1]

    yield make
    for each in made:
        each.__exit__()


@pytest.fixture
def stream(spawn):  # noqa: F811
    """Starts a command whose lines of output are collected as they come."""
    streams = []

    def start(*arguments, program=(sys.executable, "-m", "ccfast")):
        streams.append(Stream(spawn(*arguments, program=program, stderr=subprocess.STDOUT).process))
        return streams[-1]

    yield start
    for each in streams:
        each.close()


@pytest.fixture(params=["native", "python"])
def bar(request):
    """`ccfast-hook --status`, from the native executable and from its twin."""
    if request.param not in available_engines():
        missing("the native build")
    return partial(status, engine=request.param)
