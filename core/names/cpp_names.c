#include "core/names/cpp_names.h"

#include "core/base/text.h"

#include <ctype.h>
#include <string.h>

static bool ends_with_word(const char *start, const char *end, const char *word)
{
    size_t length = strlen(word);
    if ((size_t)(end - start) < length || memcmp(end - length, word, length) != 0)
        return false;
    end -= length;
    return end == start || !(isalnum((unsigned char)end[-1]) || end[-1] == '_');
}

/* Returns what follows the list that opens here and its qualifiers, or NULL if it never closes. */
static const char *skip_list(const char *text)
{
    static const char *const qualifiers[] = { " const", " volatile", " mutable", " &&", " &" };
    size_t depth = 0;
    do {
        if (!*text)
            return NULL;
        depth += *text == '(';
        depth -= *text++ == ')';
    } while (depth > 0);
    for (size_t i = 0; i < COUNT_OF(qualifiers); i++)
        text += starts_with(text, qualifiers[i]) ? strlen(qualifiers[i]) : 0;
    return text;
}

/* If these are the parameters of a function that encloses a local name, returns what follows them.
 * Otherwise returns NULL. */
static const char *skip_scope_parameters(const char *start, const char *out, const char *in)
{
    if (starts_with(in, "(anonymous namespace)") || ends_with_word(start, out, "operator") ||
        ends_with_word(start, out, "decltype") || ends_with_word(start, out, "decltype "))
        return NULL;
    const char *after = skip_list(in);
    return after && starts_with(after, "::") ? after : NULL;
}

/* Returns what follows the ABI tag or the unwanted parameter list at `in`, or NULL if there is
 * none. The text from `first` to `out` is what has been kept so far. */
static const char *skip_dropped_part(const char *first, const char *out, const char *in)
{
    if (*in == '[' && starts_with(in, "[abi:")) {
        const char *close = strchr(in, ']');
        return close ? close + 1 : NULL;
    }
    if (*in != '(')
        return NULL;
    return ends_with_word(first, out, "{lambda") ? skip_list(in)
                                                 : skip_scope_parameters(first, out, in);
}

/* GCC's DWARF writes a lambda as <lambda(int)>. Returns what follows that, or NULL. */
static const char *skip_dwarf_lambda(const char *in)
{
    const char *close =
        *in == '<' && starts_with(in, "<lambda(") ? skip_list(strchr(in, '(')) : NULL;
    return close && *close == '>' ? close + 1 : NULL;
}

void cpp_name_simplify(struct buffer *name, size_t start)
{
    static const char lambda[] = "{lambda}";
    if (!buffer_text(name)[0])
        return;
    char *first = (char *)name->data + start, *out = first;
    for (const char *in = first; *in;) {
        const char *after = skip_dwarf_lambda(in);
        if (after)
            out = mempcpy(out, lambda, strlen(lambda));
        else
            after = skip_dropped_part(first, out, in);
        if (after)
            in = after;
        else
            *out++ = *in++;
    }
    name->size = start + (size_t)(out - first);
}
