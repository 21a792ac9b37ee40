#include "core/formats/import/jfr/metadata.h"

#include "core/formats/import/jfr/values.h"

enum { MAX_ELEMENT_DEPTH = 32, MAX_ID_DIGITS = 20 };

struct parser {
    struct jfr_chunk *chunk;
    struct cursor in;
    u32_vec strings; /* offsets into the chunk's names */
};

/* The attributes of a class or a field. */
struct element {
    const char *tag, *name;
    uint64_t id, class_id;
    bool is_reference, is_array;
};

static bool is_sound(struct parser *p)
{
    if (p->in.overrun)
        jfr_fail(p->chunk, p->in.pos, "the metadata runs past the end of its record");
    return !p->chunk->failed;
}

static void read_strings(struct parser *p)
{
    struct buffer *names = &p->chunk->names;
    buffer_add(names, "", 1);
    for (uint64_t left = jfr_varint(&p->in); left && is_sound(p); left--) {
        if (!vec_push(&p->strings, (uint32_t)names->size))
            jfr_fail_no_memory(p->chunk);
        jfr_read_string(p->chunk, &p->in, names);
        buffer_add(names, "", 1);
    }
    if (names->failed)
        jfr_fail_no_memory(p->chunk);
}

static const char *next_string(struct parser *p)
{
    const char *names = (const char *)p->chunk->names.data;
    uint64_t index = jfr_varint(&p->in);
    if (index < p->strings.count)
        return names + p->strings.items[index];
    jfr_fail(p->chunk, p->in.pos, "the metadata names a string that it lacks");
    return names;
}

static uint64_t parse_id(const char *text)
{
    return strnlen(text, MAX_ID_DIGITS + 1) <= MAX_ID_DIGITS ? strtoull(text, NULL, 10) : 0;
}

static struct element read_attributes(struct parser *p)
{
    struct element element = { next_string(p), (const char *)p->chunk->names.data };
    for (uint64_t left = jfr_varint(&p->in); left && is_sound(p); left--) {
        const char *key = next_string(p), *value = next_string(p);
        if (strcmp(key, "name") == 0)
            element.name = value;
        else if (strcmp(key, "id") == 0)
            element.id = parse_id(value);
        else if (strcmp(key, "class") == 0)
            element.class_id = parse_id(value);
        else if (strcmp(key, "constantPool") == 0)
            element.is_reference = strcmp(value, "true") == 0;
        else if (strcmp(key, "dimension") == 0)
            element.is_array = parse_id(value) > 0;
    }
    return element;
}

static enum jfr_encoding encoding_of(const char *name)
{
    static const struct {
        const char *name;
        enum jfr_encoding encoding;
    } primitives[] = {
        { "boolean", JFR_BYTE }, { "byte", JFR_BYTE },     { "char", JFR_INT },
        { "short", JFR_INT },    { "int", JFR_INT },       { "long", JFR_LONG },
        { "float", JFR_FLOAT },  { "double", JFR_DOUBLE }, { "java.lang.String", JFR_STRING },
    };
    for (size_t i = 0; i < COUNT_OF(primitives); i++)
        if (strcmp(name, primitives[i].name) == 0)
            return primitives[i].encoding;
    return JFR_FIELDS;
}

/* Returns the new type, or 0 on failure. */
static uint32_t add_type(struct jfr_chunk *chunk, const struct element *element)
{
    uint32_t index = (uint32_t)chunk->types.count;
    struct jfr_type type = {
        .name = (uint32_t)(element->name - (const char *)chunk->names.data),
        .encoding = encoding_of(element->name),
        .first_field = (uint32_t)chunk->fields.count,
    };
    if (!vec_push(&chunk->types, type) || !map_put(&chunk->type_by_id, element->id, index))
        return jfr_fail_no_memory(chunk);
    if (type.encoding == JFR_STRING)
        chunk->string_type = index;
    return index;
}

static void add_field(struct jfr_chunk *chunk, const struct element *element)
{
#define KEY_TEXT(name, text) text,
    static const char *const keys[] = { JFR_KEYS(KEY_TEXT) };
    struct jfr_field field = { .type_id = element->class_id };
    field.shape.is_reference = element->is_reference;
    field.shape.is_array = element->is_array;
    while (field.key < JFR_OTHER_KEY && strcmp(keys[field.key], element->name) != 0)
        field.key++;
    if (vec_push(&chunk->fields, field))
        vec_last(&chunk->types).field_count++;
    else
        jfr_fail_no_memory(chunk);
}

/* `owner` is the type that the parent element describes, or 0. */
static void read_element(struct parser *p, uint32_t owner, // NOLINT(misc-no-recursion)
                         unsigned depth)
{
    struct jfr_chunk *chunk = p->chunk;
    struct element element = read_attributes(p);
    if (depth > MAX_ELEMENT_DEPTH)
        jfr_fail(chunk, p->in.pos, "the metadata is nested too deeply");
    uint32_t type = strcmp(element.tag, "class") == 0 ? add_type(chunk, &element) : 0;
    if (owner && owner + 1 == chunk->types.count && strcmp(element.tag, "field") == 0 &&
        chunk->types.items[owner].encoding == JFR_FIELDS)
        add_field(chunk, &element);
    for (uint64_t left = jfr_varint(&p->in); is_sound(p) && left; left--)
        read_element(p, type, depth + 1);
}

void jfr_read_metadata(struct jfr_chunk *chunk, struct cursor body)
{
    enum { LEADING_NUMBERS = 3 }; /* its time, duration and id */
    struct parser p = { chunk, body };
    for (int i = 0; i < LEADING_NUMBERS; i++)
        jfr_varint(&p.in);
    if (!vec_resize(&chunk->types, 1))
        jfr_fail_no_memory(chunk);
    read_strings(&p);
    if (is_sound(&p))
        read_element(&p, 0, 0);
    vec_each(field, &chunk->fields)
        field->shape.type = jfr_type_with_id(chunk, field->type_id);
    vec_free(&p.strings);
}
