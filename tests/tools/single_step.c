/* single_step [--loader] PROGRAM [ARGUMENT...]
 *
 * Runs an x86-64 program one instruction at a time. Before each, it writes what the kernel would
 * put in a sample, and the true callers. Those come from a shadow stack that follows calls, returns
 * and signals, so they owe nothing to unwind tables or to hearth's code.
 *
 * Stepping begins at the program's entry point, or with --loader at the dynamic loader's. The
 * program raises SIGUSR2 to turn interruptions on and off. While they are on, it gets a SIGUSR1
 * before each instruction outside a signal handler.
 *
 * The output is a series of blocks, each a 64-bit size and that many bytes. An instruction has
 * four: the registers in perf's order, the stack, the chain of frame pointers, and the true frames
 * from the root. The last block is the text of /proc/PID/maps. */
#include <elf.h>
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_DEPTH = 1024, MAX_CHAIN = 127, MAX_COPY = 60000, MAX_STEPS = 1000000 };

struct tracee {
    pid_t pid;
    int memory;
    struct user_regs_struct registers;
    uint64_t entry, stack_top;
    uint64_t frames[MAX_DEPTH]; /* the shadow stack, as addresses inside each frame's instruction */
    size_t depth;
    unsigned running_handlers;
};

enum instruction { OTHER, CALL, RETURN, SIGNAL_RETURN, EXIT };

static void write_block(const void *bytes, uint64_t size)
{
    if (fwrite(&size, sizeof size, 1, stdout) != 1 || fwrite(bytes, 1, size, stdout) != size)
        err(1, "write");
}

static int open_proc(pid_t pid, const char *name, int flags)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    int fd = open(path, flags);
    if (fd < 0)
        err(1, "%s", path);
    return fd;
}

/* Returns how many bytes are mapped there. */
static size_t read_memory(const struct tracee *tracee, uint64_t address, void *bytes, size_t size)
{
    ssize_t count = pread(tracee->memory, bytes, size, (off_t)address);
    return count < 0 ? 0 : (size_t)count;
}

static uint64_t top_of_stack(const struct tracee *tracee)
{
    uint64_t word = 0;
    read_memory(tracee, tracee->registers.rsp, &word, sizeof word);
    return word;
}

/* Returns the signal that stopped the program. */
static int wait_for_stop(struct tracee *tracee)
{
    int status;
    if (waitpid(tracee->pid, &status, 0) < 0 || !WIFSTOPPED(status))
        errx(1, "the program ended without exit_group");
    if (ptrace(PTRACE_GETREGS, tracee->pid, NULL, &tracee->registers) < 0)
        err(1, "PTRACE_GETREGS");
    return WSTOPSIG(status);
}

static int step(struct tracee *tracee, long signal)
{
    if (ptrace(PTRACE_SINGLESTEP, tracee->pid, NULL, signal) < 0)
        err(1, "PTRACE_SINGLESTEP");
    return wait_for_stop(tracee);
}

static uint64_t entry_point(pid_t pid)
{
    int auxv = open_proc(pid, "auxv", O_RDONLY);
    Elf64_auxv_t item = { 0 };
    while (item.a_type != AT_ENTRY)
        if (read(auxv, &item, sizeof item) != sizeof item)
            errx(1, "the program has no entry point");
    close(auxv);
    return item.a_un.a_val;
}

static void start(struct tracee *tracee, char **command)
{
    tracee->pid = fork();
    if (tracee->pid == 0) {
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0)
            execv(command[0], command);
        err(1, "%s", command[0]);
    }
    wait_for_stop(tracee);
    ptrace(PTRACE_SETOPTIONS, tracee->pid, NULL, (long)PTRACE_O_EXITKILL);
    tracee->memory = open_proc(tracee->pid, "mem", O_RDWR);
    tracee->entry = entry_point(tracee->pid);
    tracee->stack_top = tracee->registers.rsp + sizeof(uint64_t);
}

static void run_to_entry(struct tracee *tracee)
{
    uint64_t entry = tracee->entry;
    uint8_t original, breakpoint = 0xcc;
    if (!read_memory(tracee, entry, &original, 1) ||
        pwrite(tracee->memory, &breakpoint, 1, (off_t)entry) != 1 ||
        ptrace(PTRACE_CONT, tracee->pid, NULL, NULL) < 0 || wait_for_stop(tracee) != SIGTRAP)
        errx(1, "the program did not reach its entry point");
    tracee->registers.rip = entry;
    if (pwrite(tracee->memory, &original, 1, (off_t)entry) != 1 ||
        ptrace(PTRACE_SETREGS, tracee->pid, NULL, &tracee->registers) < 0)
        err(1, "removing the breakpoint");
}

static enum instruction next_instruction(const struct tracee *tracee)
{
    uint8_t bytes[16] = { 0 };
    read_memory(tracee, tracee->registers.rip, bytes, sizeof bytes - 2);
    const uint8_t *code = bytes + strspn((const char *)bytes, "\x2e\x3e\x66\x67\xf2\xf3");
    code += (code[0] & 0xf0) == 0x40; /* a REX prefix */
    if (code[0] == 0xe8 || (code[0] == 0xff && (code[1] >> 3 & 7) == 2))
        return CALL;
    if (code[0] == 0xc3 || code[0] == 0xc2)
        return RETURN;
    bool is_system_call = code[0] == 0x0f && code[1] == 0x05;
    if (is_system_call && tracee->registers.rax == SYS_rt_sigreturn)
        return SIGNAL_RETURN;
    return is_system_call && tracee->registers.rax == SYS_exit_group ? EXIT : OTHER;
}

static void push_frame(struct tracee *tracee, uint64_t address)
{
    if (tracee->depth == MAX_DEPTH)
        errx(1, "the stack is too deep");
    tracee->frames[tracee->depth++] = address;
}

/* The shadow stack checks itself: the program must have resumed in the frame that is popped. */
static void pop_frame(struct tracee *tracee)
{
    if (tracee->depth == 0 || tracee->registers.rip - tracee->frames[--tracee->depth] > 1)
        errx(1, "the return to %llx does not match a call", tracee->registers.rip);
}

/* As the kernel does, this follows the frame pointer whether or not it is one. */
static void write_chain(const struct tracee *tracee)
{
    uint64_t chain[MAX_CHAIN] = { tracee->registers.rip }, record[2] = { tracee->registers.rbp };
    size_t count = 1;
    while (count < MAX_CHAIN &&
           read_memory(tracee, record[0], record, sizeof record) == sizeof record)
        chain[count++] = record[1];
    write_block(chain, count * sizeof *chain);
}

static void write_sample(struct tracee *tracee)
{
    const struct user_regs_struct *r = &tracee->registers;
    uint64_t registers[] = { r->rax, r->rbx, r->rcx, r->rdx, r->rsi, r->rdi, r->rbp, r->rsp, r->rip,
                             r->r8,  r->r9,  r->r10, r->r11, r->r12, r->r13, r->r14, r->r15 };
    write_block(registers, sizeof registers);

    uint8_t stack[MAX_COPY];
    uint64_t size = tracee->stack_top - r->rsp;
    write_block(stack, read_memory(tracee, r->rsp, stack, size < MAX_COPY ? size : MAX_COPY));
    write_chain(tracee);

    push_frame(tracee, r->rip);
    write_block(tracee->frames, tracee->depth * sizeof *tracee->frames);
    tracee->depth--;
}

/* The handler's callers are the stub that it returns to, and then the interrupted instruction. */
static void enter_handler(struct tracee *tracee)
{
    push_frame(tracee, tracee->registers.rip);
    if (step(tracee, SIGUSR1) != SIGTRAP)
        errx(1, "the signal was not delivered");
    push_frame(tracee, top_of_stack(tracee));
    tracee->running_handlers++;
}

static void follow_instruction(struct tracee *tracee, enum instruction instruction)
{
    if (tracee->registers.rip ==
        tracee->entry) /* the loader has jumped there, and will not return */
        tracee->depth = 0;
    if (instruction == CALL)
        push_frame(tracee, top_of_stack(tracee) - 1);
    if (instruction == RETURN || instruction == SIGNAL_RETURN)
        pop_frame(tracee);
    if (instruction == SIGNAL_RETURN)
        tracee->running_handlers--;
}

static void step_to_exit(struct tracee *tracee)
{
    bool interrupts = false;
    enum instruction last = OTHER;
    for (size_t steps = 0; steps < MAX_STEPS; steps++) {
        if (interrupts && !tracee->running_handlers && last != SIGNAL_RETURN)
            enter_handler(tracee);
        write_sample(tracee);
        enum instruction next = next_instruction(tracee);
        if (next == EXIT)
            return;
        /* With any signal but the trap, the instruction has not run. */
        int signal = step(tracee, 0);
        if (signal == SIGTRAP) {
            follow_instruction(tracee, next);
            last = next;
        } else if (signal == SIGUSR1) {
            enter_handler(tracee);
        } else if (signal == SIGUSR2) {
            interrupts = !interrupts;
        } else if (signal != SIGCHLD) {
            errx(1, "the program got signal %d at %llx", signal, tracee->registers.rip);
        }
    }
    errx(1, "the program runs too many instructions");
}

static void write_maps(pid_t pid)
{
    static char text[1 << 16];
    int maps = open_proc(pid, "maps", O_RDONLY);
    size_t size = 0;
    for (ssize_t count; (count = read(maps, text + size, sizeof text - size)) > 0;)
        size += (size_t)count;
    close(maps);
    write_block(text, size);
}

int main(int argc, char **argv)
{
    bool from_loader = argc > 1 && strcmp(argv[1], "--loader") == 0;
    if (argc < 2 + from_loader)
        errx(2, "usage: single_step [--loader] PROGRAM [ARGUMENT...]");
    static struct tracee tracee;
    start(&tracee, argv + 1 + from_loader);
    if (!from_loader)
        run_to_entry(&tracee);
    step_to_exit(&tracee);
    write_maps(tracee.pid);
    kill(tracee.pid, SIGKILL);
    waitpid(tracee.pid, NULL, 0);
    return fflush(stdout) != 0;
}
