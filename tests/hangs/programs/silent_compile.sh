#!/bin/bash
# Compiles one generated file after another, without a word, as `make -s` does.
while ((SECONDS <= $1)); do
    unit=unit$((++count))
    for function in {1..150}; do
        echo "double f$function(double *v, int n) { double s = 0; while (n--) s += v[n] * $function; return s; }"
    done > $unit.c
    gcc -O2 -c $unit.c || exit
done
