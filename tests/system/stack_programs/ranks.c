/* Rank 0 waits in a barrier for rank 1, which locks a mutex twice. */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void load_plugin(void) {
    pthread_mutex_lock(&mutex);
    pthread_mutex_lock(&mutex);
}

int main(int count, char **arguments) {
    int rank;
    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    printf("%d %d\n", rank, getpid());
    fflush(stdout);
    if (rank == 1) load_plugin();
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
