//! What one transcript record means. A field counts only where it sits in the record's own structure.

use crate::json::{Shape, Value, members};
use crate::ledger::{Cause, Kind};
use crate::notice::{
    FINISHED, Notice, between, is_notice, opening_of, partition, teammate_messages, text_of,
};
use crate::strings::Text;
use crate::time::time_ms;

/// Queue keys of items that are not about a task.
pub(crate) const PROMPT: &str = "prompt";
pub(crate) const INERT: &str = "inert";
/// A hook's notice, or a subscription's.
pub(crate) const NUDGE: &str = "nudge";
const IDLE_NOTICE: &str = "[Cross-session idle notice]";
/// ScheduleWakeup's result has no id.
pub(crate) const WAKEUP: &str = "wakeup";
/// Clients mark their own notices with `origin` from this version on.
const ORIGIN_SINCE: [u32; 3] = [2, 1, 101];

/// `call` is the id of the tool call that began the work.
pub enum Event {
    Launch { task: Text, kind: Kind, call: Text, description: Text },
    Schedule { task: Text, call: Text, description: Text, due_ms: i64, recurring: bool },
    Subscribe { peer: Text, call: Text },
    Release(Text),
    Resume { task: Text, call: Text },
    End(Text),
    Notify(Notice),
    Unpark,
    Fire(Text),
    Spawn { name: Text, call: Text, agent_id: Text, team: Text },
    Wake(Text),
    Speak(Text),
    Rest { name: Text, idle_ms: i64, woken: Text },
    Dismiss(Text),
    Recall(Text),
    Disband,
    Enqueue(Text),
    Command,
    Dequeue,
    Remove(Option<Text>),
    Deliver { notice: Notice, starts_turn: bool },
    Absorb { by_person: bool },
    Prompt(Cause),
    Ask,
    Slash,
    Local { is_output: bool },
    Nudge,
    Inject { starts_turn: bool },
    Refuse(Text),
    Begin(Cause),
    Move(Text),
    Block,
    Deny { by_person: bool },
    Interrupt,
    Halt(Text),
    Summary { has_context: bool, prevented: bool },
    Finish,
}

members!(Record {
    b"type" => kind: Value,
    b"timestamp" => timestamp: Value,
    b"isSidechain" => is_sidechain: Value,
    b"message" => message: Message,
    b"version" => version: Value,
    b"toolUseResult" => result: ToolResult,
    b"content" => content: Value,
    b"operation" => operation: Value,
    b"origin" => origin: Value,
    b"permissionMode" => permission_mode: Value,
    b"subtype" => subtype: Value,
    b"attachment" => attachment: Value,
    b"isMeta" => is_meta: Value,
    b"isCompactSummary" => is_compact_summary: Value,
    b"turnCompanion" => turn_companion: Value,
    b"queueTranscriptOnly" => queue_transcript_only: Value,
    b"scheduledTaskId" => scheduled_task_id: Value,
    b"stoppedTaskId" => stopped_task_id: Value,
    b"reason" => reason: Value,
    b"hookAdditionalContext" => context: Value,
    b"preventedContinuation" => prevented: Value,
    b"taskId" => task_id: Value,
    b"turnOrigin" => turn_origin: Value,
    b"toolDenialKind" => denial: Value,
    b"toolDenialBeforeRun" => denied_before_run: Value,
    b"toolDenialByPerson" => denied_by_person: Value,
    b"toolCallEnded" => call_ended: Value,
    b"entrypoint" => entrypoint: Value,
    b"launchedAgentId" => launched_agent: Value,
    b"preventContinuation" => refused: Value,
    b"promptSubmitEnding" => refusal: Value,
    b"continuedInSessionId" => continued_in: Value,
});

members!(Message { b"role" => role: Value, b"content" => content: Value });

members!(ToolResult {
    b"backgroundTaskId" => shell: Value,
    b"status" => status: Value,
    b"agentId" => agent: Value,
    b"description" => description: Value,
    b"taskId" => task: Value,
    b"taskType" => task_type: Value,
    b"summary" => summary: Value,
    b"name" => name: Value,
    b"timeoutMs" => timeout_ms: Value,
    b"scheduledFor" => scheduled_for: Value,
    b"humanSchedule" => schedule: Value,
    b"id" => id: Value,
    b"nextFireAt" => next_fire_at: Value,
    b"recurring" => recurring: Value,
    b"success" => success: Value,
    b"message" => message: Value,
    b"resumedAgentId" => resumed: Value,
    b"recipients" => recipients: Value,
    b"routing" => routing: Value,
    b"target" => target: Value,
    b"team_name" => team: Value,
    b"task_id" => stopped: Value,
    b"task_type" => stopped_type: Value,
    b"command" => stopped_label: Value,
    b"shell_id" => killed: Value,
    b"shellId" => polled_shell: Value,
    b"task" => polled: Value,
    b"background" => background: Value,
    b"commandName" => skill: Value,
    b"is_splitpane" => in_pane: Value,
    b"display" => display: Value,
});

/// Appends the events of a line and returns its time, or 0 if it has none.
pub fn events_of(line: &[u8], events: &mut Vec<Event>) -> i64 {
    let mut record = Record::default();
    let Some(record) = record.parse(line) else { return 0 };
    let Message { role, content, .. } = record.message;
    if record.is_sidechain.is_true() || role.is("assistant") {
        return 0;
    }
    if record.attachment.exists() {
        events.extend(record.kind.is("attachment").then(|| attachment(record.attachment)).flatten());
    } else if record.kind.is("user") && record.result.whole.exists() {
        tool_result(record, events);
    } else if record.kind.is("user") {
        input(record, content, events);
    } else if record.kind.is("queue-operation") {
        queue_operation(record, events);
    } else if record.kind.is("system") {
        system(record, events);
    } else if record.kind.is("continued-in") {
        events.push(Event::Move(record.continued_in.text()));
    }
    time_ms(record.timestamp.inside())
}

fn filled(value: Value) -> Option<Text> {
    Some(value.text()).filter(|text| !text.is_empty())
}

pub fn is_finished(status: Value) -> bool {
    FINISHED.iter().any(|word| status.is(word))
}

/// The `tool_use_id` of the first tool result in `content`, if there is one.
fn result_block(content: Value) -> Option<Value> {
    let mut blocks = content.items().map(|block| block.pick(["tool_use_id", "type"]));
    blocks.find(|[call, kind]| call.exists() || kind.is("tool_result")).map(|[call, _]| call)
}

fn tool_result(record: &Record, events: &mut Vec<Event>) {
    let result = &record.result;
    let call = || result_block(record.message.content).unwrap_or_default().text();
    if record.denied_before_run.is_true() && record.denial.is("user-rejected") {
        // Whoever interrupts, the calls that were still to run are rejected too, with `toolCallEnded`.
        // Only a terminal marks the person's refusal. One that an editor passes on looks like a hook's.
        let deny =
            Event::Deny { by_person: record.denied_by_person.is_true() || !record.entrypoint.is("cli") };
        events.extend((!record.call_ended.exists()).then_some(deny));
    } else if result.whole.is_array() {
        let text = text_of(result.whole).text();
        let task = between(&text, "moved to the background as task ", ' ');
        if text.starts_with("MCP tool \"") && !task.is_empty() {
            let description = between(&text, "\"", '"').into();
            events.push(Event::Launch { task: task.into(), kind: Kind::Other, call: call(), description });
        }
    } else if let Some(event) = start(result, call) {
        events.push(event);
    } else if result.success.is_true() {
        message_sent(result, call, events);
    } else if result.stopped_type.is("in_process_teammate") && result.stopped.exists() {
        events.push(Event::Recall(result.stopped_label.text())); // its task id is one that no other record has
    } else if let Some(task) = end(result) {
        events.push(Event::End(task));
    } else if let Some(task) = filled(result.id).filter(|_| result.whole.member_count() == 1) {
        events.push(Event::End(task)); // CronDelete
    }
}

fn start(result: &ToolResult, call: impl Fn() -> Text) -> Option<Event> {
    let launch =
        |task, kind, label: Value| Event::Launch { task, kind, call: call(), description: label.text() };
    let launched = result.status.is("async_launched");
    Some(if let Some(task) = filled(result.shell) {
        launch(task, Kind::Shell, Value::default())
    } else if launched && let Some(task) = filled(result.agent) {
        launch(task, Kind::Subagent, result.description)
    } else if launched && let Some(task) = filled(result.task) {
        let is_workflow = result.task_type.inside().is_empty() || result.task_type.is("local_workflow");
        launch(task, if is_workflow { Kind::Workflow } else { Kind::Other }, result.summary)
    } else if result.status.is("forked")
        && result.background.is_true()
        && let Some(task) = filled(result.agent)
    {
        let description = Text::from("/") + &result.skill.text();
        Event::Launch { task, kind: Kind::Subagent, call: call(), description }
    } else if result.status.is("teammate_spawned")
        && let Some(name) = filled(result.name)
    {
        let team = if result.in_pane.is_true() { result.team.text() } else { Text::default() };
        Event::Spawn { name, call: call(), agent_id: result.agent.text(), team }
    } else if result.timeout_ms.exists()
        && let Some(task) = filled(result.task)
    {
        launch(task, Kind::Monitor, Value::default())
    } else if result.scheduled_for.exists() {
        let due_ms = result.scheduled_for.whole_number();
        Event::Schedule {
            task: WAKEUP.into(),
            call: call(),
            description: Text::default(),
            due_ms,
            recurring: false,
        }
    } else if result.schedule.exists() {
        Event::Schedule {
            task: filled(result.id)?,
            call: call(),
            description: result.schedule.text(),
            due_ms: result.next_fire_at.whole_number(),
            recurring: result.recurring.is_true(),
        }
    } else {
        return None;
    })
}

/// The task that TaskStop or KillBash stopped, or that BashOutput or TaskOutput found finished.
fn end(result: &ToolResult) -> Option<Text> {
    let [polled, polled_status] = result.polled.pick(["task_id", "status"]);
    (filled(result.stopped).filter(|_| result.stopped_type.exists()))
        .or_else(|| filled(result.killed))
        .or_else(|| filled(result.polled_shell).filter(|_| is_finished(result.status)))
        .or_else(|| filled(polled).filter(|_| is_finished(polled_status)))
}

fn message_sent(result: &ToolResult, call: impl Fn() -> Text, events: &mut Vec<Event>) {
    // A line above the last quotes the message, if one was sent.
    let display = result.display.text();
    let shown = display.rsplit('\n').next().and_then(|line| line.strip_prefix("You will be told here when "));
    if let Some(peer) = shown.map(|rest| partition(rest, " is next idle").0).filter(|peer| !peer.is_empty()) {
        return events.push(Event::Subscribe { peer: peer.into(), call: call() });
    }
    let message = result.message.text();
    let in_prose = message.starts_with("Agent \"")
        && message.contains("resumed")
        && message.contains("in the background");
    let named = Some(between(&message, "\"", '"')).filter(|name| in_prose && !name.is_empty());
    if let Some(task) = filled(result.resumed).or(named.map(Text::from)) {
        events.push(Event::Resume { task, call: call() });
    } else if result.recipients.is_array() {
        events.extend(result.recipients.items().map(|name| Event::Wake(name.text())));
    } else if let Some(name) = filled(result.routing.get("target")).or_else(|| filled(result.target)) {
        events.push(Event::Wake(name.strip_prefix('@').unwrap_or(&name).into()));
    } else if let Some(task) = filled(result.killed) {
        events.push(Event::End(task));
    } else if result.team.exists() {
        events.push(Event::Disband);
    }
}

/// A user record that is no tool result: a prompt, or what the client put in a prompt's place.
fn input(record: &Record, content: Value, events: &mut Vec<Event>) {
    if !(content.is_string() || content.is_array()) || result_block(content).is_some() {
        return;
    }
    if record.is_compact_summary.is_true() || record.turn_companion.is_true() {
        return;
    }
    let whole = text_of(content);
    let text = opening_of(whole);
    if text.starts_with("<bash-input>") {
        return events.push(Event::Ask);
    }
    if ["<command-name>", "<local-command-", "<bash-"].iter().any(|tag| text.starts_with(tag)) {
        // A command's output starts a turn after `/goal`, and mostly after `!`.
        let event = if text.starts_with("<bash-") { Event::Begin } else { Event::Prompt };
        return events.extend(record.turn_origin.is("human").then_some(event(Cause::Prompt)));
    }
    let origin = record.origin.get("kind");
    if origin.is("human") {
        events.push(Event::Prompt(Cause::Prompt));
        return events.extend(text.starts_with('/').then_some(Event::Slash));
    }
    let has_origin = !origin.inside().is_empty();
    let typed = !has_origin && record.permission_mode.exists();
    let event = if is_notice(&text) && !(typed && marks_origin(record.version)) {
        // A resumed session is told of the tasks that died with its last client, and is asked for no reply.
        let starts_turn = !record.queue_transcript_only.is_true();
        Notice::parse(&text).map_or(Event::Nudge, |notice| Event::Deliver { notice, starts_turn })
    } else if let messages = if typed { Vec::new() } else { teammate_messages(whole) }
        && !messages.is_empty()
    {
        events.extend(messages);
        Event::Begin(Cause::Teammate)
    } else if origin.is("peer") {
        Event::Prompt(Cause::Prompt) // another session or a tool asks for work, as a person would
    } else if record.is_meta.is_true() {
        if text.starts_with(IDLE_NOTICE) {
            Event::Nudge
        } else if text.starts_with("Stop hook feedback") {
            Event::Block
        } else {
            Event::Inject { starts_turn: origin.is("auto-continuation") || record.turn_origin.exists() }
        }
    } else if text.starts_with("[Request interrupted") {
        Event::Interrupt
    } else if record.scheduled_task_id.exists() {
        Event::Prompt(Cause::Schedule)
    } else if origin.is("task-notification") {
        Event::Prompt(Cause::Notice)
    } else {
        Event::Prompt(if has_origin { Cause::Other } else { Cause::Prompt })
    };
    events.push(event);
}

fn marks_origin(version: Value) -> bool {
    let plain = |part: &str| part.len() < 9 && part.bytes().all(|byte| byte.is_ascii_digit());
    let number = |part: &str| if plain(part) { part.parse().unwrap_or(0) } else { 0 };
    version.text().split('.').take(3).map(number).ge(ORIGIN_SINCE)
}

fn queue_operation(record: &Record, events: &mut Vec<Event>) {
    if record.operation.is("dequeue") {
        return events.push(Event::Dequeue);
    }
    let text = opening_of(text_of(record.content));
    let notice = Notice::parse(&text);
    let key = match &notice {
        Some(notice) => notice.queue_key(),
        None if is_notice(&text) || text.starts_with(IDLE_NOTICE) => NUDGE.into(),
        None if text.starts_with('/') || text.starts_with("{\"task_id\"") => INERT.into(),
        None => PROMPT.into(),
    };
    if record.operation.is("enqueue") {
        events.extend(notice.map(Event::Notify).or(text.starts_with('/').then_some(Event::Command)));
        // A shell that a person killed wakes nobody: its notice waits for the next prompt.
        events.extend((!record.stopped_task_id.exists()).then_some(Event::Enqueue(key)));
    } else if record.operation.is("remove") || record.operation.is("popAll") {
        events.push(Event::Remove(record.content.exists().then_some(key)));
        events.extend(record.reason.is("delivered_to_agent").then_some(Event::Unpark));
    }
}

fn system(record: &Record, events: &mut Vec<Event>) {
    match record.subtype.inside() {
        b"stop_hook_summary" => events.push(Event::Summary {
            has_context: record.context.items().next().is_some(),
            prevented: record.prevented.is_true(),
        }),
        b"turn_duration" => events.push(Event::Finish),
        b"informational" => information(record, events),
        b"local_command" => local_command(record, events),
        b"scheduled_task_fire" => events.push(Event::Fire(record.task_id.text())),
        _ => (),
    }
}

fn typed_launch(task: Text, description: Text) -> Event {
    Event::Launch { task, kind: Kind::Subagent, call: Text::default(), description }
}

/// A line that the client shows to the person.
fn information(record: &Record, events: &mut Vec<Event>) {
    let text = record.content.text();
    let peer =
        [" is idle", " exited ", " is not holding "].iter().fold(&*text, |rest, end| partition(rest, end).0);
    if let Some(task) = filled(record.launched_agent) {
        events.extend([Event::Ask, typed_launch(task, partition(&text, ": ").1.into())]); // /subtask
    } else if record.refused.is_true() {
        events.push(Event::Refuse(filled(record.refusal.get("ending").get("reason")).unwrap_or(text)));
    } else if peer != text {
        events.push(Event::Release(peer.into()));
    }
}

/// A slash command that the client ran by itself, or its output.
fn local_command(record: &Record, events: &mut Vec<Event>) {
    let text = record.content.text();
    events.push(Event::Local { is_output: text.starts_with("<local-command-") });
    let launch = partition(&text, "</local-command-stdout>\n<forked-skill-launch>").1;
    let task = between(launch, "\"agentId\":\"", '"');
    if !task.is_empty() {
        events.push(typed_launch(task.into(), Text::from("/") + between(launch, "\"skillName\":\"", '"')));
    }
}

/// Input that the client handed to a turn in progress, or word that the turn was stopped.
fn attachment(attachment: Value) -> Option<Event> {
    let [kind, mode, prompt, origin, is_meta] =
        attachment.pick(["type", "commandMode", "prompt", "origin", "isMeta"]);
    if kind.is("hook_stopped_continuation") && !attachment.get("hookEvent").is("Stop") {
        return Some(Event::Halt(attachment.get("message").text()));
    }
    if kind.is("goal_status") && attachment.get("failed").is_true() {
        return Some(Event::Halt(attachment.get("reason").text()));
    }
    if !kind.is("queued_command") {
        return None;
    }
    if mode.is("prompt") {
        let origin = origin.get("kind");
        let by_person = (origin.inside().is_empty() || origin.is("human")) && !is_meta.is_true();
        return Some(Event::Absorb { by_person });
    }
    Notice::parse(&opening_of(text_of(prompt))).map(|notice| Event::Deliver { notice, starts_turn: false })
}

/// The description and command of the tool call `call`, if this line makes it.
pub fn call_input(line: &[u8], call: &str) -> Option<[Text; 2]> {
    let mut blocks = Record::default()
        .parse(line)?
        .message
        .content
        .items()
        .map(|block| block.pick(["type", "id", "input"]));
    let [.., input] = blocks.find(|[kind, id, _]| kind.is("tool_use") && id.text() == call)?;
    Some(input.pick(["description", "command"]).map(Value::text))
}
