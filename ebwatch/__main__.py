"""`python -m ebwatch`. Every Python can read this file, so that an old one can say what to do."""

import sys

if sys.version_info < (3, 9):  # noqa: UP036
    sys.stderr.write(
        "ebwatch: this is Python " + sys.version.split()[0] + ", and ebwatch needs 3.9 or later. "
        "Use the archive ebwatch-VERSION-linux-ARCH.tar.gz, which needs no Python: see docs/installing.md\n"
    )
    sys.exit(2)

from ebwatch.launcher import main

raise SystemExit(main())
