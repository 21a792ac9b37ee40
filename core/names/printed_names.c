#include "core/names/printed_names.h"

#include "core/base/text.h"
#include "core/names/cpp_names.h"
#include "core/names/demangle.h"

#include <string.h>

/* An old perf leaves Rust's escapes and hash in. Mangling the name again lets the demangler
 * remove them. */
static bool mangle_rust(struct buffer *out, const char *name)
{
    enum { HASH_DIGITS = 16, TAIL = HASH_DIGITS + 3 };
    size_t length = strlen(name);
    if (length <= TAIL || !after_prefix(name + length - TAIL, "::h") ||
        strspn(name + length - HASH_DIGITS, "0123456789abcdef") != HASH_DIGITS)
        return false;
    if (strpbrk(name, "<{ ")) {
        buffer_add(out, name, length - TAIL);
        return true;
    }
    buffer_add_text(out, "_ZN");
    for (const char *end; name; name = end ? end + 2 : NULL) {
        end = strstr(name, "::");
        int size = (int)(end ? (size_t)(end - name) : strlen(name));
        buffer_printf(out, "%d%.*s", size, size, name);
    }
    buffer_add_text(out, "E");
    return true;
}

size_t printed_name_length(const char *printed)
{
    const char *clone = strstr(printed, " [clone ");
    return clone ? (size_t)(clone - printed) : linkage_name_length(printed);
}

void printed_name_simplify(struct buffer *out, const char *printed)
{
    if (mangle_rust(out, printed))
        return;
    buffer_add(out, printed, length_without_parameters(printed, strlen(printed)));
    cpp_name_simplify(out, 0);
}
