#include "collector/symbols/elf/folded_code.h"

#include "core/base/interner.h"
#include "core/base/text.h"
#include "core/names/demangle.h"

#include <ctype.h>

bool linker_can_fold(const struct elf_file *file)
{
    struct cursor comment = elf_file_section_bytes(file, ".comment");
    return elf_file_section(file, ".note.gnu.gold-version", NULL) ||
           (comment.size && (memmem(comment.data, comment.size, "LLD", strlen("LLD")) ||
                             memmem(comment.data, comment.size, "mold ", strlen("mold "))));
}

/* Libraries make their aliases weak, or give them names that C reserves. Allocators also make the
 * global operators new and delete aliases of each other. */
static bool looks_like_alias(const struct symbol *symbol)
{
    static const char *const operators[] = { "_Znw", "_Zna", "_Zdl", "_Zda" };
    const char *name = symbol->name;
    for (size_t i = 0; i < COUNT_OF(operators); i++)
        if (after_prefix(name, operators[i]))
            return true;
    if (!symbol->sized || symbol->is_resolver || strchr(name, '@'))
        return true;
    return !is_mangled(name) && (symbol->binding == STB_WEAK ||
                                 (name[0] == '_' && (name[1] == '_' || isupper((uint8_t)name[1]))));
}

/* For example, je_malloc is a variation of malloc, and fopen64 of fopen. */
static bool is_variation(const char *longer, const char *shorter)
{
    size_t long_length = linkage_name_length(longer), length = linkage_name_length(shorter);
    if (long_length <= length)
        return false;
    const char *tail = longer + long_length - length;
    return (tail[-1] == '_' && memcmp(tail, shorter, length) == 0) ||
           (memcmp(longer, shorter, length) == 0 && strcmp(longer + length, "64") == 0);
}

static bool have_one_plain_name(const char *a, const char *b, bool *failed)
{
    SCOPED(buffer_free) struct buffer first = { 0 };
    SCOPED(buffer_free) struct buffer second = { 0 };
    demangle_plain(&first, a);
    demangle_plain(&second, b);
    *failed |= first.failed || second.failed;
    return strcmp(buffer_text(&first), buffer_text(&second)) == 0;
}

/* `c_names_count` says whether different unmangled names imply different functions. */
static bool may_be_folded(const struct symbol *a, const struct symbol *b, bool c_names_count,
                          bool *failed)
{
    if (a->end != b->end || looks_like_alias(a) || looks_like_alias(b))
        return false;
    if (is_mangled(a->name) && is_mangled(b->name))
        return true;
    return c_names_count && !is_variation(a->name, b->name) && !is_variation(b->name, a->name) &&
           !have_one_plain_name(a->name, b->name, failed);
}

/* Writes the function as its source has it, so that the variants of a constructor, and the
 * instances of a Rust generic, come out the same. Returns whether that is new to `seen`. */
static bool is_new_function(struct interner *seen, const char *linkage_name, bool *failed)
{
    SCOPED(buffer_free) struct buffer signature = { 0 };
    size_t known = seen->entries.count;
    demangle_signature(&signature, linkage_name);
    *failed |= signature.failed || interner_add(seen, signature.data, signature.size) == MAP_ABSENT;
    return seen->entries.count > known;
}

static const char *linkage_name_of(struct buffer *scratch, const struct symbol *symbol)
{
    scratch->size = 0;
    buffer_add(scratch, symbol->name, linkage_name_length(symbol->name));
    return buffer_text(scratch);
}

uint32_t list_folded_functions(struct buffer *names, const struct symbol *symbol,
                               const symbol_table *aliases, bool is_folding_linker)
{
    enum { MAX_LISTED = 16 };
    SCOPED(interner_free) struct interner seen = { 0 };
    SCOPED(buffer_free) struct buffer scratch = { 0 };
    size_t end = vec_upper_bound(aliases, start, symbol->start), first = end;
    bool has_aliases = false; /* mold does not keep them weak, so one decides for all. */
    while (first > 0 && aliases->items[first - 1].start == symbol->start)
        has_aliases |= looks_like_alias(&aliases->items[--first]);
    uint32_t count = 0;
    for (size_t i = first; i < end && !names->failed; i++) {
        const struct symbol *other = &aliases->items[i];
        /* GCC itself folds the static functions of one file. */
        bool c_names_count = !has_aliases && (is_folding_linker || (symbol->unit && other->unit));
        if (!may_be_folded(symbol, other, c_names_count, &names->failed))
            continue;
        if (!seen.entries.count)
            is_new_function(&seen, linkage_name_of(&scratch, symbol), &names->failed);
        if (!is_new_function(&seen, linkage_name_of(&scratch, other), &names->failed) ||
            count++ >= MAX_LISTED)
            continue;
        buffer_add_text(names, count > 1 ? "\n" : "");
        if (have_one_plain_name(symbol->name, other->name, &names->failed))
            demangle_signature(names, buffer_text(&scratch));
        else
            demangle_plain(names, buffer_text(&scratch));
    }
    names->failed |= scratch.failed;
    return count;
}
