#include "core/names/cpp_names.h"

#include <ctype.h>
#include <string.h>

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool ends_with_word(const char *start, const char *end, const char *word)
{
    size_t length = strlen(word);
    if ((size_t)(end - start) < length || memcmp(end - length, word, length) != 0)
        return false;
    end -= length;
    return end == start || !(isalnum((unsigned char)end[-1]) || end[-1] == '_');
}

/* What follows the list that opens here and its qualifiers, or NULL if it never closes. */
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

/* What follows the parameters of a function around a local name, or NULL if this is not that. */
static const char *skip_scope_parameters(const char *start, const char *out, const char *in)
{
    if (starts_with(in, "(anonymous namespace)") || ends_with_word(start, out, "operator") ||
        ends_with_word(start, out, "decltype") || ends_with_word(start, out, "decltype "))
        return NULL;
    const char *after = skip_list(in);
    return after && starts_with(after, "::") ? after : NULL;
}

void cpp_name_simplify(struct buffer *name, size_t start)
{
    static const char lambda[] = "{lambda}";
    if (!buffer_text(name)[0])
        return;
    char *first = (char *)name->data + start, *out = first;
    for (const char *in = first, *after; *in;) {
        if (*in == '[' && starts_with(in, "[abi:") && (after = strchr(in, ']'))) {
            in = after + 1;
        } else if (*in == '<' && starts_with(in, "<lambda(") &&
                   (after = skip_list(strchr(in, '('))) && *after == '>') {
            out = mempcpy(out, lambda, strlen(lambda)); /* GCC's DWARF spells it <lambda(int)> */
            in = after + 1;
        } else if (*in == '(' && (after = ends_with_word(first, out, "{lambda")
                                              ? skip_list(in)
                                              : skip_scope_parameters(first, out, in))) {
            in = after;
        } else {
            *out++ = *in++;
        }
    }
    name->size = start + (size_t)(out - first);
}
