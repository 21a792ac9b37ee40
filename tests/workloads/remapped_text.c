/* remapped_text same|other MS: moves its own code onto anonymous pages, as programs do to get huge
 * ones, prints a line, and runs. With "other", different code takes the place of `replaced`. */
#define _GNU_SOURCE
#include "spin.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

enum { PAGE = 4096 };

extern char etext[], _init[]; /* NOLINT(bugprone-reserved-identifier,cert-*) */

void replaced(void);
__asm__(".text; .balign 4096; .type replaced, @function\n"
        "replaced: .fill 4096, 1, 0xc3; .size replaced, 4096");

KEEP void hot_loop(void)
{
    SPIN_MS(5);
}

KEEP void outer(int ms)
{
    for (int64_t end = cpu_time_us() + (int64_t)ms * 1000; cpu_time_us() < end;) {
        hot_loop();
        replaced();
    }
}

int main(int argc, char **argv)
{
    /* mov $8000000, %ecx; 1: dec %ecx; jnz 1b; ret */
    static const uint8_t other[] = { 0xb9, 0, 0x12, 0x7a, 0, 0xff, 0xc9, 0x75, 0xfc, 0xc3 };
    char *start = _init - (uintptr_t)_init % PAGE;
    size_t size = ((size_t)(etext - start) + PAGE - 1) / PAGE * PAGE;
    char *copy =
        mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (argc < 3 || copy == MAP_FAILED)
        return 1;
    memcpy(copy, start, size);
    if (strcmp(argv[1], "other") == 0)
        memcpy(copy + ((char *)replaced - start), other, sizeof other);
    if (mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) == MAP_FAILED ||
        mprotect(start, size, PROT_READ | PROT_EXEC) != 0)
        return 1;
    puts("remapped");
    fflush(stdout);
    outer(argument_or(argc, argv, 2, 0));
    return 0;
}
