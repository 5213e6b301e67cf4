"""The machine alone, to the millisecond."""

import pytest

from ccfast.deciding import holds
from ccfast.deciding.machine import (
    BUSY,
    CLOSED,
    CONFIRMING,
    FAILED,
    FINISHED,
    HOLDING,
    IDLE,
    INTERRUPTED,
    SETTLING,
    TURN,
    Machine,
)
from ccfast.deciding.observation import (
    NEVER,
    Ask,
    Call,
    Ending,
    Exit,
    Observation,
    Ring,
    Rules,
    Scope,
    Status,
    Stop,
    Turn,
    Withdraw,
    Work,
)

T0, LINGER, STALE = 1_000_000, 100_000, 900_000
DONE, FAIL, INPUT = Ring("done"), Ring("failed"), Ring("input")
TAKE_DOWN, ANSWERED = Withdraw(is_input=False), Withdraw(is_input=True)


def shell(name="b", **fields):
    return Work(name, name, **fields)


def agent(name="a", **fields):
    return Work(name, name, will_end=True, **fields)


def lingering(*names, known=()):
    return Ring("lingering", names, frozenset(known))


class Driver:
    """Each step changes some of the observation, and gives the machine's actions."""

    def __init__(self, scope=Scope.PROMPT):
        self.machine, self.rules = Machine(), Rules(LINGER, STALE, 3000, scope)
        self.seen = Observation(T0, Status.FREE, 1, T0)

    @property
    def now(self):
        return self.seen.now_ms

    @property
    def where(self):
        """The phase, and how long until the deadline."""
        due_ms = self.machine.deadline_ms
        return self.machine.phase, None if due_ms == NEVER else due_ms - self.now

    def step(self, after_ms=0, **changes):
        self.seen = self.seen._replace(now_ms=self.now + after_ms)
        if "status" in changes:
            changes |= {"spell": self.seen.spell + 1, "status_ms": self.now}
        self.seen = self.seen._replace(**changes)
        return self.machine.step(self.seen, self.rules)

    def begin(self, after_ms=0, *, prompts=True, **fields):
        turn = Turn(
            self.seen.turn.number + 1, True, is_asked=prompts, started_ms=self.now + after_ms, **fields
        )
        return self.step(after_ms, status=Status.BUSY, turn=turn, prompts=self.seen.prompts + prompts)

    def stop(self, after_ms=0, *, is_settled=True, fault="", **changes):
        number, at_ms = self.seen.stop.number + 1 if self.seen.stop else 1, self.now + after_ms
        stop = Stop(number, self.seen.turn.number, at_ms, fault, is_settled)
        return self.step(after_ms, stop=stop, turn=self.seen.turn._replace(ended_ms=at_ms), **changes)

    def close(self, ending, **changes):
        """The turn ends with no Stop."""
        turn = self.seen.turn._replace(is_open=False, ending=ending, ended_ms=self.now, fault="cause")
        return self.step(turn=turn, **changes)

    def ask(self, call, after_ms=0, age_ms=0):
        number = self.seen.ask.number + 1 if self.seen.ask else 1
        return self.step(after_ms, ask=Ask(number, call, self.now + after_ms - age_ms))

    def overtake(self, after_ms):
        turn = Turn(self.seen.turn.number + 1, True)
        stop = self.seen.stop._replace(is_overtaken=True)
        return self.step(after_ms, stop=stop, turn=turn, prompts=self.seen.prompts + 1, queued=False)


@pytest.fixture
def m():
    m = Driver()
    m.begin()
    return m


def test_a_new_machine_is_idle():
    machine = Machine()
    assert (machine.state, machine.is_at_rest, machine.deadline_ms) == ("idle", True, NEVER)
    assert (machine.since_ms, machine.holding, machine.fault) == (0, {}, "")
    assert (machine.holds.live, machine.holds.deadline_ms, machine.dialog.since_ms) == ((), NEVER, 0)
    assert machine.step(Observation(T0), Rules()) == []
    assert machine.step(Observation(T0, Status.BUSY), Rules()) == []
    assert (machine.phase, machine.since_ms, machine.has_settled(0)) == (BUSY, T0, True)


def test_a_new_client_is_not_at_rest_until_it_is_ready():
    m = Driver()
    m.step(ready_ms=T0 + 500)
    assert (m.where, m.machine.is_at_rest) == ((IDLE, 500), False)
    m.step(500)
    assert (m.where, m.machine.is_at_rest) == ((IDLE, None), True)
    m.begin()
    m.stop(ready_ms=NEVER - 1)
    assert m.machine.is_at_rest


@pytest.mark.parametrize(("status", "limit_ms"), [(Status.FREE, 1500), (Status.BUSY, 600_000)])
def test_settling(m, status, limit_ms):
    assert (m.stop(is_settled=False, status=status), m.where) == ([], (SETTLING, limit_ms))
    assert (m.machine.has_settled(1), m.step(limit_ms - 1), m.step(1)) == (False, [], [DONE])
    assert (m.machine.has_settled(1), m.machine.has_settled(2), m.where) == (True, False, (FINISHED, None))


@pytest.mark.parametrize(
    ("is_asked", "phase", "actions"), [(True, INTERRUPTED, []), (False, FINISHED, [DONE])]
)
def test_a_turn_with_no_recorded_end_is_over_after_an_idle_second(is_asked, phase, actions):
    m = Driver()
    m.begin(prompts=is_asked)
    assert (m.step(5000, status=Status.FREE), m.where) == ([], (TURN, 1000))
    assert (m.step(999), m.step(1), m.where) == ([], actions, (phase, None))


def test_an_idle_status_from_before_a_turn_counts_from_its_start(m):
    m.stop(status=Status.FREE)
    m.step(5000, turn=Turn(2, True))
    assert m.where == (TURN, 1000)


@pytest.mark.parametrize("status", [Status.NONE, Status.UNCLEAR, Status.PANEL])
def test_an_answer_that_no_stop_or_idle_status_vouches_for_takes_a_quiet_second(m, status):
    m.stop()
    m.begin()
    assert (m.close(Ending.ANSWERED, status=status), m.where) == ([], (CONFIRMING, 1000))
    assert (m.step(500, status=status), m.step(999), m.step(1)) == ([], [], [DONE])


@pytest.mark.parametrize("status", [Status.BUSY, Status.ASKING])
def test_a_client_that_stays_busy_after_its_work_is_given_until_it_is_stale(m, status):
    m.rules = m.rules._replace(input_delay_ms=2 * STALE)
    m.stop(7, work=(shell(),))
    assert (m.step(5000, work=(), status=status), m.where) == ([], (CONFIRMING, STALE - 5000))
    assert (m.step(STALE - 5001), m.step(1)) == ([], [DONE])


def test_a_stale_subagent_explains_a_busy_client(m):
    m.stop(work=(agent(),), may_wake=True)
    assert (m.step(STALE), m.where, m.step(1000)) == ([], (CONFIRMING, 1000), [lingering("a")])
    assert (m.step(status=Status.BUSY), m.where) == ([], (FINISHED, None))


@pytest.mark.parametrize(("more", "due_ms"), [({"work": (shell(),)}, LINGER), ({"queued": True}, 250)])
def test_confirming_gives_way_to_more_work(m, more, due_ms):
    m.stop(may_wake=True, status=Status.FREE)
    assert (m.step(**more), m.where) == ([], (HOLDING, due_ms))


def test_queued_input_behind_a_panel_is_not_polled(m):
    m.stop(queued=True, status=Status.PANEL)
    assert (m.where, m.step(3000), m.where) == ((HOLDING, 3000), [INPUT], (HOLDING, None))
    assert m.step(5000, writes=1) == []
    m.begin(prompts=False)
    assert m.machine.state == "working"


def test_the_next_deadline_is_that_of_the_first_work_to_lapse(m):
    m.stop(work=(agent(), shell()))
    assert (m.where, m.machine.holding) == ((HOLDING, LINGER), {"a": T0 + STALE, "b": T0 + LINGER})
    assert (m.step(STALE - 1), m.step(1), m.machine.holding) == ([], [lingering("a", "b")], {})


@pytest.mark.parametrize(
    ("started_ms", "ended_ms", "since_ms"),
    [(None, 900, 900), (200, 900, 900), (950, 900, 950), (199, 900, 199), (None, 0, 1000), (300, 0, 1000)],
)
def test_a_timer_runs_from_the_first_turns_end_that_the_work_outlasted(started_ms, ended_ms, since_ms):
    machine, turn = Machine(), Turn(1, ending=Ending.ANSWERED, started_ms=200, ended_ms=ended_ms)
    machine.step(Observation(1000, turn=turn, work=(shell(started_ms=started_ms),)), Rules(LINGER))
    assert machine.holding == {"b": since_ms + LINGER}


@pytest.mark.parametrize(("due_in_ms", "actions"), [(LINGER, []), (LINGER + 1, [lingering("b")])])
def test_a_wake_up_holds_if_it_is_due_within_its_time(m, due_in_ms, actions):
    assert m.stop(work=(shell(due_ms=T0 + due_in_ms),)) == actions


def test_work_holds_before_it_has_a_timer(m):
    m.stop(work=(shell(),), queued=True)
    m.step(7)
    assert m.machine.holding == {"b": m.now + LINGER}


def test_a_denial_must_last_and_then_stays(m):
    m.stop(work=(shell(),), status=Status.FREE)
    m.step(work=(shell(denial_ms=700),))
    m.step(600, work=(shell(),))
    m.step(work=(shell(denial_ms=700),))
    assert (m.step(699), m.where, m.step(1), m.where) == ([], (HOLDING, 1), [], (CONFIRMING, 1000))
    assert (m.step(1000, work=(shell(),)), m.machine.holds.live) == ([DONE], ())
    m.step(work=(shell(launch=1),))
    assert m.machine.holds.live == (shell(launch=1),)


@pytest.mark.parametrize(("is_resumed", "actions"), [(False, [lingering("b")]), (True, [])])
def test_a_subagent_that_is_given_new_work_belongs_to_the_new_prompt(m, is_resumed, actions):
    m.stop(work=(agent(),))
    for _ in range(2):
        m.begin()
    if is_resumed:
        m.stop(work=(), queued=False, may_wake=True)
        m.begin(prompts=False)
        m.stop(work=(agent(),), may_wake=False)
    m.begin(prompts=False)
    assert m.stop(work=(shell(parent="a"),)) == actions


def test_only_the_latest_subagents_are_remembered(m, monkeypatch):
    monkeypatch.setattr(holds, "MAX_REMEMBERED", 2)
    m.stop(work=(agent("a1"), agent("a2"), agent("a3"), shell("s")))
    m.begin()
    m.stop(work=tuple(shell(f"b{number}", parent=f"a{number}") for number in (1, 2, 3)))
    assert list(m.machine.holding) == ["b1"]


def test_a_message_leaves_the_running_shells_behind(m):
    m.step(work=(shell(),))
    m.machine.holds.leave_behind(m.seen)
    assert m.stop() == [lingering("b")]


def test_a_routine_turn_does_not_hide_the_work_of_one_before_it(m):
    m.stop()
    m.begin(prompts=False)
    m.stop(queued=True)
    m.begin(prompts=False, is_routine=True)
    assert m.stop(queued=False) == [DONE]


def test_work_beside_something_that_was_named_is_no_news_then_or_later(m):
    assert m.stop(work=(shell(is_endless=True),)) == [lingering("b")]
    m.begin(prompts=False)
    assert m.stop() == []
    m.step(work=(), status=Status.FREE)
    m.begin(prompts=False, is_routine=True)
    assert m.stop() == []


@pytest.mark.parametrize("sign", [{"queued": True}, {"status": Status.BUSY}])
def test_work_that_ends_with_a_sign_of_a_turn_was_not_killed(m, sign):
    m.stop(work=(shell(is_endless=True), shell("c", is_endless=True)), status=Status.FREE)
    m.step(work=(shell(is_endless=True),), **sign)
    m.begin(prompts=False)
    assert m.stop(queued=False) == [lingering("b", known={"b"})]


@pytest.mark.parametrize("rest", [IDLE, FINISHED, INTERRUPTED, FAILED])
def test_a_busy_spell_returns_to_where_it_came_from(rest):
    m = Driver()
    if rest is not IDLE:
        m.begin()
        ending = {FINISHED: Ending.ANSWERED, INTERRUPTED: Ending.INTERRUPTED, FAILED: Ending.FAILED}[rest]
        m.close(ending, status=Status.FREE)
    assert (m.step(status=Status.BUSY), m.where) == ([], (BUSY, None))
    assert (m.step(5000, status=Status.FREE), m.step(999), m.where) == ([], [], (BUSY, 1))
    assert (m.step(1), m.where) == ([], (rest, None))
    m.step(status=Status.BUSY)
    m.step(work=(shell(),))
    assert m.machine.phase is (HOLDING if rest in (IDLE, FINISHED) else BUSY)


def test_a_busy_spell_that_is_over_ends_with_the_client():
    m = Driver()
    m.step(status=Status.BUSY)
    assert (m.step(status=Status.FREE, exit=Exit.DIED), m.machine.phase) == ([], IDLE)


@pytest.mark.parametrize(("after_ms", "actions"), [(1999, [DONE]), (2000, [TAKE_DOWN])])
@pytest.mark.parametrize("waiting", [{"is_settled": False}, {"queued": True}, {"may_wake": True}])
def test_overtaking(m, waiting, after_ms, actions):
    m.stop(**waiting)
    assert (m.overtake(after_ms), m.where) == (actions, (TURN, None))
    assert m.stop(may_wake=False) == [DONE]


def test_a_stop_that_work_has_held_is_not_overtaken(m):
    m.stop(work=(shell(),))
    m.seen = m.seen._replace(work=())
    assert m.overtake(10) == [TAKE_DOWN]


def test_the_actions_of_one_step_come_in_order():
    for fault, ring in (("", DONE), ("cause", FAIL)):
        m = Driver()
        m.step(status=Status.ASKING)
        m.step(3000)
        assert m.stop(fault=fault, prompts=1, status=Status.FREE) == [ANSWERED, TAKE_DOWN, ring]


def test_clear_goes_to_idle_unless_the_new_session_has_stopped_already(m):
    assert (m.step(sessions=1, status=Status.FREE), m.where) == ([TAKE_DOWN], (IDLE, None))
    m.seen = m.seen._replace(sessions=2, turn=Turn(2), stop=Stop(1, 2, m.now, is_settled=True))
    assert m.step() == [TAKE_DOWN, DONE]
    assert (m.step(sessions=3), m.machine.phase) == ([TAKE_DOWN], FINISHED)


@pytest.mark.parametrize(
    ("work", "exit", "is_attended", "phase", "fault", "actions"),
    [
        (shell(), Exit.ENDED, False, FINISHED, "", [DONE]),
        (agent(), Exit.ENDED, False, FAILED, "cut short", [FAIL]),
        (shell(), Exit.DIED, False, FAILED, "died", [FAIL]),
        (shell(), Exit.ENDED, True, CLOSED, "", [TAKE_DOWN]),
        (shell(), Exit.MOVED, False, CLOSED, "", []),
    ],
)
@pytest.mark.parametrize("after_ms", [0, STALE])
def test_leaving_in_a_hold(m, work, exit, is_attended, phase, fault, actions, after_ms):
    m.stop(work=(work,))
    assert m.step(after_ms, exit=exit, is_attended=is_attended) == actions
    assert (m.machine.phase, m.machine.fault) == (phase, fault)


def test_a_closed_session_stays_closed(m):
    m.step(exit=Exit.MOVED)
    assert (m.step(exit=None, status=Status.BUSY), m.machine.phase) == ([], CLOSED)


def test_a_run_whose_subagent_its_exit_has_killed_was_cut_short(m):
    m.stop(work=(agent(),))
    assert m.step(work=(), queued=True, exit=Exit.ENDED, is_attended=False) == [FAIL]


def test_an_exit_while_nothing_holds_is_a_finish(m):
    m.stop(may_wake=True)
    assert (m.step(exit=Exit.ENDED), m.machine.phase) == ([DONE], FINISHED)


def test_an_exit_at_rest_starts_no_hold(m):
    m.stop()
    assert (m.step(exit=Exit.DIED, queued=True), m.machine.phase) == ([], FINISHED)


def test_a_spell_rings_at_its_delay_and_outlasts_a_stop(m):
    assert (m.step(50, status=Status.ASKING), m.where, m.machine.dialog.since_ms) == (
        [],
        (TURN, 3000),
        T0 + 50,
    )
    assert (m.machine.dialog.is_pending, m.step(2999), m.step(1), m.machine.dialog.is_pending) == (
        True,
        [],
        [INPUT],
        False,
    )
    assert (m.stop(5000, work=(agent(),), writes=1), m.machine.state) == ([], "needs_input")
    assert m.step(status=Status.BUSY) == [ANSWERED]


def test_a_spell_that_ends_in_time_leaves_nothing(m):
    m.step(status=Status.ASKING)
    assert (m.step(10, status=Status.BUSY), m.where) == ([], (TURN, None))
    assert (m.ask(Call.REMINDER, 1999), m.ask(Call.REMINDER, 1)) == ([], [INPUT])


@pytest.mark.parametrize(("age_ms", "actions"), [(599_999, [INPUT]), (600_000, [])])
def test_a_reminder_goes_stale(m, age_ms, actions):
    assert m.ask(Call.REMINDER, age_ms=age_ms) == actions


@pytest.mark.parametrize("call", [Call.REQUEST, Call.NUDGE])
def test_a_hook_alone_is_no_dialog_where_the_client_shows_its_status(m, call):
    assert (m.ask(call), m.step(60_000), m.where) == ([], [], (TURN, None))


@pytest.mark.parametrize("end", ["a write", "a stop", "a status"])
def test_a_dialog_that_no_status_shows_ends_when_the_work_goes_on(m, end):
    m.stop(work=(agent(),))
    assert (m.ask(Call.REMINDER), m.machine.dialog.since_ms, m.step(1999, writes=1), m.step(1)) == (
        [INPUT],
        T0,
        [],
        [],
    )
    assert m.ask(Call.REMINDER) == []
    ends = {
        "a write": lambda: m.step(writes=2),
        "a stop": m.stop,
        "a status": lambda: m.step(status=Status.BUSY),
    }
    assert (ends[end](), m.step(60_000)) == ([ANSWERED], [])


def test_with_no_status_the_first_stop_ends_a_dialog_and_its_reminder_is_ignored(m):
    m.step(status=Status.NONE)
    assert (m.ask(Call.REQUEST), m.stop(work=(agent(),))) == ([INPUT], [ANSWERED])
    assert (m.ask(Call.REMINDER, 9999), m.ask(Call.REMINDER, 1)) == ([], [INPUT])


def test_no_dialog_opens_as_the_client_leaves(m):
    m.step(status=Status.ASKING)
    assert (m.step(3000, exit=Exit.MOVED), m.machine.is_at_rest) == ([], True)


def test_a_new_machine_owes_no_alert():
    m = Driver()
    m.begin(prompts=False, is_routine=True)
    assert m.stop() == []


def test_a_stop_that_is_overtaken_at_once_is_no_finish_while_work_holds(m):
    m.stop(is_settled=False, work=(shell(),))
    assert m.overtake(10) == [TAKE_DOWN]


def test_work_that_no_alert_has_named_ends_without_news(m):
    m.stop(work=(shell(is_endless=True),), status=Status.FREE)
    m.step(work=(shell(is_endless=True), shell("c", is_endless=True)))
    m.begin(prompts=False)
    assert m.stop(work=(shell(is_endless=True),)) == []


@pytest.mark.parametrize("sign", [{"queued": True, "status": Status.FREE}, {"queued": False}])
def test_after_an_interrupt_work_that_ends_with_a_sign_of_a_turn_is_news(m, sign):
    m.close(Ending.INTERRUPTED, work=(shell(is_endless=True), shell("c")))
    m.step(work=(shell(is_endless=True),), **sign)
    m.begin(prompts=False)
    assert m.stop(queued=False) == [lingering("b")]
