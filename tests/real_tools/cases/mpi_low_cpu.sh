# expect: polling|deadlock
# needs: openmpi-bin libopenmpi-dev
# culprit: ^\./farm
# Both ranks probe for a message that nobody sends. They use a few percent of a core, with a burst every 20 s.
. "$(dirname "$0")/../prelude.sh"
run_mpi farm 2 <<'E'
int main(){int got=0; MPI_Init(0,0); system("touch $ZOO_READY"); double last=MPI_Wtime();
  while(!got){double t=MPI_Wtime(), span=0.002; if(t-last>20){span=0.5; last=t;}
    while(!got && MPI_Wtime()-t<span) MPI_Iprobe(MPI_ANY_SOURCE,7,MPI_COMM_WORLD,&got,MPI_STATUS_IGNORE);
    usleep(50000);}
  MPI_Finalize();}
E
