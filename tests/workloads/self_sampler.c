/* Linked into a program that runs under qemu-user, which has no perf events. A timer signal writes
 * the program's own registers and stack to descriptor 3, for tests/support/aarch64.js: first the
 * size and text of its maps, then for each sample 33 registers, a size and that much stack. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

#ifdef __aarch64__

enum { OUTPUT = 3, LARGEST_COPY = 65528 };

static uint64_t stack_top;

static void put(const void *bytes, uint64_t size)
{
    if (write(OUTPUT, &size, sizeof size) < 0 || write(OUTPUT, bytes, size) < 0)
        _exit(1);
}

static void take_sample(int number, siginfo_t *info, void *context)
{
    const mcontext_t *machine = &((ucontext_t *)context)->uc_mcontext;
    uint64_t size = stack_top - machine->sp;
    put(machine->regs, 33 * sizeof(uint64_t));
    put((void *)machine->sp, size < LARGEST_COPY ? size : LARGEST_COPY);
}

/* qemu keeps its return stub in no file. The kernel's is in the vDSO, and has these instructions.
 */
void return_stub(void);
__asm__(".text; nop; .globl return_stub; .type return_stub, %function;"
        "return_stub: mov x8, #139; svc #0; .size return_stub, 8");

sighandler_t signal(int number, sighandler_t handler)
{
    enum { HAS_RESTORER = 0x04000000 };
    struct sigaction action = { .sa_handler = handler,
                                .sa_flags = HAS_RESTORER,
                                .sa_restorer = return_stub };
    return sigaction(number, &action, NULL) ? SIG_ERR : SIG_DFL;
}

__attribute__((constructor)) static void begin(int argc, char **argv)
{
    static char maps[1 << 16];
    size_t size = 0;
    int fd = open("/proc/self/maps", O_RDONLY);
    for (ssize_t got; (got = read(fd, maps + size, sizeof maps - size)) > 0;)
        size += got;
    put(maps, size);
    stack_top = (uint64_t)argv;
    struct sigaction action = { .sa_sigaction = take_sample, .sa_flags = SA_SIGINFO | SA_RESTART };
    sigaction(SIGPROF, &action, NULL);
    setitimer(ITIMER_PROF, &(struct itimerval){ { 0, 1000 }, { 0, 1000 } }, NULL);
}

#endif
