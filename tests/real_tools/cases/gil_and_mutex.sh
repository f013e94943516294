# expect: deadlock
# needs: python3 gcc
# culprit: t\.py
# A thread keeps the GIL while it waits for a mutex, whose owner needs the GIL.
. "$(dirname "$0")/../prelude.sh"
gcc -shared -fPIC -xc - -o ext.so <<'E' || exit
#include <pthread.h>
pthread_mutex_t m = PTHREAD_MUTEX_INITIALIZER;
void take(void){pthread_mutex_lock(&m);}
E
cat > t.py <<'E'
import ctypes, os, threading, time
ext = ctypes.PyDLL("./ext.so"); ext.take(); os.system("touch $ZOO_READY")
threading.Thread(target=ext.take).start(); time.sleep(1)
E
python3 t.py
