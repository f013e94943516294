#!/bin/sh
# Starts a worker for each core of the node, not of the job.
for worker in $(seq 16); do
    ./note culprit awk -v seed="$worker" 'BEGIN { for (i = 0; i < 1e12; i++) sum += sin(i * seed) }' &
done
echo $$ >> "$FACTS/culprit"
wait
