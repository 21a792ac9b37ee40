#include "core/names/ocaml_names.h"

#include "core/base/text.h"

#include <ctype.h>

const char *ocaml_stamp(const char *symbol)
{
    const char *last = after_prefix(symbol, "caml") ? strrchr(symbol, '_') : NULL;
    size_t digits = last ? strspn(last + 1, "0123456789") : 0;
    /* Flambda 2 adds a second number and "_code", which stay in the name. */
    return digits && !last[1 + digits] ? last + 1 : NULL;
}

/* Returns the length of the separator here, or 0. Dune joins the modules of a library with two
 * underscores even where the compiler writes a dot. */
static size_t separator_length(const char *text, const char *dot)
{
    if (*text == '.')
        return 1;
    return text[0] == '_' && text[1] == '_' && (!dot || text < dot) ? 2 : 0;
}

/* Returns where the name ends, or NULL if the compiler does not end a function's symbol this
 * way. */
static const char *end_of_name(const char *symbol)
{
    static const char *const unnumbered[] = { "__entry", ".entry", "_code" };
    const char *stamp = ocaml_stamp(symbol), *end = symbol + strlen(symbol);
    for (size_t i = 0; !stamp && i < COUNT_OF(unnumbered); i++) {
        size_t size = strlen(unnumbered[i]);
        if ((size_t)(end - symbol) > size && strcmp(end - size, unnumbered[i]) == 0)
            return end;
    }
    return stamp ? stamp - 1 : NULL;
}

bool demangle_ocaml(struct buffer *out, const char *symbol)
{
    const char *at = after_prefix(symbol, "caml");
    const char *end = at && isupper((unsigned char)*at) ? end_of_name(symbol) : NULL;
    if (!end)
        return false;
    const char *dot = strchr(at, '.');
    size_t start = out->size;
    bool has_module = false, in_module_path = true;
    while (at < end) {
        size_t separator = in_module_path ? separator_length(at, dot) : 0;
        if (separator && at + separator < end) {
            buffer_add_text(out, ".");
            at += separator;
            has_module = true;
            in_module_path =
                isupper((unsigned char)*at) || (dot && at <= dot) || after_prefix(at, "exe__");
        } else if (*at == '$' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2])) {
            char byte = (char)strtol((char[]){ at[1], at[2], 0 }, NULL, 16);
            buffer_add(out, byte ? &byte : "?", 1);
            at += 3;
        } else {
            buffer_add(out, at++, 1);
        }
    }
    if (!has_module)
        out->size = start;
    return has_module;
}
