# expect: deadlock
# needs: openmpi-bin libopenmpi-dev
# culprit: pidfile (rank 1)
# mentions: load_plugin
# certainty: proven
# burns: yes
# Rank 0 waits in MPI_Barrier; rank 1 waits for a mutex that it holds itself.
. "$(dirname "$0")/../prelude.sh"
run_mpi plugins 2 <<'E'
pthread_mutex_t registry = PTHREAD_MUTEX_INITIALIZER;
__attribute__((noinline)) void load_plugin(void){pthread_mutex_lock(&registry); puts("loaded"); pthread_mutex_unlock(&registry);}
int main(){int r; MPI_Init(0,0); MPI_Comm_rank(MPI_COMM_WORLD,&r);
  if(r==1){system("echo $PPID > $ZOO_READY.pid; touch $ZOO_READY"); pthread_mutex_lock(&registry); load_plugin();}
  MPI_Barrier(MPI_COMM_WORLD); MPI_Finalize();}
E
