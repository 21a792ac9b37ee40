#include "core/names/d_names.h"

#include "core/base/text.h"

#include <ctype.h>

/* Back references let a short name expand to any length. */
enum { MAX_STEPS = 20000, MAX_DEPTH = 128, MAX_OUTPUT_LENGTH = 32768 };

/* Once an error is set it stays set, and every loop stops on it. */
struct parser {
    const char *start, *at, *end;
    struct buffer *out;
    size_t out_limit;
    unsigned steps, depth;
    bool with_parameters, invalid;
};

static void parse_type(struct parser *p);
static void parse_qualified_name(struct parser *p, bool is_symbol);

static void emit(struct parser *p, const char *text)
{
    buffer_add_text(p->out, text);
}

static bool take(struct parser *p, const char *text)
{
    const char *rest = p->invalid ? NULL : after_prefix(p->at, text);
    if (rest)
        p->at = rest;
    return rest != NULL;
}

static bool is_at(const struct parser *p, const char *letters)
{
    return *p->at && strchr(letters, *p->at);
}

/* Each level of recursion calls this, and lowers `depth` again if it returned true. */
static bool enter(struct parser *p)
{
    p->invalid |= ++p->steps > MAX_STEPS || p->depth == MAX_DEPTH || p->out->size > p->out_limit;
    p->depth += !p->invalid;
    return !p->invalid;
}

/* Parses a count of the items that follow, which cannot exceed the bytes that are left. */
static size_t parse_count(struct parser *p)
{
    char *after;
    size_t count = isdigit((unsigned char)*p->at) ? strtoul(p->at, &after, 10) : SIZE_MAX;
    p->invalid |= count == SIZE_MAX || count > (size_t)(p->end - after);
    if (p->invalid)
        return 0;
    p->at = after;
    return count;
}

static void copy_span(struct parser *p, const char *letters)
{
    size_t length = strspn(p->at, letters);
    p->invalid |= !length;
    buffer_add(p->out, p->at, length);
    p->at += length;
}

/* Returns where the Q at *at points, or NULL, and moves past it. The distance is in base 26, with a
 * lower-case last digit. */
static const char *back_reference(const struct parser *p, const char **at)
{
    const char *from = (*at)++;
    size_t distance = 0, max = (size_t)(from - p->start);
    for (; isupper((unsigned char)**at) && distance <= max; ++*at)
        distance = distance * 26 + (size_t)(**at - 'A');
    if (!islower((unsigned char)**at))
        return NULL;
    distance = distance * 26 + (size_t)(*(*at)++ - 'a');
    return distance && distance <= max ? from - distance : NULL;
}

static void follow_reference(struct parser *p, void (*parse)(struct parser *))
{
    const char *after = p->at, *target = back_reference(p, &after);
    p->invalid |= !target;
    if (p->invalid)
        return;
    p->at = target;
    parse(p);
    p->at = after;
}

static bool is_at_name(const struct parser *p)
{
    const char *after = p->at, *target = *p->at == 'Q' ? back_reference(p, &after) : p->at;
    return target && (isdigit((unsigned char)*target) || after_prefix(p->at, "__T") ||
                      after_prefix(p->at, "__U"));
}

/* Parses something and drops what it printed. */
static void skip(struct parser *p, void (*parse)(struct parser *))
{
    size_t size = p->out->size;
    parse(p);
    p->out->size = size;
}

static void parse_symbol(struct parser *p)
{
    parse_qualified_name(p, true);
    if (!take(p, "Z"))
        skip(p, parse_type);
}

static void parse_float(struct parser *p)
{
    const char *start = p->at;
    if (!take(p, "NAN") && !take(p, "INF") && !take(p, "NINF")) {
        p->at += strspn(p->at, "N0123456789ABCDEF");
        p->invalid |= !take(p, "P");
        p->at += strspn(p->at, "N0123456789");
    }
    buffer_add(p->out, start, (size_t)(p->at - start));
}

static void parse_string(struct parser *p)
{
    size_t count = parse_count(p);
    p->invalid |= !take(p, "_") || strspn(p->at, "0123456789abcdefABCDEF") < 2 * count;
    emit(p, "\"");
    for (; count && !p->invalid; count--, p->at += 2) {
        char byte = (char)strtol((char[]){ p->at[0], p->at[1], 0 }, NULL, 16);
        buffer_add(p->out, isprint((unsigned char)byte) ? &byte : "?", 1);
    }
    emit(p, "\"");
}

/* `type` is the first letter of its type, where that is known. */
static void parse_value(struct parser *p, char type)
{
    if (!enter(p))
        return;
    if (take(p, "n")) {
        emit(p, "null");
    } else if (type == 'b' && (take(p, "i0") || take(p, "i1"))) {
        emit(p, p->at[-1] == '1' ? "true" : "false");
    } else if (take(p, "e")) {
        parse_float(p);
    } else if (take(p, "c")) {
        parse_float(p);
        p->invalid |= !take(p, "c");
        emit(p, "+i");
        parse_float(p);
    } else if (take(p, "a") || take(p, "w") || take(p, "d")) {
        parse_string(p);
    } else if (take(p, "A") || take(p, "S")) {
        emit(p, "[");
        for (size_t left = parse_count(p) * (type == 'H' ? 2 : 1); left && !p->invalid; left--) {
            parse_value(p, 0);
            emit(p, left > 1 ? ", " : "");
        }
        emit(p, "]");
    } else if (take(p, "f_D")) {
        parse_symbol(p);
    } else {
        emit(p, take(p, "N") ? "-" : "");
        take(p, "i");
        copy_span(p, "0123456789");
    }
    p->depth--;
}

static void copy_counted(struct parser *p)
{
    size_t length = parse_count(p);
    buffer_add(p->out, p->at, length);
    p->at += length;
}

static void parse_template_argument(struct parser *p)
{
    take(p, "H");
    if (take(p, "T")) {
        parse_type(p);
    } else if (take(p, "V")) {
        const char *after = p->at, *type = *p->at == 'Q' ? back_reference(p, &after) : p->at;
        skip(p, parse_type);
        parse_value(p, *(type ? type : ""));
    } else if (take(p, "S_D")) {
        parse_symbol(p);
    } else if (take(p, "S")) {
        parse_qualified_name(p, false);
    } else {
        p->invalid |= !take(p, "X");
        copy_counted(p);
    }
}

static void parse_name(struct parser *p)
{
    if (!enter(p))
        return;
    /* Before 2017, a template instance had its length in front. */
    const char *after_length = p->at + strspn(p->at, "0123456789");
    if (after_prefix(after_length, "__T") || after_prefix(after_length, "__U")) {
        p->at = after_length + strlen("__T");
        parse_name(p);
        emit(p, "!(");
        for (bool is_first = true; !p->invalid && !take(p, "Z"); is_first = false) {
            emit(p, is_first ? "" : ", ");
            parse_template_argument(p);
        }
        emit(p, ")");
    } else if (*p->at == 'Q') {
        follow_reference(p, parse_name);
    } else if (take(p, "6__ctor")) {
        emit(p, "this");
    } else if (take(p, "6__dtor")) {
        emit(p, "~this");
    } else {
        copy_counted(p);
    }
    p->depth--;
}

/* Returns the qualifier that is next, or NULL. */
static const char *take_qualifier(struct parser *p)
{
    static const char *const qualifiers[][2] = {
        { "x", "const" }, { "y", "immutable" }, { "O", "shared" }, { "Ng", "inout" }
    };
    for (size_t i = 0; i < COUNT_OF(qualifiers); i++)
        if (take(p, qualifiers[i][0]))
            return qualifiers[i][1];
    return NULL;
}

#define CALLING_CONVENTIONS "FUWRY"

/* Parses a function's type, except for its result. Only the parameters are printed. */
static void parse_parameters(struct parser *p)
{
    p->invalid |= !is_at(p, CALLING_CONVENTIONS);
    p->at += !p->invalid;
    while (p->at[0] == 'N' && p->at[1] && strchr("abcdefijlm", p->at[1]))
        p->at += 2;
    emit(p, "(");
    for (bool is_first = true; !p->invalid && !is_at(p, "XYZ"); is_first = false) {
        emit(p, is_first ? "" : ", ");
        while (take(p, "M") || take(p, "Nk"))
            continue;
        emit(p, take(p, "I") ? "in " : "");
        emit(p, take(p, "J") ? "out " : "");
        emit(p, take(p, "K") ? "ref " : "");
        emit(p, take(p, "L") ? "lazy " : "");
        parse_type(p);
    }
    emit(p, is_at(p, "XY") ? "...)" : ")");
    p->at += !p->invalid;
}

/* In a type's name, the same letters may instead begin whatever follows that type. */
static void parse_scope_parameters(struct parser *p, bool is_symbol)
{
    if (p->invalid || !is_at(p, "M" CALLING_CONVENTIONS))
        return;
    const char *start = p->at, *qualifier = NULL;
    size_t size = p->out->size;
    if (take(p, "M"))
        for (const char *next; (next = take_qualifier(p));)
            qualifier = qualifier ? qualifier : next;
    if (is_symbol && *p->at == 'Q')
        return; /* the whole type is a back reference, which the caller reads */
    parse_parameters(p);
    if (qualifier)
        buffer_printf(p->out, " %s", qualifier);
    bool belongs = !p->invalid && (is_symbol || is_at_name(p));
    if (!belongs) {
        p->at = start;
        p->invalid = false;
    }
    if (!belongs || !p->with_parameters)
        p->out->size = size;
}

/* Grid!(long).Grid is written Grid!(long), as in the source. */
static bool repeats_template(const struct buffer *out, size_t previous, size_t dot)
{
    size_t length = out->size - dot - 1;
    return !out->failed && dot - previous > length && out->data[previous + length] == '!' &&
           memcmp(out->data + previous, out->data + dot + 1, length) == 0;
}

static void parse_qualified_name(struct parser *p, bool is_symbol)
{
    size_t previous = p->out->size;
    parse_name(p);
    for (parse_scope_parameters(p, is_symbol); !p->invalid && is_at_name(p);
         parse_scope_parameters(p, is_symbol)) {
        size_t dot = p->out->size;
        if (take(p, "0"))
            continue; /* a scope without a name */
        emit(p, ".");
        parse_name(p);
        if (repeats_template(p->out, previous, dot))
            p->out->size = dot;
        previous = MIN(dot + 1, p->out->size);
    }
}

static void parse_compound_type(struct parser *p)
{
    if (take(p, "A") || take(p, "P")) {
        const char *suffix = p->at[-1] == 'A' ? "[]" : is_at(p, CALLING_CONVENTIONS) ? "" : "*";
        parse_type(p);
        emit(p, suffix);
    } else if (take(p, "G")) {
        const char *length = p->at;
        int digits = (int)strspn(length, "0123456789");
        p->at += digits;
        parse_type(p);
        buffer_printf(p->out, "[%.*s]", digits, length);
    } else if (take(p, "H")) {
        const char *key = p->at;
        skip(p, parse_type);
        parse_type(p);
        const char *after = p->at;
        p->at = key;
        emit(p, "[");
        parse_type(p);
        emit(p, "]");
        p->at = after;
    } else if (take(p, "D")) {
        while (take_qualifier(p))
            continue;
        emit(p, "delegate ");
        parse_type(p);
    } else if (take(p, "B")) {
        emit(p, "tuple(");
        for (size_t left = parse_count(p); left && !p->invalid; left--) {
            parse_type(p);
            emit(p, left > 1 ? ", " : "");
        }
        emit(p, ")");
    } else {
        emit(p, "function");
        parse_parameters(p);
        emit(p, " ");
        parse_type(p);
    }
}

static void parse_type(struct parser *p)
{
    static const char *const basic_types[] = {
        "char",   "bool",    "creal", "double", "real",  "float",        "byte",   "ubyte",
        "int",    "ireal",   "uint",  "long",   "ulong", "typeof(null)", "ifloat", "idouble",
        "cfloat", "cdouble", "short", "ushort", "wchar", "void",         "dchar",
    };
    if (!enter(p))
        return;
    const char *wrapper = take(p, "Nh") ? "__vector" : take_qualifier(p);
    if (wrapper) {
        buffer_printf(p->out, "%s(", wrapper);
        parse_type(p);
        emit(p, ")");
    } else if (take(p, "Aya")) {
        emit(p, "string");
    } else if (*p->at >= 'a' && *p->at <= 'w') {
        emit(p, basic_types[*p->at++ - 'a']);
    } else if (take(p, "zi") || take(p, "zk")) {
        emit(p, p->at[-1] == 'i' ? "cent" : "ucent");
    } else if (take(p, "Nn")) {
        emit(p, "noreturn");
    } else if (*p->at == 'Q') {
        follow_reference(p, parse_type);
    } else if (is_at(p, "CSEIT")) {
        p->at++;
        parse_qualified_name(p, false);
    } else {
        parse_compound_type(p);
    }
    p->depth--;
}

bool demangle_d(struct buffer *out, const char *symbol, bool with_parameters, size_t *work)
{
    if (strcmp(symbol, "_Dmain") == 0) {
        buffer_add_text(out, "D main");
        return true;
    }
    size_t start = out->size;
    struct parser p = { .start = symbol,
                        .at = symbol,
                        .end = symbol + strlen(symbol),
                        .out = out,
                        .out_limit = start + MAX_OUTPUT_LENGTH,
                        .with_parameters = with_parameters };
    bool is_thunk = take(&p, "_DThn") || take(&p, "_DTi") || take(&p, "_DT");
    if (is_thunk)
        p.at += strspn(p.at, "0123456789");
    if (!(take(&p, "_D") || (is_thunk && take(&p, "_"))) || !is_at_name(&p))
        return false;
    emit(&p, is_thunk ? "thunk to " : "");
    parse_symbol(&p);
    /* A step may scan much of the name, and print nothing. */
    *work += p.steps * (8 + (size_t)(p.end - p.start) / 16);
    if (p.invalid || p.at != p.end)
        out->size = start;
    return out->size > start;
}
