/* hard_stacks KIND: spends about 200 ms under one kind of stack that unwinders get wrong. */
#define _GNU_SOURCE
#include "spin.h"

#include <alloca.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define FOR_MS(ms) for (int64_t end = cpu_time_us() + (int64_t)(ms)*1000; cpu_time_us() < end;)
#define ESCAPE(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

/* It calls nothing and has no frame. */
KEEP void leaf(void)
{
    SPIN_ITERATIONS(1000000);
}

KEEP void burn(void)
{
    FOR_MS(200) leaf();
}

static volatile sig_atomic_t handled;

KEEP void handler(int number)
{
    burn();
    handled = number;
}

KEEP void interrupted(void)
{
    while (!handled)
        continue;
}

KEEP void in_signal(void)
{
    signal(SIGALRM, handler);
    ualarm(20000, 0);
    interrupted();
    NO_TAIL_CALL();
}

KEEP void in_signal_stack(void)
{
    enum { SIZE = 1 << 20 };
    stack_t own = { .ss_sp = malloc(SIZE), .ss_size = SIZE };
    struct sigaction action = { .sa_handler = handler, .sa_flags = SA_ONSTACK };
    sigaltstack(&own, NULL);
    sigaction(SIGALRM, &action, NULL);
    ualarm(20000, 0);
    interrupted();
    NO_TAIL_CALL();
}

KEEP void in_vdso(void)
{
    struct timespec now;
    FOR_MS(200) for (int i = 0; i < 10000; i++) clock_gettime(CLOCK_MONOTONIC, &now);
}

KEEP void in_plt(void)
{
    FOR_MS(300) for (int i = 0; i < 100000; i++) ESCAPE(labs(i));
}

/* A realigned frame of varying size needs CFA expressions. */
KEEP void realigned(int size, int a, int b, int c, int d, int e, int on_stack)
{
    char fixed[64] __attribute__((aligned(256)));
    char *varying = alloca(size + a + b + c + d + e + on_stack);
    ESCAPE(fixed);
    ESCAPE(varying);
    burn();
    ESCAPE(varying);
}

KEEP void in_expression(void)
{
    realigned(100, 1, 2, 3, 4, 5, 6);
    NO_TAIL_CALL();
}

KEEP __attribute__((noreturn)) void never_returns(void)
{
    burn();
    _exit(0);
}

/* Built with -falign-functions=1, its return address is the next function's first byte. */
KEEP void in_last_call(void)
{
    never_returns();
}

KEEP void in_vfork(void)
{
    if (vfork() == 0)
        never_returns();
    wait(NULL);
}

KEEP void coroutine(void)
{
    burn();
    NO_TAIL_CALL();
}

KEEP void in_coroutine(void)
{
    static char stack[1 << 16];
    static ucontext_t caller, callee;
    getcontext(&callee);
    callee.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof stack };
    callee.uc_link = &caller;
    makecontext(&callee, coroutine, 0);
    swapcontext(&caller, &callee);
}

KEEP void recurse(int depth)
{
    char local[40];
    ESCAPE(local);
    depth > 1 ? recurse(depth - 1) : burn();
    ESCAPE(local);
}

KEEP void in_recursion(void)
{
    recurse(700);
    NO_TAIL_CALL();
}

KEEP void in_endless_recursion(void)
{
    recurse(5000);
    NO_TAIL_CALL();
}

#define WITH_FRAME(name, size, touched) \
    KEEP void name(void)                \
    {                                   \
        char local[size];               \
        memset(local, 1, touched);      \
        ESCAPE(local);                  \
        burn();                         \
        ESCAPE(local);                  \
    }

WITH_FRAME(in_large_frame, 50000, 50000)
WITH_FRAME(in_untouched_frame, 50000, 1)
WITH_FRAME(in_huge_frame, 200000, 200000)

/* clang-format off */
#define KIND(name) { #name, name }
/* clang-format on */

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } kinds[] = {
        KIND(burn),
        KIND(in_signal),
        KIND(in_signal_stack),
        KIND(in_vdso),
        KIND(in_plt),
        KIND(in_expression),
        KIND(in_last_call),
        KIND(in_vfork),
        KIND(in_coroutine),
        KIND(in_recursion),
        KIND(in_endless_recursion),
        KIND(in_large_frame),
        KIND(in_untouched_frame),
        KIND(in_huge_frame),
    };
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (argc > 1 && strcmp(argv[1], kinds[i].name) == 0)
            kinds[i].run();
    return 0;
}
