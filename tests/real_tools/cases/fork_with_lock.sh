# expect: deadlock
# needs: gcc
# culprit: pidfile (the child)
# mentions: write_log
# Another thread holds a mutex at the fork, so the child's copy is never released.
. "$(dirname "$0")/../prelude.sh"
gcc -pthread -xc - -o spawn_test <<'END' || exit
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER; pthread_barrier_t both;
void *flush_log(void *unused){pthread_mutex_lock(&log_lock); pthread_barrier_wait(&both); pthread_barrier_wait(&both); pthread_mutex_unlock(&log_lock); return 0;}
void write_log(void){pthread_mutex_lock(&log_lock);}
int main(){pthread_t t; pthread_barrier_init(&both,0,2); pthread_create(&t,0,flush_log,0); pthread_barrier_wait(&both);
  if(!fork()){system("echo $PPID > $ZOO_READY.pid; touch $ZOO_READY"); write_log(); _exit(0);}
  pthread_barrier_wait(&both); pthread_join(t,0); wait(0);}
END
./spawn_test
