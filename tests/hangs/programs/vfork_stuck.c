/* The parent of a vfork sleeps uninterruptibly until the child execs, which this one never does. */
#include <unistd.h>

int main(void)
{
    if (vfork() == 0) {
        pause();
        _exit(0);
    }
    return 0;
}
