# expect: spin|polling|deadlock
# needs: gcc
# culprit: ^\./tasks
# mentions: (?i)yield
# burns: yes
# A thread yields until a flag is set, but the thread that should set it has ended.
. "$(dirname "$0")/../prelude.sh"
gcc -pthread -xc - -o tasks <<'E' || exit
#include <pthread.h>
#include <stdlib.h>
volatile int done;
void *worker(void *unused){return 0;}
void wait_for_tasks(void){while(!done) sched_yield();}
int main(){pthread_t t; pthread_create(&t,0,worker,0); system("touch $ZOO_READY"); wait_for_tasks();}
E
./tasks
