/* Reads what tests/workloads/self_sampler.c captured on AArch64, passes it through the same code as
 * a live recording, and writes the profile. Standard input to standard output. With
 * the argument "blocked" it keeps only sp and pc, which is all that /proc tells of a thread. */
#include "collector/ingest.h"
#include "collector/process/proc_scan.h"
#include "core/base/io.h"
#include "core/profile/file/writer.h"

#include <stdio.h>

enum { NO_SUCH_PID = INT32_MAX };

static struct cursor next_block(struct cursor *in)
{
    return cursor_slice(in, cursor_u64(in));
}

static void replay(struct ingest *ingest, struct cursor in, bool as_blocked)
{
    struct record record = {
        .kind = RECORD_NAME, .pid = NO_SUCH_PID, .tid = NO_SUCH_PID, .name = { "replay" }
    };
    ingest_record(ingest, &record);
    struct cursor maps = next_block(&in);
    SCOPED(free_pointer) char *text = strndup(maps.data ? (const char *)maps.data : "", maps.size);
    record.kind = RECORD_MAPPING;
    record.mapping = (struct mapping_record){ 0 };
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
        if (proc_parse_code_mapping(line, &record.mapping))
            ingest_record(ingest, &record);

    record.kind = RECORD_SAMPLE;
    while (cursor_left(&in)) {
        uint64_t registers[MAX_REGISTERS];
        struct cursor saved = next_block(&in), stack = next_block(&in);
        for (size_t i = 0; i < MAX_REGISTERS; i++)
            registers[i] = cursor_u64(&saved);
        record.sample = (struct sample_record){ .period = 1,
                                                .register_abi = PERF_SAMPLE_REGS_ABI_64,
                                                .register_mask = arch_sample_mask(&arch_aarch64),
                                                .registers = registers,
                                                .stack = stack.data,
                                                .stack_size = stack.size };
        if (as_blocked) {
            record.sample.register_mask = UINT64_C(3) << arch_aarch64.sp;
            record.sample.registers += arch_aarch64.sp;
        }
        if (!in.overrun)
            ingest_record(ingest, &record);
    }
    while (!ingest_tend(ingest, 100))
        continue;
}

int main(int argc, char **argv)
{
    struct error err = { 0 };
    SCOPED(buffer_free) struct buffer input = { 0 }, output = { 0 };
    SCOPED(profile_release) struct profile *profile = profile_new();
    SCOPED(builder_free) struct builder builder = { .profile = profile };
    if (!profile || !read_all(STDIN_FILENO, &input))
        return 1;
    struct event event = { builder_string(&builder, "timer"), builder_string(&builder, UNIT_COUNT),
                           .columns = SAMPLE_THREAD };
    builder_event(&builder, event);
    atomic_bool never = false;
    struct ingest_options options = { .host = &arch_aarch64,
                                      .paths = &(struct search_paths){ 0 },
                                      .skip_lines = &never };
    struct ingest *ingest = ingest_new(&builder, &options, &err);
    if (ingest)
        replay(ingest, cursor_over(input.data, input.size),
               argc > 1 && strcmp(argv[1], "blocked") == 0);
    ingest_free(ingest);
    if (ingest && builder_check(&builder, &err) && profile_encode(profile, &output, &err))
        return !write_all(STDOUT_FILENO, output.data, output.size);
    fprintf(stderr, "replay: %s\n", err.text);
    return 1;
}
