/* A crash handler that stops the process, so that a debugger can attach. */
#include <signal.h>

static void freeze(int number)
{
    (void)number;
    raise(SIGSTOP);
}

int main(void)
{
    signal(SIGSEGV, freeze);
    return raise(SIGSEGV);
}
