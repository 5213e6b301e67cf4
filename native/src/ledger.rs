//! Folds events into what is outstanding. The serialised form is shared with the Python engine.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};

use crate::notice::{Fate, Notice};
use crate::records::{Event, INERT, NUDGE, PROMPT, WAKEUP};
use crate::strings::Text;

const MAX_ENDED: usize = 256;
const MAX_QUEUED: usize = 1024;
pub(crate) const QUEUE_LIFE_MS: i64 = 2500;
/// Records that the client makes in one step are stamped at most this far apart.
const MOMENT_MS: i64 = 1000;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Subagent,
    Shell,
    Monitor,
    Workflow,
    Teammate,
    Wakeup,
    Subscription,
    #[default]
    Other,
}

/// What began a turn.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Cause {
    Prompt,
    Notice,
    Kill,
    Event,
    Schedule,
    Teammate,
    #[default]
    Other,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Ending {
    /// The turn is open, or was answered.
    #[default]
    #[serde(rename = "")]
    None,
    Interrupted,
    Halted,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Task {
    pub kind: Kind,
    pub tool_use_id: Text,
    pub description: Text,
    pub command: Text,
    /// A teammate's, by which a notice names it.
    pub agent_id: Text,
    /// A teammate's, if it runs in a pane.
    pub team: Text,
    pub started_ms: i64,
    /// When a wake-up first fires, if known.
    pub due_ms: i64,
    /// When a teammate last showed that it had worked, with no word of who woke it.
    pub unasked_ms: i64,
    pub recurring: bool,
    /// An idle teammate, or a subagent that only waits for its own shell.
    pub resting: bool,
    /// Resumed while the notice of its previous run was still queued.
    pub owed: bool,
    /// Where the launch is, until the scan has looked back from there for the command.
    #[serde(skip)]
    pub unlabelled_at: Option<u64>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Ledger {
    pub tasks: BTreeMap<Text, Task>,
    pub teammates: BTreeMap<Text, Task>,
    /// The latest ends, oldest first. An end can be written before its launch, or twice.
    pub ended: VecDeque<(Text, i64)>,
    /// The client's queue. A dequeue, and an old client's remove, do not say which item they took, so they
    /// are only counted until a delivery names the item.
    pub queue: VecDeque<(Text, i64)>,
    pub dequeued: usize,
    pub removed: usize,
    pub dequeued_ms: i64,
    /// Items that have left `queue` by age while the client took nothing from it.
    pub overdue: usize,
    /// When a slash command was queued in this turn. Only some start a turn.
    pub command_ms: i64,
    pub turn_open: bool,
    /// A Stop hook has sent Claude back to work, and its summary is still to come.
    blocked: bool,
    /// A wake-up has fired, and its prompt is still to come.
    fired: bool,
    /// The turn's prompt is a slash command, which may need no turn after all.
    slashed: bool,
    pub cause: Cause,
    pub ending: Ending,
    pub reason: Text,
    pub continued_in: Text,
    /// When a hook, and the person, last refused a tool call.
    denied_ms: i64,
    rejected_ms: i64,
    /// The latest time that `admits` refused, and the earliest that it took.
    pub earlier_ms: i64,
    first_ms: i64,
    pub turns: u64,
    pub prompts: u64,
    events: u64,
    pub turn_started_ms: i64,
    pub turn_ended_ms: i64,
    pub summary_ms: i64,
    pub prompt_ms: i64,
    /// The time of the record being applied, or of the last one that had a time.
    pub at_ms: i64,
}

impl Ledger {
    /// Whether a record is the present client's. After its first turn all are, whatever their time.
    pub fn admits(&mut self, at_ms: i64, since_ms: i64) -> bool {
        let at_ms = if at_ms == 0 { self.at_ms } else { at_ms };
        if self.turns > 0 || at_ms == 0 {
            return true;
        }
        if at_ms < since_ms {
            (self.at_ms, self.earlier_ms) = (at_ms, self.earlier_ms.max(at_ms));
            return false;
        }
        self.first_ms = if self.first_ms == 0 { at_ms } else { self.first_ms.min(at_ms) };
        true
    }

    /// Whether the same records would have been admitted with this `since_ms`.
    pub fn suits(&self, since_ms: i64) -> bool {
        (self.earlier_ms == 0 || self.earlier_ms < since_ms) && !(1..since_ms).contains(&self.first_ms)
    }

    pub fn apply(&mut self, event: Event, at_ms: i64, offset: u64) {
        if at_ms != 0 {
            self.at_ms = at_ms;
        }
        self.events += 1;
        let now = self.at_ms;
        let new = |kind, tool_use_id, description| Task {
            kind,
            tool_use_id,
            description,
            started_ms: now,
            ..Task::default()
        };
        match event {
            Event::Launch { task, kind, call, description } => {
                if !self.tasks.contains_key(&task) && self.end_of(&task).is_none() {
                    let needs_label = matches!(kind, Kind::Shell | Kind::Monitor) && !call.is_empty();
                    let unlabelled_at = needs_label.then_some(offset);
                    self.tasks.insert(task, Task { unlabelled_at, ..new(kind, call, description) });
                }
            }
            Event::Schedule { task, due_ms: 0, .. } if task == WAKEUP => drop(self.tasks.remove(WAKEUP)),
            Event::Schedule { task, call, description, due_ms, recurring } => {
                self.tasks.insert(task, Task { due_ms, recurring, ..new(Kind::Wakeup, call, description) });
            }
            Event::Subscribe { peer, call } => {
                if self.restarts(&peer) {
                    self.tasks.insert(peer.clone(), new(Kind::Subscription, call, peer));
                }
            }
            Event::Release(peer) => {
                if self.restarts(&peer)
                    && self.tasks.get(&peer).is_none_or(|task| task.kind == Kind::Subscription)
                {
                    self.tasks.remove(&peer);
                    push_bounded(&mut self.ended, (peer, now), MAX_ENDED);
                }
            }
            Event::Resume { task, call } => self.resume(task, new(Kind::Subagent, call, Text::default())),
            Event::End(task) => self.end(task),
            Event::Notify(notice) => self.notify(notice),
            Event::Unpark => self.unpark(),
            Event::Fire(task) => self.fire(task),

            Event::Spawn { name, call, agent_id, team } => {
                let unlabelled_at = (!call.is_empty()).then_some(offset);
                let mate =
                    Task { agent_id, team, unlabelled_at, ..new(Kind::Teammate, call, Text::default()) };
                self.teammates.insert(name, mate);
            }
            Event::Wake(name) => self.teammate(&name, |mate| (mate.resting, mate.started_ms) = (false, now)),
            Event::Speak(name) => self.teammate(&name, |mate| {
                if mate.resting {
                    (mate.resting, mate.unasked_ms) = (false, now);
                }
            }),
            Event::Rest { name, idle_ms, woken } => {
                self.rest(&name, if idle_ms == 0 { now } else { idle_ms }, &woken)
            }
            Event::Dismiss(name) => drop(self.teammates.remove(&name)),
            // TaskStop names a teammate by its description, which the scan must have looked up by now.
            Event::Recall(label) => {
                self.dismiss_only(|name, mate| name == label || mate.description == label)
            }
            Event::Disband => self.teammates.clear(),

            Event::Enqueue(key) => self.enqueue(key),
            Event::Command => self.command_ms = now,
            Event::Dequeue => self.dequeue(),
            Event::Remove(Some(key)) => {
                if !self.close(&key) && key != INERT {
                    self.overdue = self.overdue.saturating_sub(1);
                }
            }
            Event::Remove(None) => {
                if !self.close(INERT) && self.removed < self.queue.len() {
                    self.removed += 1;
                }
            }
            Event::Deliver { notice, starts_turn } => self.deliver(notice, starts_turn),
            Event::Absorb { by_person } => {
                if self.removed > 0 && self.close(PROMPT) {
                    self.removed -= 1;
                }
                if by_person {
                    self.prompted(now);
                }
            }

            Event::Prompt(cause) => self.prompt(cause),
            // A person's `!` command or `/subtask`, which starts no turn by itself.
            Event::Ask => {
                self.prompted(now);
                (self.ending, self.reason) = Default::default();
                if self.dequeued > 0 && self.close(PROMPT) {
                    self.dequeued -= 1;
                }
            }
            Event::Slash => self.slashed = true,
            // A forked skill's output follows straight on its prompt, in the place of a turn.
            Event::Local { is_output } => {
                if std::mem::take(&mut self.slashed) && is_output {
                    self.finish();
                }
            }
            Event::Nudge => self.begin_from_queue(NUDGE, 1, Cause::Notice),
            // Text from the client itself. Old clients do not say whether it starts a turn.
            Event::Inject { starts_turn } => {
                if starts_turn || self.fired || (self.dequeued > 0 && self.position(PROMPT).is_some()) {
                    self.begin_from_queue(PROMPT, 1, if self.fired { Cause::Schedule } else { Cause::Other });
                }
            }
            Event::Refuse(reason) => self.refuse(reason),
            Event::Begin(cause) => self.begin(cause),
            Event::Move(session_id) => self.continued_in = session_id,
            Event::Block => self.blocked = true,
            Event::Deny { by_person: true } => self.rejected_ms = now,
            Event::Deny { by_person: false } => self.denied_ms = now,
            Event::Interrupt => self.interrupt(),
            Event::Halt(reason) => self.halt(reason),
            Event::Summary { has_context, prevented } => {
                let continues = (self.blocked || has_context) && !prevented && now >= self.turn_started_ms;
                self.summary_ms = now;
                self.finish();
                if continues {
                    self.begin(self.cause);
                }
            }
            Event::Finish => self.finish(),
        }
    }

    fn end_of(&self, task: &str) -> Option<usize> {
        // Ids are of one length and differ at random, so the last byte spares most of the comparisons.
        let last = task.as_bytes().last();
        self.ended.iter().rposition(|(id, _)| id.as_bytes().last() == last && id == task)
    }

    /// Forgets the task's end, unless that is later than this record, which is then repeated or late.
    fn restarts(&mut self, id: &str) -> bool {
        if let Some(index) = self.end_of(id) {
            if self.ended[index].1 > self.at_ms {
                return false;
            }
            self.ended.remove(index);
        }
        true
    }

    fn resume(&mut self, id: Text, mut task: Task) {
        if !self.restarts(&id) {
            return;
        }
        let known = self.tasks.remove(&id).filter(|known| known.kind == Kind::Subagent);
        task.description = known.unwrap_or_default().description;
        task.owed = self.position(&format!("{id} ended")).is_some();
        self.tasks.insert(id, task);
    }

    fn end(&mut self, task: Text) {
        self.dismiss_only(|_, mate| mate.agent_id == task);
        if self.tasks.remove(&task).is_some() || self.end_of(&task).is_none() {
            push_bounded(&mut self.ended, (task, self.at_ms), MAX_ENDED);
        }
    }

    fn notify(&mut self, notice: Notice) {
        match (notice.fate, self.tasks.get_mut(&notice.task)) {
            (Fate::Parked, Some(task)) => task.resting = true,
            (Fate::Event, _) => (),
            _ => self.end(notice.task),
        }
    }

    /// A subagent's shell has ended and woken it. The record does not say which subagent.
    fn unpark(&mut self) {
        let mut parked = self.tasks.values_mut().filter(|task| task.resting);
        if let (Some(task), None) = (parked.next(), parked.next()) {
            (task.resting, task.started_ms) = (false, self.at_ms);
        }
    }

    fn fire(&mut self, mut id: Text) {
        if id.is_empty() {
            // Old clients do not say which wake-up it was.
            let once = self.tasks.iter().filter(|(_, task)| task.kind == Kind::Wakeup && !task.recurring);
            id = once.min_by_key(|(_, task)| task.started_ms).map(|(id, _)| id.clone()).unwrap_or_default();
        }
        let id = if self.tasks.contains_key(&id) { &id } else { WAKEUP };
        if self.tasks.get(id).is_some_and(|task| !task.recurring) {
            self.tasks.remove(id);
        }
        self.fired = true;
    }

    fn teammate(&mut self, name: &str, change: impl FnOnce(&mut Task)) {
        if let Some(mate) = self.teammates.get_mut(name) {
            change(mate);
        }
    }

    /// `woken` is the teammate that it last wrote to. That one is at work, unless it has finished first.
    fn rest(&mut self, name: &str, idle_ms: i64, woken: &str) {
        let Some(started_ms) = self.teammates.get(name).map(|mate| mate.started_ms) else { return };
        self.teammate(woken, |other| {
            if other.resting && other.unasked_ms <= started_ms {
                (other.resting, other.started_ms) = (false, idle_ms.saturating_sub(MOMENT_MS).max(0));
            }
            other.unasked_ms = 0;
        });
        self.teammate(name, |mate| {
            if mate.resting {
                mate.unasked_ms = idle_ms;
            }
            // Word of a teammate's idleness waits for the turn's end, by when it may have been woken again.
            mate.resting |= idle_ms >= mate.started_ms;
        });
    }

    fn dismiss_only(&mut self, is_meant: impl Fn(&str, &Task) -> bool) {
        if self.teammates.iter().filter(|(name, mate)| is_meant(name, mate)).count() == 1 {
            self.teammates.retain(|name, mate| !is_meant(name, mate));
        }
    }

    fn position(&self, key: &str) -> Option<usize> {
        self.queue.iter().position(|(other, _)| other == key)
    }

    fn close(&mut self, key: &str) -> bool {
        self.position(key).and_then(|index| self.queue.remove(index)).is_some()
    }

    fn enqueue(&mut self, key: Text) {
        if !self.turn_open {
            let expired = self.expire();
            self.overdue = self.overdue.saturating_add(expired.saturating_sub(self.dequeued));
            self.dequeued = self.dequeued.saturating_sub(expired);
        }
        if !(key.ends_with(" ended") && self.position(&key).is_some()) {
            push_bounded(&mut self.queue, (key, self.at_ms), MAX_QUEUED);
        }
    }

    fn dequeue(&mut self) {
        self.overdue = 0;
        if self.queue.front().is_some_and(|(key, _)| key == INERT) {
            self.queue.pop_front();
        } else if self.dequeued < self.queue.len() {
            self.dequeued += 1;
            self.dequeued_ms = self.at_ms;
        }
    }

    /// When the prompt or command that follows straight on from the last turn was queued, or 0.
    fn queued_prompt_ms(&self) -> i64 {
        let was_queued = self.turn_open
            && matches!(self.cause, Cause::Prompt)
            && (1..self.turn_started_ms).contains(&self.prompt_ms);
        if was_queued && self.at_ms.saturating_sub(MOMENT_MS) <= self.turn_started_ms {
            return self.prompt_ms; // all that were queued are taken together, with a record each
        }
        let oldest_ms = self.at_ms.saturating_sub(QUEUE_LIFE_MS);
        if self.dequeued > 0 && oldest_ms <= self.dequeued_ms {
            return self.position(PROMPT).map_or(self.command_ms, |index| self.queue[index].1);
        }
        if self.turn_open || oldest_ms <= self.turn_ended_ms { self.command_ms } else { 0 }
    }

    fn deliver(&mut self, notice: Notice, starts_turn: bool) {
        let (key, cause) = (notice.queue_key(), notice.cause);
        match self.tasks.get_mut(&notice.task) {
            Some(task) if task.owed && notice.fate == Fate::Ended => task.owed = false,
            _ => self.notify(notice),
        }
        if starts_turn {
            self.begin_from_queue(&key, 1, cause);
        } else if self.close(&key) {
            self.removed = self.removed.saturating_sub(1);
            self.dequeued = self.dequeued.min(self.queue.len());
        }
    }

    /// Drops the items that should have been taken by now, and counts those that would start a turn.
    fn expire(&mut self) -> usize {
        let oldest_ms = self.at_ms.saturating_sub(QUEUE_LIFE_MS);
        if self.turn_ended_ms >= oldest_ms {
            return 0;
        }
        let expired = self.queue.iter().filter(|(key, at_ms)| key != INERT && *at_ms < oldest_ms).count();
        self.queue.retain(|&(_, at_ms)| at_ms >= oldest_ms);
        expired
    }

    fn prompt(&mut self, cause: Cause) {
        let cause = if self.fired { Cause::Schedule } else { cause };
        if cause == Cause::Prompt {
            self.prompted(Some(self.queued_prompt_ms()).filter(|&at_ms| at_ms != 0).unwrap_or(self.at_ms));
        }
        self.begin_from_queue(PROMPT, self.dequeued.max(1), cause);
    }

    /// A hook has blocked some input. Only queued input counts: a person who has just typed sees it.
    fn refuse(&mut self, reason: Text) {
        let Some((key, _)) = self.queue.iter().find(|(key, _)| key != INERT).cloned() else { return };
        if self.dequeued == 0 || self.dequeued_ms < self.turn_started_ms {
            return;
        }
        if key == PROMPT {
            self.prompt(Cause::Prompt);
        } else {
            self.begin_from_queue(
                &key,
                1,
                if key.ends_with(" event") { Cause::Event } else { Cause::Notice },
            );
        }
        self.halt(reason);
    }

    /// A hook that denies a tool call and interrupts writes this record too.
    fn interrupt(&mut self) {
        let just_now_ms = self.at_ms.saturating_sub(MOMENT_MS);
        if self.rejected_ms < just_now_ms && just_now_ms <= self.denied_ms {
            self.halt(Text::default());
        } else {
            self.prompted(self.at_ms);
            self.cut_short(Ending::Interrupted, Text::default());
        }
    }

    fn halt(&mut self, reason: Text) {
        let blocked = self.blocked; // a goal may be given up while another Stop hook continues the turn
        self.cut_short(Ending::Halted, reason);
        self.blocked = blocked;
    }

    fn cut_short(&mut self, ending: Ending, reason: Text) {
        if self.at_ms >= self.turn_started_ms {
            (self.ending, self.reason) = (ending, reason);
        }
        self.finish();
    }

    fn prompted(&mut self, at_ms: i64) {
        self.prompts += 1;
        self.prompt_ms = at_ms;
    }

    fn begin_from_queue(&mut self, key: &str, most: usize, cause: Cause) {
        let closed = (0..most).take_while(|_| self.close(key)).count();
        self.begin(cause);
        self.dequeued = self.dequeued.saturating_sub(closed).min(self.queue.len());
    }

    fn begin(&mut self, cause: Cause) {
        if !(self.turn_open && self.dequeued > 0) {
            self.expire();
        }
        (self.turn_open, self.fired, self.slashed, self.cause) = (true, false, false, cause);
        (self.ending, self.reason, self.continued_in) = Default::default();
        (self.turn_started_ms, self.command_ms, self.overdue) = (self.at_ms, 0, 0);
        self.turns += 1;
    }

    fn finish(&mut self) {
        (self.blocked, self.slashed) = (false, false);
        if self.at_ms < self.turn_started_ms {
            return; // written late, after the next turn's first record
        }
        self.turn_open = false;
        self.turn_ended_ms = self.at_ms;
        if self.dequeued_ms <= self.turn_started_ms {
            // What was taken before this turn went into it.
            self.removed = self.removed.saturating_add(std::mem::take(&mut self.dequeued));
        }
        self.queue.drain(..std::mem::take(&mut self.removed).min(self.queue.len()));
    }
}

fn push_bounded<T>(list: &mut VecDeque<T>, item: T, most: usize) {
    list.push_back(item);
    list.drain(..list.len().saturating_sub(most));
}
