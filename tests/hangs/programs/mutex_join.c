/* Joins a thread while holding the mutex that the thread needs in order to end. */
#include <pthread.h>

static pthread_mutex_t registry = PTHREAD_MUTEX_INITIALIZER;

static void *unregister(void *unused)
{
    pthread_mutex_lock(&registry);
    pthread_mutex_unlock(&registry);
    return unused;
}

int main(void)
{
    pthread_t worker;
    pthread_mutex_lock(&registry);
    pthread_create(&worker, 0, unregister, 0);
    return pthread_join(worker, 0);
}
