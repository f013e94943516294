# expect: healthy
# needs: openmpi-bin libopenmpi-dev
# burns: yes
# MPI ranks that really compute.
. "$(dirname "$0")/../prelude.sh"
run_mpi solver 2 <<'E'
static double a[1000000];
int main(){alarm(atoi(getenv("ZOO_LIMIT"))); MPI_Init(0,0); system("touch $ZOO_READY"); double t=MPI_Wtime(),e=0; while(e<atoi(getenv("ZOO_WORK"))){ for(int i=1;i<999999;i++)a[i]=sin(a[i-1]+a[i+1]+i); double m=MPI_Wtime()-t; MPI_Allreduce(&m,&e,1,MPI_DOUBLE,MPI_MAX,MPI_COMM_WORLD);} MPI_Finalize(); return a[5]>9;}
E
