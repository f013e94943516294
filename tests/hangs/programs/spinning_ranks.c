/* Two ranks poll shared memory at a barrier that expects three, as MPI libraries do. */
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#include "facts.h"

int main(void)
{
    int *arrived = mmap(0, sizeof(int), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    for (int rank = 0; rank < 2; rank++)
        if (fork() == 0) {
            note("culprit", getpid());
            __atomic_add_fetch(arrived, 1, __ATOMIC_SEQ_CST);
            while (__atomic_load_n(arrived, __ATOMIC_SEQ_CST) < 3) {}
            return 0;
        }
    while (wait(NULL) > 0) {}
    return 0;
}
