/* Writes a made-up profile to standard output: `large_profile SAMPLES STACKS`. Like a large C++
 * program's, it has long names, stacks about 30 deep, a few hot paths and a long tail. */
#include "core/base/io.h"
#include "core/profile/builder.h"
#include "core/profile/file/writer.h"

#include <math.h>
#include <stdio.h>

enum { FUNCTIONS = 12000, MODULES = 6, THREADS = 8, USUAL_DEPTH = 30, CALLS_IN_A_FUNCTION = 24 };

static double fraction(uint64_t *state)
{
    return (double)(hash_mix(++*state, 0) >> 11) / (double)(UINT64_C(1) << 53);
}

/* Below `count`, with 0 the most likely, as in Zipf's law. */
static uint32_t skewed(uint64_t *state, size_t count)
{
    return (uint32_t)pow((double)count + 1, fraction(state)) - 1;
}

static void add_functions(struct builder *builder)
{
    for (uint32_t i = 0; i < FUNCTIONS; i++) {
        char text[128];
        snprintf(text, sizeof text, "libpart%u.so", i % MODULES);
        struct module module = { builder_string(builder, text), .kind = MODULE_USER };
        snprintf(text, sizeof text, "engine::part%u::Stage%u<std::vector<Row%u>>::step_%u",
                 i % MODULES, i / 16, i % 97, i);
        string_id name = builder_string(builder, text);
        struct function function = { builder_module(builder, module), name, name };
        snprintf(text, sizeof text, "/src/engine/stage%u.cpp", i / 16);
        struct frame frame = { builder_function(builder, function), builder_string(builder, text),
                               i % 16 * 40 + 5 };
        builder_location(builder, (struct location){ (uint64_t)i << 8, function.module, 0,
                                                     builder_frame(builder, frame) });
    }
}

/* Each new stack branches off an earlier one, mostly near its end. */
static bool add_stacks(struct builder *builder, u32_vec *leaves, size_t wanted, uint64_t *state)
{
    const struct profile *profile = builder->profile;
    while (leaves->count < wanted && !builder->failed) {
        stack_id stack = leaves->count ? leaves->items[skewed(state, leaves->count)] : 0;
        size_t depth = 0, known = profile->stacks.count;
        for (uint32_t up = skewed(state, skewed(state, USUAL_DEPTH) + 2); up > 0; up--)
            stack = profile->stacks.items[stack].caller;
        for (stack_id id = stack; id; id = profile->stacks.items[id].caller)
            depth++;
        for (size_t end = MAX(depth + 1, USUAL_DEPTH - 8 + skewed(state, 32)); depth < end;
             depth++) {
            uint64_t call = hash_mix(profile->stacks.items[stack].location,
                                     skewed(state, depth < 4 ? 1 : CALLS_IN_A_FUNCTION));
            stack = builder_stack(builder, stack, 1 + call % FUNCTIONS);
        }
        if (stack >= known && !vec_push(leaves, stack))
            return false;
    }
    return true;
}

static void add_samples(struct builder *builder, const u32_vec *leaves, size_t count,
                        uint64_t *state)
{
    struct event event = { builder_string(builder, "cpu-clock"),
                           .columns = SAMPLE_TIME | SAMPLE_THREAD | SAMPLE_CPU, .frequency = 1000 };
    event.unit = builder_string(builder, UNIT_NANOSECONDS);
    builder_event(builder, event);
    string_id name = builder_string(builder, "engine");
    process_id process = builder_process(builder, (struct process){ 100, name });
    for (uint32_t i = 0; i < THREADS; i++)
        builder_thread(builder, (struct thread){ process, 100 + i, name });
    size_t spacing = MAX(count / leaves->count, (size_t)1); /* so that every stack has a sample */
    for (size_t row = 0; row < count; row++) {
        size_t leaf = row % spacing ? skewed(state, leaves->count) : row / spacing % leaves->count;
        struct sample sample = { leaves->items[leaf], NS_PER_MS, (int64_t)row * NS_PER_MS / THREADS,
                                 .cpu = row % THREADS, .thread = 1 + row % THREADS };
        builder_sample(builder, 0, &sample);
    }
    builder_fact_number(builder, FACT_DURATION_NS, (int64_t)count * NS_PER_MS / THREADS);
}

int main(int argc, char **argv)
{
    SCOPED(profile_release) struct profile *profile = profile_new();
    SCOPED(builder_free) struct builder builder = { profile };
    SCOPED(vec_release) u32_vec leaves = { 0 };
    SCOPED(buffer_free) struct buffer file = { 0 };
    uint64_t state = 0;
    struct error err;
    if (argc != 3 || !profile)
        return 2;
    add_functions(&builder);
    if (!add_stacks(&builder, &leaves, strtoul(argv[2], NULL, 10), &state) || !leaves.count)
        return 1;
    add_samples(&builder, &leaves, strtoul(argv[1], NULL, 10), &state);
    return !builder_check(&builder, &err) || !profile_encode(profile, &file, &err) ||
           !write_all(STDOUT_FILENO, file.data, file.size);
}
