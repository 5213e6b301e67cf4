"""One module a channel, each with two functions.

`send(message)` returns once the alert is handed over, or raises `programs.Failure`.
`fault(config)` returns `what keeps the channel from working; how to mend it`, or None.
"""

from ccfast.alerts.alert import Alert
from ccfast.alerts.wording import Wording
from ccfast.config import Config


class Message:
    """A worded alert on its way to `channels`."""

    def __init__(self, alert: Alert, config: Config, channels: list[str]) -> None:
        self.alert = alert
        self.config = config
        self.channels = channels
        self.words = Wording(alert, config)
        self.timeout_s: float = config.timeout_seconds
