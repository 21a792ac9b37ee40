#include "collector/symbols/demangle.h"

#include "collector/symbols/cpp_names.h"
#include "core/base/shortage.h"

#include <ctype.h>
#include <demangle.h>
#include <setjmp.h>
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

/* libiberty works on the stack, with some 100 bytes for each character of a name. By itself it
 * refuses those over 1,024 characters, which templates often pass. And since a mangled name refers
 * to its own earlier parts, a short one can spell out to gigabytes. */
enum { LONGEST_MANGLED = 8192, LONGEST_DEMANGLED = 32768 };

struct output {
    struct buffer *text;
    size_t limit;
    jmp_buf full;
};

static void append(const char *text, size_t size, void *context)
{
    struct output *out = context;
    buffer_add(out->text, text, size);
    if (out->text->size > out->limit || out->text->failed)
        longjmp(out->full, 1);
}

/* Only the callback forms are used, because libiberty's others exit when memory runs out. An old
 * Rust name is also a valid C++ one, so Rust goes first. */
static bool demangle(struct buffer *text, const char *name)
{
    size_t start = text->size;
    struct output out = { text, start + LONGEST_DEMANGLED };
    if (!is_mangled(name) || strlen(name) > LONGEST_MANGLED)
        return false;
    if (setjmp(out.full) == 0) {
        if (rust_demangle_callback(name, DMGL_NO_OPTS, append, &out))
            return true;
        text->size = start;
        if (!cplus_demangle_v3_callback(name, DMGL_ANSI | DMGL_NO_RECURSE_LIMIT, append, &out)) {
            text->size = start;
            return false;
        }
    } else {
        buffer_add_text(text, "...");
    }
    cpp_name_simplify(text, start);
    return true;
}

void demangle_plain(struct buffer *out, const char *linkage_name)
{
    const char *suffix = strchrnul(linkage_name, '@');
    SCOPED(free_pointer)
    char *bare = shortage_watch(strndup(linkage_name, (size_t)(suffix - linkage_name)));
    out->failed |= !bare;
    buffer_add_text(out, bare && demangle(out, bare) ? suffix : linkage_name);
}
