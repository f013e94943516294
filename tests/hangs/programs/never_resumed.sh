#!/bin/sh
# Suspends a worker, and waits for it without resuming it.
sleep 600 &
kill -STOP $!
echo $! > "$FACTS/culprit"
wait
