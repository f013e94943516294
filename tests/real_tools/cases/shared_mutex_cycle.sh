# expect: deadlock
# needs: gcc
# culprit: ^\./two
# certainty: proven
# Two processes take two mutexes in shared memory in opposite orders.
. "$(dirname "$0")/../prelude.sh"
gcc -pthread -xc - -o two <<'E' || exit
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
int main(){struct {pthread_mutex_t m[2]; volatile int held[2];} *s=mmap(0,4096,3,MAP_SHARED|MAP_ANONYMOUS,-1,0);
  pthread_mutexattr_t a; pthread_mutexattr_init(&a); pthread_mutexattr_setpshared(&a,1);
  pthread_mutex_init(s->m,&a); pthread_mutex_init(s->m+1,&a); system("touch $ZOO_READY");
  int me=!fork(); pthread_mutex_lock(s->m+me); s->held[me]=1; while(!s->held[!me])usleep(1000); pthread_mutex_lock(s->m+!me);}
E
./two
