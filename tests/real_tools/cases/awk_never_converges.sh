# expect: spin
# clock: busy
# needs: mawk
# culprit: ^mawk
# mentions: (?i)healthy
# burns: yes
# Newton's method on a function with no root. Nothing tells it from a long computation, and the alert must say so.
. "$(dirname "$0")/../prelude.sh"
touch "$ZOO_READY"; mawk 'BEGIN { x = 0.3; while (x * x + 1 > 1e-9) x -= (x * x + 1) / (2 * x) }'
