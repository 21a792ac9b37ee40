/* Runs code from a mapped .dll, as .NET does with its precompiled code, and prints the path of the
 * perf map that names it. With a second argument the map is left empty. */
#include "spin.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

extern const char __start_copied[], __stop_copied[]; /* NOLINT(bugprone-reserved-identifier) */

__attribute__((section("copied"), used)) static void scan(void)
{
    SPIN_ITERATIONS(400000);
}

int main(int argc, char **argv)
{
    size_t size = (size_t)(__stop_copied - __start_copied);
    int fd = open(argv[1], O_RDWR | O_CREAT, 0600);
    if (write(fd, __start_copied, size) != (ssize_t)size)
        return 1;
    void *code = mmap(NULL, size, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
    void *heap = mmap(NULL, size, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    if (code == MAP_FAILED || heap == MAP_FAILED || !map)
        return 1;
    if (argc == 2)
        fprintf(map, "%p %zx void [Lib] Lib.Text::Scan()[PreJIT]\n", code, size);
    fclose(map);
    puts(path);
    for (int64_t until = cpu_time_us() + 150000; cpu_time_us() < until;)
        ((void (*)(void))code)();
    return 0;
}
