"""Fetches test data with a generous timeout, so that it waits in poll and not in recv."""

import sys
from urllib.request import urlopen

print("Downloading the test data", flush=True)
urlopen("http://127.0.0.1:" + sys.argv[1] + "/data.tar.gz", timeout=3600).read()
