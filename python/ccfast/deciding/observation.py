"""What the machine is told, and what it answers. Times are milliseconds on a monotonic clock."""

from enum import Enum, auto
from typing import Literal, NamedTuple

NEVER = 2**62


class Status(Enum):
    """What the client says of itself."""

    NONE = auto()  # it shows no status
    UNCLEAR = auto()  # it says busy, but the cause may be only a shell or an idle teammate
    BUSY = auto()
    FREE = auto()  # no turn or subagent runs
    ASKING = auto()  # a permission request or a question is on screen
    PANEL = auto()  # some other dialog is open, which stops the queue


class Ending(Enum):
    UNKNOWN = auto()
    ANSWERED = auto()
    INTERRUPTED = auto()
    VOID = auto()  # it was only a local command
    FAILED = auto()


class Exit(Enum):
    ENDED = auto()  # the client closed the session
    DIED = auto()
    MOVED = auto()  # another process goes on with the session


class Call(Enum):
    """How a hook reports a dialog."""

    REQUEST = auto()  # as it opens, when another hook may still answer it
    REMINDER = auto()  # after nobody has answered for some seconds
    NUDGE = auto()  # `agent_needs_input`, which may be about another session


class Turn(NamedTuple):
    """The main agent's latest turn.

    Attributes:
        number: Goes up with each turn, from 0 before the first.
        is_open: No record of its end has been written. `ending` may be known all the same.
        is_asked: A person or a peer began it.
        is_routine: A monitor, a schedule or a task that the person killed began it.
        is_kill: A task that the person killed began it.
        is_history: It gets no alert: it ended before watching began, or may not have been a turn at all.
        fault: With `FAILED`, the same for two turns that failed of the same cause.
    """

    number: int = 0
    is_open: bool = False
    ending: Ending = Ending.UNKNOWN
    fault: str = ""
    is_asked: bool = True
    is_routine: bool = False
    is_kill: bool = False
    is_history: bool = False
    started_ms: int = 0
    ended_ms: int = 0


class Stop(NamedTuple):
    """The latest Stop or StopFailure.

    Attributes:
        turn: The number of the turn that it ended.
        is_settled: All its hooks have finished.
        is_overtaken: A prompt that was given after it has begun a turn, or has had its own Stop.
    """

    number: int
    turn: int
    at_ms: int
    fault: str = ""
    is_settled: bool = False
    is_overtaken: bool = False


class Ask(NamedTuple):
    """The latest hook that reported a dialog."""

    number: int
    call: Call
    at_ms: int


class Work(NamedTuple):
    """Something outstanding.

    Attributes:
        key: The same for a monitor that is armed again, and for each tick of a loop.
        launch: Differs if the same id is started again.
        will_end: It is a subagent or the like, and not something that may run for good.
        is_listening: It looks like a server, which is only a guess.
        denial_ms: Set if other evidence, such as an idle client, says that the work is over. It counts as
            dead once that evidence has lasted this long.
        parent: The key of the subagent that started it.
    """

    id: str
    key: str
    launch: int = 0
    will_end: bool = False
    is_endless: bool = False
    is_listening: bool = False
    denial_ms: int | None = None
    parent: str = ""
    started_ms: int | None = None
    due_ms: int | None = None


class Observation(NamedTuple):
    """One client at one moment. Each count goes up when what it counts happens again.

    Attributes:
        spell: Counts changes of status, the last of which was at `status_ms`.
        prompts: Counts prompts from a person or a peer.
        sessions: Counts `/clear` and `/resume`.
        writes: Counts changes of the transcript.
        queued: Input is about to start a turn.
        may_wake: A turn may start with no sign beforehand, as after a teammate's or a hook's last step.
        ready_ms: Until then a new client may yet take up the prompt or the work that it was started with.
        is_behind: `stop` is old: a later Stop or session is waiting to be handled, and the other fields
            already describe the time after that.
    """

    now_ms: int
    status: Status = Status.NONE
    spell: int = 0
    status_ms: int = 0
    prompts: int = 0
    sessions: int = 0
    writes: int = 0
    turn: Turn = Turn()
    stop: Stop | None = None
    ask: Ask | None = None
    work: tuple[Work, ...] = ()
    queued: bool = False
    may_wake: bool = False
    is_behind: bool = False
    ready_ms: int = 0
    is_attended: bool = True
    exit: Exit | None = None


class Scope(Enum):
    """Which shells, monitors, wake-ups and subscriptions are waited for."""

    PROMPT = auto()  # those of the last prompt: alerts and `send --wait`
    SESSION = auto()  # older ones too: `wait`
    TURN = auto()  # none: `wait --turn`


class Rules(NamedTuple):
    linger_ms: int = 1_200_000
    stale_ms: int = 10_800_000
    input_delay_ms: int = 3000
    scope: Scope = Scope.PROMPT


class Ring(NamedTuple):
    """`known` are the ids in `running` that an earlier alert has named."""

    kind: Literal["done", "lingering", "failed", "input"]
    running: tuple[str, ...] = ()
    known: frozenset[str] = frozenset()


class Withdraw(NamedTuple):
    """Takes down the `input` alert, or one of the other kinds."""

    is_input: bool


Action = Ring | Withdraw
