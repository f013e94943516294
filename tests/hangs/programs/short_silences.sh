#!/bin/sh
# Idle for half of the threshold at a time.
for stage in "Starting the database" "Loading the fixtures" "Running the queries" "Comparing results" "Cleaning up"; do
    echo "$stage"
    sleep $(($1 / 5))
done
