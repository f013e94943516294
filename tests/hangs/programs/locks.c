/* The main thread waits in the way that the argument names. Prints the id of the thread that it waits for. */
#define _GNU_SOURCE
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static pthread_mutex_t mutex;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static sem_t held;
static const char *how;

static int is(const char *name) { return strcmp(how, name) == 0; }

static void *hold(void *unused)
{
    if (!is("condition"))
        pthread_mutex_lock(&mutex);
    pthread_rwlock_wrlock(&rwlock);
    printf("%ld\n", syscall(SYS_gettid));
    fflush(stdout);
    sem_post(&held);
    if (!is("abandoned"))
        pause();
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t holder;
    pthread_mutexattr_t kind;
    struct timespec later = {.tv_sec = time(NULL) + 3600};
    how = argv[argc - 1];
    pthread_mutexattr_init(&kind);
    if (is("recursive"))
        pthread_mutexattr_settype(&kind, PTHREAD_MUTEX_RECURSIVE);
    if (is("robust"))
        pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
    if (is("inheriting"))
        pthread_mutexattr_setprotocol(&kind, PTHREAD_PRIO_INHERIT);
    pthread_mutex_init(&mutex, &kind);
    sem_init(&held, 0, 0);
    pthread_create(&holder, 0, hold, 0);
    while (sem_trywait(&held)) {}
    if (is("join"))
        return pthread_join(holder, 0);
    if (is("reader"))
        return pthread_rwlock_rdlock(&rwlock);
    if (is("writer"))
        return pthread_rwlock_wrlock(&rwlock);
    if (is("timed"))
        return pthread_mutex_timedlock(&mutex, &later);
    if (is("semaphore"))
        return sem_wait(&held);
    pthread_mutex_lock(&mutex);
    return pthread_cond_wait(&condition, &mutex);
}
