# expect: healthy
# needs: openmpi-bin libopenmpi-dev
# burns: yes
# A silent MPI benchmark that does almost nothing but communicate.
. "$(dirname "$0")/../prelude.sh"
run_mpi pingpong 2 <<'E'
static char message[4096];
int main(){int r,more=1; MPI_Init(0,0); MPI_Comm_rank(MPI_COMM_WORLD,&r); system("touch $ZOO_READY"); double end=MPI_Wtime()+atoi(getenv("ZOO_WORK"));
  while(more){MPI_Sendrecv_replace(message,4096,MPI_CHAR,1-r,0,1-r,0,MPI_COMM_WORLD,MPI_STATUS_IGNORE); more=MPI_Wtime()<end; MPI_Bcast(&more,1,MPI_INT,0,MPI_COMM_WORLD);}
  MPI_Finalize();}
E
