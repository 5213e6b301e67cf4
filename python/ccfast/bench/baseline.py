"""The kind of Stop hook that ccfast replaces, less its banner: it reads the whole transcript at each Stop.

Run as a script, it takes the payload on stdin and prints the pending tool-use ids as JSON.
With a payload on each line, it prints a line for each.
"""

import json
import re
import sys
import time
from datetime import datetime

MAX_AGE_S = 3 * 3600
ENDED = re.compile(r"<tool-use-id>([^<]+)</tool-use-id>.*?<status>")


def pending_tasks(path: str) -> list[str]:
    launched: dict[str, str] = {}
    ended: set[str] = set()
    with open(path, encoding="utf-8", errors="replace") as file:
        for line in file:
            try:
                if "Async agent launched" in line or "Command running in background" in line:
                    record = json.loads(line)
                    for block in record["message"]["content"]:
                        text = str(block.get("content")) if block["type"] == "tool_result" else ""
                        if "Async agent launched" in text or "Command running in background" in text:
                            launched[block["tool_use_id"]] = record["timestamp"]
                if "task-notification" in line:
                    ended.update(ENDED.findall(json.dumps(json.loads(line))))
            except (ValueError, KeyError, TypeError):
                continue
    oldest = time.time() - MAX_AGE_S
    return [
        call
        for call, at in launched.items()
        if call not in ended and datetime.fromisoformat(at).timestamp() > oldest
    ]


if __name__ == "__main__":
    for payload in sys.stdin:
        print(json.dumps(pending_tasks(json.loads(payload)["transcript_path"])))
