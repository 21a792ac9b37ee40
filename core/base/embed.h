/* Has the assembler put a file into the executable, from `symbol` up to `symbol_end`. The build
 * must be told that the object depends on the file, and must not optimise it at link time. */
#pragma once

#define EMBED(symbol, path)                                                      \
    __asm__(".pushsection .rodata\n" #symbol ":\n.incbin \"" path "\"\n" #symbol \
            "_end:\n.popsection");                                               \
    extern const char symbol[] __attribute__((visibility("hidden"))),            \
        symbol##_end[] __attribute__((visibility("hidden")))
