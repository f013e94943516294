# expect: healthy
# needs: sqlite3
# A silent import commits a few rows a second, and takes and drops its lock each time.
. "$(dirname "$0")/../prelude.sh"
sqlite3 results.db 'create table t(x)'; touch "$ZOO_READY"
while [ $SECONDS -lt "$ZOO_WORK" ]; do echo 'insert into t values(randomblob(5000));'; sleep 0.5; done | sqlite3 -bail results.db
