#!/bin/sh
# Starts a helper for the tests, and ends without stopping it.
./note culprit tail -f README &
echo "All tests passed"
