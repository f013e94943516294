# expect: spin|deadlock
# needs: openmpi-bin libopenmpi-dev
# culprit: ^\./mpi-bench
# burns: yes
# Open MPI: both ranks receive first.
. "$(dirname "$0")/../prelude.sh"
run_mpi mpi-bench 2 <<'E'
void exchange_halo(int r){int x; MPI_Recv(&x,1,MPI_INT,1-r,0,MPI_COMM_WORLD,MPI_STATUS_IGNORE); MPI_Send(&x,1,MPI_INT,1-r,0,MPI_COMM_WORLD);}
int main(){int r; alarm(atoi(getenv("ZOO_LIMIT"))); MPI_Init(0,0); MPI_Comm_rank(MPI_COMM_WORLD,&r); printf("rank %d up\n",r); fflush(0); system("touch $ZOO_READY"); exchange_halo(r); MPI_Finalize();}
E
