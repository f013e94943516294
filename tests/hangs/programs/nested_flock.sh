#!/bin/sh
# A step that holds the cache's lock calls another that takes it too.
exec ./note holder flock "$PWD/cache.lock" ./note culprit flock "$PWD/cache.lock" echo updated
