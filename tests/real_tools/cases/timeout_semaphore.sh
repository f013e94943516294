# expect: deadlock
# needs: gcc
# culprit: ^\./ring_test
# mentions: (?i)semaphore|sem_wait
# Below a `timeout` wrapper, a program waits for a POSIX semaphore that nobody posts.
. "$(dirname "$0")/../prelude.sh"
gcc -pthread -xc - -o ring_test <<'E' || exit
#include <semaphore.h>
#include <stdlib.h>
int main(){sem_t slots; sem_init(&slots,0,0); system("touch $ZOO_READY"); sem_wait(&slots);}
E
timeout --foreground 5h ./ring_test
