/* Loads a library, says so, and calls it for as long as it is told to. */
#include "spin.h"

#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    void *library = argc > 1 ? dlopen(argv[1], RTLD_NOW) : NULL;
    void (*exported)(int) = library ? dlsym(library, "exported") : NULL;
    if (!exported || puts("loaded") < 0 || fflush(stdout) != 0)
        return 1;
    for (int rounds = argument_or(argc, argv, 2, 3000); rounds > 0; rounds--)
        exported(10);
    return 0;
}
