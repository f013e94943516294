"""The lines of JSON that pass between the two ends. Like the model's, their fields are only ever added."""

from dataclasses import dataclass
from typing import Optional

from ebwatch.interface import Action, LogRequest

PROTOCOL = 1
GREETING = b'{"ebwatch":'  # whatever comes before it is a login banner
KEEPALIVE_SECONDS = 3.0


@dataclass(frozen=True)
class AgentOptions:
    """The first line to the node. Targets travel here, where no shell sees them."""

    targets: tuple[str, ...] = ()
    pids: tuple[int, ...] = ()
    settings: str = "{}"  # as JSON, with the keys of the config file
    job: Optional[str] = None  # watch only its builds, and leave when it has had none for `linger` seconds
    linger: float = 0.0
    once: bool = False  # send one snapshot and leave


@dataclass(frozen=True)
class Request:
    """Each later line to the node."""

    action: Optional[Action] = None
    log: Optional[LogRequest] = None
    number: int = 0  # comes back with the page
