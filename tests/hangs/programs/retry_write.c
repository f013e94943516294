/* Takes every failed write for a passing one. */
#include <fcntl.h>
#include <unistd.h>

int main(void)
{
    static char block[65536];
    int file = open("checkpoint.bin", O_WRONLY | O_CREAT, 0644);
    for (int count = 0; count < 1000; count++)
        while (write(file, block, sizeof block) < 0)
            sleep(1);
    return 0;
}
