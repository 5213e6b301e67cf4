//! The text that the client puts in a prompt's place: task notices and teammates' messages.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use crate::json::{Value, clean};
use crate::ledger::Cause;
use crate::records::Event;
use crate::search::find_tag;
use crate::strings::{Text, unescape};
use crate::time::time_ms;

pub(crate) const FINISHED: [&str; 5] = ["completed", "failed", "killed", "stopped", "cancelled"];
const OPENING_CHARS: usize = 8192;
const FIRST_WORDS_CHARS: usize = 32;
const TEAMMATE_TAG: &str = "<teammate-message teammate_id=\"";
static TEAMMATE_WORD: LazyLock<Finder> = LazyLock::new(|| Finder::new("teammate-message"));

#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    Ended,
    /// A subagent has answered, but may go on when its own shell ends.
    Parked,
    /// A monitor has reported a line and still runs.
    Event,
}

#[derive(Clone)]
pub struct Notice {
    pub task: Text,
    pub fate: Fate,
    /// Of the turn that it starts.
    pub cause: Cause,
}

impl Notice {
    pub fn parse(text: &str) -> Option<Self> {
        if !is_notice(text) {
            return None;
        }
        let (head, rest) = partition(partition(text, "<result>").0, "<summary>");
        let id = |tag| Some(between(head, tag, '<')).filter(|id| !id.is_empty());
        let task = clean(id("<task-id>").or_else(|| id("<agent-id>"))?);
        let (fate, cause) = if FINISHED.contains(&between(head, "<status>", '<')) {
            let parked = rest.contains("is waiting on its own background work</summary>");
            let summary = partition(rest, "</summary>").0;
            let by_person = summary.ends_with("stopped by user") || summary.ends_with("stopped by the user");
            (
                if parked { Fate::Parked } else { Fate::Ended },
                if by_person { Cause::Kill } else { Cause::Notice },
            )
        } else {
            let event = between(rest, "<event>", '<');
            let expired = event.starts_with("[Monitor expired") || event.starts_with("[Monitor timed out");
            (if expired { Fate::Ended } else { Fate::Event }, Cause::Event)
        };
        Some(Self { task, fate, cause })
    }

    pub fn queue_key(&self) -> Text {
        let suffix = match self.fate {
            Fate::Ended => " ended",
            Fate::Parked => " parked",
            Fate::Event => " event",
        };
        self.task.clone() + suffix
    }
}

/// A hook's notice has the same tag as a task's, and no id.
pub fn is_notice(text: &str) -> bool {
    text.starts_with("<task-notification>") || text.starts_with("<agent-notification>")
}

/// Message content as a string: itself, or the first text block of a list.
pub fn text_of(content: Value) -> Value {
    let blocks = content.items().map(|block| block.pick(["type", "text"]));
    blocks.filter(|[kind, _]| kind.is("text")).map(|[_, text]| text).next().unwrap_or(content)
}

/// Enough of the text to tell what it is. Nothing reads past a notice's result, so that is not decoded.
pub fn opening_of(text: Value) -> String {
    let raw = text.inside();
    // Only a notice is read beyond its first words, and long prompts and skills are common.
    if raw.first().is_some_and(|first| !b"<\\ \t\r".contains(first)) {
        return unescape(raw, FIRST_WORDS_CHARS).into_owned();
    }
    let mut opening =
        unescape(&raw[..find_tag(raw, "<result>").unwrap_or(raw.len())], OPENING_CHARS).into_owned();
    opening.drain(..opening.len() - opening.trim_start_matches([' ', '\t', '\r', '\n']).len());
    opening
}

/// The events of the teammates' messages in `text`, if it holds any.
pub fn teammate_messages(text: Value) -> Vec<Event> {
    if TEAMMATE_WORD.find(text.inside()).is_none() {
        return Vec::new();
    }
    let event = |message: &str| {
        let (name, body) = (clean(partition(message, "\"").0), partition(message, ">\n").1);
        match body.strip_prefix("{\"type\":\"").map(|rest| partition(rest, "\"").0) {
            Some("idle_notification") => Event::Rest {
                name,
                idle_ms: time_ms(between(body, "\"timestamp\":\"", '"').as_bytes()),
                woken: clean(between(body, "\"summary\":\"[to ", ']')),
            },
            Some("shutdown_approved") => Event::Dismiss(name),
            Some("teammate_terminated") => Event::Dismiss(clean(between(body, "\"message\":\"", ' '))),
            _ => Event::Speak(name),
        }
    };
    unescape(text.inside(), usize::MAX).split(TEAMMATE_TAG).skip(1).map(event).collect()
}

#[inline(always)]
pub fn partition<'a>(text: &'a str, tag: &str) -> (&'a str, &'a str) {
    find_tag(text.as_bytes(), tag).map_or((text, ""), |at| (&text[..at], &text[at + tag.len()..]))
}

#[inline(always)]
pub fn between<'a>(text: &'a str, opening: &str, closing: char) -> &'a str {
    let rest = partition(text, opening).1;
    rest.split_once(closing).map_or(rest, |(inside, _)| inside)
}
