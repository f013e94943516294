/* Ignores that threads could not be created, and waits for all of them at a barrier. */
#include <pthread.h>

enum { TEAM = 64 };
static pthread_barrier_t start;

static void *work(void *unused)
{
    pthread_barrier_wait(&start);
    return unused;
}

int main(void)
{
    pthread_t thread;
    pthread_barrier_init(&start, 0, TEAM);
    for (int member = 1; member < TEAM; member++)
        pthread_create(&thread, 0, work, 0);
    work(0);
    return 0;
}
