"""`python -m ebwatch`. Every Python can read this file, so that an old one can say what to do."""

import sys

if sys.version_info < (3, 9):  # noqa: UP036
    from ebwatch import __version__

    message = (
        "ebwatch: this is Python {}, and ebwatch needs 3.9 or later. "
        "Use the archive ebwatch-{}-linux-ARCH.tar.gz, which needs no Python: see docs/installing.md\n"
    )
    sys.stderr.write(message.format(sys.version.split()[0], __version__))
    sys.exit(2)

from ebwatch.launcher import main

raise SystemExit(main())
