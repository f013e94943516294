# expect: healthy
# needs: coreutils gcc python3
# rm -rf of a big tree at the pace of NFS (a shim adds 5 ms to each unlink).
. "$(dirname "$0")/../prelude.sh"
python3 -c '
import os
for d in range(int(os.environ["ZOO_WORK"])):
    os.makedirs(f"t/{d}")
    for f in range(200): open(f"t/{d}/{f}","w").close()'
echo 'int usleep(int); long syscall(long,...); int unlinkat(int d,const char*p,int f){usleep(5000); return syscall(SYS_unlinkat,d,p,f);}' | gcc -include sys/syscall.h -shared -fPIC -xc - -o slow.so
touch "$ZOO_READY"; LD_PRELOAD=$PWD/slow.so rm -rf t
