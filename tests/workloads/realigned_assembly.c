/* main;framed, then two x86-64 functions without CFI, shaped like hand-written hashes: they keep
 * the old stack pointer in a slot of an aligned frame, and use every register for data. */
#include "spin.h"

void reloads_sp(long rounds);
void reloads_sp_and_fp(long rounds);

#define ALIGNED_LOOP                                                        \
    "push %rbx; push %rbp; mov %rsp, %rax; sub $200, %rsp\n"                \
    "and $-32, %rsp; mov %rax, 160(%rsp); mov %rdi, %rbp; xor %eax, %eax\n" \
    "1: dec %rbp; jnz 1b\n"                                                 \
    "mov 160(%rsp), %rsp; pop %rbp; pop %rbx\n"

#define FUNCTION(name, body) \
    __asm__(".text; .type " name ", @function; " name ":\n" body "ret; .size " name ", .-" name)

FUNCTION("reloads_sp", ALIGNED_LOOP);
FUNCTION("reloads_sp_and_fp", "push %rbp; mov %rsp, %rbp; sub $32, %rsp\n" ALIGNED_LOOP "leave\n");

KEEP void framed(void)
{
    while (cpu_time_us() < 200000) {
        reloads_sp(2000000);
        reloads_sp_and_fp(2000000);
    }
}

int main(void)
{
    framed();
    return 0;
}
