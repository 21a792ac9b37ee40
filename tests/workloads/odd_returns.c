/* odd_returns WORD [coroutine]: x86-64 code that has something other than a caller's address where
 * its unwind table, or its lack of one, says that the return address is. */
#include "spin.h"

#include <string.h>

#define LOOP "mov $2000000, %ecx; 1: dec %ecx; jnz 1b\n"
#define BARE(name, body) \
    __asm__(".text; .type " #name ", @function; " #name ":\n" body ".size " #name ", .-" #name)
/* The table describes only the function's entry. */
#define WITH_CFI(name, body) BARE(name, ".cfi_startproc\n" body ".cfi_endproc\n")

/* Each is passed the word to leave on the stack. */
typedef void assembly(uintptr_t word);
assembly pushes, reserves, replaces, replaces_bare, pops, moves_sp;

#define REPLACE "mov (%rsp), %r11; mov %rdi, (%rsp)\n" LOOP "mov %r11, (%rsp); ret\n"
WITH_CFI(pushes, "push %rdi\n" LOOP "pop %rdi; ret\n");
WITH_CFI(reserves, "sub $48, %rsp; mov %rdi, (%rsp)\n" LOOP "add $48, %rsp; ret\n");
WITH_CFI(replaces, REPLACE);
BARE(replaces_bare, REPLACE);
WITH_CFI(pops, "pop %r11; push %rdi\n" LOOP "pop %rdi; push %r11; ret\n");
WITH_CFI(moves_sp, "mov %rsp, %r11; and $-64, %rsp; push %rdi\n" LOOP "mov %r11, %rsp; ret\n");

KEEP uintptr_t own_return_address(void)
{
    return (uintptr_t)__builtin_return_address(0);
}

KEEP uintptr_t earlier_call(void)
{
    uintptr_t address = own_return_address();
    NO_TAIL_CALL();
    return address;
}

KEEP void call_often(assembly *function, uintptr_t word)
{
    for (int64_t end = cpu_time_us() + 60000; cpu_time_us() < end;)
        function(word);
}

KEEP void work(void)
{
    SPIN_MS(60);
}

KEEP void first_function(void)
{
    work();
    SPIN_MS(60);
    exit(0);
}

KEEP void clean_up(void)
{
    NO_TAIL_CALL();
}

/* Enters first_function on another stack, as if that address had called it. */
void start_coroutine(void *stack_top, uintptr_t return_address);
BARE(start_coroutine, "mov %rdi, %rsp; push %rsi; jmp first_function\n");
/* As in Boost.Context, the address lies in the middle of the function that makes the stack. */
uintptr_t make_context(void);
BARE(make_context, "lea 1f(%rip), %rax; ret; 1: xor %edi, %edi; call _exit@PLT; hlt\n");

int main(int argc, char **argv)
{
    static char stack[1 << 16] __attribute__((aligned(16)));
    assembly *const functions[] = { pushes, reserves, replaces, replaces_bare, pops, moves_sp };
    const struct {
        const char *name;
        uintptr_t word;
    } words[] = {
        { "zero", 0 },
        { "function", (uintptr_t)clean_up },
        { "garbage", 0x123456789abc },
        { "finish", make_context() },
        { "stale", earlier_call() },
    };
    for (size_t i = 0; argc > 1 && i < sizeof words / sizeof *words; i++) {
        if (strcmp(argv[1], words[i].name) != 0)
            continue;
        if (argc > 2)
            start_coroutine(stack + sizeof stack, words[i].word);
        for (size_t j = 0; j < sizeof functions / sizeof *functions; j++)
            call_often(functions[j], words[i].word);
    }
    return 0;
}
