/* One process that computes all the time, while its memory and its output file grow. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

int main(int argc, char **argv)
{
    FILE *library = fopen("libbig.so", "w");
    for (time_t end = time(NULL) + atoi(argv[argc - 1]); time(NULL) <= end;) {
        unsigned char *section = memset(malloc(1 << 20), 1, 1 << 20);
        for (unsigned relocation = 0; relocation < 30000000; relocation++)
            section[relocation % (1 << 20)] += relocation;
        fwrite(section, 1, 1 << 17, library);
    }
    return fclose(library);
}
