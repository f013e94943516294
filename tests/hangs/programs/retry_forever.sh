#!/bin/sh
# Each round starts new processes and prints a new line, and still nothing moves.
attempt=0
until grep -qs ready server.status; do
    attempt=$((attempt + 1))
    echo "[$(date +%H:%M:%S)] server is not up yet, retrying (attempt $attempt)"
    sleep 0.5
done
