# expect: healthy
# needs: gcc
# burns: yes
# Two threads hand a counter back and forth, and yield while it is the other's turn.
. "$(dirname "$0")/../prelude.sh"
gcc -O1 -pthread -xc -o handover - <<'E'
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>
static volatile long turn;
static void *play(void *me){for(;;){while(turn%2!=(long)me)sched_yield(); turn++;}}
int main(){pthread_t t; for(long i=0;i<2;i++)pthread_create(&t,0,play,(void*)i); system("touch $ZOO_READY"); sleep(atoi(getenv("ZOO_WORK")));}
E
./handover
