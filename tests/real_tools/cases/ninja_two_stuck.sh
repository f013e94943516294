# expect: file-lock|deadlock
# needs: ninja-build util-linux
# culprit: ^flock
# mentions: [ab]\.lock
# certainty: proven
# Two parallel steps take two file locks in opposite orders. The answer must not swing between them.
. "$(dirname "$0")/../prelude.sh"
cat > step.sh <<'E'
touch "has-$1"; until [ -e "has-$2" ]; do sleep 0.1; done
touch "$ZOO_READY"; exec flock "$2.lock" true
E
printf 'rule step\n  command = flock $out.lock sh step.sh $out $other\nbuild a: step\n  other = b\nbuild b: step\n  other = a\n' > build.ninja
ninja -j2
