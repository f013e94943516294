/* Asks on the terminal itself, as git and ssh do. */
#include <stdio.h>

int main(void)
{
    char password[100];
    FILE *prompt = fopen("/dev/tty", "w"), *keyboard = fopen("/dev/tty", "r");
    fputs("Password for 'builder': ", prompt);
    fflush(prompt);
    return fgets(password, sizeof password, keyboard) == NULL;
}
