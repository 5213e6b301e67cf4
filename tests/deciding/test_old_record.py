"""An old client's record has another name for the time of its status."""


def test_a_request_that_is_answered_at_once_rings_nothing(old):
    old.request()
    old.wait(1000)
    old.status("busy")
    old.wait(5000)
    assert old.alerts == []
