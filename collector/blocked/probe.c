#include "collector/blocked/probe.h"

#include "collector/code/live_memory.h"
#include "core/base/io.h"
#include "core/profile/profile.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

void probe_close(struct probe *probe)
{
    for (size_t i = 0; i < PROBE_OPEN_FILES; i++)
        if (probe->files[i].tid)
            close(probe->files[i].fd);
    buffer_free(&probe->text);
}

static int open_file(const struct record *thread, const char *name)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%u/task/%u/%s", thread->pid, thread->tid, name);
    return open(path, O_RDONLY | O_CLOEXEC);
}

uint32_t probe_state(struct probe *probe, uint32_t pid, uint32_t tid)
{
    const char *name_end = NULL;
    if (!read_file(&probe->text, "/proc/%u/task/%u/stat", pid, tid) ||
        !(name_end = strrchr(buffer_text(&probe->text), ')')) || strlen(name_end) < 3)
        return 0;
    char letter = name_end[2];
    if (letter == 'Z' || letter == 'X')
        return 0;
    return letter == 'R' ? THREAD_RUNNING : letter == 'D' ? THREAD_IO_WAIT : THREAD_SLEEPING;
}

/* "running", or "-1 SP PC", or the call's number, its six arguments, SP and PC. */
bool probe_parse_syscall(const char *text, struct blocked_registers *registers)
{
    enum { OUTSIDE_A_CALL = 3, IN_A_CALL = 9 };
    uint64_t words[IN_A_CALL];
    size_t count = 0;
    for (char *end; count < IN_A_CALL; text = end, count++) {
        words[count] = strtoull(text, &end, 0);
        if (end == text)
            break;
    }
    if ((count != OUTSIDE_A_CALL && count != IN_A_CALL) || *text != '\n')
        return false;
    *registers = (struct blocked_registers){ words[count - 2], words[count - 1], words[1],
                                             count == IN_A_CALL };
    return true;
}

static enum probe_result read_registers(struct probe *probe, const struct record *thread,
                                        struct blocked_registers *registers)
{
    __auto_type file = &probe->files[thread->tid % PROBE_OPEN_FILES];
    char text[256];
    ssize_t size = file->tid == thread->tid ? pread(file->fd, text, sizeof text - 1, 0) : -1;
    if (size < 0) {
        if (file->tid)
            close(file->fd);
        file->fd = open_file(thread, "syscall");
        file->tid = file->fd < 0 ? 0 : thread->tid;
        if (file->fd < 0)
            return errno == EACCES ? PROBE_NOT_OURS : PROBE_GONE;
        if ((size = pread(file->fd, text, sizeof text - 1, 0)) < 0)
            return errno == EPERM || errno == EACCES ? PROBE_NOT_TRACEABLE : PROBE_GONE;
    }
    text[size] = '\0';
    return probe_parse_syscall(text, registers) ? PROBE_READ : PROBE_RUNNING;
}

static uint64_t register_abi(const struct record *thread, const struct blocked_registers *registers)
{
    if ((registers->sp | registers->pc) > UINT32_MAX)
        return PERF_SAMPLE_REGS_ABI_64;
    SCOPED(close_fd) int program = open_file(thread, "exe");
    uint8_t start[EI_NIDENT];
    bool is_wide =
        read(program, start, sizeof start) == sizeof start && start[EI_CLASS] == ELFCLASS64;
    return is_wide ? PERF_SAMPLE_REGS_ABI_64 : PERF_SAMPLE_REGS_ABI_32;
}

/* A sample has its registers in the order of perf's numbers, which is the same for all three. */
static void set_registers(struct probe *probe, struct sample_record *sample,
                          const struct blocked_registers *registers)
{
    enum { RDI = 5 };
    const struct arch *arch = arch_native();
    uint64_t *next = probe->registers;
    /* vfork keeps its return address there, since the child may overwrite the stack. */
    if (arch == &arch_x86_64 && sample->register_abi == PERF_SAMPLE_REGS_ABI_64 &&
        registers->in_system_call) {
        sample->register_mask |= UINT64_C(1) << arch->sample_index[RDI];
        *next++ = registers->first_argument;
    }
    sample->register_mask |=
        UINT64_C(1) << arch->sample_index[arch->sp] | UINT64_C(1) << arch->sample_index[arch->pc];
    next[0] = registers->sp;
    next[1] = registers->pc;
    sample->registers = probe->registers;
}

static enum probe_result read_user_stack(struct probe *probe, struct record *record,
                                         const struct blocked_registers *registers)
{
    struct sample_record *sample = &record->sample;
    sample->register_abi = register_abi(record, registers);
    set_registers(probe, sample, registers);
    sample->ip = registers->pc;
    sample->stack = probe->stack;
    errno = 0;
    sample->stack_size = live_read(record->tid, registers->sp, probe->stack, sizeof probe->stack);
    if (sample->stack_size || errno == EFAULT)
        return PROBE_READ;
    return errno == EPERM || errno == ENOSYS ? PROBE_CALL_FILTERED : PROBE_GONE;
}

/* The files of a thread that is exiting, and has given up its memory, are root's too. */
static bool has_memory(struct probe *probe, const struct record *thread)
{
    return read_file(&probe->text, "/proc/%u/task/%u/statm", thread->pid, thread->tid) &&
           strtoull(buffer_text(&probe->text), NULL, 10) > 0;
}

enum probe_result probe_stack(struct probe *probe, struct record *record, bool with_kernel)
{
    record->sample = (struct sample_record){ .while_blocked = true };
    struct blocked_registers registers = { 0 };
    enum probe_result result = read_registers(probe, record, &registers);
    /* A kernel thread has no user registers. */
    if (result == PROBE_READ && registers.pc)
        result = read_user_stack(probe, record, &registers);
    if (result >= PROBE_NOT_OURS && !has_memory(probe, record))
        return PROBE_GONE;
    if (result != PROBE_READ)
        return result;
    if (with_kernel &&
        read_file(&probe->text, "/proc/%u/task/%u/stack", record->pid, record->tid) &&
        buffer_text(&probe->text)[0]) {
        record->sample.raw = (const uint8_t *)buffer_text(&probe->text);
        record->sample.raw_size = probe->text.size;
        record->sample.raw_is_kernel_stack = true;
    }
    return registers.pc || record->sample.raw_size ? PROBE_READ : PROBE_GONE;
}
