#include "collector/symbols/printed_names.h"

#include "collector/symbols/naming.h"
#include "core/formats/import/text_reader.h"
#include "core/names/cpp_names.h"
#include "core/names/demangle.h"

#include <string.h>

enum { LONGEST_TIDIED = 16384 };

/* An old perf leaves Rust's escapes and hash in. Mangled again, the name goes the usual way. */
static bool mangle_rust(struct buffer *out, const char *name)
{
    enum { HASH_DIGITS = 16, TAIL = HASH_DIGITS + 3 };
    size_t length = strlen(name);
    if (length <= TAIL || !starts_with_text(name + length - TAIL, "::h") ||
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

function_id function_of_printed_name(struct builder *builder, module_id module, const char *printed)
{
    if (strlen(printed) > LONGEST_TIDIED)
        return function_of_text(builder, module, printed, printed);
    SCOPED(buffer_free) struct buffer name = { 0 };
    const char *clone = strstr(printed, " [clone ");
    size_t length = clone ? (size_t)(clone - printed) : linkage_name_length(printed);
    const char *identity =
        profile_string(builder->profile, builder_bytes(builder, printed, length));
    if (!mangle_rust(&name, identity)) {
        buffer_add(&name, identity, length_without_parameters(identity, strlen(identity)));
        cpp_name_simplify(&name, 0);
    }
    const char *plain = buffer_text(&name);
    builder->failed |= name.failed;
    return is_mangled(plain) ? function_of_symbol(builder, module, plain)
                             : function_of_text(builder, module, identity, plain);
}
