# expect: healthy
# needs: openmpi-bin libopenmpi-dev
# burns: yes
# Ranks are always in the same MPI call, and pass it thousands of times.
. "$(dirname "$0")/../prelude.sh"
run_mpi barriers 2 <<'E'
int main(){int late=0,over=0; MPI_Init(0,0); system("touch $ZOO_READY"); double end=MPI_Wtime()+atoi(getenv("ZOO_WORK"));
  while(!over){for(int i=0;i<100;i++)MPI_Barrier(MPI_COMM_WORLD); late=MPI_Wtime()>end; MPI_Allreduce(&late,&over,1,MPI_INT,MPI_MAX,MPI_COMM_WORLD);}
  MPI_Finalize();}
E
