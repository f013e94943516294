# expect: deadlock|pipe
# needs: openmpi-bin libopenmpi-dev
# culprit: pidfile (rank 2)
# mentions: (?i)rank 2
# burns: yes
# Two ranks spin in the barrier. The third never comes, because it reads a pipe that only it can write.
. "$(dirname "$0")/../prelude.sh"
run_mpi heat 3 <<'E'
void read_restart(void){int p[2]; char c; pipe(p); system("echo $PPID > $ZOO_READY.pid; touch $ZOO_READY"); read(p[0],&c,1);}
int main(){int r; MPI_Init(0,0); MPI_Comm_rank(MPI_COMM_WORLD,&r); if(r==2) read_restart(); MPI_Barrier(MPI_COMM_WORLD); MPI_Finalize();}
E
