"""The words of an alert, in English or Japanese, or as the configuration has them."""

import os

from ccfast import text
from ccfast.alerts import system
from ccfast.alerts.alert import Alert
from ccfast.config import Config

MAX_TASKS_NAMED = 3
MAX_LINES = 8

# Each text is a row of parts. A part is left out when a placeholder in it has no value.
_TITLE = ("{project}", " · {session}")
_BODIES = {
    "en": {
        "done": ("Finished", " in {duration}", "\n{reply}"),
        "lingering": ("Finished", "; still running: {running}", " (after {duration})", "\n{reply}"),
        "failed": ("Failed", " after {duration}", ": {error}", "\n{reply}"),
        "input": ("Needs your input", ": {tool}"),
    },
    "ja": {
        "done": ("作業が完了したよ", "（{duration}）", "\n{reply}"),
        "lingering": ("作業が一段落したよ", "（{duration}）", "。まだ実行中: {running}", "\n{reply}"),
        "failed": ("エラーで止まったよ", "（{duration}）", ": {error}", "\n{reply}"),
        "input": ("入力を待っているよ", ": {tool}"),
    },
}
_SPOKEN = {
    "en": {
        "done": "{project} is finished",
        "lingering": "{project} is finished, with something still running",
        "failed": "{project} has failed",
        "input": "{project} needs your input",
    },
    "ja": {kind: parts[0] for kind, parts in _BODIES["ja"].items()},
    # For espeak, which cannot read kanji. The particle を is spelt as it sounds.
    "kana": {
        "done": "さぎょうがかんりょうしたよ",
        "lingering": "さぎょうがいちだんらくしたよ",
        "failed": "エラーでとまったよ",
        "input": "にゅうりょくおまっているよ",
    },
}
_UNNAMED_WORK = {"en": "background work", "ja": "バックグラウンドの処理"}


class Wording:
    """Short texts with no control characters, except that `body` may have line feeds.

    Without `details` they tell the project, the kind and the duration, and nothing else of the session.
    """

    def __init__(self, alert: Alert, config: Config, *, details: bool = True) -> None:
        self.language = language = _language(config)
        values = {
            "project": _project(alert.cwd),
            "duration": _duration(alert.duration_s, language),
            "session": text.one_line(alert.session_name, 60),
            "reply": _first_line(alert.reply),
            "running": _running(alert),
            "tool": text.one_line(alert.tool, 80),
            "error": _first_line(alert.error),
        }
        if not details:
            values.update(session="", reply="", tool="", error="", running=_UNNAMED_WORK[language])
        if values["reply"] == values["error"]:
            values["reply"] = ""

        def word(key: str, *parts: str) -> str:
            template = getattr(config.of(alert.kind), key)
            if template is None:
                empty = [f"{{{name}}}" for name, value in values.items() if not value]
                template = "".join(part for part in parts if not any(name in part for name in empty))
            return _fill(template, values)

        self.title = text.one_line(word("title", *_TITLE)) or values["project"]
        lines = word("body", *_BODIES[language][alert.kind]).split("\n")
        self.body = "\n".join([shown for line in lines if (shown := text.one_line(line, 300))][:MAX_LINES])
        self.spoken = text.one_line(word("spoken", _SPOKEN[language][alert.kind]))
        simple = _SPOKEN["kana" if language == "ja" else language]
        self.spoken_without_kanji = text.one_line(word("spoken", simple[alert.kind]))


def _fill(template: str, values: dict[str, str]) -> str:
    """One pass, so that braces in a value stay as they are."""
    first, *rest = template.split("{")
    pieces = [first]
    for piece in rest:
        name, closed, after = piece.partition("}")
        pieces.append(values[name] + after if closed and name in values else "{" + piece)
    return "".join(pieces)


def _language(config: Config) -> str:
    chosen: str = config.language
    if chosen != "auto":
        return chosen
    return "ja" if system.locale().lower().startswith("ja") else "en"


def _project(cwd: str) -> str:
    """The working folder follows Claude's `cd`, so inside the project's root the root's name is used."""
    root = os.environ.get("CLAUDE_PROJECT_DIR", "")
    inside = root and (not cwd or os.path.normpath(cwd).startswith(os.path.join(os.path.normpath(root), "")))
    name = os.path.basename((root if inside else cwd).rstrip("/" + os.sep))
    return text.one_line(name, 60) or "Claude Code"


def _first_line(raw: str) -> str:
    return text.one_line(raw.lstrip()[:2000].partition("\n")[0], 160)


def _duration(seconds: float | None, language: str) -> str:
    if seconds is None:
        return ""
    if language == "en":
        return text.duration(seconds)
    units = {"h": "時間", "m": "分", "s": "秒"}
    return "".join(f"{int(part[:-1])}{units[part[-1]]}" for part in text.duration(seconds).split())


def _running(alert: Alert) -> str:
    names = [
        text.one_line(str(task.get("command") or task.get("description") or task.get("kind") or ""), 60)
        for task in alert.running[:MAX_TASKS_NAMED]
    ]
    more = len(alert.running) - len(names)
    return ", ".join(filter(None, names)) + (f" +{more}" if more else "")
