#include "collector/unwind/references.h"

#include "core/base/cursor.h"
#include "core/base/oom.h"

#include <string.h>

enum { X86_CALL = 0xe8, X86_CALL_SIZE = 5, AARCH64_SIZE = 4 };

static uint32_t u32_at(const uint8_t *bytes)
{
    struct cursor in = cursor_over(bytes, sizeof(uint32_t));
    return cursor_u32(&in);
}

static uint64_t sign_extended(uint64_t value, unsigned width)
{
    uint64_t sign = UINT64_C(1) << (width - 1);
    return ((value & (2 * sign - 1)) ^ sign) - sign;
}

static size_t call_size(const struct arch *arch)
{
    return arch == &arch_aarch64 ? AARCH64_SIZE : X86_CALL_SIZE;
}

static size_t instruction_alignment(const struct arch *arch)
{
    return arch == &arch_aarch64 ? AARCH64_SIZE : 1;
}

/* There must be call_size bytes. */
static uint64_t call_target(const struct arch *arch, const uint8_t *bytes, uint64_t address)
{
    if (arch == &arch_aarch64)
        return u32_at(bytes) >> 26 == 0x25 ? address + 4 * sign_extended(u32_at(bytes), 26) : 0;
    return bytes[0] == X86_CALL ? address + X86_CALL_SIZE + sign_extended(u32_at(bytes + 1), 32)
                                : 0;
}

uint64_t call_target_before(const struct code_reader *code, uint64_t pc)
{
    uint8_t bytes[X86_CALL_SIZE];
    size_t size = call_size(code->arch);
    return code->read(code->context, pc - size, bytes, size) == size
               ? call_target(code->arch, bytes, pc - size)
               : 0;
}

uint64_t find_call_to(const struct code_reader *code, uint64_t start, uint64_t end, uint64_t target,
                      uint64_t near)
{
    enum { MAX_FUNCTION_SIZE = 256 << 10 };
    size_t size = (size_t)MIN(end - start, (uint64_t)MAX_FUNCTION_SIZE),
           call = call_size(code->arch);
    SCOPED(free_pointer) uint8_t *bytes = size ? oom_check(malloc(size)) : NULL;
    size = bytes ? code->read(code->context, start, bytes, size) : 0;
    uint64_t found = 0;
    for (size_t at = 0; at + call <= size; at += instruction_alignment(code->arch))
        if (call_target(code->arch, bytes + at, start + at) == target &&
            (!found || start + at + call <= near))
            found = start + at + call;
    return found;
}

/* `lea reg, [rip + offset]`, or a move of a constant to a register. There must be 7 bytes. */
static uint64_t x86_pointer(const uint8_t *bytes, uint64_t address)
{
    bool is_wide = (bytes[0] & 0xf8) == 0x48;
    if (is_wide && bytes[1] == 0x8d && (bytes[2] & 0xc7) == 0x05)
        return address + 7 + sign_extended(u32_at(bytes + 3), 32);
    if (is_wide && bytes[1] == 0xc7 && (bytes[2] & 0xf8) == 0xc0)
        return u32_at(bytes + 3);
    return (bytes[0] & 0xf8) == 0xb8 ? u32_at(bytes + 1) : 0;
}

/* `adrp` puts a page in a register, and a later `add` supplies the rest of the address. */
static uint64_t aarch64_pointer(uint32_t word, uint64_t address, uint64_t pages[32])
{
    if ((word & 0x9f000000) == 0x90000000) {
        uint64_t distance = sign_extended((word >> 5) << 2 | (word >> 29 & 3), 21);
        pages[word & 31] = (address & ~UINT64_C(0xfff)) + (distance << 12);
    } else if ((word & 0xffc00000) == 0x91000000 && pages[word >> 5 & 31]) {
        uint64_t page = pages[word >> 5 & 31];
        pages[word & 31] = 0;
        return page + (word >> 10 & 0xfff);
    }
    return 0;
}

static int compare_addresses(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

bool add_referenced_functions(u64_vec *entries, const struct code_reader *code, uint64_t start,
                              uint64_t end)
{
    enum { MAX_REFERENCE_LENGTH = 7 };
    SCOPED(free_pointer)
    uint8_t *bytes = oom_check(calloc(1, end - start + MAX_REFERENCE_LENGTH));
    if (!bytes)
        return false;
    size_t size = code->read(code->context, start, bytes, end - start);
    uint64_t pages[32] = { 0 };
    for (size_t at = 0; at < size; at += instruction_alignment(code->arch)) {
        uint64_t target = call_target(code->arch, bytes + at, start + at);
        if (!target && code->arch == &arch_aarch64)
            target = aarch64_pointer(u32_at(bytes + at), start + at, pages);
        else if (!target)
            target = x86_pointer(bytes + at, start + at);
        /* 32-bit code calls its next instruction to learn where it is. */
        if (target >= start && target < end && target != start + at + X86_CALL_SIZE &&
            !vec_push(entries, target))
            return false;
    }
    vec_sort(entries, compare_addresses);
    return true;
}

bool is_clone_return(const struct code_reader *code, uint64_t pc)
{
    enum { REACH = 24 };
    static const struct {
        const struct arch *arch;
        const char *system_call, *exit; /* the latter loads the number of exit, and calls it */
        uint8_t system_call_size, exit_size;
    } forms[] = {
        { &arch_x86_64, "\x0f\x05", "\xb0\x3c\x0f\x05", 2, 4 },
        { &arch_x86_64, "\x0f\x05", "\xb8\x3c\0\0\0\x0f\x05", 2, 7 },
        { &arch_i386, "\xcd\x80", "\xb0\x01\xcd\x80", 2, 4 },
        { &arch_aarch64, "\x01\0\0\xd4", "\xa8\x0b\x80\xd2\x01\0\0\xd4", 4, 8 },
    };
    uint8_t bytes[2 * REACH];
    size_t size = code->read(code->context, pc - REACH, bytes, sizeof bytes);
    if (size <= REACH || call_target(code->arch, bytes + REACH - call_size(code->arch), pc))
        return false;
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        if (forms[i].arch == code->arch &&
            memmem(bytes, REACH, forms[i].system_call, forms[i].system_call_size) &&
            memmem(bytes + REACH, MIN(size - REACH, forms[i].exit_size + (size_t)4), forms[i].exit,
                   forms[i].exit_size))
            return true;
    return false;
}
