#include "collector/runtimes/reader/attachment.h"
#include "core/base/cursor.h"
#include "core/profile/naming.h"
#include "tests/capture/capture.h"

#include <zlib.h>

struct replay {
    struct host host;
    struct cursor maps, preserved;
    VEC(const uint8_t *) blocks; /* NULL where memory has become unreadable */
    struct map block_by_address;

    struct builder builder;
    struct interner rules;
    struct readers readers;
    struct runtime_process process;
    struct attachment attachment;
    VEC(struct native_frame) frames;
    u32_vec locations, named;
};

static bool read_text(struct host *host, uint32_t tid, enum process_text which, struct buffer *text)
{
    (void)tid;
    const struct replay *replay = (const struct replay *)host;
    if (which == PROCESS_MAPS)
        buffer_add(text, replay->maps.data, replay->maps.size);
    return which == PROCESS_MAPS;
}

static size_t read_memory(struct host *host, uint32_t tid, uint64_t address, void *bytes,
                          size_t size)
{
    (void)tid;
    const struct replay *replay = (const struct replay *)host;
    size_t done = 0;
    while (done < size) {
        size_t offset = (address + done) % MEMORY_BLOCK_SIZE;
        uint32_t index = map_get(&replay->block_by_address, address + done - offset);
        if (index == MAP_ABSENT || !replay->blocks.items[index])
            break;
        size_t part = MIN(size - done, MEMORY_BLOCK_SIZE - offset);
        memcpy((uint8_t *)bytes + done, replay->blocks.items[index] + offset, part);
        done += part;
    }
    return done;
}

static void add_block(struct replay *replay, struct cursor event)
{
    uint64_t address = cursor_u64(&event);
    if (!vec_push(&replay->blocks, cursor_bytes(&event, MEMORY_BLOCK_SIZE)) ||
        !map_put(&replay->block_by_address, address, (uint32_t)replay->blocks.count - 1))
        abort();
}

static void attach(struct replay *replay, struct cursor event, struct buffer *out)
{
    const struct captured_process *captured = (const void *)cursor_bytes(&event, sizeof *captured);
    if (!captured || replay->attachment.reader)
        return;
    replay->process.pid = replay->process.tid = (uint32_t)captured->pid;
    replay->process.inner_pid = (uint32_t)captured->inner_pid;
    replay->attachment.next_attempt = 0;
    attachment_try(&replay->attachment, &replay->readers, &replay->process, captured->time);
    if (replay->attachment.reader)
        buffer_printf(out, "%s\n", replay->attachment.result.version);
}

static location_id native_location(struct builder *builder, struct cursor *names, uint64_t pc)
{
    const char *name = cursor_string(names);
    string_id file = builder_string(builder, cursor_string(names));
    module_id module = builder_module(builder, (struct module){ file, file, 0, MODULE_USER });
    function_id function = name[0] ? function_of_text(builder, module, name, name)
                                   : function_without_name(builder, module, 0);
    return builder_location(
        builder, (struct location){ pc, module, function, frame_of_function(builder, function) });
}

static const void *take_array(struct cursor *event, uint64_t count, size_t size)
{
    event->overrun |= count > event->size;
    return cursor_bytes(event, count * size);
}

static void add_frame(struct replay *replay, struct captured_frame from, struct cursor *names)
{
    struct native_frame frame = {
        .pc = from.pc, .sp = from.sp, .fp = from.fp, .is_interrupted = from.is_interrupted != 0
    };
    for (size_t i = 0; i < MAX_PRESERVED_REGISTERS; i++)
        frame.preserved[i] = cursor_u64(&replay->preserved);
    struct code_site site = { .location = native_location(&replay->builder, names, frame.pc) };
    struct code_site own;
    if (attachment_find_code(&replay->attachment, frame.pc, !frame.is_interrupted, &own))
        site = own;
    if (!vec_push(&replay->frames, frame) || !vec_push(&replay->locations, site.location))
        abort();
}

static void run_sample(struct replay *replay, struct cursor event, struct buffer *out)
{
    struct attachment *attachment = &replay->attachment;
    const struct captured_sample *head = (const void *)cursor_bytes(&event, sizeof *head);
    if (!head || !attachment->reader)
        return;
    struct sample_record sample = {
        .in_kernel = head->in_kernel != 0,
        .register_abi = PERF_SAMPLE_REGS_ABI_64,
        .register_mask = head->register_mask,
        .interpreter = { .count = (uint32_t)head->chain_count,
                         .delay_ns = (uint32_t)head->chain_delay_ns,
                         .origin = (uint8_t)head->chain_origin,
                         .is_cut = head->chain_is_cut != 0,
                         .thread = head->chain_thread,
                         .holder = head->chain_holder },
        .stack_size = head->stack_size,
    };
    sample.registers =
        take_array(&event, (uint64_t)__builtin_popcountll(head->register_mask), sizeof(uint64_t));
    const struct captured_frame *frames = take_array(&event, head->frame_count, sizeof *frames);
    sample.interpreter.frames = take_array(&event, head->chain_count, sizeof(struct chain_frame));
    sample.stack = cursor_bytes(&event, head->stack_size);
    struct cursor names = cursor_slice(&event, head->names_size);
    if (event.overrun || head->frame_count == 0)
        return;

    replay->process.tid = (uint32_t)head->tid;
    replay->frames.count = replay->locations.count = replay->named.count = 0;
    attachment_begin_sample(attachment, &sample, head->time, head->time);
    for (size_t i = 0; i < head->frame_count; i++)
        add_frame(replay, frames[i], &names);
    struct native_stack native = { .tid = replay->process.tid,
                                   .frames = replay->frames.items,
                                   .locations = replay->locations.items,
                                   .count = replay->frames.count,
                                   .is_whole = head->is_whole != 0,
                                   .copy = { frames[0].sp, sample.stack, sample.stack_size } };
    bool is_complete = attachment->reader->name_frames(attachment->state, &native, &replay->named);
    describe_stack(out, &attachment->context, attachment->state, &native, &replay->named,
                   is_complete);
}

static void replay_free(struct replay *replay)
{
    attachment_end(&replay->attachment, &replay->readers);
    runtime_process_free(&replay->process);
    script_files_free(&replay->readers.files);
    interner_free(&replay->rules);
    builder_free(&replay->builder);
    profile_free(replay->builder.profile);
    vec_free(&replay->blocks);
    map_free(&replay->block_by_address);
    vec_free(&replay->frames);
    vec_free(&replay->locations);
    vec_free(&replay->named);
    free(replay);
}

void capture_replay(const uint8_t *bytes, size_t size, struct buffer *out)
{
    static const struct host_ops ops = { .read_text = read_text, .read_memory = read_memory };
    struct replay *replay = calloc(1, sizeof *replay);
    if (!replay)
        abort();
    replay->host.ops = &ops;
    replay->builder.profile = profile_new();
    replay->readers.builder = &replay->builder;
    replay->readers.rules = &replay->rules;
    replay->readers.arch = &arch_x86_64;
    replay->process = runtime_process_init(&replay->host, 0, 0, 0, NULL);
    replay->process.start_ticks = 1;
    for (struct cursor all = cursor_over(bytes, size); cursor_left(&all);) {
        uint64_t type = cursor_u64(&all);
        struct cursor event = cursor_slice(&all, cursor_u64(&all));
        cursor_bytes(&all, -event.size % 8);
        if (type == CAPTURE_RUNTIME)
            runtime_process_detect(&replay->process, runtime_of_file(cursor_string(&event)));
        else if (type == CAPTURE_MAPS)
            replay->maps = event;
        else if (type == CAPTURE_PRESERVED)
            replay->preserved = event;
        else if (type == CAPTURE_MEMORY)
            add_block(replay, event);
        else if (type == CAPTURE_ATTACH)
            attach(replay, event, out);
        else if (type == CAPTURE_SAMPLE)
            run_sample(replay, event, out);
    }
    replay_free(replay);
}

bool capture_load(struct buffer *bytes, const char *path)
{
    enum { STEP = 1 << 16 };
    gzFile file = gzopen(path, "rb");
    if (!file)
        return false;
    for (int got = STEP; got > 0;) {
        uint8_t *room = buffer_room(bytes, STEP);
        got = room ? gzread(file, room, STEP) : 0;
        bytes->size += (size_t)MAX(got, 0);
    }
    return gzclose(file) == Z_OK && !bytes->failed;
}

void capture_damage(struct buffer *bytes, uint32_t place, uint8_t how, uint32_t operand)
{
    uint64_t *words = (uint64_t *)bytes->data;
    size_t count = bytes->size / sizeof *words;
    uint64_t *word = &words[place % count];
    /* A word from nearby is often a pointer to an object of the same type, which makes cycles. */
    const uint64_t values[] = {
        words[(place % count + operand % 256) % count],
        words[operand % count],
        *word ^ UINT64_C(1) << operand % 64,
        *word + (uint64_t)(int8_t)operand,
        (*word & UINT32_MAX) | (uint64_t)operand << 32,
        operand,
        0,
        UINT64_MAX,
    };
    *word = values[how % COUNT_OF(values)];
}
