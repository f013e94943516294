/* Sizes its team for the whole node, and busy-waits between rounds as OpenMP runtimes do. */
#include <pthread.h>

enum { TEAM = 24 };
static long arrivals;

static void *work(void *unused)
{
    for (long round = 1; round < 1000000; round++) {
        __atomic_add_fetch(&arrivals, 1, __ATOMIC_SEQ_CST);
        while (__atomic_load_n(&arrivals, __ATOMIC_SEQ_CST) < round * TEAM) {}
    }
    return unused;
}

int main(void)
{
    pthread_t thread;
    for (int member = 1; member < TEAM; member++)
        pthread_create(&thread, 0, work, 0);
    work(0);
    return 0;
}
