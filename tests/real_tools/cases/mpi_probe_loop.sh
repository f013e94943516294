# expect: spin|polling|deadlock
# needs: openmpi-bin libopenmpi-dev
# culprit: ^\./probes
# burns: yes
# Both ranks probe in a loop of their own for a message that neither sends.
. "$(dirname "$0")/../prelude.sh"
run_mpi probes 2 <<'E'
int main(){int found=0; MPI_Init(0,0); system("touch $ZOO_READY");
  while(!found)MPI_Iprobe(MPI_ANY_SOURCE,7,MPI_COMM_WORLD,&found,MPI_STATUS_IGNORE);
  MPI_Finalize();}
E
