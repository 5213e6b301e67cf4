"""What one transcript record means. This file is the specification that native/src/records.rs follows.

A field counts only where it sits in the record's own structure. An event is `(name, *arguments)`, and
names the method of `Ledger` that applies it.
"""

from datetime import datetime
from typing import Any

Record = dict[str, Any]
Event = tuple[Any, ...]

MAX_TEXT_CHARS = 1000
OPENING_CHARS = 8192
MAX_TIME_MS = 2**53
FINISHED = ("completed", "failed", "killed", "stopped", "cancelled")
# Queue keys of items that are not about a task. NUDGE is a hook's notice, or a subscription's.
PROMPT, INERT, NUDGE = "prompt", "inert", "nudge"
# Clients mark their own notices with `origin` from this version on.
ORIGIN_SINCE = (2, 1, 101)
NOTICE_TAGS = ("<task-notification>", "<agent-notification>")
IDLE_NOTICE = "[Cross-session idle notice]"
SUBSCRIBED = "You will be told here when "
TEAMMATE_TAG = '<teammate-message teammate_id="'
LOCAL_TAGS = ("<command-name>", "<local-command-", "<bash-")
SPACE = " \t\r\n"


def clean(value: object) -> str:
    """A string fit to keep: bounded and without lone surrogates. Anything else reads as empty."""
    if type(value) is not str:
        return ""
    value = value[:MAX_TEXT_CHARS]
    return value if value.isascii() else "".join("\ufffd" if "\ud800" <= c <= "\udfff" else c for c in value)


def members(value: object) -> Record:
    return value if type(value) is dict else {}


def whole_number(value: Any) -> int:
    return int(value) if type(value) in (int, float) and 0 < value < MAX_TIME_MS else 0


def time_ms(stamp: object) -> int:
    """An RFC 3339 time as epoch milliseconds, or 0."""
    if type(stamp) is not str or stamp[4:17:3] != "--T::" or stamp[11:13] > "23" or not stamp.isascii():
        return 0
    if not (stamp[19::4] == ".Z" and len(stamp) == 24 and stamp[20:23].isdigit()):  # as clients write it
        zone = "Z" if stamp[-1] == "Z" else stamp[-6:]
        fraction = stamp[19 : -len(zone)]
        is_zone = zone == "Z" or (zone[0] in "+-" and zone[3] == ":" and zone[4] < "6")
        is_fraction = not fraction or (fraction[0] == "." and fraction[1:].isdigit())
        if not (is_zone and is_fraction and len(stamp) >= 19 + len(zone)):
            return 0
        stamp = stamp[:19] + fraction[:4] + zone
    try:
        at_ms: int = round(datetime.fromisoformat(stamp).timestamp() * 1000)
    except ValueError:
        return 0
    return at_ms if at_ms > 0 else 0


def between(text: str, opening: str, closing: str) -> str:
    return text.partition(opening)[2].partition(closing)[0]


def text_of(content: object) -> str:
    """Message content as text: the string itself, or the first text block of a list."""
    if type(content) is list:
        content = next((b.get("text") for b in content if members(b).get("type") == "text"), "")
    return content if type(content) is str else ""


def opening_of(content: object) -> str:
    """Enough of the content to tell what it is."""
    return text_of(content)[:OPENING_CHARS].lstrip(SPACE)


def notice_of(text: str) -> tuple[str, str, str] | None:
    """A notice's task id, what became of the task (`ended`, `parked` or `event`), and its turn's cause."""
    if not text.startswith(NOTICE_TAGS):
        return None
    # Old clients do not escape an agent's result, and any client leaves commands in the summary as they are.
    head, _, rest = text.partition("<result>")[0].partition("<summary>")
    task = clean(between(head, "<task-id>", "<") or between(head, "<agent-id>", "<"))
    if not task:
        return None
    if between(head, "<status>", "<") in FINISHED:
        fate = "parked" if "is waiting on its own background work</summary>" in rest else "ended"
        by_person = rest.partition("</summary>")[0].endswith(("stopped by user", "stopped by the user"))
        return task, fate, "kill" if by_person else "notice"
    expired = between(rest, "<event>", "<").startswith(("[Monitor expired", "[Monitor timed out"))
    return task, "ended" if expired else "event", "event"


def events_of(record: Record) -> list[Event]:
    kind = record.get("type")
    if record.get("isSidechain") is True or members(record.get("message")).get("role") == "assistant":
        return []
    if "attachment" in record:
        return _attachment(members(record["attachment"])) if kind == "attachment" else []
    if kind == "user":
        return _tool_result(record) if "toolUseResult" in record else _input(record)
    if kind == "queue-operation":
        return _queue_operation(record)
    if kind == "continued-in":
        return [("move", clean(record.get("continuedInSessionId")))]
    return _system(record) if kind == "system" else []


def _result_block(record: Record) -> Record | None:
    content = members(record.get("message")).get("content")
    blocks = content if type(content) is list else []
    for block in map(members, blocks):
        if "tool_use_id" in block or block.get("type") == "tool_result":
            return block
    return None


def _tool_result(record: Record) -> list[Event]:
    result = members(record["toolUseResult"])
    get = result.get

    def call() -> str:
        return clean((_result_block(record) or {}).get("tool_use_id"))

    if record.get("toolDenialBeforeRun") is True and record.get("toolDenialKind") == "user-rejected":
        # Whoever interrupts, the calls that were still to run are rejected too, with `toolCallEnded`.
        # Only a terminal marks the person's refusal. One that an editor passes on looks like a hook's.
        by_person = record.get("toolDenialByPerson") is True or record.get("entrypoint") != "cli"
        return [] if "toolCallEnded" in record else [("deny", by_person)]
    if type(record["toolUseResult"]) is list:
        text = clean(text_of(record["toolUseResult"]))
        task = between(text, "moved to the background as task ", " ") if text.startswith('MCP tool "') else ""
        return [("launch", task, "other", call(), between(text, '"', '"'))] if task else []
    if task := clean(get("backgroundTaskId")):
        return [("launch", task, "shell", call(), "")]
    status = get("status")
    if status == "async_launched" and (task := clean(get("agentId"))):
        return [("launch", task, "subagent", call(), clean(get("description")))]
    if status == "async_launched" and (task := clean(get("taskId"))):
        kind = "workflow" if clean(get("taskType")) in ("", "local_workflow") else "other"
        return [("launch", task, kind, call(), clean(get("summary")))]
    if status == "forked" and get("background") is True and (task := clean(get("agentId"))):
        return [("launch", task, "subagent", call(), "/" + clean(get("commandName")))]
    if status == "teammate_spawned" and (name := clean(get("name"))):
        team = clean(get("team_name")) if get("is_splitpane") is True else ""
        return [("spawn", name, call(), clean(get("agentId")), team)]
    if "timeoutMs" in result and (task := clean(get("taskId"))):
        return [("launch", task, "monitor", call(), "")]
    if "scheduledFor" in result:
        return [("schedule", "wakeup", call(), "", whole_number(get("scheduledFor")), False)]
    if "humanSchedule" in result and (task := clean(get("id"))):
        due, recurring = whole_number(get("nextFireAt")), get("recurring") is True
        return [("schedule", task, call(), clean(get("humanSchedule")), due, recurring)]
    if get("success") is True:
        return _message_sent(result, call())
    if get("task_type") == "in_process_teammate" and "task_id" in result:
        return [("recall", clean(get("command")))]  # its task id is one that no other record has
    polled = members(get("task"))
    task = (
        (clean(get("task_id")) if "task_type" in result else "")  # TaskStop
        or clean(get("shell_id"))  # KillBash
        or (clean(get("id")) if len(result) == 1 else "")  # CronDelete
        or (clean(get("shellId")) if status in FINISHED else "")  # BashOutput
        or (clean(polled.get("task_id")) if polled.get("status") in FINISHED else "")  # TaskOutput
    )
    return [("end", task)] if task else []


def _message_sent(result: Record, call: str) -> list[Event]:
    get = result.get
    shown = clean(get("display")).rpartition("\n")[2]  # a line above it quotes the message, if one was sent
    if shown.startswith(SUBSCRIBED) and (peer := between(shown, SUBSCRIBED, " is next idle")):
        return [("subscribe", peer, call)]
    message = clean(get("message"))
    in_prose = message.startswith('Agent "') and "resumed" in message and "in the background" in message
    if agent := clean(get("resumedAgentId")) or (between(message, '"', '"') if in_prose else ""):
        return [("resume", agent, call)]
    if type(get("recipients")) is list:
        return [("wake", clean(name)) for name in result["recipients"]]
    if name := clean(members(get("routing")).get("target")) or clean(get("target")):
        return [("wake", name.removeprefix("@"))]
    if task := clean(get("shell_id")):
        return [("end", task)]
    return [("disband",)] if "team_name" in result else []


def _input(record: Record) -> list[Event]:
    """A user record that is no tool result: a prompt, or what the client put in a prompt's place."""
    content = members(record.get("message")).get("content")
    if type(content) not in (str, list) or _result_block(record) is not None:
        return []
    if record.get("isCompactSummary") is True or record.get("turnCompanion") is True:
        return []
    text = opening_of(content)
    origin = clean(members(record.get("origin")).get("kind"))
    if text.startswith("<bash-input>"):
        return [("ask",)]
    if text.startswith(LOCAL_TAGS):  # a command's output starts a turn after `/goal`, and mostly after `!`
        if record.get("turnOrigin") != "human":
            return []
        return [("begin", "prompt") if text.startswith("<bash-") else ("prompt", "prompt")]
    if origin == "human":
        return [("prompt", "prompt"), ("slash",)] if text.startswith("/") else [("prompt", "prompt")]
    typed = not origin and "permissionMode" in record
    if text.startswith(NOTICE_TAGS) and not (typed and version_of(record) >= ORIGIN_SINCE):
        # A resumed session is told of the tasks that died with its last client, and is asked for no reply.
        starts_turn = record.get("queueTranscriptOnly") is not True
        return [("deliver", *notice, starts_turn) if (notice := notice_of(text)) else ("nudge",)]
    if not typed and TEAMMATE_TAG in text_of(content):
        return [*_teammate_messages(text_of(content)), ("begin", "teammate")]
    if origin == "peer":  # another session or a tool asks for work, as a person would
        return [("prompt", "prompt")]
    if record.get("isMeta") is True:
        if text.startswith(IDLE_NOTICE):
            return [("nudge",)]
        if text.startswith("Stop hook feedback"):
            return [("block",)]
        return [("inject", origin == "auto-continuation" or "turnOrigin" in record)]
    if text.startswith("[Request interrupted"):
        return [("interrupt",)]
    if "scheduledTaskId" in record:
        return [("prompt", "schedule")]
    return [("prompt", "notice" if origin == "task-notification" else "other" if origin else "prompt")]


def version_of(record: Record) -> tuple[int, ...]:
    parts = clean(record.get("version")).split(".")[:3]
    return tuple(int(p) if p.isascii() and p.isdigit() and len(p) < 9 else 0 for p in parts)


def _teammate_messages(text: str) -> list[Event]:
    events: list[Event] = []
    for message in text.split(TEAMMATE_TAG)[1:]:
        name, body = clean(message.partition('"')[0]), message.partition(">\n")[2]
        kind = between(body, '{"type":"', '"') if body.startswith('{"type":"') else ""
        if kind == "idle_notification":
            woken = clean(between(body, '"summary":"[to ', "]"))
            events.append(("rest", name, time_ms(between(body, '"timestamp":"', '"')), woken))
        elif kind == "shutdown_approved":
            events.append(("dismiss", name))
        elif kind == "teammate_terminated":
            events.append(("dismiss", clean(between(body, '"message":"', " "))))
        else:
            events.append(("speak", name))
    return events


def _queue_operation(record: Record) -> list[Event]:
    operation = record.get("operation")
    if operation == "dequeue":
        return [("dequeue",)]
    if operation not in ("enqueue", "remove", "popAll"):
        return []
    text = opening_of(record.get("content"))
    notice = notice_of(text)
    if notice:
        key = f"{notice[0]} {notice[1]}"
    elif text.startswith((*NOTICE_TAGS, IDLE_NOTICE)):
        key = NUDGE
    else:
        key = INERT if text.startswith(("/", '{"task_id"')) else PROMPT
    if operation == "enqueue":
        # A shell that a person killed wakes nobody: its notice waits for the next prompt.
        queued = [] if "stoppedTaskId" in record else [("enqueue", key)]
        if notice:
            return [("notify", *notice[:2]), *queued]
        return [("command",), *queued] if text.startswith("/") else [*queued]
    removed = ("remove", key if "content" in record else "")
    return [removed, ("unpark",)] if record.get("reason") == "delivered_to_agent" else [removed]


def _system(record: Record) -> list[Event]:
    subtype = record.get("subtype")
    if subtype == "stop_hook_summary":
        context = record.get("hookAdditionalContext")
        return [
            ("summary", type(context) is list and bool(context), record.get("preventedContinuation") is True)
        ]
    if subtype == "turn_duration":
        return [("finish",)]
    if subtype == "informational":
        return _information(record)
    if subtype == "local_command":
        return _local_command(record)
    return [("fire", clean(record.get("taskId")))] if subtype == "scheduled_task_fire" else []


def _information(record: Record) -> list[Event]:
    """A line that the client shows to the person."""
    text = clean(record.get("content"))
    if task := clean(record.get("launchedAgentId")):  # /subtask
        return [("ask",), ("launch", task, "subagent", "", text.partition(": ")[2])]
    ending = members(members(record.get("promptSubmitEnding")).get("ending"))
    if record.get("preventContinuation") is True:
        return [("refuse", clean(ending.get("reason")) or text)]
    peer = text.partition(" is idle")[0].partition(" exited ")[0].partition(" is not holding ")[0]
    return [("release", peer)] if peer != text else []


def _local_command(record: Record) -> list[Event]:
    """A slash command that the client ran by itself, or its output."""
    text = clean(record.get("content"))
    events: list[Event] = [("local", text.startswith("<local-command-"))]
    launch = text.partition("</local-command-stdout>\n<forked-skill-launch>")[2]
    if task := between(launch, '"agentId":"', '"'):
        events.append(("launch", task, "subagent", "", "/" + between(launch, '"skillName":"', '"')))
    return events


def _attachment(attachment: Record) -> list[Event]:
    """Input that the client handed to a turn in progress, or word that the turn was stopped."""
    kind = attachment.get("type")
    if kind == "hook_stopped_continuation" and attachment.get("hookEvent") != "Stop":
        return [("halt", clean(attachment.get("message")))]
    if kind == "goal_status" and attachment.get("failed") is True:
        return [("halt", clean(attachment.get("reason")))]
    if kind != "queued_command":
        return []
    if attachment.get("commandMode") == "prompt":
        origin = clean(members(attachment.get("origin")).get("kind"))
        return [("absorb", origin in ("", "human") and attachment.get("isMeta") is not True)]
    notice = notice_of(opening_of(attachment.get("prompt")))
    return [("deliver", *notice, False)] if notice else []


def call_input(record: Record, call: str) -> tuple[str, str] | None:
    """The description and command of the tool call `call`, if this record makes it."""
    content = members(record.get("message")).get("content")
    for block in map(members, content if type(content) is list else []):
        if block.get("type") == "tool_use" and clean(block.get("id")) == call:
            given = members(block.get("input"))
            return clean(given.get("description")), clean(given.get("command"))
    return None
