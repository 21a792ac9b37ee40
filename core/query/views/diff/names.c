#include "core/query/views/diff/names.h"

#include "core/base/text.h"
#include "core/names/demangle.h"
#include "core/runtimes/runtime_info.h"

#include <ctype.h>
#include <string.h>

#define HEX_DIGITS "0123456789abcdef"

enum { RUST_HASH_DIGITS = 16 };

/* Whether the rest of a name is nothing but such suffixes, so that methods such as Cache.clone
 * and split.part keep their names. */
static bool is_clone_suffix(const char *text)
{
    static const char *const words[] = { ".part.",     ".isra.",        ".constprop.",
                                         ".lto_priv.", ".llvm.",        ".clone.",
                                         ".__uniq.",   ".specialized.", ".cold." };
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (starts_with(text, words[i]) && isdigit((unsigned char)text[strlen(words[i])]))
            return true;
    return strcmp(text, ".cold") == 0 || strcmp(text, ".localalias") == 0 ||
           starts_with(text, " [clone .") || starts_with(text, "@@") || starts_with(text, "@GLIBC");
}

static size_t length_without_clone(const char *name)
{
    size_t length = name[0] ? 1 : 0;
    while (name[length += strcspn(name + length, ". @")] && !is_clone_suffix(name + length))
        length++;
    return length;
}

void name_without_clone(struct buffer *out, const char *name)
{
    buffer_add(out, name, length_without_clone(name));
}

/* An export keeps the bracketed qualifier of a display name, as in helper [a.c]. */
static size_t length_without_parts(const char *name)
{
    size_t length = strlen(name);
    const char *parts = length && name[length - 1] == ']' ? strstr(name, " [") : NULL;
    return parts && parts[2] != ']' ? (size_t)(parts - name) : length;
}

static size_t length_without_hash(const char *name, size_t length)
{
    size_t size = strlen("::h") + RUST_HASH_DIGITS;
    bool has_hash = length > size && starts_with(name + length - size, "::h") &&
                    strspn(name + length - RUST_HASH_DIGITS, HEX_DIGITS) >= RUST_HASH_DIGITS;
    return has_hash ? length - size : length;
}

void name_normalized(struct buffer *out, const char *name)
{
    if (runtime_stable_name(out, name))
        return;
    size_t length = length_without_parameters(
        name, MIN(length_without_clone(name), length_without_parts(name)));
    buffer_add(out, name, length_without_hash(name, length));
}

static bool ends_library_name(const char *rest)
{
    if (starts_with(rest, ".so") && (!rest[3] || rest[3] == '.'))
        return true;
    if (rest[0] == '@' || starts_with(rest, " (deleted)"))
        return true;
    return strchr("-.", rest[0]) && (isdigit((unsigned char)rest[1]) ||
                                     strspn(rest + 1, HEX_DIGITS) >= RUST_HASH_DIGITS / 2);
}

void name_of_library(struct buffer *out, const char *name)
{
    size_t length = name[0] ? 1 : 0;
    while (name[length] && !ends_library_name(name + length))
        length++;
    buffer_add(out, name, length);
}

bool name_is_address(const char *name)
{
    const char *plus = strrchr(name, '+'), *number = plus ? plus + 1 : name;
    return starts_with(number, "0x") && number[2] && !number[2 + strspn(number + 2, HEX_DIGITS)];
}
