#include "collector/symbols/jit_names.h"

#include "collector/symbols/naming.h"
#include "core/base/io.h"
#include "core/base/text.h"
#include "core/names/demangle.h"

#include <ctype.h>
#include <string.h>

struct tidy_name {
    const char *identity;
    struct buffer name, file, own_identity;
    uint32_t line;
};

/* What follows V8's kind and its mark for the tier, or NULL. */
static const char *javascript_part(const char *text)
{
    static const char *const kinds[] = { "JS:",   "LazyCompile:", "Function:",
                                         "Eval:", "Script:",      "InterpretedFunction:" };
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        const char *rest = after_prefix(text, kinds[i]);
        if (rest)
            return after_v8_tier(rest);
    }
    return NULL;
}

const char *jit_name_builtin(const char *text)
{
    const char *name = after_prefix(text, "Builtin:");
    return name ? name : after_prefix(text, "BytecodeHandler:");
}

bool jit_name_is_javascript(const char *text)
{
    return javascript_part(text) != NULL;
}

bool jit_name_is_python(const char *text)
{
    return after_prefix(text, "py::") != NULL;
}

/* Both the name and the path may hold spaces. */
static const char *space_before_path(const char *text)
{
    for (const char *space = text; (space = strchr(space, ' ')); space++)
        if (space[1] == '/' || after_prefix(space + 1, "file://"))
            return space;
    return strrchr(text, ' ');
}

/* Steps `end` back over ":NUMBER", if that is there. */
static void take_last_number(const char *text, const char **end, uint32_t *number)
{
    const char *digits = *end;
    while (digits > text && isdigit((unsigned char)digits[-1]))
        digits--;
    if (digits == *end || digits == text || digits[-1] != ':')
        return;
    *number = (uint32_t)strtoul(digits, NULL, 10);
    *end = digits - 1;
}

/* "NAME FILE:LINE:COLUMN", or WebAssembly's "NAME-TIER". */
static void tidy_javascript(struct tidy_name *tidy, const char *text)
{
    const char *space = space_before_path(text), *end = text + strlen(text);
    if (!space) {
        const char *tier = strrchr(text, '-');
        bool tiered = tier && (strcmp(tier, "-liftoff") == 0 || strcmp(tier, "-turbofan") == 0);
        buffer_add(&tidy->name, text, (size_t)((tiered ? tier : end) - text));
        return;
    }
    const char *path = space + 1;
    take_last_number(path, &end, &tidy->line);
    take_last_number(path, &end, &tidy->line);
    buffer_add(&tidy->file, path, (size_t)(end - path));
    tidy->identity = text;
    if (space > text)
        buffer_add(&tidy->name, text, (size_t)(space - text));
    else
        buffer_printf(&tidy->name, "(anonymous %s:%u)", path_basename(buffer_text(&tidy->file)),
                      tidy->line);
}

/* "NAME:FILE" */
static void tidy_python(struct tidy_name *tidy, const char *text)
{
    size_t length = strcspn(text, ":");
    buffer_add(&tidy->name, text, length);
    buffer_add_text(&tidy->file, text + length + (text[length] == ':'));
    if (after_prefix(text, "<module>:"))
        buffer_printf(&tidy->name, " %s", path_basename(buffer_text(&tidy->file)));
    tidy->identity = text;
}

/* HotSpot's "RESULT CLASS.METHOD(PARAMETERS)", or an agent's "LCLASS;METHOD(PARAMETERS)RESULT". */
static void tidy_java(struct tidy_name *tidy, const char *text)
{
    size_t length = strcspn(text, "("), first_word = strcspn(text, " ");
    const char *name = text + first_word + 1;
    if (first_word < length && text[length] && text[strlen(text) - 1] == ')' &&
        strcspn(name, " :") > length - first_word - 1 && strcspn(name, ".") < length - first_word) {
        buffer_add(&tidy->name, name, length - first_word - 1);
    } else if (text[0] == 'L' && strcspn(text, ";") < length && first_word >= length) {
        for (size_t i = 1; i < length; i++)
            buffer_add(&tidy->name, strchr("/;", text[i]) ? "." : text + i, 1);
    }
    tidy->identity = text;
}

/* .NET's "RESULT [ASSEMBLY] CLASS::METHOD(PARAMETERS)[TIER]". False for a text of another form. */
static bool tidy_dotnet(struct tidy_name *tidy, const char *text)
{
    const char *method = strstr(text, "::"), *close = strrchr(text, ')');
    const char *space = method ? memrchr(text, ' ', (size_t)(method - text)) : NULL;
    if (!space || space == text || space[-1] != ']' || !close || close < method ||
        (close[1] && close[1] != '['))
        return false;
    buffer_add(&tidy->own_identity, text, (size_t)(close + 1 - text));
    tidy->identity = buffer_text(&tidy->own_identity);
    buffer_add(&tidy->name, space + 1, (size_t)(method + strcspn(method, "(") - space - 1));
    return true;
}

string_id jit_file_name(struct builder *builder, const char *text)
{
    const char *path = after_prefix(text, "file://");
    if (!path)
        return builder_string(builder, text);
    SCOPED(buffer_free) struct buffer plain = { 0 };
    for (; *path; path++) {
        char byte = *path;
        if (byte == '%' && isxdigit((unsigned char)path[1]) && isxdigit((unsigned char)path[2])) {
            byte = (char)strtol((char[]){ path[1], path[2], 0 }, NULL, 16);
            path += 2;
        }
        buffer_add(&plain, &byte, 1);
    }
    return builder_string(builder, buffer_text(&plain));
}

struct frame jit_name_frame(struct builder *builder, module_id module, const char *text)
{
    struct tidy_name tidy = { 0 };
    if (jit_name_is_javascript(text))
        tidy_javascript(&tidy, javascript_part(text));
    else if (jit_name_builtin(text)) /* as its symbol would be */
        buffer_printf(&tidy.name, V8_BUILTIN_PREFIX "%s%s", jit_name_builtin(text),
                      after_prefix(text, "Builtin:") ? "" : "Handler");
    else if (jit_name_is_python(text))
        tidy_python(&tidy, after_prefix(text, "py::"));
    else if (!tidy_dotnet(&tidy, text))
        tidy_java(&tidy, text);
    const char *name = tidy.name.size ? buffer_text(&tidy.name) : text;
    struct frame frame = { .declaration_line = tidy.line };
    frame.function = function_of_text(builder, module, tidy.identity ? tidy.identity : name, name);
    frame.file = jit_file_name(builder, buffer_text(&tidy.file));
    builder->failed |= tidy.name.failed || tidy.file.failed || tidy.own_identity.failed;
    buffer_free(&tidy.own_identity);
    buffer_free(&tidy.name);
    buffer_free(&tidy.file);
    return frame;
}
