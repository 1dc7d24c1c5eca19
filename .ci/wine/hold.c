// Keeps a file open as an editor or a virus scanner does: others may read it, but not replace it.
// Usage: hold.exe FILE. It prints a line once it has the file, and lets go when its input ends.
#include <stdio.h>
#include <windows.h>

int main(int argc, char **argv) {
    if (argc != 2 || CreateFileA(argv[1], GENERIC_READ, FILE_SHARE_READ, NULL, OPEN_EXISTING, 0,
                                 NULL) == INVALID_HANDLE_VALUE)
        return 1;
    puts("held");
    fflush(stdout);
    while (getchar() != EOF) {}
    return 0;
}
