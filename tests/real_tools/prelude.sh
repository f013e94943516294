# Each case begins with this. It gives the case a time limit and an empty directory.
export ZOO_LIMIT=${ZOO_LIMIT:-145} ZOO_WORK=${ZOO_WORK:-60} ZOO_READY=${ZOO_READY:-$(mktemp)}
[ -n "$ZOO_INNER" ] || ZOO_INNER=1 exec timeout -s KILL "$ZOO_LIMIT" bash "$0"
cd "$(mktemp -d)" || exit
ulimit -c 0
export no_proxy=127.0.0.1

# Stands for a remote host, so it is no part of the build. Standard input defines serve(c) for one connection. Sets PORT.
remote_host() {
    {
        echo 'import os, signal, socket, sys, threading, time'
        echo "LIMIT, WORK = $ZOO_LIMIT, $ZOO_WORK"
        cat
        cat <<'END'
signal.alarm(LIMIT)
s = socket.create_server(("127.0.0.1", 0))
open("port.tmp", "w").write(str(s.getsockname()[1])); os.rename("port.tmp", "port")
while True:
    threading.Thread(target=serve, args=(s.accept()[0],), daemon=True).start()
END
    } > server.py
    env -i RIG_OWNER="$RIG_OWNER" setsid -f /usr/bin/python3 server.py </dev/null >/dev/null 2>&1
    until [ -s port ]; do sleep 0.1; done
    PORT=$(cat port)
}

# Compiles standard input into the program $1, and runs $2 ranks of it.
run_mpi() {
    { printf '#include <%s.h>\n' mpi math pthread stdio stdlib unistd; cat; } > t.c
    mpicc.openmpi -O1 t.c -o "$1" -lm -pthread || exit
    mpirun.openmpi --oversubscribe --bind-to none --mca btl self,vader --mca oob_tcp_if_include lo -n "$2" "./$1"
}
