//! `ccfast-hook --status`: a line for a status bar. `python/ccfast/hook/status.py` prints the same.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use ccfast::json::parse_object;

use crate::{client, paths};

/// In the order in which they are counted.
const STATES: [&str; 6] = ["needs_input", "failed", "finished", "working", "idle", "unknown"];

struct Card {
    pid: u32,
    state: &'static str,
    detail: String,
}

/// For the session that the payload names, or with none for all.
pub fn run(payload: Option<&[u8]>) {
    let line = payload.map_or_else(counts, of_session);
    let _ = io::stdout().write_all((line + "\n").as_bytes());
}

fn counts() -> String {
    let cards = cards(None);
    let counted = STATES.iter().filter_map(|&state| {
        let count = cards.iter().filter(|card| card.state == state).count();
        (count > 0).then(|| format!("{count} {}", words(state)))
    });
    counted.collect::<Vec<_>>().join(", ")
}

fn of_session(payload: &[u8]) -> String {
    let [session_id] = parse_object(payload, ["session_id"]).unwrap_or_default();
    let cards = cards(Some(&session_id.text()));
    // Two clients can resume the same session.
    let own_pid = if cards.len() > 1 { client::find().map(|client| client.pid) } else { None };
    match cards.iter().max_by_key(|card| (Some(card.pid) == own_pid, card.pid)) {
        None => String::new(),
        Some(card) if card.detail.is_empty() => words(card.state),
        Some(card) => format!("{} · {}", words(card.state), card.detail),
    }
}

fn words(state: &str) -> String {
    state.replace('_', " ")
}

/// Those of the live clients.
fn cards(session_id: Option<&str>) -> Vec<Card> {
    let folders = paths::state_dir().join("clients").read_dir().into_iter().flatten().flatten();
    folders.filter_map(|folder| card(folder.path(), session_id)).collect()
}

fn card(folder: PathBuf, wanted_id: Option<&str>) -> Option<Card> {
    let (path, keys) = (folder.join("state.json"), ["pid", "start_token", "session_id", "state", "detail"]);
    let stored = fs::read(&path).ok()?;
    let [pid, token, session_id, state, detail] = parse_object(&stored, keys)?;
    let pid = u32::try_from(pid.whole_number()).ok()?;
    if wanted_id.is_some_and(|id| id.is_empty() || *id != *session_id.text())
        || !lives(pid, &token.text(), &path)
    {
        return None;
    }
    // A session leaves its rest by a hook, which starts a follower. Any other state can pass unseen.
    let is_known = |&known: &&str| matches!(known, "idle" | "finished" | "failed") || is_followed(&folder);
    Some(match STATES.into_iter().find(|known| state.is(known)).filter(is_known) {
        Some(state) => Card { pid, state, detail: detail.text().into() },
        None => Card { pid, state: "unknown", detail: String::new() },
    })
}

/// Trying the lock would turn away a follower that is just starting.
fn is_followed(folder: &Path) -> bool {
    let path = folder.join("holder");
    let holder = fs::read_to_string(&path).unwrap_or_default();
    holder.split_once(' ').is_some_and(|(pid, token)| pid.parse().is_ok_and(|pid| lives(pid, token, &path)))
}

/// Whether the process that a file names still runs, and not just another with its pid.
#[cfg(target_os = "linux")]
fn lives(pid: u32, start_token: &str, _named_in: &Path) -> bool {
    let mut stat = [0; 1024];
    let length = fs::File::open(format!("/proc/{pid}/stat"))
        .and_then(|mut file| io::Read::read(&mut file, &mut stat))
        .unwrap_or(0);
    let after_name = stat[..length].rsplit(|&byte| byte == b')').next().unwrap_or_default();
    let mut fields = after_name.trim_ascii().split(|&byte| byte == b' ');
    !matches!(fields.next(), Some(b"Z" | b"X")) && fields.nth(18) == Some(start_token.as_bytes())
}

/// Here the token is psutil's own. But a process is older than any file that names it.
#[cfg(not(target_os = "linux"))]
fn lives(pid: u32, _start_token: &str, named_in: &Path) -> bool {
    let written = named_in.metadata().and_then(|status| status.modified()).ok();
    let written_s = written.and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
    started_s(pid).zip(written_s).is_some_and(|(started_s, written)| started_s <= written.as_secs() + 1)
}

/// In epoch seconds, or None if it has ended.
#[cfg(target_os = "macos")]
fn started_s(pid: u32) -> Option<u64> {
    client::bsd_info(pid).filter(|info| info.pbi_status != libc::SZOMB).map(|info| info.pbi_start_tvsec)
}

#[cfg(windows)]
fn started_s(pid: u32) -> Option<u64> {
    use windows_sys::Win32::Foundation::{CloseHandle, FILETIME, STILL_ACTIVE};
    use windows_sys::Win32::System::Threading::{
        GetExitCodeProcess, GetProcessTimes, OpenProcess, PROCESS_QUERY_LIMITED_INFORMATION,
    };
    const SECONDS_FROM_1601_TO_1970: u64 = 11_644_473_600;

    let ([mut made, mut ended, mut kernel, mut user], mut code) = ([FILETIME::default(); 4], 0);
    // SAFETY: every pointer is to a local. Each call only fails if the handle is null.
    let is_running = unsafe {
        let process = OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, 0, pid);
        let is_known = GetProcessTimes(process, &mut made, &mut ended, &mut kernel, &mut user) != 0
            && GetExitCodeProcess(process, &mut code) != 0;
        CloseHandle(process);
        is_known && code == STILL_ACTIVE as u32
    };
    let ticks = u64::from(made.dwHighDateTime) << 32 | u64::from(made.dwLowDateTime);
    is_running.then(|| (ticks / 10_000_000).saturating_sub(SECONDS_FROM_1601_TO_1970))
}

#[cfg(all(unix, not(any(target_os = "linux", target_os = "macos"))))]
fn started_s(pid: u32) -> Option<u64> {
    // SAFETY: signal 0 only asks whether the process exists.
    (pid > 0 && unsafe { libc::kill(i32::try_from(pid).ok()?, 0) } == 0).then_some(0)
}
