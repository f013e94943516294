# expect: polling
# needs: coreutils
# culprit: run\.sh
# A shell loop opens its own log for each retry.
. "$(dirname "$0")/../prelude.sh"
touch "$ZOO_READY"
until [ -e licence.dat ]; do echo "$(date) licence server is down" >> setup.log; sleep 1; done
