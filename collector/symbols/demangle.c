#include "collector/symbols/demangle.h"

#include <ctype.h>
#include <demangle.h>
#include <string.h>

static const char plt_suffix[] = "@plt";

static size_t without_one_suffix(const char *name, size_t length)
{
    static const char *const suffixes[] = { ".cold",     ".part",       ".isra",       ".constprop",
                                            ".lto_priv", ".llvm",       ".localalias", ".clone",
                                            ".__uniq",   ".specialized" };
    size_t end = length;
    while (end > 0 && isdigit((unsigned char)name[end - 1]))
        end--;
    end = end < length && end > 0 && name[end - 1] == '.' ? end - 1 : length;
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        size_t size = strlen(suffixes[i]);
        if (end > size && memcmp(name + end - size, suffixes[i], size) == 0)
            return end - size;
    }
    return length;
}

size_t linkage_name_length(const char *symbol)
{
    size_t length = strcspn(symbol, "@");
    if (length == 0 || strcmp(symbol + length, plt_suffix) == 0)
        return strlen(symbol);
    for (size_t shorter; (shorter = without_one_suffix(symbol, length)) < length;)
        length = shorter;
    return length;
}

static void append(const char *text, size_t size, void *out)
{
    buffer_add(out, text, size);
}

static void remove_abi_tags(struct buffer *out, size_t start)
{
    if (!buffer_text(out)[0])
        return;
    for (char *tag = (char *)out->data + start, *end;
         (tag = strstr(tag, "[abi:")) && (end = strchr(tag, ']'));) {
        out->size -= (size_t)(end + 1 - tag);
        memmove(tag, end + 1, strlen(end + 1) + 1);
    }
}

/* Only the callback forms are used, because libiberty's others exit when memory runs out. An old
 * Rust name is also a valid C++ one, so Rust goes first. */
static bool demangle(struct buffer *out, const char *name)
{
    size_t start = out->size;
    if (name[0] != '_' || (name[1] != 'Z' && name[1] != 'R'))
        return false;
    if (rust_demangle_callback(name, DMGL_NO_OPTS, append, out))
        return true;
    out->size = start;
    if (cplus_demangle_v3_callback(name, DMGL_ANSI, append, out)) {
        remove_abi_tags(out, start);
        return true;
    }
    out->size = start;
    return false;
}

void demangle_plain(struct buffer *out, const char *linkage_name)
{
    const char *suffix = strchrnul(linkage_name, '@');
    SCOPED(free_pointer) char *bare = strndup(linkage_name, (size_t)(suffix - linkage_name));
    out->failed |= !bare;
    buffer_add_text(out, bare && demangle(out, bare) ? suffix : linkage_name);
}
