"""Run a command without the rights that root has."""

import os
import shutil

from tests.rig import unavailable


def without_privileges():
    """A prefix under which file modes and ownership count, even for root."""
    if os.geteuid() != 0:
        return []
    if shutil.which("setpriv") is None:
        unavailable("setpriv (util-linux) is needed to drop root's rights")
    return ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]
