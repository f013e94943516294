/* bin/ebwatch of the archive: run ebwatch on the Python beside it, with the environment as it is.
 * A shell script cannot do that: dash drops exported functions such as `module`, and bash adds variables. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PYTHON "/python/bin/python3"
#define EXIT_CANNOT_START 127

int main(int argc, char **argv)
{
    char python[PATH_MAX + sizeof PYTHON];
    if (!realpath("/proc/self/exe", python)) {
        fprintf(stderr, "ebwatch: cannot read /proc/self/exe: %s. Is /proc mounted?\n", strerror(errno));
        return EXIT_CANNOT_START;
    }
    /* From FOLDER/bin/ebwatch to FOLDER. */
    for (int level = 0; level < 2; level++) {
        char *slash = strrchr(python, '/');
        if (slash)
            *slash = '\0';
    }
    strcat(python, PYTHON);

    /* -I ignores PYTHONPATH, PYTHONHOME and the user's own packages. */
    char *start[] = {python, "-I", "-m", "ebwatch"};
    char **command = calloc(sizeof start + argc * sizeof *argv, 1);
    if (command) {
        memcpy(command, start, sizeof start);
        memcpy(command + sizeof start / sizeof *start, argv + 1, argc * sizeof *argv); /* with the closing NULL */
        execv(python, command);
    }
    fprintf(stderr, "ebwatch: cannot start %s: %s. Keep the unpacked folder whole, and link to its bin/ebwatch.\n",
            python, strerror(errno));
    return EXIT_CANNOT_START;
}
