/* Linked into a copy of hearth, this writes a capture of the first process that has a reader:
 *
 *     CAPTURE=tests/captures/runtimes/NAME build/tests/capturing_hearth record -F 20 -p PID …
 *
 * writes NAME.capture.gz, and NAME.txt with the stacks that the reader gave. Check those against
 * the program before you keep them. */
#include "core/base/io.h"
#include "tests/capture/capture.h"

#include <stdio.h>
#include <zlib.h>

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the linker's names
const struct runtime *__real_runtime_of_file(const char *path);
const struct runtime *__wrap_runtime_of_file(const char *path);
size_t __real_runtime_process_read(const void *process, uint64_t address, void *bytes, size_t size);
size_t __wrap_runtime_process_read(const void *process, uint64_t address, void *bytes, size_t size);
void __real_exports_open(export_tables *tables, struct memory *memory);
void __wrap_exports_open(export_tables *tables, struct memory *memory);
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

struct block {
    bool is_readable;
    uint8_t bytes[MEMORY_BLOCK_SIZE];
};

static struct {
    const struct runtime *original;
    struct runtime runtime;
    struct runtime_reader reader;
    const struct runtime_process *process; /* the one that is captured */
    struct reader_context *context;
    void *state;
    bool has_ended;
    struct buffer events, text;
    VEC(struct block) blocks; /* as a replay has them by now */
    struct map block_by_address;
} capture;

static void add_event(enum capture_event type, const void *bytes, size_t size)
{
    const uint64_t head[] = { type, size }, padding = 0;
    buffer_add(&capture.events, head, sizeof head);
    buffer_add(&capture.events, bytes, size);
    buffer_add(&capture.events, &padding, -size % 8);
}

static void note_block(uint64_t address, const struct block *block)
{
    uint32_t index = map_get(&capture.block_by_address, address);
    if (index == MAP_ABSENT) {
        index = (uint32_t)capture.blocks.count;
        if (!vec_push(&capture.blocks, (struct block){ 0 }) ||
            !map_put(&capture.block_by_address, address, index))
            abort();
    }
    if (memcmp(&capture.blocks.items[index], block, sizeof *block) == 0)
        return;
    capture.blocks.items[index] = *block;
    uint8_t event[sizeof address + MEMORY_BLOCK_SIZE];
    memcpy(event, &address, sizeof address);
    memcpy(event + sizeof address, block->bytes, MEMORY_BLOCK_SIZE);
    add_event(CAPTURE_MEMORY, event, block->is_readable ? sizeof event : sizeof address);
}

size_t __wrap_runtime_process_read(const void *process, uint64_t address, void *bytes, size_t size)
{
    if (process != capture.process || capture.has_ended)
        return __real_runtime_process_read(process, address, bytes, size);
    size_t done = 0;
    while (done < size) {
        size_t offset = (address + done) % MEMORY_BLOCK_SIZE;
        uint64_t start = address + done - offset;
        struct block block = { 0 };
        block.is_readable = __real_runtime_process_read(process, start, block.bytes,
                                                        MEMORY_BLOCK_SIZE) == MEMORY_BLOCK_SIZE;
        note_block(start, &block);
        if (!block.is_readable)
            break;
        size_t part = MIN(size - done, MEMORY_BLOCK_SIZE - offset);
        memcpy((uint8_t *)bytes + done, block.bytes + offset, part);
        done += part;
    }
    return done;
}

void __wrap_exports_open(export_tables *tables, struct memory *memory)
{
    const struct runtime_process *process = memory->process;
    if (!capture.process && process->runtime == &capture.runtime)
        capture.process = process;
    SCOPED(buffer_free) struct buffer maps = { 0 };
    if (process == capture.process &&
        host_read_text(process->host, process->pid, PROCESS_MAPS, &maps))
        add_event(CAPTURE_MAPS, maps.data, maps.size);
    __real_exports_open(tables, memory);
}

static struct attach_result attach(struct reader_context *context, const export_tables *exports)
{
    struct attach_result result = capture.original->reader->attach(context, exports);
    if (context->process != capture.process || capture.has_ended || result.status != ATTACH_DONE)
        return result;
    struct captured_process process = { context->process->pid, context->process->inner_pid,
                                        context->time };
    add_event(CAPTURE_ATTACH, &process, sizeof process);
    buffer_printf(&capture.text, "%s\n", result.version);
    capture.context = context;
    capture.state = result.state;
    return result;
}

static void add_names(struct buffer *names, const struct profile *profile, location_id location)
{
    const struct function *function =
        &profile->functions.items[profile_physical_function(profile, location)];
    buffer_printf(
        names, "%s%c%s%c",
        function->flags & FUNCTION_UNNAMED ? "" : profile_string(profile, function->plain_name), 0,
        profile_string(profile, profile->modules.items[function->module].name), 0);
}

static void add_sample(const struct native_stack *native)
{
    const struct sample_record *sample = capture.context->sample;
    const struct frame_chain *chain = &sample->interpreter;
    SCOPED(buffer_free) struct buffer event = { 0 };
    SCOPED(buffer_free) struct buffer names = { 0 };
    for (size_t i = 0; i < native->count; i++)
        add_names(&names, capture.context->builder->profile, native->locations[i]);
    /* Above the outermost frame lies the environment, which must not be saved. */
    uint64_t used = native->frames[native->count - 1].sp - native->copy.start;
    struct captured_sample head = { .time = capture.context->time,
                                    .tid = native->tid,
                                    .is_whole = native->is_whole,
                                    .in_kernel = sample->in_kernel,
                                    .register_mask = sample->register_mask,
                                    .chain_origin = chain->origin,
                                    .chain_delay_ns = chain->delay_ns,
                                    .chain_is_cut = chain->is_cut,
                                    .chain_thread = chain->thread,
                                    .chain_holder = chain->holder,
                                    .frame_count = native->count,
                                    .chain_count = chain->count,
                                    .stack_size = MIN(sample->stack_size, used),
                                    .names_size = names.size };
    buffer_add(&event, &head, sizeof head);
    buffer_add(&event, sample->registers,
               (size_t)__builtin_popcountll(sample->register_mask) * sizeof(uint64_t));
    for (const struct native_frame *at = native->frames; at < native->frames + native->count; at++)
        buffer_add(&event, &(struct captured_frame){ at->pc, at->sp, at->fp, at->is_interrupted },
                   sizeof(struct captured_frame));
    buffer_add(&event, chain->frames, chain->count * sizeof *chain->frames);
    buffer_add(&event, sample->stack, head.stack_size);
    buffer_add(&event, names.data, names.size);
    add_event(CAPTURE_SAMPLE, event.data, event.size);
}

/* Only a reader of chains needs them. */
static void add_preserved(const struct native_stack *native)
{
    SCOPED(buffer_free) struct buffer event = { 0 };
    for (size_t i = 0; i < native->count; i++)
        buffer_add(&event, native->frames[i].preserved, sizeof native->frames[i].preserved);
    add_event(CAPTURE_PRESERVED, event.data, event.size);
}

static bool name_frames(void *state, const struct native_stack *native, u32_vec *named)
{
    bool is_complete = capture.original->reader->name_frames(state, native, named);
    if (state == capture.state && !capture.has_ended) {
        describe_stack(&capture.text, capture.context, state, native, named, is_complete);
        if (capture.reader.chain_layout)
            add_preserved(native);
        add_sample(native);
    }
    return is_complete;
}

static void save(const char *suffix, const char *mode, const struct buffer *bytes)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s%s", getenv("CAPTURE"), suffix);
    gzFile file = gzopen(path, mode);
    if (!file || gzwrite(file, bytes->data, (unsigned)bytes->size) <= 0 || gzclose(file) != Z_OK)
        perror(path);
}

static void detach(void *state)
{
    if (state == capture.state && !capture.has_ended) {
        capture.has_ended = true;
        save(".capture.gz", "wb9", &capture.events);
        save(".txt", "wbT", &capture.text);
    }
    capture.original->reader->detach(state);
}

const struct runtime *__wrap_runtime_of_file(const char *path)
{
    const struct runtime *runtime = __real_runtime_of_file(path);
    if (!capture.original && runtime->reader && getenv("CAPTURE")) {
        capture.original = runtime;
        capture.runtime = *runtime;
        capture.runtime.reader = &capture.reader;
        capture.reader = *runtime->reader;
        capture.reader.attach = attach;
        capture.reader.name_frames = name_frames;
        capture.reader.detach = detach;
        add_event(CAPTURE_RUNTIME, path_basename(path), strlen(path_basename(path)) + 1);
    }
    return runtime == capture.original ? &capture.runtime : runtime;
}
