#!/bin/sh
# Takes the end of its input for a wrong answer.
attempt=1
until [ -d "$directory" ]; do
    printf 'Where is the CUDA toolkit installed? (attempt %d): ' $attempt
    read -r directory || echo
    attempt=$((attempt + 1))
    sleep 0.3
done
