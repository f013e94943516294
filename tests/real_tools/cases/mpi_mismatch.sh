# expect: deadlock
# needs: openmpi-bin libopenmpi-dev
# culprit: ^\./scf
# mentions: MPI_Allreduce|MPI_Barrier
# burns: yes
# The ranks are in different collectives, and both spin in the progress loop.
. "$(dirname "$0")/../prelude.sh"
run_mpi scf 2 <<'E'
int main(){int r; double a=1,b; MPI_Init(0,0); MPI_Comm_rank(MPI_COMM_WORLD,&r); system("touch $ZOO_READY");
  if(r) MPI_Barrier(MPI_COMM_WORLD); else MPI_Allreduce(&a,&b,1,MPI_DOUBLE,MPI_SUM,MPI_COMM_WORLD); MPI_Finalize();}
E
