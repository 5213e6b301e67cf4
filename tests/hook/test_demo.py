from tests.support import ccfast


def test_the_demo_holds_three_stops_and_raises_one_alert(alerts, home):
    done = ccfast("demo")
    [alert] = alerts.all()
    assert (done.returncode, alert["kind"], done.stdout.count("held by")) == (0, "done", 3)
    assert alert["title"] in done.stdout
    assert alert["body"].splitlines()[-1] in done.stdout
    assert not (home / ".claude").exists()


def test_the_demo_needs_no_desktop_and_no_configuration(home, monkeypatch):
    monkeypatch.setenv("SSH_TTY", "/dev/null")  # or a Mac would show a real banner
    done = ccfast("demo", start_new_session=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "the build passed" in done.stdout
    assert not list(home.iterdir())
