# expect: healthy
# needs: python3
# Light tests print dots while a pool and a server that they started lie idle.
. "$(dirname "$0")/../prelude.sh"
cat > test_d.py <<'E'
import multiprocessing, os, socket, subprocess, time, unittest
class T(unittest.TestCase): pass
for n in range(int(os.environ["ZOO_WORK"])): setattr(T, f"test_{n}", lambda self: time.sleep(1))
server = subprocess.Popen(["perl", "-MIO::Socket", "-e", 'IO::Socket::INET->new(LocalAddr => "127.0.0.1", Listen => 1)->accept'])
with multiprocessing.Pool(2):
    os.system("touch $ZOO_READY"); unittest.main(exit=False)
server.kill()
E
python3 test_d.py
