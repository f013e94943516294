/* Tell the test what ebwatch ought to find out by itself. */
#include <stdio.h>
#include <stdlib.h>

static void note(const char *name, long value)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", getenv("FACTS"), name);
    FILE *file = fopen(path, "a");
    fprintf(file, "%ld\n", value);
    fclose(file);
}
