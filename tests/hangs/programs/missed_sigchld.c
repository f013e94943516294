/* Waits for a SIGCHLD that has come already, and so never collects the child. */
#include <sys/wait.h>
#include <unistd.h>
#include "facts.h"

int main(void)
{
    siginfo_t ended;
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    note("zombie", child);
    /* Loses the race every time. */
    waitid(P_PID, child, &ended, WEXITED | WNOWAIT);
    pause();
    return wait(NULL) != child;
}
