/* Waits in the way that its argument names, below `middle` and `main`. The tests build it with several options. */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
volatile long counter = 3000;

static void say_ready(void) { puts("ready"); fflush(stdout); }

/* Leaves return addresses on the stack, where the frames of later calls lie. */
KEPT void finished_call(int depth) {
    void (*volatile again)(int) = finished_call;
    if (depth) again(depth - 1);
    counter++;
}

KEPT void load_plugin(void) {
    volatile char unused[2000];
    unused[0] = 0;
    pthread_mutex_lock(&mutex);
    pthread_mutex_lock(&mutex); /* the second lock */
    counter++;
}

KEPT void grown_frame(void) {
    finished_call(100);
    volatile char unused[counter];
    unused[0] = 0;
    pause();
    counter += unused[0];
}

KEPT void large_frame(void) {
    volatile char unused[9000];
    unused[0] = 0;
    pause();
    counter++;
}

KEPT void handler(int number) { pause(); counter += number; }
KEPT void interrupted(void) { signal(SIGUSR1, handler); raise(SIGUSR1); counter++; }
KEPT void compute(void) { for (;;) counter++; }
KEPT void yield_loop(void) { for (;;) sched_yield(); }
KEPT void clock_loop(void) { struct timespec now; for (;;) clock_gettime(CLOCK_MONOTONIC, &now); }

/* Two stacks of the same shape take turns, so a torn copy would mix their names. */
KEPT void inner_a(void) { usleep(20); counter += 1; }
KEPT void inner_b(void) { usleep(20); counter += 2; }
KEPT void outer_a(void) { inner_a(); counter += 3; }
KEPT void outer_b(void) { inner_b(); counter += 4; }
KEPT void alternate(void) { for (;;) { outer_a(); outer_b(); } }

KEPT void *worker(void *unused) { pause(); counter++; return unused; }
static void start_workers(int count) {
    pthread_t thread;
    while (count--) pthread_create(&thread, NULL, worker, NULL);
}

KEPT void middle(const char *way) {
    if (!strcmp(way, "pool")) start_workers(300);
    if (!strcmp(way, "main_ends")) start_workers(1);
    say_ready();
    finished_call(100);
    if (!strcmp(way, "load_plugin")) load_plugin();
    if (!strcmp(way, "grown_frame")) grown_frame();
    if (!strcmp(way, "large_frame")) large_frame();
    if (!strcmp(way, "interrupted")) interrupted();
    if (!strcmp(way, "compute")) compute();
    if (!strcmp(way, "yield_loop")) yield_loop();
    if (!strcmp(way, "clock_loop")) clock_loop();
    if (!strcmp(way, "alternate")) alternate();
    if (!strcmp(way, "main_ends")) pthread_exit(NULL);
    pause();
    counter++;
}

int main(int count, char **arguments) {
    middle(arguments[1]);
    return count;
}
