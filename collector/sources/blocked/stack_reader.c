#include "collector/sources/blocked/stack_reader.h"

#include "collector/proc/proc.h"
#include "core/profile/profile.h"

#include <elf.h>
#include <errno.h>
#include <string.h>

void stack_reader_close(struct stack_reader *reader)
{
    for (size_t i = 0; i < READER_OPEN_FILES; i++)
        if (reader->files[i].tid)
            close(reader->files[i].fd);
    buffer_free(&reader->text);
}

uint32_t stack_reader_state(uint32_t pid, uint32_t tid)
{
    char letter = proc_thread_state(pid, tid);
    if (!letter)
        return 0;
    return letter == 'R' ? THREAD_RUNNING : letter == 'D' ? THREAD_IO_WAIT : THREAD_SLEEPING;
}

/* The file contains "running", or "-1 SP PC", or the system call's number, its six arguments, SP
 * and PC. */
bool parse_syscall_file(const char *text, struct blocked_registers *registers)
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
    *registers = (struct blocked_registers){ .sp = words[count - 2],
                                             .pc = words[count - 1],
                                             .first_argument = words[1],
                                             .in_system_call = count == IN_A_CALL };
    return true;
}

static enum read_result read_registers(struct stack_reader *reader, const struct record *thread,
                                       struct blocked_registers *registers)
{
    __auto_type file = &reader->files[thread->tid % READER_OPEN_FILES];
    char text[256];
    ssize_t size = file->tid == thread->tid ? pread(file->fd, text, sizeof text - 1, 0) : -1;
    if (size < 0) {
        if (file->tid)
            close(file->fd);
        file->fd = proc_open_thread(thread->pid, thread->tid, "syscall");
        file->tid = file->fd < 0 ? 0 : thread->tid;
        if (file->fd < 0)
            return errno == EACCES ? READ_NOT_OURS : READ_GONE;
        if ((size = pread(file->fd, text, sizeof text - 1, 0)) < 0)
            return errno == EPERM || errno == EACCES ? READ_NOT_TRACEABLE : READ_GONE;
    }
    text[size] = '\0';
    return parse_syscall_file(text, registers) ? READ_OK : READ_RUNNING;
}

static uint64_t register_abi(const struct record *thread, const struct blocked_registers *registers)
{
    if ((registers->sp | registers->pc) > UINT32_MAX)
        return PERF_SAMPLE_REGS_ABI_64;
    SCOPED(close_fd) int program = proc_open_thread(thread->pid, thread->tid, "exe");
    uint8_t start[EI_NIDENT];
    bool is_wide =
        read(program, start, sizeof start) == sizeof start && start[EI_CLASS] == ELFCLASS64;
    return is_wide ? PERF_SAMPLE_REGS_ABI_64 : PERF_SAMPLE_REGS_ABI_32;
}

/* A sample stores registers in the order of perf's numbering. These three are in the same order on
 * every architecture. */
static void set_registers(struct stack_reader *reader, struct sample_record *sample,
                          const struct blocked_registers *registers)
{
    enum { RDI = 5 };
    const struct arch *arch = arch_native();
    uint64_t *next = reader->registers;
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
    sample->registers = reader->registers;
}

static enum read_result read_user_stack(struct stack_reader *reader, struct record *record,
                                        const struct blocked_registers *registers)
{
    struct sample_record *sample = &record->sample;
    sample->register_abi = register_abi(record, registers);
    set_registers(reader, sample, registers);
    sample->ip = registers->pc;
    sample->stack = reader->stack;
    errno = 0;
    sample->stack_size =
        proc_read_memory(record->tid, registers->sp, reader->stack, sizeof reader->stack);
    if (sample->stack_size || errno == EFAULT)
        return READ_OK;
    return errno == EPERM || errno == ENOSYS ? READ_CALL_FILTERED : READ_GONE;
}

/* The files of an exiting thread that has released its memory also belong to root. */
static bool has_memory(struct stack_reader *reader, const struct record *thread)
{
    return proc_read_thread(&reader->text, thread->pid, thread->tid, "statm") &&
           strtoull(buffer_text(&reader->text), NULL, 10) > 0;
}

enum read_result stack_reader_read(struct stack_reader *reader, struct record *record,
                                   bool with_kernel)
{
    record->sample = (struct sample_record){ .while_blocked = true };
    struct blocked_registers registers = { 0 };
    enum read_result result = read_registers(reader, record, &registers);
    /* A kernel thread has no user registers. */
    if (result == READ_OK && registers.pc)
        result = read_user_stack(reader, record, &registers);
    if (result >= READ_NOT_OURS && !has_memory(reader, record))
        return READ_GONE;
    if (result != READ_OK)
        return result;
    if (with_kernel && proc_read_thread(&reader->text, record->pid, record->tid, "stack") &&
        buffer_text(&reader->text)[0]) {
        record->sample.raw = (const uint8_t *)buffer_text(&reader->text);
        record->sample.raw_size = reader->text.size;
        record->sample.raw_is_kernel_stack = true;
    }
    return registers.pc || record->sample.raw_size ? READ_OK : READ_GONE;
}
