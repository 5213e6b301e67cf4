"""`ccfast run` in a terminal: keys, modes and job control work as they do without it."""

import os
import select
import shlex
import sys

import pytest

from tests.peers.test_run import RUN, python
from tests.support import eventually, linux_only, require

termios = pytest.importorskip("termios")
LFLAG = 3
# A busy program, which is seldom found waiting for its key.
CURSES = """
import curses
def main(screen):
    screen.addstr("READY")
    screen.nodelay(True)
    while (key := screen.getch()) < 0: time.sleep(0.1)
    return key
print("got", chr(curses.wrapper(main)))
"""


class Terminal:
    def __init__(self, spawn):
        self._spawn, self._seen = spawn, b""
        self.screen, self.line = os.openpty()
        termios.tcsetwinsize(self.line, (20, 77))

    def start(self, *argv):
        log_in = python("os.login_tty(int(sys.argv[1])); os.execvp(sys.argv[2], sys.argv[2:])")
        env = os.environ | {"TERM": "xterm", "PS1": "PROMPT>"}
        return self._spawn(self.line, *argv, program=log_in, pass_fds=[self.line], env=env)

    def type(self, keys):
        os.write(self.screen, keys)

    def read_to(self, text):
        """All that is shown up to the next `text`."""
        while text not in self._seen:
            assert select.select([self.screen], [], [], 30)[0], self._seen
            self._seen += os.read(self.screen, 4096)
        before, _, self._seen = self._seen.partition(text)
        return before

    def modes(self):
        return termios.tcgetattr(self.screen)


@pytest.fixture
def terminal(spawn):
    terminal = Terminal(spawn)
    yield terminal
    os.close(terminal.screen)
    os.close(terminal.line)


def test_the_command_has_a_terminal_and_gets_ctrl_c_once(terminal):
    # A second SIGINT, if one were passed on, would be sent before this SIGUSR1 is.
    code = (
        "watched = {signal.SIGINT, signal.SIGUSR1}; signal.pthread_sigmask(signal.SIG_BLOCK, watched)\n"
        "print(sys.stdout.isatty(), os.get_terminal_size().columns)\n"
        "signal.sigwait(watched); os.kill(os.getppid(), signal.SIGUSR1)\n"
        "print('next:', signal.Signals(signal.sigwait(watched)).name, signal.sigpending())"
    )
    job = terminal.start(*RUN, *python(code))
    assert terminal.read_to(b"\r\n") == b"True 77"
    terminal.type(b"\x03")
    assert terminal.read_to(b"\r\n").endswith(b"next: SIGUSR1 set()")
    assert job.finish()[0] == 0


def test_a_curses_program_gets_each_key_and_the_modes_come_back(terminal):
    before = terminal.modes()
    job = terminal.start(*RUN, *python(CURSES))
    terminal.read_to(b"READY")
    assert not terminal.modes()[LFLAG] & (termios.ICANON | termios.ECHO)
    terminal.type(b"q")
    terminal.read_to(b"got q")
    assert (job.finish()[0], terminal.modes()) == (0, before)


def test_modes_cross_without_any_output(terminal):
    job = terminal.start(*RUN, *python("import tty; tty.setcbreak(1); sys.exit(os.read(0, 1)[0])"))
    eventually(lambda: not terminal.modes()[LFLAG] & termios.ICANON)
    terminal.type(b"*")
    assert job.finish()[0] == ord("*")


@pytest.mark.parametrize("pager", ["less", pytest.param("more", marks=linux_only)])
def test_a_pager_gets_its_keys(terminal, home, pager):
    require(pager)
    (home / "text").write_text("".join(f"line {number}.\n" for number in range(100)))
    job = terminal.start(*RUN, pager, "text")
    terminal.read_to(b"line 10.")
    eventually(lambda: not terminal.modes()[LFLAG] & termios.ICANON)
    terminal.type(b" ")
    terminal.read_to(b"line 30.")
    terminal.type(b"q")
    assert job.finish()[0] == 0


def test_what_the_command_does_not_read_is_left_for_the_shell(terminal):
    terminal.start(
        "sh", "-c", '"$@"; read rest; echo "shell: $rest"', "sh", *RUN, "sh", "-c", "read a; echo ok $a"
    )
    terminal.type(b"one\ntwo\n")
    terminal.read_to(b"ok one")
    terminal.read_to(b"shell: two")


def in_a_shell(terminal, home, code):
    require("bash")
    (home / "program.py").write_text(f"import os, signal\n{code}")
    terminal.start("bash", "--norc", "-i")
    terminal.read_to(b"PROMPT>")
    terminal.type(f"{shlex.join([*RUN, sys.executable])} program.py\n".encode())


@pytest.mark.parametrize("stop", ["SIGTSTP", "SIGSTOP"])
def test_at_ctrl_z_the_command_tidies_up_before_the_job_stops_and_fg_resumes_it(terminal, home, stop):
    code = (
        "signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTSTP]); print('ready')\n"
        "signal.sigwait([signal.SIGTSTP]); signal.pthread_sigmask(signal.SIG_SETMASK, []); print('tidy')\n"
        f"signal.raise_signal(signal.{stop}); print('got', input())"
    )
    in_a_shell(terminal, home, code)
    terminal.read_to(b"ready")
    terminal.type(b"\x1a")
    assert b"tidy" in terminal.read_to(b"Stopped")
    terminal.read_to(b"PROMPT>")
    terminal.type(b"fg\n")
    terminal.read_to(b"program.py")
    terminal.type(b"it\n")
    terminal.read_to(b"got it")


def test_a_command_that_ignores_ctrl_z_goes_on(terminal, home):
    in_a_shell(
        terminal, home, "signal.signal(signal.SIGTSTP, signal.SIG_IGN); print('ready'); print('got', input())"
    )
    terminal.read_to(b"ready")
    terminal.type(b"\x1ait\n")
    assert b"Stopped" not in terminal.read_to(b"got it") + terminal.read_to(b"PROMPT>")
