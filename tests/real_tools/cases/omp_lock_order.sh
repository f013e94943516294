# expect: deadlock
# needs: gcc
# culprit: ^\./assemble
# mentions: omp_set_lock|add_row
# Two OpenMP threads take two locks in opposite orders.
. "$(dirname "$0")/../prelude.sh"
gcc -fopenmp -xc - -o assemble <<'E' || exit
#include <omp.h>
#include <stdlib.h>
omp_lock_t rows[2];
void add_row(int n){omp_set_lock(&rows[n]);}
int main(){omp_init_lock(&rows[0]); omp_init_lock(&rows[1]); system("touch $ZOO_READY");
#pragma omp parallel num_threads(2)
  {int me=omp_get_thread_num(); add_row(me);
#pragma omp barrier
   add_row(1-me);}}
E
./assemble
