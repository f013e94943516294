"""Run the programs that work on stacks, each with a deadline."""

from __future__ import annotations

import os
import re
import subprocess
import time
from collections.abc import Iterable, Sequence
from typing import Any

from ebwatch.base.regex import lazy_regex
from ebwatch.system.native.copies import Owner
from ebwatch.system.syscalls import has_yama

_MANGLED = lazy_regex(r"_[ZR][\w.$]{1,1000}", re.ASCII)


def output_of(command: Sequence[str], deadline: float, given: bytes = b"", **options: Any) -> str:
    """What it printed by the deadline; nothing if it cannot be started."""
    timeout = deadline - time.monotonic()
    if timeout <= 0:
        return ""
    try:
        output = subprocess.run(command, input=given, capture_output=True, timeout=timeout, **options).stdout
    except subprocess.TimeoutExpired as late:
        output = late.stdout or b""
    except OSError:
        return ""
    return str(output, "utf-8", "replace")


def output_as(owner: Owner | None, command: Sequence[str], deadline: float) -> str:
    """Run a program that reads a process with the rights of its owner, and without root's environment or terminal."""
    if owner is None:
        return output_of(command, deadline)
    try:
        program = os.open(command[0], os.O_RDONLY)  # it may lie where only root can look
    except OSError:
        return ""
    command = [f"/proc/self/fd/{program}", *command[1:]]
    options = {"env": {"PATH": "/usr/bin:/bin"}, "cwd": "/", "pass_fds": [program], "start_new_session": True}
    try:
        if not has_yama():
            return output_of(
                command, deadline, b"", user=owner.uid, group=owner.gid, extra_groups=owner.groups, **options
            )
        # Yama denies even the owner, so the right to read processes is kept. It gives no right to any file.
        groups = f"--groups={','.join(map(str, owner.groups))}" if owner.groups else "--clear-groups"
        identity = (f"--reuid={owner.uid}", f"--regid={owner.gid}", groups)
        kept = ("--inh-caps=-all,+sys_ptrace", "--ambient-caps=+sys_ptrace")
        return output_of(["setpriv", *identity, *kept, *command], deadline, b"", **options)
    finally:
        os.close(program)


def demangle(names: Iterable[str], deadline: float) -> dict[str, str]:
    """The names of C++ and Rust functions as in their source, without parameters. Empty if there is no c++filt."""
    mangled = [name for name in set(names) if _MANGLED.fullmatch(name)]
    if not mangled:
        return {}
    output = output_of(["c++filt", "--no-params", "--no-verbose"], deadline, "\n".join([*mangled, ""]).encode())
    return dict(zip(mangled, output.split("\n")[:-1]))
