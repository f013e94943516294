# expect: healthy
# needs: gcc
# burns: yes
# One OpenMP thread computes, while three wait at the barrier.
. "$(dirname "$0")/../prelude.sh"
gcc -fopenmp -xc - -o sweep -lm <<'E' || exit
#include <math.h>
#include <omp.h>
#include <stdlib.h>
int main(){volatile double x=1; system("touch $ZOO_READY"); double end=omp_get_wtime()+atoi(getenv("ZOO_WORK"));
#pragma omp parallel num_threads(4)
  while(omp_get_thread_num()==3 && omp_get_wtime()<end) for(int i=0;i<1000000;i++) x=cos(x+i);}
E
./sweep
