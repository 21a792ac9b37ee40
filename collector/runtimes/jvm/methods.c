#include "collector/runtimes/jvm/methods.h"

#include "collector/runtimes/reader/script_frames.h"
#include "core/base/text.h"

void methods_free(struct methods *methods)
{
    vec_each(method, &methods->all)
        vec_free(&method->lines);
    vec_free(&methods->all);
    map_free(&methods->index_by_address);
    map_free(&methods->location_by_line);
}

/* Returns the address of one of the counters that jstat shows, or 0. */
static uint64_t find_counter(const struct vm *vm, const char *wanted)
{
    enum { MAX_COUNTERS = 2048 };
    uint64_t table = vm_static(vm, COUNTERS);
    uint64_t entry = table + vm_read(vm, table, COUNTERS_FIRST);
    for (uint64_t left = MIN(vm_read(vm, table, COUNTERS_COUNT), MAX_COUNTERS); left; left--) {
        char name[32];
        memory_text(vm->context->memory, entry + vm_read(vm, entry, COUNTER_NAME), name,
                    sizeof name);
        if (strcmp(name, wanted) == 0)
            return entry + vm_read(vm, entry, COUNTER_VALUE);
        entry += vm_read(vm, entry, COUNTER_SIZE);
    }
    return 0;
}

static void check_for_unloading(struct methods *methods)
{
    const struct reader_context *context = methods->vm->context;
    __auto_type unloading = &methods->unloading;
    /* The counter is made before any method runs. */
    if (!unloading->checked_at) {
        unloading->address = find_counter(methods->vm, "java.cls.unloadedClasses");
        unloading->count = memory_u64(context->memory, unloading->address);
    }
    uint64_t count;
    memory_forget(context->memory);
    if (memory_read(context->memory, unloading->address, &count, sizeof count) &&
        count != unloading->count) {
        unloading->count = count;
        unloading->changed_at = reader_clock(context);
    }
    unloading->checked_at = context->now;
}

/* The JVM tells the classes that it generates apart by an address or a serial number, as in
 * Cart$$Lambda$14+0x0000000800c03000. Those differ between runs. */
static void drop_generated_suffix(struct buffer *name)
{
    const char *text = buffer_text(name);
    const char *lambda = strstr(text, "$$Lambda"), *address = strstr(text, "+0x");
    if (lambda)
        name->size = (size_t)(lambda - text) + strlen("$$Lambda");
    else if (address)
        name->size = (size_t)(address - text);
}

/* Appends the path below a source folder, as in java/util/HashMap.java, if the class has one. */
static void append_source_path(const struct vm *vm, uint64_t pool, const char *class_name,
                               struct buffer *path)
{
    uint64_t index = vm_has(vm, POOL_SOURCE_FILE)
                         ? vm_read(vm, pool, POOL_SOURCE_FILE)
                         : vm_read(vm, vm_read(vm, pool, POOL_HOLDER), CLASS_SOURCE_FILE);
    const char *slash = strrchr(class_name, '/');
    buffer_add(path, class_name, slash ? (size_t)(slash + 1 - class_name) : 0);
    /* Generated classes have no file, or a made-up one without a suffix. */
    size_t start = path->size;
    if (!vm_append_pool_symbol(vm, pool, index, path) || !strchr(buffer_text(path) + start, '.'))
        path->size = 0;
}

static uint32_t next_signed_number(struct vm_stream *stream)
{
    uint32_t number = vm_next_number(stream);
    return number >> 1 ^ -(number & 1);
}

/* The table follows the bytecodes. An entry is a pair of differences from the one before, usually
 * packed into one byte. */
static void read_lines(const struct vm *vm, uint64_t constant, struct java_method *method)
{
    enum { END = 0, UNPACKED = 0xff, LINE_BITS = 3, MAX_LINES = 1 << 16 };
    if (!(vm_read(vm, constant, CONST_FLAGS) & vm_value(vm, CONST_HAS_LINES)))
        return;
    uint64_t end = constant + vm_read(vm, constant, CONST_TOTAL_WORDS) * sizeof(uint64_t);
    struct vm_stream stream = { vm, method->bytecodes + method->code_size };
    struct method_line entry = { 0 };
    for (uint8_t byte = vm_next_byte(&stream); byte != END; byte = vm_next_byte(&stream)) {
        entry.bci += byte == UNPACKED ? next_signed_number(&stream) : byte >> LINE_BITS;
        entry.line += byte == UNPACKED ? next_signed_number(&stream) : byte % (1u << LINE_BITS);
        stream.failed |= stream.address >= end || method->lines.count == MAX_LINES;
        if (stream.failed)
            break;
        vm->context->builder->failed |= !vec_push(&method->lines, entry);
    }
    if (stream.failed)
        vec_free(&method->lines);
}

/* Appends the type at the start of a descriptor as Java writes it, and returns what follows. */
static const char *append_type(struct buffer *out, const char *descriptor)
{
    static const char letters[] = "BCDFIJSZV";
    static const char *const primitives[] = { "byte", "char",  "double",  "float", "int",
                                              "long", "short", "boolean", "void" };
    size_t dimensions = strspn(descriptor, "[");
    const char *at = descriptor + dimensions, *letter = *at ? strchr(letters, *at) : NULL;
    size_t length = letter ? 0 : strcspn(at, ";");
    if (letter)
        buffer_add_text(out, primitives[letter - letters]);
    else if (length)
        buffer_add(out, at + 1, length - 1);
    while (dimensions-- > 0)
        buffer_add_text(out, "[]");
    return at + length + (at[length] != '\0');
}

/* The form is that of HotSpot's perf map: long shop.Cart.total(int, java.lang.String[]) */
static void append_identity(struct buffer *out, const char *name, const char *descriptor)
{
    append_type(out, descriptor + strcspn(descriptor, ")") + (strchr(descriptor, ')') != NULL));
    buffer_printf(out, " %s(", name);
    for (const char *at = descriptor + 1; *at && *at != ')';) {
        at = append_type(out, at);
        buffer_add_text(out, *at == ')' ? "" : ", ");
    }
    buffer_add_text(out, ")");
}

static void use_dots(struct buffer *name)
{
    for (size_t i = 0; i < name->size; i++)
        name->data[i] = name->data[i] == '/' ? '.' : name->data[i];
}

static bool read_method(const struct vm *vm, uint64_t constant, struct java_method *method)
{
    SCOPED(buffer_free) struct buffer class_name = { 0 };
    SCOPED(buffer_free) struct buffer own_name = { 0 };
    SCOPED(buffer_free) struct buffer signature = { 0 };
    uint64_t pool = vm_read(vm, constant, CONST_POOL);
    uint64_t holder = vm_read(vm, pool, POOL_HOLDER);
    if (!vm_append_symbol(vm, vm_read(vm, holder, CLASS_NAME), &class_name) ||
        !vm_append_pool_symbol(vm, pool, vm_read(vm, constant, CONST_NAME), &own_name) ||
        !vm_append_pool_symbol(vm, pool, vm_read(vm, constant, CONST_SIGNATURE), &signature) ||
        signature.data[0] != '(')
        return false;
    drop_generated_suffix(&class_name);

    SCOPED(buffer_free) struct buffer name = { 0 };
    SCOPED(buffer_free) struct buffer identity = { 0 };
    SCOPED(buffer_free) struct buffer path = { 0 };
    buffer_printf(&name, "%s.%s", buffer_text(&class_name), buffer_text(&own_name));
    append_identity(&identity, buffer_text(&name), buffer_text(&signature));
    use_dots(&name);
    use_dots(&identity);
    append_source_path(vm, pool, buffer_text(&class_name), &path);

    method->bytecodes = constant + vm_value(vm, CONST_SIZE);
    method->code_size = vm_read(vm, constant, CONST_CODE_SIZE);
    read_lines(vm, constant, method);
    struct script_function function = { .name = buffer_text(&name),
                                        .identity = buffer_text(&identity),
                                        .file = buffer_text(&path),
                                        .is_top_level = buffer_text(&own_name)[0] == '<',
                                        .first_line = method_frame(method, -1).line };
    method->frame = script_frame(vm->context, &function);
    vm->context->builder->failed |= name.failed || identity.failed || path.failed;
    return true;
}

static uint64_t stamp_of(const struct vm *vm, uint64_t constant)
{
    static const enum vm_field fields[] = { CONST_POOL, CONST_NAME, CONST_SIGNATURE,
                                            CONST_CODE_SIZE };
    uint64_t stamp = constant;
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        stamp = hash_mix(stamp, vm_read(vm, constant, fields[i]));
    return stamp;
}

static struct java_method *add_method(struct methods *methods, uint64_t address)
{
    if (vec_push(&methods->all, (struct java_method){ 0 }) &&
        map_put(&methods->index_by_address, address, (uint32_t)methods->all.count - 1))
        return &vec_last(&methods->all);
    methods->vm->context->builder->failed = true;
    return NULL;
}

/* Reads the method in full. `known` is the earlier reading at its address, or NULL. */
static struct java_method *read_anew(struct methods *methods, uint64_t address, uint64_t constant,
                                     struct java_method *known)
{
    const struct reader_context *context = methods->vm->context;
    struct java_method method = { .stamp = stamp_of(methods->vm, constant),
                                  .read_for = context->time,
                                  .checked_at = context->now,
                                  .replaced_another = known != NULL };
    if (!read_method(methods->vm, constant, &method))
        return NULL;
    if (known && known->stamp == method.stamp && known->frame.function == method.frame.function) {
        method.known_since = known->known_since;
        method.replaced_another = known->replaced_another;
    } else {
        method.known_since = reader_clock(context);
        check_for_unloading(methods);
    }
    struct java_method *slot = known ? known : add_method(methods, address);
    if (!slot) {
        vec_free(&method.lines);
        return NULL;
    }
    vec_free(&slot->lines);
    *slot = method;
    return slot;
}

/* A class that is loaded in place of one of the same shape differs only in its names. Those are
 * costly to read, so they are trusted if the method has run since the last unloading. */
static struct java_method *check(struct methods *methods, uint64_t address,
                                 struct java_method *known)
{
    const struct vm *vm = methods->vm;
    const struct reader_context *context = vm->context;
    if (context->time > methods->unloading.checked_at)
        check_for_unloading(methods);
    bool keeps_names =
        known && methods->unloading.address && known->read_for >= methods->unloading.changed_at;
    uint64_t constant = vm_read(vm, address, METHOD_CONST);
    if (keeps_names && known->stamp == stamp_of(vm, constant)) {
        known->checked_at = methods->unloading.checked_at;
        return known;
    }
    struct java_method *method = read_anew(methods, address, constant, known);
    if (method || !known || !vm_has_exited(vm))
        return method;
    bool is_recent = context->time < known->checked_at + TRUSTED_AFTER_EXIT_NS;
    return is_recent && known->checked_at >= methods->unloading.changed_at ? known : NULL;
}

const struct java_method *methods_find(struct methods *methods, uint64_t address)
{
    uint64_t time = methods->vm->context->time;
    uint32_t index = map_get(&methods->index_by_address, address);
    struct java_method *method = index == MAP_ABSENT ? NULL : &methods->all.items[index];
    if (!method || time > method->checked_at)
        method = check(methods, address, method);
    if (!method || time >= method->known_since)
        return method;
    /* It was first read after the sample, so it may have been loaded in between. */
    return method->replaced_another || time < methods->unloading.changed_at ? NULL : method;
}

/* The entries need not be in order. */
struct frame method_frame(const struct java_method *method, int64_t bci)
{
    const struct method_line *best = NULL;
    vec_each(entry, &method->lines)
        if (entry->bci <= MAX(bci, 0) && (!best || entry->bci > best->bci))
            best = entry;
    struct frame frame = method->frame;
    frame.line = best ? best->line : 0;
    return frame;
}

location_id methods_location(struct methods *methods, const struct java_method *method, int64_t bci)
{
    struct reader_context *context = methods->vm->context;
    struct frame frame = method_frame(method, bci);
    uint64_t key = hash_mix(pair_key(frame.function, frame.line),
                            pair_key(frame.file, frame.declaration_line));
    location_id location = map_get(&methods->location_by_line, key);
    if (location == MAP_ABSENT) {
        location = script_location(context, builder_frame(context->builder, frame));
        context->builder->failed |= !map_put(&methods->location_by_line, key, location);
    }
    return location;
}
