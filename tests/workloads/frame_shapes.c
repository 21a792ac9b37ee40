/* frame_shapes [signals | signal_stack | assembly]: runs each shape of stack frame once, for
 * tests/tools/single_step.c. With "signals" the tool interrupts them at every instruction. */
#define _GNU_SOURCE
#include "spin.h"

#include <alloca.h>
#include <signal.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

#define ESCAPE(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

static volatile long one = 1, sink;

KEEP long leaf(long n)
{
    return n + one;
}

KEEP long uses_red_zone(long n)
{
    volatile long local[4] = { n, n };
    return local[0] + local[1];
}

KEEP long saves_registers(long n)
{
    long a = leaf(n), b = leaf(a), c = leaf(b), d = leaf(c), e = leaf(d), f = leaf(e);
    return leaf(f) * a + b * c + d * e + f;
}

/* Its prologue can come after the early return. */
KEEP long returns_early(long n)
{
    if (n == 0)
        return 0;
    return leaf(n) * n;
}

KEEP long tail_calls(long n)
{
    return saves_registers(leaf(n) + n);
}

KEEP long tail_calls_pointer(long (*function)(long), long n)
{
    return function(leaf(n));
}

KEEP long takes_many(int count, ...)
{
    va_list arguments;
    va_start(arguments, count);
    long sum = 0;
    while (count--)
        sum += va_arg(arguments, long);
    va_end(arguments);
    return sum;
}

KEEP long pushes_arguments(long n)
{
    return takes_many(8, n, n, n, n, n, n, n, n) + n;
}

KEEP long allocates(long size)
{
    char *varying = alloca(size);
    ESCAPE(varying);
    return leaf(size) + size;
}

KEEP long has_varying_array(long size)
{
    for (long i = 0; i < 2 * one; i++) {
        char varying[size + i];
        ESCAPE(varying);
        sink = leaf(i);
    }
    return size;
}

KEEP long realigns(long n)
{
    char fixed[64] __attribute__((aligned(64)));
    ESCAPE(fixed);
    return leaf(n) + n;
}

/* gcc keeps the caller's stack pointer in another register, and describes it with expressions. */
KEEP long realigns_and_allocates(long size, long a, long b, long c, long d, long e, long on_stack)
{
    char fixed[64] __attribute__((aligned(256)));
    char *varying = alloca(size + a + b + c + d + e);
    ESCAPE(fixed);
    ESCAPE(varying);
    return leaf(size) + on_stack;
}

/* With -fstack-clash-protection its prologue has a loop. */
KEEP long has_large_frame(long n)
{
    char local[20000];
    for (size_t i = 0; i < sizeof local; i += 4000)
        local[i] = 0;
    ESCAPE(local);
    return leaf(n) + n;
}

KEEP long has_jump_table(long n)
{
    switch (n) {
    case 0:
        return leaf(n) * 3;
    case 1:
        return uses_red_zone(n) + n;
    case 2:
        return returns_early(n) - n;
    case 3:
        return leaf(n + 7);
    case 4:
        return n * one;
    default:
        return 0;
    }
}

KEEP __attribute__((cold)) long rarely(long n)
{
    return n * one;
}

/* gcc moves the rare branch out of the function, with the frame still set up. */
KEEP long has_cold_part(long n)
{
    long result = leaf(n);
    if (n == 1)
        result += rarely(result) * rarely(n);
    return result + n;
}

KEEP long recurses(long depth)
{
    long result = depth ? recurses(depth - 1) : leaf(0);
    NO_TAIL_CALL();
    return result;
}

KEEP void run_shapes(void)
{
    sink = uses_red_zone(one) + returns_early(one - 1) + returns_early(one) + tail_calls(one);
    sink = tail_calls_pointer(leaf, one) + pushes_arguments(one) + allocates(100 * one);
    sink = has_varying_array(24 * one) + realigns(one) + has_cold_part(one) + recurses(2 * one);
    sink = realigns_and_allocates(100 * one, one, one, one, one, one, one);
    for (long i = 0; i < 5 * one; i++)
        sink = has_jump_table(i);
}

KEEP int compare(const void *a, const void *b)
{
    return (int)(leaf(*(const int *)a) - *(const int *)b);
}

/* The first call of a function in a library is bound lazily, and the second is not. */
KEEP void call_libraries(void)
{
    int numbers[] = { 5, 1, 3 };
    struct timespec now;
    qsort(numbers, 3, sizeof *numbers, compare);
    for (long i = 0; i < 2 * one; i++)
        clock_gettime(CLOCK_MONOTONIC, &now);
    if (vfork() == 0)
        _exit(0);
}

KEEP void handler(int number)
{
    sink = number;
}

/* The signal is not blocked, so the second one nests. */
KEEP void nesting_handler(int number)
{
    static int calls;
    if (calls++ == 0)
        raise(number);
    sink = leaf(number);
}

KEEP void take_signal(int flags)
{
    struct sigaction action = { .sa_handler = nesting_handler, .sa_flags = SA_NODEFER | flags };
    sigaction(SIGUSR1, &action, NULL);
    raise(SIGUSR1);
    NO_TAIL_CALL();
}

KEEP void use_signal_stack(void)
{
    static char stack[1 << 16];
    sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof stack }, NULL);
    take_signal(SA_ONSTACK);
    NO_TAIL_CALL();
}

KEEP void run_interrupted(void)
{
    signal(SIGUSR1, handler);
    kill(getpid(), SIGUSR2);
    run_shapes();
    kill(getpid(), SIGUSR2);
    NO_TAIL_CALL();
}

#define BARE(name, body) \
    __asm__(".text; .type " #name ", @function; " #name ":\n" body ".size " #name ", .-" #name)
/* The table describes only the function's entry. */
#define WITH_ENTRY_CFI(name, body) BARE(name, ".cfi_startproc\n" body ".cfi_endproc\n")

/* As in hand-written hashes, the old stack pointer is in a slot and the frame pointer has data. */
#define ALIGNED_BODY                                                        \
    "push %rbx; push %rbp; mov %rsp, %rax; sub $200, %rsp\n"                \
    "and $-32, %rsp; mov %rax, 160(%rsp); mov %rdi, %rbp; xor %eax, %eax\n" \
    "mov 160(%rsp), %rsp; pop %rbp; pop %rbx\n"
#define REPLACING_BODY "mov (%rsp), %r11; mov %rdi, (%rsp); nop; mov %r11, (%rsp); ret\n"

typedef void assembly(uintptr_t word);
assembly reloads_sp, reloads_sp_and_fp, pushes, reserves, replaces, replaces_bare, pops, moves_sp;

BARE(reloads_sp, ALIGNED_BODY "ret\n");
BARE(reloads_sp_and_fp, "push %rbp; mov %rsp, %rbp; sub $32, %rsp\n" ALIGNED_BODY "leave; ret\n");
WITH_ENTRY_CFI(pushes, "push %rdi; nop; pop %rdi; ret\n");
WITH_ENTRY_CFI(reserves, "sub $48, %rsp; mov %rdi, (%rsp); nop; add $48, %rsp; ret\n");
WITH_ENTRY_CFI(replaces, REPLACING_BODY);
BARE(replaces_bare, REPLACING_BODY);
WITH_ENTRY_CFI(pops, "pop %r11; push %rdi; nop; pop %rdi; push %r11; ret\n");
WITH_ENTRY_CFI(moves_sp, "mov %rsp, %r11; and $-64, %rsp; push %rdi; nop; mov %r11, %rsp; ret\n");

KEEP uintptr_t own_return_address(void)
{
    return (uintptr_t)__builtin_return_address(0);
}

/* Each function leaves a word where a return address is expected. */
KEEP void run_assembly(void)
{
    assembly *const functions[] = { reloads_sp, reloads_sp_and_fp, pushes, reserves,
                                    replaces,   replaces_bare,     pops,   moves_sp };
    const uintptr_t words[] = { 0, 0x123456789abc, (uintptr_t)leaf, own_return_address() };
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        for (size_t j = 0; j < sizeof functions / sizeof *functions; j++)
            functions[j](words[i]);
}

KEEP __attribute__((noreturn)) void never_returns(void)
{
    exit((int)leaf(-1));
}

/* Its return address can be the first byte of the next function. */
KEEP void ends_with_call(void)
{
    never_returns();
}

int main(int argc, char **argv)
{
    const char *part = argc > 1 ? argv[1] : "";
    if (strcmp(part, "signals") == 0) {
        run_interrupted();
    } else if (strcmp(part, "signal_stack") == 0) {
        use_signal_stack();
    } else if (strcmp(part, "assembly") == 0) {
        run_assembly();
    } else {
        run_shapes();
        sink = has_large_frame(one);
        call_libraries();
        take_signal(0);
    }
    ends_with_call();
}
