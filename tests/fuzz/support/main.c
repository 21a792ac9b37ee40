/* Stands in for libFuzzer: runs a target on each file that is named, and on its beginnings. */
#include "core/base/io.h"
#include "tests/fuzz/fuzz.h"

#include <stdio.h>
#include <string.h>

enum { CUTS = 64 };

/* In a block of exactly that size, so that ASan sees a read past the end. */
static void run(const uint8_t *bytes, size_t size)
{
    SCOPED(free_pointer) uint8_t *copy = malloc(size);
    if (!copy)
        abort();
    LLVMFuzzerTestOneInput(memcpy(copy, bytes, size), size);
}

int main(int argc, char **argv)
{
    SCOPED(buffer_free) struct buffer input = { 0 };
    for (int i = 1; i < argc; i++) {
        if (!read_file(&input, "%s", argv[i])) {
            perror(argv[i]);
            return EXIT_FAILURE;
        }
        fprintf(stderr, "%s\n", argv[i]);
        for (size_t cut = 0; cut < input.size; cut += input.size / CUTS + 1)
            run(input.data, input.size - cut);
    }
    return EXIT_SUCCESS;
}
