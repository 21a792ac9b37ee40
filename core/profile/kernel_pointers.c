#include "core/profile/kernel_pointers.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

/* What lies above these is a small negative number, such as an errno. */
#define LOWEST_ADDRESS UINT64_C(0xff00000000000000)
#define HIGHEST_ADDRESS UINT64_C(0xffffffffff000000)

static bool reads_as_address(const char *word, size_t length, int base, uint64_t *address)
{
    char *end;
    errno = 0;
    *address = strtoull(word, &end, base);
    return !errno && end == word + length && *address >= LOWEST_ADDRESS &&
           *address < HIGHEST_ADDRESS;
}

static void add_number_for(struct pointer_mask *mask, uint64_t address)
{
    uint32_t number = map_get(&mask->numbers, address);
    if (number == MAP_ABSENT)
        mask->text.failed |= !map_put(&mask->numbers, address, number = ++mask->count);
    buffer_printf(&mask->text, "[pointer#%u]", number);
}

const char *mask_kernel_pointers(struct pointer_mask *mask, const char *text)
{
    mask->text.size = 0;
    for (const char *at = text; *at;) {
        bool is_signed = *at == '-' && (at == text || !isalnum((unsigned char)at[-1]));
        size_t length = is_signed;
        while (isalnum((unsigned char)at[length]))
            length++;
        uint64_t address;
        if (length && (reads_as_address(at, length, 10, &address) ||
                       (!is_signed && reads_as_address(at, length, 16, &address)))) {
            add_number_for(mask, address);
        } else {
            length = length && !is_signed ? length : 1;
            buffer_add(&mask->text, at, length);
        }
        at += length;
    }
    const char *masked = buffer_text(&mask->text);
    return mask->text.failed ? NULL : masked;
}

void pointer_mask_free(struct pointer_mask *mask)
{
    map_free(&mask->numbers);
    buffer_free(&mask->text);
}
