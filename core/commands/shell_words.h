/* Splits a command line into words as a shell does, and remembers where each byte came from. It
 * expands nothing, and takes any text: a quote that is never closed runs to the end. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/vec.h"

/* The bytes of the outermost text that one byte of a word stands for, such as both of `\$`. */
struct byte_range {
    uint32_t start, end;
};

/* A C string of less than 4 GB. Without `origins`, it is the outermost text itself. */
struct shell_text {
    const char *bytes;
    const struct byte_range *origins;
};

/* Zero-initialise it. */
struct shell_words {
    struct buffer bytes;            /* each word without its quotes, and then a NUL */
    VEC(struct byte_range) origins; /* that of a NUL is where its word began, with any quote */
    u32_vec starts;
};

/* Words end at white space. A `;` that ends a word is a word of its own. False when memory runs
 * out. */
bool shell_words_split(struct shell_words *words, struct shell_text text) MUST_CHECK;
/* The same for words that are already apart, each followed by a NUL. */
bool shell_words_take(struct shell_words *words, const char *joined, size_t size) MUST_CHECK;
void shell_words_free(struct shell_words *words);

/* A word can be split in turn, as the script of `sh -c` must be. */
struct shell_text shell_word(const struct shell_words *words, size_t index);
struct byte_range shell_origin(struct shell_text text, size_t index);
/* Whether a quote came before its first byte. */
bool shell_word_is_quoted(struct shell_text word);

/* Reads one character, with its backslash if it has one, and returns its length. `quote` is the
 * quote that is open, or 0. `value` becomes 0 for a quote that opens or closes. */
size_t shell_step(const char *at, char *quote, char *value);
