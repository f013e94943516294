# expect: file-lock
# needs: sqlite3
# culprit: ^sqlite3
# mentions: results\.db
# sqlite tries a lock again and again, while another client sits in an open transaction.
. "$(dirname "$0")/../prelude.sh"
mkfifo commands; sqlite3 results.db < commands &
exec 3> commands
printf 'create table t(x); begin exclusive;\n.shell touch locked\n' >&3
until [ -e locked ]; do sleep 0.1; done
touch "$ZOO_READY"; sqlite3 -cmd '.timeout 20000000' results.db 'insert into t values(1)'
