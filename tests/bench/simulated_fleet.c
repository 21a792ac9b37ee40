/* Writes the segments of a simulated fleet, oldest first. tests/support/fleet.js describes the
 * settings, which are arguments of the form NAME=VALUE. */
#include "core/base/io.h"
#include "core/base/text.h"
#include "core/formats/export/export.h"
#include "core/history/folder.h"
#include "core/profile/copy.h"
#include "core/profile/file/writer.h"

#include <fcntl.h>
#include <inttypes.h>
#include <math.h>

enum { SERVICES = 3, VERSIONS = 2, THREADS = 4, ADDRESSES_IN_A_LEAF = 4, HERTZ = 20 };
enum { SPIKE_CORES = 8, CALLS_IN_A_FUNCTION = 6 };

static const char *const service_names[SERVICES] = { "api", "worker", "db" };

/* Times are Unix milliseconds. */
struct settings {
    int64_t seed, hosts, from, to, every, aligned, load, stacks, release;
    int64_t spike_host, spike_from, spike_to, gap_host, gap_from, gap_to;
    const char *folder, *pprof_folder, *list;
};

struct program {
    char build_id[17];
    u32_vec leaves; /* ADDRESSES_IN_A_LEAF for each stack of functions */
    stack_id spike;
};

struct fleet {
    struct settings settings;
    struct builder code; /* has every stack */
    struct program programs[SERVICES][VERSIONS];
    FILE *list;
};

static uint64_t next_random(uint64_t *state)
{
    return hash_mix(++*state, 0x2545f4914f6cdd1d);
}

/* Below `count`, with 0 the most likely, as in Zipf's law. */
static uint32_t zipf(uint64_t *state, size_t count)
{
    return (uint32_t)pow((double)count + 1, ldexp((double)(next_random(state) >> 11), -53)) - 1;
}

static stack_id call(struct builder *b, module_id module, stack_id caller, const char *name,
                     uint32_t offset)
{
    uint64_t hash = hash_bytes(name, strlen(name));
    char file[64];
    snprintf(file, sizeof file, "/src/part%u.c", (unsigned)(hash % 200));
    struct function function = { module, builder_string(b, name), builder_string(b, name) };
    struct frame frame = { builder_function(b, function), builder_string(b, file) };
    frame.declaration_line = 1 + (uint32_t)(hash >> 8 & 1023);
    frame.line = frame.declaration_line + 1 + offset / 2;
    struct location location = { .address = (hash >> 32 << 4) + offset,
                                 .module = module,
                                 .frame = builder_frame(b, frame) };
    return builder_stack(b, caller, builder_location(b, location));
}

/* Each stack branches off an earlier one, mostly near its end. The versions differ in one name. */
static void make_program(struct fleet *fleet, size_t service, size_t version)
{
    struct builder *b = &fleet->code;
    struct program *program = &fleet->programs[service][version];
    const char *service_name = service_names[service];
    uint64_t state = service << 32, functions = (uint64_t)fleet->settings.stacks + 10;
    snprintf(program->build_id, sizeof program->build_id, "%016" PRIx64,
             hash_mix(service, version));
    struct module own = { builder_string(b, service_name), .kind = MODULE_USER };
    own.build_id = builder_string(b, program->build_id);
    module_id module = builder_module(b, own);
    stack_id root = call(b, module, 0, "main", 0);
    program->spike = call(b, module, call(b, module, root, "handle_retry", 0), "planted_spike", 0);
    for (int64_t made = 0; made < fleet->settings.stacks && !b->failed; made++) {
        stack_id stack = made ? program->leaves.items[zipf(&state, program->leaves.count)] : root;
        uint32_t depth = 0;
        for (uint32_t up = 1 + zipf(&state, 16); up && stack != root; up--)
            stack = b->profile->stacks.items[stack].caller;
        for (stack_id id = stack; id; id = b->profile->stacks.items[id].caller)
            depth++;
        char name[64];
        for (uint32_t end = MAX(depth + 1, 14 + zipf(&state, 12)); depth < end; depth++) {
            uint64_t address =
                b->profile->locations.items[b->profile->stacks.items[stack].location].address;
            snprintf(name, sizeof name, "%s_step_%" PRIu64, service_name,
                     hash_mix(address, zipf(&state, CALLS_IN_A_FUNCTION)) % functions);
            stack = call(b, module, stack, name, 0);
        }
        snprintf(name, sizeof name, "%s_leaf_%" PRId64, service_name, made % 500);
        for (uint32_t offset = 0; offset < ADDRESSES_IN_A_LEAF; offset++)
            b->failed |=
                !vec_push(&program->leaves,
                          call(b, module, stack, version && !made ? "added_in_v2" : name, offset));
    }
}

/* One segment while it is made. */
struct recording {
    const struct fleet *fleet;
    struct builder builder;
    struct copier copier;
    struct segment_file file;
    char host[32];
    label_set_id labels[SERVICES][VERSIONS];
    thread_id threads[SERVICES];
};

static void recording_free(struct recording *r)
{
    copier_free(&r->copier);
    builder_free(&r->builder);
    profile_free(r->builder.profile);
}

static void describe_service(struct recording *r, size_t service, size_t version)
{
    struct builder *b = &r->builder;
    const char *const texts[][2] = { { "host", r->host },
                                     { "service", service_names[service] },
                                     { "version", version ? "v2" : "v1" },
                                     { "build_id",
                                       r->fleet->programs[service][version].build_id } };
    struct sample_label labels[COUNT_OF(texts)] = { 0 };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        labels[i].key = builder_string(b, texts[i][0]);
        labels[i].value = builder_string(b, texts[i][1]);
    }
    r->labels[service][version] = builder_labels(b, labels, COUNT_OF(labels));
    if (r->threads[service])
        return;
    uint32_t pid = 100 * ((uint32_t)service + 1);
    string_id name = builder_string(b, service_names[service]);
    process_id process = builder_process(b, (struct process){ pid, name });
    for (uint32_t i = THREADS; i-- > 0;)
        r->threads[service] = builder_thread(b, (struct thread){ process, pid + i, name });
}

static void list_stack(FILE *list, const struct profile *code, stack_id stack)
{
    stack_id path[256];
    size_t depth = 0;
    for (; stack && depth < COUNT_OF(path); stack = code->stacks.items[stack].caller)
        path[depth++] = stack;
    while (depth--) {
        function_id id = profile_physical_function(code, code->stacks.items[path[depth]].location);
        fprintf(list, "%s%c", profile_string(code, code->functions.items[id].name),
                depth ? ';' : '\n');
    }
}

static void add_sample(struct recording *r, int64_t ms, size_t service, bool is_spike,
                       uint64_t *state)
{
    const struct fleet *fleet = r->fleet;
    size_t version = fleet->settings.release && ms >= fleet->settings.release;
    const struct program *program = &fleet->programs[service][version];
    size_t leaf = zipf(state, program->leaves.count / ADDRESSES_IN_A_LEAF) * ADDRESSES_IN_A_LEAF;
    uint32_t choice = (uint32_t)next_random(state);
    stack_id stack =
        is_spike ? program->spike : program->leaves.items[leaf + choice % ADDRESSES_IN_A_LEAF];
    if (!r->labels[service][version])
        describe_service(r, service, version);
    struct sample sample = { .stack = copy_id(&r->copier, TABLE_STACKS, stack),
                             .weight = NS_PER_SECOND / HERTZ,
                             .time = ms * NS_PER_MS - r->file.start + choice % NS_PER_MS,
                             .cpu = (choice >> 8) % SPIKE_CORES,
                             .thread = r->threads[service] - (choice >> 16) % THREADS,
                             .labels = r->labels[service][version] };
    builder_sample(&r->builder, 0, &sample);
    if (!fleet->list)
        return;
    fprintf(fleet->list, "%" PRId64 " %s %s v%zu ", ms, r->host, service_names[service],
            version + 1);
    list_stack(fleet->list, fleet->code.profile, stack);
}

/* Each host runs two of the services, and `load` percent of a core. */
static void record(struct recording *r, int64_t host)
{
    const struct settings *s = &r->fleet->settings;
    struct builder *b = &r->builder;
    int64_t start = r->file.start / NS_PER_MS;
    uint64_t state = hash_mix(hash_mix((uint64_t)s->seed, (uint64_t)host), (uint64_t)start);
    char labels[64];
    snprintf(r->host, sizeof r->host, "host-%" PRId64, host);
    snprintf(labels, sizeof labels, "host=%s\n", r->host);
    snprintf(r->file.id.text, sizeof r->file.id.text, "%016" PRIx64 "%016" PRIx64, state,
             hash_mix(state, 1));
    struct event event = { .name = builder_string(b, "cpu-clock"),
                           .frequency = HERTZ,
                           .measure = MEASURES_CPU_TIME,
                           .flags = EVENT_IS_SOFTWARE };
    event.unit = builder_string(b, UNIT_NANOSECONDS);
    event.columns = s->pprof_folder ? 0 : SAMPLE_TIME | SAMPLE_THREAD | SAMPLE_CPU | SAMPLE_LABELS;
    builder_event(b, event);
    builder_fact_text(b, FACT_HOST, r->host);
    builder_fact_text(b, FACT_SEGMENT_ID, r->file.id.text);
    builder_fact_text(b, FACT_SEGMENT_LABELS, labels);
    builder_fact_number(b, FACT_START_UNIX_NS, r->file.start);
    builder_fact_number(b, FACT_DURATION_NS, r->file.duration_ms * NS_PER_MS);
    for (int64_t ms = start; ms < start + r->file.duration_ms; ms += 1000 / HERTZ) {
        int64_t busy = (s->load + (int64_t)(next_random(&state) % 100)) / 100;
        bool has_spike = host == s->spike_host && ms >= s->spike_from && ms < s->spike_to;
        for (int64_t core = 0; core < busy + (has_spike ? SPIKE_CORES : 0); core++)
            add_sample(r, ms,
                       (size_t)(host + (core < busy && next_random(&state) % 3 == 0)) % SERVICES,
                       core >= busy, &state);
    }
}

static bool write_pprof(const struct profile *profile, int fd, struct error *err)
{
    SCOPED(export_free) struct export_job job = { 0 };
    SCOPED(params_free) struct params params = { 0 };
    SCOPED(sink_free) struct sink out = sink_to_fd(fd);
    return export_parse(&job, "pprof", &params, err) && export_prepare(&job, profile, err) &&
           export_write(&job, &out, err);
}

static bool write_segment(const struct recording *r, struct error *err)
{
    const struct settings *s = &r->fleet->settings;
    const char *folder = s->pprof_folder ? s->pprof_folder : s->folder;
    SCOPED(buffer_free) struct buffer bytes = { 0 };
    char path[4096];
    if (s->pprof_folder)
        snprintf(path, sizeof path, "%s/%.12s", folder, r->file.id.text);
    else if (folder)
        snprintf(path, sizeof path, "%s/%s", folder, segment_file_name(&r->file).text);
    SCOPED(close_fd)
    int fd = folder ? open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644) : dup(STDOUT_FILENO);
    if (fd < 0)
        return error_errno(err, "cannot write to %s", folder ? folder : "standard output");
    if (s->pprof_folder)
        return write_pprof(r->builder.profile, fd, err);
    if (!profile_encode(r->builder.profile, &bytes, err))
        return false;
    uint32_t size = htole32((uint32_t)bytes.size);
    return ((folder || write_all(fd, &size, sizeof size)) &&
            write_all(fd, bytes.data, bytes.size)) ||
           error_errno(err, "cannot write");
}

static bool simulate(const struct fleet *fleet, struct error *err)
{
    const struct settings *s = &fleet->settings;
    for (int64_t round = s->from; round < s->to; round += s->every) {
        for (int64_t host = 0; host < s->hosts; host++) {
            int64_t start = round + (s->aligned ? 0 : host * 1350 % MIN(s->every, 10000));
            if (host == s->gap_host && start + s->every > s->gap_from && start < s->gap_to)
                continue;
            SCOPED(recording_free)
            struct recording r = { fleet,
                                   { profile_new() },
                                   .file = { start * NS_PER_MS, s->every } };
            r.copier = (struct copier){ fleet->code.profile, &r.builder };
            if (!r.builder.profile || !copier_begin(&r.copier))
                return error_no_memory(err);
            record(&r, host);
            if (!builder_check(&r.builder, err) || !write_segment(&r, err))
                return false;
        }
    }
    return true;
}

static bool parse_setting(struct settings *s, char *argument)
{
#define NUMBER(name)          \
    {                         \
#name, &s->name, NULL \
    }
#define TEXT(name)            \
    {                         \
#name, NULL, &s->name \
    }
    const struct {
        const char *name;
        int64_t *number;
        const char **text;
    } settings[] = { NUMBER(seed),     NUMBER(hosts),      NUMBER(from),       NUMBER(to),
                     NUMBER(every),    NUMBER(aligned),    NUMBER(load),       NUMBER(stacks),
                     NUMBER(release),  NUMBER(spike_host), NUMBER(spike_from), NUMBER(spike_to),
                     NUMBER(gap_host), NUMBER(gap_from),   NUMBER(gap_to),     TEXT(folder),
                     TEXT(list),       TEXT(pprof_folder) };
    const char *name = strsep(&argument, "=");
    for (size_t i = 0; argument && i < COUNT_OF(settings); i++) {
        if (strcmp(name, settings[i].name) != 0)
            continue;
        if (settings[i].number)
            *settings[i].number = strtoll(argument, NULL, 10);
        else
            *settings[i].text = argument;
        return true;
    }
    return false;
}

static void fleet_free(struct fleet *fleet)
{
    for (size_t program = 0; program < (size_t)SERVICES * VERSIONS; program++)
        vec_free(&fleet->programs[program / VERSIONS][program % VERSIONS].leaves);
    builder_free(&fleet->code);
    profile_free(fleet->code.profile);
    if (fleet->list)
        fclose(fleet->list);
}

int main(int argc, char **argv)
{
    SCOPED(fleet_free)
    struct fleet fleet = { .settings = { .hosts = 1, .every = 10000, .load = 100, .stacks = 2000 },
                           .code.profile = profile_new() };
    struct error err = { .text = "wrong usage" };
    bool is_fine = fleet.code.profile;
    for (int i = 1; i < argc; i++)
        is_fine = is_fine && parse_setting(&fleet.settings, argv[i]);
    is_fine = is_fine && fleet.settings.every > 0 && fleet.settings.stacks > 0;
    if (is_fine && fleet.settings.list) {
        fleet.list = fopen(fleet.settings.list, "w");
        is_fine = fleet.list || error_errno(&err, "cannot write %s", fleet.settings.list);
    }
    for (size_t program = 0; is_fine && program < (size_t)SERVICES * VERSIONS; program++)
        make_program(&fleet, program / VERSIONS, program % VERSIONS);
    if (is_fine && builder_check(&fleet.code, &err) && simulate(&fleet, &err))
        return 0;
    fprintf(stderr, "simulated_fleet: %s\n", err.text);
    return 1;
}
