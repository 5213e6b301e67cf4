"""Each test here that takes `engine` or `look` runs on every engine."""

import pytest

from ccfast.transcript import Scanner, available_engines
from tests.support import missing
from tests.transcripts import Transcript


@pytest.fixture(params=["native", "python", "simdjson"])
def engine(request):
    if request.param not in available_engines():
        missing(f"the {request.param} engine")
    return request.param


@pytest.fixture
def t(home):
    transcript = Transcript(home / "session.jsonl")
    transcript.prompt()
    return transcript


@pytest.fixture
def look(t, engine):
    """The verdict and the running ids. A scan from the start and one that resumes must agree on them."""
    follower = Scanner(t.path, engine=engine)

    def look(**options):
        options.setdefault("now_ms", t.now_ms)
        report = Scanner(t.path, engine=engine).scan(**options)
        assert follower.scan(**options) | {"scanned_bytes": 0} == report | {"scanned_bytes": 0}
        look.report = report
        return report["verdict"], *(task["id"] for task in report["running"])

    return look
