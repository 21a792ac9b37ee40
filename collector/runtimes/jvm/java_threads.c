#include "collector/runtimes/jvm/java_threads.h"

#include "collector/runtimes/jvm/frame_rules.h"
#include "core/base/io.h"
#include "core/profile/masking.h"

#include <string.h>

enum { MAX_THREADS = 1 << 14, MAX_NAME_LENGTH = 256, MAX_FIELDS = 256, MAX_SUPERCLASSES = 16 };

void java_threads_free(struct java_threads *threads)
{
    vec_free(&threads->all);
    map_free(&threads->index_by_tid);
}

static bool owns_stack(const struct vm *vm, uint64_t thread, uint64_t sp)
{
    enum { PAGE = 4096 };
    uint64_t base = vm_read(vm, thread, THREAD_STACK_BASE);
    uint64_t size = vm_read(vm, thread, THREAD_STACK_SIZE);
    return base - sp < size && size <= UINT32_MAX && base % PAGE == 0;
}

/* Threads are matched by their stacks, since their IDs are those of the process's namespace. */
static uint64_t find_thread(const struct vm *vm, uint64_t sp)
{
    enum { R15 = 15 }; /* generated code keeps its thread there */
    const struct reader_context *context = vm->context;
    uint64_t likely = unwind_sampled_register(context->arch, context->sample, R15);
    uint64_t list = vm_static(vm, THREAD_LIST), items = vm_read(vm, list, THREAD_LIST_ITEMS);
    uint64_t count = MIN(vm_read(vm, list, THREAD_LIST_LENGTH), MAX_THREADS);
    if (owns_stack(vm, likely, sp))
        return likely;
    for (uint64_t i = 0; i < count; i++) {
        uint64_t thread = memory_u64(context->memory, items + i * sizeof(uint64_t));
        if (owns_stack(vm, thread, sp))
            return thread;
    }
    uint64_t thread = vm_static(vm, FIRST_THREAD);
    for (size_t i = 0; thread && i < MAX_THREADS; i++) {
        if (owns_stack(vm, thread, sp))
            return thread;
        thread = vm_read(vm, thread, THREAD_NEXT);
    }
    return 0;
}

static bool is_class_named(const struct vm *vm, uint64_t class, const char *wanted)
{
    SCOPED(buffer_free) struct buffer name = { 0 };
    uint64_t symbol = vm_read(vm, class, CLASS_NAME);
    return vm_read(vm, symbol, SYMBOL_LENGTH) == strlen(wanted) &&
           vm_append_symbol(vm, symbol, &name) && strcmp(buffer_text(&name), wanted) == 0;
}

/* Flags choose where an object has its class: in its first word, or after that in 4 or 8 bytes. The
 * right choice is the one that leads to the expected class. */
enum header_form { HEADER_NARROW, HEADER_COMPACT, HEADER_WIDE, HEADER_FORMS };

static uint64_t class_of(const struct vm *vm, uint64_t object, enum header_form form)
{
    struct memory *memory = vm->context->memory;
    if (form == HEADER_WIDE)
        return memory_u64(memory, object + vm_value(vm, OBJECT_CLASS));
    uint64_t narrow = form == HEADER_NARROW
                          ? vm_read(vm, object, OBJECT_CLASS)
                          : memory_u64(memory, object) >> vm_value(vm, HEADER_CLASS_SHIFT) % 64;
    return vm_static(vm, NARROW_CLASS_BASE) + (narrow << vm_static(vm, NARROW_CLASS_SHIFT) % 64);
}

/* Returns the object's class or superclass of this name, or 0. */
static uint64_t instance_of(const struct vm *vm, uint64_t object, enum header_form form,
                            const char *name)
{
    uint64_t class = class_of(vm, object, form);
    for (size_t i = 0; class && i < MAX_SUPERCLASSES; i++) {
        if (is_class_named(vm, class, name))
            return class;
        class = vm_read(vm, class, CLASS_SUPER);
    }
    return 0;
}

/* Returns the object that a field refers to, if it is of this class. The field has 4 or 8 bytes. */
static uint64_t follow(const struct vm *vm, uint64_t field, enum header_form form, const char *name)
{
    struct memory *memory = vm->context->memory;
    uint64_t narrow = memory_u32(memory, field), wide = memory_u64(memory, field);
    narrow = vm_static(vm, NARROW_OOP_BASE) + (narrow << vm_static(vm, NARROW_OOP_SHIFT) % 64);
    if (is_class_named(vm, class_of(vm, narrow, form), name))
        return narrow;
    return is_class_named(vm, class_of(vm, wide, form), name) ? wide : 0;
}

static bool is_field_named(const struct vm *vm, uint64_t class, uint64_t index, const char *wanted)
{
    SCOPED(buffer_free) struct buffer name = { 0 };
    return vm_append_pool_symbol(vm, vm_read(vm, class, CLASS_POOL), index, &name) &&
           strcmp(buffer_text(&name), wanted) == 0;
}

/* Up to Java 20, each field has a fixed number of 16-bit slots. */
static uint32_t offset_in_table(const struct vm *vm, uint64_t class, const char *name)
{
    struct memory *memory = vm->context->memory;
    uint64_t table = vm_read(vm, class, CLASS_FIELDS), slots = vm_value(vm, FIELD_SLOTS);
    uint64_t count = slots ? MIN(memory_u32(memory, table) / slots, MAX_FIELDS) : 0;
    for (uint64_t i = 0; i < count; i++) {
        uint64_t field = table + vm_value(vm, BYTE_ARRAY_ITEMS) + 2 * i * slots;
        uint64_t index = memory_number(memory, field + 2 * vm_value(vm, FIELD_NAME_SLOT), 2);
        if (is_field_named(vm, class, index, name))
            return memory_u32(memory, field + 2 * vm_value(vm, FIELD_OFFSET_SLOT)) >>
                   vm_value(vm, FIELD_TAG_BITS) % 32;
    }
    return 0;
}

/* After the counts of declared and injected fields, each has its name, signature, offset, access
 * flags and other flags, and then one more number for each of three of those flags. */
static uint32_t offset_in_stream(const struct vm *vm, uint64_t class, const char *name)
{
    static const enum vm_field extras[] = { FIELD_IS_INITIALIZED, FIELD_IS_GENERIC,
                                            FIELD_IS_CONTENDED };
    struct vm_stream stream = { vm, vm_read(vm, class, CLASS_FIELD_STREAM) +
                                        vm_value(vm, BYTE_ARRAY_ITEMS) };
    uint32_t count = vm_next_number(&stream);
    vm_next_number(&stream);
    for (uint32_t i = 0; i < MIN(count, MAX_FIELDS) && !stream.failed; i++) {
        uint32_t index = vm_next_number(&stream);
        vm_next_number(&stream);
        uint32_t offset = vm_next_number(&stream);
        if (is_field_named(vm, class, index, name))
            return offset;
        vm_next_number(&stream);
        uint32_t flags = vm_next_number(&stream);
        for (size_t j = 0; j < COUNT_OF(extras); j++)
            if (flags >> vm_value(vm, extras[j]) % 32 & 1)
                vm_next_number(&stream);
    }
    return 0;
}

static uint32_t field_offset(const struct vm *vm, uint64_t class, const char *name)
{
    return vm_has(vm, CLASS_FIELDS) ? offset_in_table(vm, class, name)
                                    : offset_in_stream(vm, class, name);
}

static void append_utf8(struct buffer *out, uint32_t code)
{
    unsigned extra = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    static const uint8_t leads[] = { 0, 0xc0, 0xe0, 0xf0 };
    buffer_add(out, &(uint8_t){ (uint8_t)(leads[extra] | code >> 6 * extra) }, 1);
    while (extra-- > 0)
        buffer_add(out, &(uint8_t){ 0x80 | (code >> 6 * extra & 0x3f) }, 1);
}

/* Converts Latin-1 or UTF-16, whose units have 1 or 2 bytes. */
static bool append_characters(struct memory *memory, uint64_t address, size_t count, size_t width,
                              struct buffer *out)
{
    enum { HIGH_SURROGATE = 0xd800, LOW_SURROGATE = 0xdc00, HALF = 0x400 };
    for (size_t i = 0; i < count; i++) {
        uint32_t code = (uint32_t)memory_number(memory, address + i * width, width);
        if (code - HIGH_SURROGATE < HALF && i + 1 < count) {
            uint32_t low = (uint32_t)memory_number(memory, address + ++i * width, width);
            code = 0x10000 + (code - HIGH_SURROGATE) * HALF + (low - LOW_SURROGATE) % HALF;
        }
        if (code == 0)
            return false;
        append_utf8(out, code);
    }
    return count > 0;
}

/* A String has an array of chars in Java 8, and later one of bytes and a field for their coding. */
static bool append_string(struct java_threads *threads, uint64_t string, enum header_form form,
                          struct buffer *out)
{
    static const uint8_t length_offsets[HEADER_FORMS] = { 12, 8, 16 };
    const struct vm *vm = threads->vm;
    struct memory *memory = vm->context->memory;
    if (!threads->value_offset) {
        threads->value_offset = field_offset(vm, class_of(vm, string, form), "value");
        threads->coder_offset = field_offset(vm, class_of(vm, string, form), "coder");
    }
    uint64_t array =
        follow(vm, string + threads->value_offset, form, threads->coder_offset ? "[B" : "[C");
    if (!array)
        return false;
    uint64_t items = array + length_offsets[form] + sizeof(uint32_t);
    size_t count = memory_u32(memory, array + length_offsets[form]), width = 2;
    /* Before Java 23, padding aligns the items after a wide header. */
    if (form == HEADER_WIDE && memory_u32(memory, items) == 0)
        items += sizeof(uint32_t);
    if (threads->coder_offset) {
        width = memory_number(memory, string + threads->coder_offset, 1) ? 2 : 1;
        count /= width;
    }
    return append_characters(memory, items, MIN(count, MAX_NAME_LENGTH), width, out);
}

static bool append_name(struct java_threads *threads, uint64_t thread, struct buffer *out)
{
    const struct vm *vm = threads->vm;
    uint64_t object = memory_u64(vm->context->memory, thread + vm_value(vm, THREAD_OBJECT));
    if (vm_has(vm, HANDLE_OBJECT))
        object = vm_read(vm, object, HANDLE_OBJECT);
    for (enum header_form form = 0; object && form < HEADER_FORMS; form++) {
        uint64_t class = instance_of(vm, object, form, "java/lang/Thread");
        if (!class)
            continue;
        if (!threads->name_offset)
            threads->name_offset = field_offset(vm, class, "name");
        uint64_t string = follow(vm, object + threads->name_offset, form, "java/lang/String");
        return string && append_string(threads, string, form, out);
    }
    return false;
}

static string_id read_name(struct java_threads *threads, uint64_t thread)
{
    const struct reader_context *context = threads->vm->context;
    SCOPED(buffer_free) struct buffer first = { 0 };
    SCOPED(buffer_free) struct buffer second = { 0 };
    if (!thread || !append_name(threads, thread, &first))
        return 0;
    memory_forget(context->memory);
    if (!append_name(threads, thread, &second) ||
        strcmp(buffer_text(&first), buffer_text(&second)) != 0)
        return 0;
    return masked_task_name(context->builder, buffer_text(&first));
}

string_id java_threads_find(struct java_threads *threads, uint32_t tid)
{
    enum { RENEWAL_MS = 250, MAX_DOUBLINGS = 14 };
    const struct reader_context *context = threads->vm->context;
    uint64_t sp = unwind_sampled_register(context->arch, context->sample, RSP);
    uint32_t index = map_get(&threads->index_by_tid, tid);
    if (index == MAP_ABSENT) {
        index = (uint32_t)threads->all.count;
        if (!vec_push(&threads->all, (struct java_thread){ 0 }) ||
            !map_put(&threads->index_by_tid, tid, index)) {
            context->builder->failed = true;
            return 0;
        }
    }
    struct java_thread *thread = &threads->all.items[index];
    if (context->time < thread->next_reading || !sp)
        return thread->name;
    if (!thread->name || !owns_stack(threads->vm, thread->address, sp))
        thread->address = find_thread(threads->vm, sp);
    thread->name = read_name(threads, thread->address);
    /* The collector's threads never have one, so the search for them becomes rare. */
    thread->misses = thread->name ? 0 : MIN(thread->misses + 1, MAX_DOUBLINGS);
    uint64_t delay_ms = thread->name ? RENEWAL_MS : 1u << thread->misses;
    thread->next_reading = context->time + delay_ms * NS_PER_MS;
    return thread->name;
}
