/* Waits on a semaphore for a producer that needs more memory than there is. */
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int main(void)
{
    sem_t *ready = mmap(0, sizeof(sem_t), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    sem_init(ready, 1, 0);
    signal(SIGCHLD, SIG_IGN);
    if (fork() == 0) {
        char *volatile matrix = malloc(1 << 30);
        memset(matrix, 1, 1 << 30);
        return sem_post(ready);
    }
    return sem_wait(ready);
}
