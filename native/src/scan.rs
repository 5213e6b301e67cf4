//! One step of following a transcript: from a state, read on, and report.

use std::fs::File;
use std::io;
use std::path::Path;

use memchr::{memchr, memmem, memrchr};
use serde::{Deserialize, Serialize};

use crate::blocks::{self, Batch, MAX_LINE_BYTES, SIZES, read_range};
use crate::ledger::Ledger;
use crate::records::{Event, call_input};
use crate::seek::seek;
use crate::strings::Text;
use crate::verdict::{Report, judge};

const FINGERPRINT_BYTES: u64 = 2048;
/// How far before a launch its tool call is looked for: near at first, where it nearly always is.
const LOOK_BACK_BYTES: [u64; 2] = [8 << 10, 256 << 10];
const ATTEMPTS: usize = 3;

/// Times are epoch milliseconds, and 0 leaves a field unset.
#[derive(Default, Deserialize)]
pub struct Request {
    pub now_ms: i64,
    /// When the client started.
    pub since_ms: i64,
    /// When the payload was sent, if not just now.
    pub stopped_ms: i64,
    /// Later records are ignored.
    pub until_ms: i64,
    /// Lines from here on are left unread.
    pub end_offset: u64,
    /// Whether to report on a last line that has no newline. It never enters the state.
    pub finish: bool,
    /// What was outstanding before the file's first line.
    pub inherit: Option<Ledger>,
}

#[derive(Default, Serialize, Deserialize)]
struct Progress {
    /// 0, or just after a newline. The ledger holds every line before it.
    offset: u64,
    /// Of the bytes before `offset`. If the file no longer gives it, the scan starts again.
    fingerprint: String,
    skipped: u64,
    ledger: Ledger,
}

/// Reads on from `state` and returns the new state and the report. With no path it only reports.
pub fn run(
    path: Option<&Path>,
    state: &[u8],
    payload: Option<&[u8]>,
    request: &Request,
) -> io::Result<(Vec<u8>, Report)> {
    let start = || Progress { ledger: request.inherit.clone().unwrap_or_default(), ..Progress::default() };
    let mut progress: Progress = serde_json::from_slice(state).unwrap_or_else(|_| start());
    let (mut finished, mut scanned_bytes) = (None, 0);
    if let Some(path) = path {
        let file = open_regular(path)?;
        for _ in 0..ATTEMPTS {
            if fingerprint(&file, progress.offset)? != progress.fingerprint
                || !progress.ledger.suits(request.since_ms)
            {
                progress = start();
            }
            let size = file.metadata()?.len();
            if progress.offset == 0 && request.since_ms > 0 {
                (progress.offset, progress.ledger.earlier_ms) = seek(&file, size, request.since_ms)?;
                progress.ledger.at_ms = progress.ledger.earlier_ms;
            }
            let (before, first) = (fingerprint(&file, size)?, progress.offset);
            let end = if request.end_offset == 0 { size } else { size.min(request.end_offset) };
            advance(&file, &mut progress, end, request)?;
            finished = with_last_line(&file, &progress, end, request)?;
            scanned_bytes = if finished.is_some() { size } else { progress.offset } - first;
            progress.fingerprint = fingerprint(&file, progress.offset)?;
            if before
                == if progress.offset == size {
                    progress.fingerprint.clone()
                } else {
                    fingerprint(&file, size)?
                }
            {
                break;
            }
            progress = start(); // it was rewritten under the scan
        }
    }
    let mut report = judge(finished.as_ref().unwrap_or(&progress.ledger), payload, request);
    (report.scanned_bytes, report.skipped_lines) = (scanned_bytes, progress.skipped);
    Ok((serde_json::to_vec(&progress)?, report))
}

fn open_regular(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    // Without O_NONBLOCK, opening a named pipe would wait for a writer.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, libc::O_NONBLOCK);
    let file = options.read(true).open(path)?;
    if file.metadata()?.is_file() { Ok(file) } else { Err(io::Error::other("not a regular file")) }
}

/// Changes if the file is replaced, shrinks below `offset`, or is rewritten at its start or up to it.
fn fingerprint(file: &File, offset: u64) -> io::Result<String> {
    let count = offset.min(FINGERPRINT_BYTES);
    let (mut store, mut crc, mut length) = (Vec::new(), crc32fast::Hasher::new(), 0);
    for range in [0..count, offset - count..offset] {
        let sample = read_range(file, range, &mut store)?;
        crc.update(sample);
        length += sample.len();
    }
    #[cfg(unix)]
    let inode = std::os::unix::fs::MetadataExt::ino(&file.metadata()?);
    #[cfg(not(unix))]
    let inode = 0;
    Ok(format!("{inode}-{length}-{}", crc.finalize()))
}

fn advance(file: &File, progress: &mut Progress, end: u64, request: &Request) -> io::Result<()> {
    blocks::read(file, progress.offset..end, SIZES, |batch| {
        progress.offset = progress.offset.max(batch.end_offset);
        progress.skipped += batch.skipped_lines;
        apply(file, &mut progress.ledger, batch, request)
    })?;
    label(file, &mut progress.ledger)
}

fn with_last_line(
    file: &File,
    progress: &Progress,
    end: u64,
    request: &Request,
) -> io::Result<Option<Ledger>> {
    if !request.finish || progress.offset >= end || end - progress.offset > MAX_LINE_BYTES {
        return Ok(None);
    }
    let (mut ledger, mut batch) = (progress.ledger.clone(), Batch::default());
    batch.parse(read_range(file, progress.offset..end, &mut Vec::new())?, progress.offset, &mut Vec::new());
    apply(file, &mut ledger, batch, request)?;
    label(file, &mut ledger)?;
    Ok(Some(ledger))
}

fn apply(file: &File, ledger: &mut Ledger, batch: Batch, request: &Request) -> io::Result<()> {
    for (event, at_ms, offset) in batch.events {
        if (request.until_ms <= 0 || at_ms <= request.until_ms) && ledger.admits(at_ms, request.since_ms) {
            if matches!(event, Event::Recall(_)) {
                label(file, ledger)?;
            }
            ledger.apply(event, at_ms, offset);
        }
    }
    Ok(())
}

/// A shell's command is only in the call that launched it, among lines that the scan does not parse.
fn label(file: &File, ledger: &mut Ledger) -> io::Result<()> {
    let mut store = Vec::new();
    for task in ledger.tasks.values_mut().chain(ledger.teammates.values_mut()) {
        let Some(launch) = task.unlabelled_at.take() else { continue };
        for reach in LOOK_BACK_BYTES {
            let window = read_range(file, launch.saturating_sub(reach)..launch, &mut store)?;
            if let Some(input) = find_call(window, &task.tool_use_id) {
                [task.description, task.command] = input;
                break;
            }
        }
    }
    Ok(())
}

fn find_call(window: &[u8], call: &str) -> Option<[Text; 2]> {
    // Searching forwards is vectorised and backwards is not.
    let mentions: Vec<_> = memmem::find_iter(window, format!("\"{call}\"").as_bytes()).collect();
    let mut start = window.len();
    for at in mentions.into_iter().rev() {
        if at < start {
            start = memrchr(b'\n', &window[..at]).map_or(0, |newline| newline + 1);
            let line = &window[start..memchr(b'\n', &window[at..]).map_or(window.len(), |rest| at + rest)];
            if let Some(input) = call_input(line, call) {
                return Some(input);
            }
        }
    }
    None
}
