# expect: polling|deadlock
# needs: openmpi-bin libopenmpi-dev
# culprit: ^\./mpi_hello
# Open MPI: one rank never gets through start-up, the other waits in MPI_Init.
. "$(dirname "$0")/../prelude.sh"
run_mpi mpi_hello 2 <<'E'
int main(){alarm(atoi(getenv("ZOO_LIMIT"))); if(atoi(getenv("OMPI_COMM_WORLD_RANK"))==1){puts("PSM3 can't open nic unit: 0 (err=23)"); fflush(0); system("touch $ZOO_READY"); pause();} MPI_Init(0,0); MPI_Finalize();}
E
