/* known_counts FAULTS CALLS [wait]: causes exactly that many page faults in touch_pages and getppid
 * calls in make_calls. With `wait` it does so for each line of its input, and prints a line. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

KEPT void touch_pages(volatile char *memory, long count, long page_size)
{
    for (long i = 0; i < count; i++)
        memory[i * page_size] = 1;
}

KEPT void make_calls(long count)
{
    for (long i = 0; i < count; i++)
        syscall(SYS_getppid);
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    long faults = atol(argv[1]), calls = atol(argv[2]), page_size = sysconf(_SC_PAGESIZE);
    size_t size = (size_t)(faults + 1) * page_size;
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return 1;
    madvise(memory, size, MADV_NOHUGEPAGE);
    char line[16];
    for (int round = 1; argc > 3 ? fgets(line, sizeof line, stdin) != NULL : round == 1; round++) {
        touch_pages(memory, faults, page_size);
        make_calls(calls);
        madvise(memory, size, MADV_DONTNEED);
        if (argc > 3 && (printf("round %d\n", round) < 0 || fflush(stdout) != 0))
            return 1;
    }
    return 0;
}
