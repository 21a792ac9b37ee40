#include "core/formats/import/jfr/constants.h"

#include "core/base/text.h"
#include "core/profile/naming.h"
#include "core/runtimes/runtime_info.h"

/* A virtual thread has no id of the system's, so it gets one above them all. */
enum { VIRTUAL_TID_BASE = 10000000 };

void jfr_maker_free(struct jfr_maker *maker)
{
    map_free(&maker->process_by_pid);
    buffer_free(&maker->class_name);
    buffer_free(&maker->name);
    buffer_free(&maker->descriptor);
    buffer_free(&maker->scratch);
    vec_free(&maker->frames);
}

enum { AS_METHOD = 1, AS_STACK, AS_THREAD, AS_CLASS };

typedef uint32_t make_fn(struct jfr_maker *maker, struct jfr_chunk *chunk,
                         const struct jfr_object *object);

/* A file may give any field any type, so a constant keeps only what was first made of it, and each
 * other use makes nothing. */
static uint32_t make_once(struct jfr_maker *maker, struct jfr_chunk *chunk,
                          struct jfr_value reference, make_fn *make, uint8_t use)
{
    struct jfr_constant *constant = jfr_constant(chunk, reference);
    if (!constant)
        return 0;
    if (!constant->use) {
        struct jfr_object object;
        jfr_get_object(chunk, constant->value, &object);
        constant->use = use;
        constant->made = make(maker, chunk, &object);
    }
    return constant->use == use ? constant->made : 0;
}

static void add_dotted(struct buffer *out, const char *name, size_t length)
{
    for (size_t i = 0; i < length; i++)
        buffer_add(out, name[i] == '/' ? "." : name + i, 1);
}

/* Turns "[[Ljava/lang/String;" into "java.lang.String[][]". */
static const char *source_name(struct buffer *out, const char *name)
{
    static const char letters[] = "BCDFIJSZ";
    static const char *const primitives[] = { "byte", "char", "double", "float",
                                              "int",  "long", "short",  "boolean" };
    size_t dimensions = strspn(name, "[");
    const char *element = name + dimensions;
    const char *letter = dimensions && element[0] ? strchr(letters, element[0]) : NULL;
    out->size = 0;
    if (letter)
        buffer_add_text(out, primitives[letter - letters]);
    else if (dimensions && element[0] == 'L')
        add_dotted(out, element + 1, strcspn(element + 1, ";"));
    else
        add_dotted(out, element, strlen(element));
    for (; dimensions; dimensions--)
        buffer_add_text(out, "[]");
    return buffer_text(out);
}

static frame_id native_frame(struct builder *builder, module_id module, const char *name)
{
    return frame_of_function(builder, function_of_printed_name(builder, module, name));
}

/* Returns a frame with no line. */
static uint32_t make_method(struct jfr_maker *maker, struct jfr_chunk *chunk,
                            const struct jfr_object *method)
{
    struct builder *builder = maker->builder;
    struct jfr_object class;
    jfr_get_object(chunk, method->fields[JFR_TYPE], &class);
    const char *holder = jfr_get_text(chunk, class.fields[JFR_NAME], &maker->class_name);
    const char *name = jfr_get_text(chunk, method->fields[JFR_NAME], &maker->name);
    const char *descriptor =
        jfr_get_text(chunk, method->fields[JFR_DESCRIPTOR], &maker->descriptor);

    /* async-profiler gives native code a descriptor that no method can have, and its library as its
     * class. */
    if (name[0] && strcmp(descriptor, "(Lk;)L;") == 0)
        return native_frame(builder, import_module(builder, "[kernel]"), name);
    if (name[0] && strcmp(descriptor, "()L;") == 0) {
        struct module library = module_at_path(builder, holder);
        library.kind = library.kind == MODULE_KERNEL ? MODULE_USER : library.kind;
        return native_frame(builder, builder_module(builder, library), name);
    }
    if (!name[0] && !holder[0])
        return 0;
    SCOPED(buffer_free) struct buffer identity = { 0 };
    buffer_printf(&identity, "L%s;%s%s", holder, name, descriptor);
    source_name(&maker->scratch, holder);
    buffer_printf(&maker->scratch, "%s%s", holder[0] && name[0] ? "." : "", name);
    builder->failed |= identity.failed || maker->scratch.failed;
    /* A recording names no source file, so the outermost class stands for it. */
    struct frame frame = { .file = builder_bytes(builder, holder, strcspn(holder, "$")) };
    frame.function = function_of_text(builder, module_of_runtime(builder, jvm_info.jit_module),
                                      buffer_text(&identity), buffer_text(&maker->scratch));
    return builder_frame(builder, frame);
}

/* Lists the frames, from the innermost. */
static void read_frames(struct jfr_maker *maker, struct jfr_chunk *chunk, struct jfr_value frames)
{
    struct cursor in;
    struct jfr_object object;
    uint64_t left = jfr_get_array(chunk, frames, &in);
    maker->frames.count = 0;
    if (!chunk->failed && !import_check_depth(left, &chunk->failure))
        chunk->failed = true;
    for (; left && jfr_read_object(chunk, &in, frames.type, &object); left--) {
        int64_t line = jfr_get_number(chunk, object.fields[JFR_LINE_NUMBER]);
        struct jfr_frame frame = { .line = (uint32_t)MAX(line, 0) };
        frame.method = make_once(maker, chunk, object.fields[JFR_METHOD], make_method, AS_METHOD);
        frame.is_inlined =
            strcmp(jfr_get_text(chunk, object.fields[JFR_TYPE], &maker->scratch), "Inlined") == 0;
        maker->builder->failed |= !vec_push(&maker->frames, frame);
    }
}

static uint32_t make_stack(struct jfr_maker *maker, struct jfr_chunk *chunk,
                           const struct jfr_object *trace)
{
    struct builder *builder = maker->builder;
    read_frames(maker, chunk, trace->fields[JFR_FRAMES]);
    stack_id stack = 0;
    if (jfr_get_number(chunk, trace->fields[JFR_TRUNCATED])) {
        stack = builder_stack(builder, 0, import_truncation(builder));
        maker->has_truncated_stacks = true;
    }
    const struct jfr_frame *frames = maker->frames.items;
    for (size_t left = maker->frames.count; left;) {
        frame_id frame = 0;
        size_t inlines = 0;
        do {
            struct frame next = builder->profile->frames.items[frames[--left].method];
            next.line = frames[left].line;
            next.inlined_into = frame;
            frame = builder_frame(builder, next);
        } while (left && frames[left - 1].is_inlined && ++inlines < IMPORT_MAX_INLINES);
        stack = builder_stack(builder, stack, frame ? import_location(builder, frame) : 0);
    }
    return stack;
}

stack_id jfr_stack(struct jfr_maker *maker, struct jfr_chunk *chunk, struct jfr_value trace)
{
    return make_once(maker, chunk, trace, make_stack, AS_STACK);
}

static uint32_t make_thread(struct jfr_maker *maker, struct jfr_chunk *chunk,
                            const struct jfr_object *object)
{
    struct thread thread = { .tid = (uint32_t)jfr_get_number(chunk,
                                                             object->fields[JFR_OS_THREAD_ID]) };
    const char *name = jfr_get_text(chunk, object->fields[JFR_JAVA_NAME], &maker->name);
    if (jfr_get_number(chunk, object->fields[JFR_VIRTUAL])) {
        thread.tid =
            VIRTUAL_TID_BASE + (uint32_t)jfr_get_number(chunk, object->fields[JFR_JAVA_THREAD_ID]);
        name = name[0] ? name : "virtual thread";
    }
    if (!name[0])
        name = jfr_get_text(chunk, object->fields[JFR_OS_NAME], &maker->name);
    thread.name = builder_string(maker->builder, name);
    thread_id id = import_thread(maker->builder, &maker->process_by_pid, maker->pid, thread);
    import_name_process(maker->builder, id, builder_string(maker->builder, "java"));
    return id;
}

thread_id jfr_thread(struct jfr_maker *maker, struct jfr_chunk *chunk, struct jfr_value thread)
{
    return make_once(maker, chunk, thread, make_thread, AS_THREAD);
}

label_set_id jfr_label(struct builder *builder, const char *key, const char *value)
{
    struct sample_label label = { .key = builder_string(builder, key) };
    label.value = builder_string(builder, value);
    return builder_labels(builder, &label, 1);
}

static uint32_t make_class_label(struct jfr_maker *maker, struct jfr_chunk *chunk,
                                 const struct jfr_object *class)
{
    const char *name = jfr_get_text(chunk, class->fields[JFR_NAME], &maker->class_name);
    return name[0] ? jfr_label(maker->builder, "class", source_name(&maker->scratch, name)) : 0;
}

label_set_id jfr_class_label(struct jfr_maker *maker, struct jfr_chunk *chunk,
                             struct jfr_value class)
{
    return make_once(maker, chunk, class, make_class_label, AS_CLASS);
}
