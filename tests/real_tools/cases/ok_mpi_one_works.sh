# expect: healthy
# needs: openmpi-bin libopenmpi-dev
# burns: yes
# One rank spins in the barrier all the time, because the other still computes.
. "$(dirname "$0")/../prelude.sh"
run_mpi mesh 2 <<'E'
int main(){int r; volatile double x=1; MPI_Init(0,0); MPI_Comm_rank(MPI_COMM_WORLD,&r); system("touch $ZOO_READY"); double end=MPI_Wtime()+atoi(getenv("ZOO_WORK"));
  while(r==0 && MPI_Wtime()<end) for(int i=0;i<1000000;i++) x=cos(x+i);
  MPI_Barrier(MPI_COMM_WORLD); MPI_Finalize();}
E
