#include "core/profile/kernel_pointers.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

/* What lies above these is a small negative number, such as an errno. */
#define LOWEST_ADDRESS UINT64_C(0xff00000000000000)
#define HIGHEST_ADDRESS UINT64_C(0xffffffffff000000)

/* Kernel code lies above this, on x86-64 and on AArch64. */
#define LOWEST_CODE UINT64_C(0xffff000000000000)

enum { FEWEST_DIGITS = 8 };

bool is_kernel_address(uint64_t value)
{
    return value >= LOWEST_ADDRESS && value < HIGHEST_ADDRESS;
}

static bool reads_as_address(const char *word, size_t length, int base, uint64_t *address)
{
    char *end;
    errno = 0;
    *address = strtoull(word, &end, base);
    return !errno && end == word + length && is_kernel_address(*address);
}

static bool is_pointer(const char *word, size_t length, uint64_t *address)
{
    return reads_as_address(word, length, 10, address) ||
           (word[0] != '-' && reads_as_address(word, length, 16, address));
}

static bool is_code(const char *word, size_t length, uint64_t *address)
{
    return word[0] != '-' && reads_as_address(word, length, 16, address) &&
           (word[0] == '0' || *address >= LOWEST_CODE);
}

uint32_t pointer_number(struct pointer_mask *mask, uint64_t address)
{
    uint32_t number = map_get(&mask->numbers, address);
    if (number == MAP_ABSENT) {
        number = ++mask->count;
        mask->text.failed |= !map_put(&mask->numbers, address, number);
    }
    return number;
}

static const char *mask_words(struct pointer_mask *mask, const char *text,
                              bool (*is_address)(const char *, size_t, uint64_t *))
{
    mask->text.size = 0;
    for (const char *at = text; *at;) {
        bool is_signed = *at == '-' && (at == text || !isalnum((unsigned char)at[-1]));
        size_t length = is_signed;
        while (isalnum((unsigned char)at[length]))
            length++;
        uint64_t address;
        if (length >= FEWEST_DIGITS && is_address(at, length, &address)) {
            buffer_printf(&mask->text, "[pointer#%u]", pointer_number(mask, address));
        } else {
            length = length && !is_signed ? length : 1;
            buffer_add(&mask->text, at, length);
        }
        at += length;
    }
    const char *masked = buffer_text(&mask->text);
    return mask->text.failed ? NULL : masked;
}

const char *mask_kernel_pointers(struct pointer_mask *mask, const char *text)
{
    return mask_words(mask, text, is_pointer);
}

const char *mask_kernel_code(struct pointer_mask *mask, const char *name)
{
    return mask_words(mask, name, is_code);
}

void pointer_mask_free(struct pointer_mask *mask)
{
    map_free(&mask->numbers);
    buffer_free(&mask->text);
}
