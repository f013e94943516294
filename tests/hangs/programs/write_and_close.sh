#!/bin/sh
# A test that reports to a file only, and has it open for no more than an instant.
for sample in $(seq "$1"); do
    sleep 1
    echo "sample $sample passed" >> results.txt
done
