/* Reads a child's stdout to the end first, while the child fills its stderr. */
#include <unistd.h>
#include "facts.h"

int main(void)
{
    int out[2], err[2];
    char buffer[4096];
    if (pipe(out) || pipe(err))
        return 1;
    if (fork() == 0) {
        note("culprit", getpid());
        dup2(out[1], 1);
        dup2(err[1], 2);
        close(out[0]), close(out[1]), close(err[0]), close(err[1]);
        for (int line = 0; line < 100000; line++)
            fprintf(stderr, "warning: line %d is deprecated\n", line);
        return 0;
    }
    close(out[1]), close(err[1]);
    while (read(out[0], buffer, sizeof buffer) > 0) {}
    while (read(err[0], buffer, sizeof buffer) > 0) {}
    return 0;
}
