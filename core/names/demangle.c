#include "core/names/demangle.h"

#include "core/base/oom.h"
#include "core/base/text.h"
#include "core/names/cpp_names.h"
#include "core/names/d_names.h"
#include "core/names/ocaml_names.h"
#include "core/runtimes/runtime_info.h"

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

const char *private_suffix(const char *symbol, size_t *length)
{
    static const char *const words[] = { ".lto_priv.", ".__uniq.", ".llvm." };
    const char *dot = strchr(symbol, '.');
    for (size_t i = 0; dot && i < COUNT_OF(words); i++) {
        const char *found = strstr(dot, words[i]);
        if (found) {
            *length = strlen(words[i]) + strspn(found + strlen(words[i]), "0123456789");
            return found;
        }
    }
    *length = 0;
    return "";
}

/* libiberty works on the stack, with about 100 bytes for each character of a name. By default it
 * rejects names over 1,024 characters, which templates often exceed. And since a mangled name
 * refers to its own earlier parts, a short one can expand to gigabytes. */
enum { MAX_MANGLED_LENGTH = 8192, MAX_DEMANGLED_LENGTH = 32768 };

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

/* Counts the parts of the expanded name, until there are more than `max`. */
static void count_parts(const struct demangle_component *part, size_t *count, size_t max,
                        const struct demangle_component *all, size_t all_count)
{
    if (!part || ++*count > max)
        return;
    switch (part->type) {
    case DEMANGLE_COMPONENT_CHARACTER:
    case DEMANGLE_COMPONENT_FIXED_TYPE:
    case DEMANGLE_COMPONENT_FUNCTION_PARAM:
    case DEMANGLE_COMPONENT_NUMBER:
    case DEMANGLE_COMPONENT_TEMPLATE_PARAM:
    case DEMANGLE_COMPONENT_UNNAMED_TYPE:
    case DEMANGLE_COMPONENT_CTOR:
    case DEMANGLE_COMPONENT_DTOR:
        return;
    case DEMANGLE_COMPONENT_EXTENDED_OPERATOR:
        count_parts(part->u.s_extended_operator.name, count, max, all, all_count);
        return;
    case DEMANGLE_COMPONENT_DEFAULT_ARG:
    case DEMANGLE_COMPONENT_LAMBDA:
        count_parts(part->u.s_unary_num.sub, count, max, all, all_count);
        return;
    default:
        break;
    }
    /* The other leaves, whose kinds vary by version, begin with a pointer to a text or a table. */
    const struct demangle_component *left = part->u.s_binary.left;
    if (left && (uintptr_t)left - (uintptr_t)all >= all_count * sizeof *all)
        return;
    count_parts(left, count, max, all, all_count);
    count_parts(part->u.s_binary.right, count, max, all, all_count);
}

/* libiberty searches all of a pack expansion or a sizeof... before it prints any of it, so the
 * limit on output does not stop that. */
static bool has_endless_search(const char *name, int options, size_t *work)
{
    enum { MAX_PARTS = 4 * MAX_DEMANGLED_LENGTH };
    if (!strstr(name, "Dp") && !strstr(name, "sp") && !strstr(name, "sZ"))
        return false;
    SCOPED(free_pointer) void *all = NULL;
    const struct demangle_component *root = cplus_demangle_v3_components(name, options, &all);
    size_t count = 0;
    count_parts(root, &count, MAX_PARTS, all, 2 * strlen(name));
    *work += count;
    return !root || count > MAX_PARTS;
}

/* Only libiberty's callback functions are used for printing, because the others exit when memory
 * runs out. An old Rust symbol is also a valid C++ one, so Rust is tried first. */
static bool demangle(struct buffer *text, const char *name, bool with_parameters, size_t *work)
{
    size_t start = text->size;
    struct output out = { text, start + MAX_DEMANGLED_LENGTH };
    const int options =
        DMGL_ANSI | DMGL_NO_RECURSE_LIMIT | (with_parameters ? DMGL_PARAMS | DMGL_RET_DROP : 0);
    if (strlen(name) > MAX_MANGLED_LENGTH)
        return false;
    if (!is_mangled(name))
        return demangle_d(text, name, with_parameters, work) || demangle_ocaml(text, name);
    if (setjmp(out.full) == 0) {
        if (rust_demangle_callback(name, DMGL_NO_OPTS, append, &out))
            return true;
        *work += text->size - start;
        text->size = start;
        if (has_endless_search(name, options, work) ||
            !cplus_demangle_v3_callback(name, options, append, &out)) {
            *work += text->size - start;
            text->size = start;
            return false;
        }
    } else {
        buffer_add_text(text, "...");
    }
    if (!with_parameters)
        cpp_name_simplify(text, start);
    return true;
}

void demangle_plain(struct buffer *out, const char *linkage_name)
{
    const char *suffix = strchrnul(linkage_name, '@');
    SCOPED(free_pointer)
    char *bare = oom_check(strndup(linkage_name, (size_t)(suffix - linkage_name)));
    out->failed |= !bare;
    size_t work = 0;
    buffer_add_text(out, bare && demangle(out, bare, false, &work) ? suffix : linkage_name);
}

size_t demangle_signature(struct buffer *out, const char *linkage_name)
{
    size_t start = out->size, work = strlen(linkage_name);
    if (demangle(out, linkage_name, true, &work))
        return work + (out->size - start);
    buffer_add(out, linkage_name, runtime_signature_length(linkage_name));
    return work;
}

size_t length_without_parameters(const char *name, size_t length)
{
    const char *close = memrchr(name, ')', length);
    if (!close || close + 1 + strspn(close + 1, " &constvolatile") < name + length)
        return length;
    const char *open = close;
    for (size_t depth = 1; depth && open > name; depth -= *open == '(')
        depth += *--open == ')';
    size_t before = (size_t)(open - name);
    bool is_operator =
        before >= strlen("operator") && after_prefix(open - strlen("operator"), "operator()");
    return *open != '(' || !before || is_operator || open[-1] == '.' || open[-1] == ' ' ? length
                                                                                        : before;
}

const char *constructor_variant(const char *linkage_name)
{
    if (!after_prefix(linkage_name, "_Z") ||
        strnlen(linkage_name, MAX_MANGLED_LENGTH) == MAX_MANGLED_LENGTH)
        return "";
    enum gnu_v3_ctor_kinds constructor = is_gnu_v3_mangled_ctor(linkage_name);
    enum gnu_v3_dtor_kinds destructor = is_gnu_v3_mangled_dtor(linkage_name);
    if (constructor == gnu_v3_complete_object_ctor || destructor == gnu_v3_complete_object_dtor)
        return "complete";
    if (constructor == gnu_v3_base_object_ctor || destructor == gnu_v3_base_object_dtor)
        return "base";
    return destructor == gnu_v3_deleting_dtor ? "deleting" : "";
}

void add_instance_id(struct buffer *out, const char *linkage_name, size_t length)
{
    enum { HASH_DIGITS = 16, SHOWN_DIGITS = 6, TAIL = HASH_DIGITS + sizeof "::h" - 1 };
    if (length <= strlen("caml") || length > MAX_MANGLED_LENGTH)
        return;
    const char *end = linkage_name + length - (linkage_name[length - 1] == 'E');
    const char *stamp = ocaml_stamp(linkage_name);
    const char *lambdas = strstr(linkage_name, " lambda ");
    if (lambdas)
        buffer_add_text(out, lambdas + 1);
    else if (stamp)
        buffer_add_text(out, stamp);
    else if (length > TAIL && (after_prefix(end - TAIL, "17h") || after_prefix(end - TAIL, "::h")))
        buffer_add(out, end - HASH_DIGITS - 1, SHOWN_DIGITS + 1);
}
