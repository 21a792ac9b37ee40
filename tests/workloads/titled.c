/* A server that forks a worker, which sets a title and briefly uses 48 MiB. */
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    enum { BYTES = 48 << 20 };
    size_t room = (size_t)(argv[argc - 1] - argv[0]) + strlen(argv[argc - 1]);
    if (fork() > 0)
        return wait(NULL) < 0;
    strncpy(argv[0], "titled: worker token=hunter2", room);
    char *memory = mmap(NULL, BYTES, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    munmap(memory, BYTES);
    /* It lives until its input ends. */
    return (int)read(STDIN_FILENO, &room, 1);
}
