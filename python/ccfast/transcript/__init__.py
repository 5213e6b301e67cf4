"""What a Claude Code transcript says is still outstanding."""

from ccfast.transcript._locate import find_transcript, newest_transcript, project_transcript
from ccfast.transcript._scanner import Scanner, available_engines, default_engine, pending_tasks, scan

__all__ = [
    "Scanner",
    "available_engines",
    "default_engine",
    "find_transcript",
    "newest_transcript",
    "pending_tasks",
    "project_transcript",
    "scan",
]
