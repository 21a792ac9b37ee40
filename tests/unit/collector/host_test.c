#include "tests/unit/unit.h"

#include "collector/host/live_host.h"
#include "collector/host/loaded_image.h"
#include "collector/host/saved_host.h"
#include "collector/ingest/ingest.h"

#include <errno.h>

/* The captured process has a pid above the kernel's limit, so only its host can know about it. */
enum { PID = 5000000, IMAGE_START = 0x400000, JIT_START = 0x900000, STACK_START = 0x7ff000 };
static const uint64_t kernel_start = 0xffffffff81000000;

/* A library as the loader maps it: no section headers, and no CFI. */
struct image {
    Elf64_Ehdr header;
    Elf64_Phdr segments[2];
    Elf64_Dyn dynamic[5];
    Elf64_Sym symbols[3];
    uint32_t hash[2];
    char strings[16];
    uint8_t inner[16], outer[16];
};

#define AT(member) offsetof(struct image, member)
#define FUNCTION(name_offset, member)                                                            \
    {                                                                                            \
        .st_name = (name_offset), .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC), .st_shndx = 1, \
        .st_value = AT(member), .st_size = 16                                                    \
    }

static const struct image image = {
    .header = { .e_ident = { 0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
                .e_type = ET_DYN,
                .e_machine = EM_X86_64,
                .e_version = EV_CURRENT,
                .e_phoff = AT(segments),
                .e_phentsize = sizeof(Elf64_Phdr),
                .e_phnum = 2 },
    .segments = { { .p_type = PT_LOAD, .p_flags = PF_R | PF_X, .p_filesz = sizeof(struct image) },
                  { .p_type = PT_DYNAMIC,
                    .p_vaddr = AT(dynamic),
                    .p_filesz = 5 * sizeof(Elf64_Dyn) } },
    .dynamic = { { DT_SYMTAB, { AT(symbols) } },
                 { DT_STRTAB, { AT(strings) } },
                 { DT_STRSZ, { 16 } },
                 { DT_HASH, { AT(hash) } } },
    .symbols = { { 0 }, FUNCTION(1, inner), FUNCTION(7, outer) },
    .hash = { 0, 3 },
    .strings = "\0inner\0outer",
    .inner = { 0x53, 0x90, 0x5b, 0xc3 },             /* push %rbx; nop; pop %rbx; ret */
    .outer = { 0xe8, 0xeb, 0xff, 0xff, 0xff, 0xc3 }, /* call inner; ret */
};

static const char maps_text[] =
    "00400000-00401000 r-xp 00000000 08:01 77     /opt/app/libwork.so (deleted)\n"
    "00500000-00501000 r-xp 00000000 08:01 78     /opt/app/node\n"
    "007ff000-00800000 rw-p 00000000 00:00 0      [stack]\n"
    "00900000-00901000 rwxp 00000000 00:00 0\n";

static bool capture_process_info(struct host *host, uint32_t pid, struct process_info *info)
{
    (void)host;
    *info = (struct process_info){ .running = true, .inner_pid = 7, .start_ticks = 1 };
    return pid == PID;
}

static bool capture_read_text(struct host *host, uint32_t tid, enum process_text which,
                              struct buffer *text)
{
    static const char command_line[] = "node\0--perf-basic-prof\0app.js";
    (void)host;
    if (which == PROCESS_MAPS)
        buffer_add_text(text, maps_text);
    else if (which == PROCESS_COMMAND_LINE)
        buffer_add(text, command_line, sizeof command_line);
    return tid == PID;
}

static size_t capture_read_memory(struct host *host, uint32_t tid, uint64_t address, void *bytes,
                                  size_t size)
{
    (void)host;
    uint64_t offset = address - IMAGE_START;
    if (tid != PID || offset >= sizeof image)
        return 0;
    size = MIN(size, sizeof image - offset);
    memcpy(bytes, (const char *)&image + offset, size);
    return size;
}

static void capture_scan_process(struct host *host, uint32_t pid, struct builder *builder,
                                 record_sink *sink, void *context)
{
    (void)builder;
    SCOPED(maps_free) struct maps maps = { 0 };
    assert_true(host_read_maps(host, pid, &maps));
    struct record record = { .kind = RECORD_MAPPING, .pid = pid, .tid = pid };
    vec_each(entry, &maps.entries) {
        record.mapping = entry->mapping;
        if (entry->executable)
            sink(context, &record);
    }
}

static const struct file_view *capture_file_view(struct host *host, uint32_t tid)
{
    static const struct file_view view = { .root = -1 };
    (void)host, (void)tid;
    return &view;
}

static struct perf_map_file capture_open_perf_map(struct host *host, const struct file_view *view,
                                                  const char *path, uid_t first_uid)
{
    static const char map[] = "900000 40 compiled\n";
    (void)host, (void)view, (void)first_uid;
    bool exists = strcmp(path, "/tmp/perf-7.map") == 0;
    return (struct perf_map_file){ .fd = exists ? memory_file(map, strlen(map)) : -1 };
}

static void capture_pin_binary(struct host *host, const struct mapped_binary *binary,
                               struct elf_file *file)
{
    loaded_image_open(file, host, binary);
}

static void capture_load_kernel_symbols(struct host *host, struct kernel_symbols *symbols,
                                        struct builder *builder)
{
    (void)host, (void)builder;
    assert_true(kernel_symbols_parse(
        symbols, "ffffffff81000000 T do_page_fault\nffffffff81000100 T _etext\n", ""));
}

static const struct search_paths no_paths;
static const struct host_ops capture_ops = {
    .process_info = capture_process_info,
    .read_text = capture_read_text,
    .read_memory = capture_read_memory,
    .scan_process = capture_scan_process,
    .file_view = capture_file_view,
    .open_perf_map = capture_open_perf_map,
    .pin_binary = capture_pin_binary,
    .load_kernel_symbols = capture_load_kernel_symbols,
};

/* Returns a profile of the sample, repeated often enough for runtimes to give advice. */
static struct profile *profile_of(struct host *host, uint32_t pid, struct sample_record sample)
{
    enum { REPEATS = 100 };
    SCOPED(builder_free) struct builder builder = { .profile = profile_new() };
    builder_event(&builder, (struct event){ .columns = SAMPLE_THREAD });
    atomic_bool skip_lines = true;
    struct ingest_options options = { .arch = &arch_x86_64,
                                      .host = host,
                                      .skip_lines = &skip_lines };
    struct error err;
    struct ingest *ingest = ingest_new(&builder, &options, &err);
    assert_non_null(ingest);
    struct record record = {
        .kind = RECORD_SAMPLE, .pid = pid, .tid = pid, .time = 1, .sample = sample
    };
    for (int i = 0; i < REPEATS; i++)
        ingest_record(ingest, &record);
    ingest_finish(ingest);
    ingest_free(ingest);
    assert_false(builder.failed);
    return builder.profile;
}

static struct profile *profile_of_address(struct host *host, uint32_t pid, uint64_t address)
{
    return profile_of(host, pid, (struct sample_record){ .ip = address, .chain_only = true });
}

/* Returns the functions of the first sample, leaf first. */
static const char *stack_text(struct buffer *text, const struct profile *profile)
{
    text->size = 0;
    for (stack_id id = profile->events.items[0].samples.stack[0]; id;
         id = profile->stacks.items[id].caller) {
        function_id function =
            profile_physical_function(profile, profile->stacks.items[id].location);
        buffer_printf(text, "%s%s", text->size ? " < " : "",
                      profile_string(profile, profile->functions.items[function].name));
    }
    return buffer_text(text);
}

TEST(a_capture_is_unwound_and_symbolized_like_a_process)
{
    const struct arch *arch = &arch_x86_64;
    const uint64_t registers[] = { STACK_START, IMAGE_START + AT(inner) + 1 };
    const uint64_t stack[] = { 0xb0b, IMAGE_START + AT(outer) + 5 };
    const uint64_t in_kernel = kernel_start + 8;
    struct sample_record sample = {
        .ip = in_kernel,
        .in_kernel = true,
        .kernel_chain = { &in_kernel, 1 },
        .register_abi = PERF_SAMPLE_REGS_ABI_64,
        .register_mask = UINT64_C(1) << arch->sample_index[arch->sp] |
                         UINT64_C(1) << arch->sample_index[arch->pc],
        .registers = registers,
        .stack = (const uint8_t *)stack,
        .stack_size = sizeof stack,
    };
    struct host capture = { &capture_ops, &no_paths };
    SCOPED(profile_release) struct profile *profile = profile_of(&capture, PID, sample);
    SCOPED(buffer_free) struct buffer text = { 0 };
    assert_string_equal(stack_text(&text, profile), "do_page_fault < inner < outer < [truncated]");
}

TEST(a_runtime_gets_its_flags_and_perf_map_from_the_host)
{
    struct host capture = { &capture_ops, &no_paths };
    SCOPED(profile_release)
    struct profile *profile = profile_of_address(&capture, PID, JIT_START + 4);
    SCOPED(buffer_free) struct buffer text = { 0 };
    assert_string_equal(stack_text(&text, profile), "compiled");
    assert_int_equal(profile->notices.count, 1);
    assert_string_equal(profile_string(profile, profile->notices.items[0].remedy),
                        "Start it with --interpreted-frames-native-stack too.");
}

/* Makes every request about this test's own process, and returns how many succeeded. */
static int count_answers(struct host *host)
{
    uint32_t pid = (uint32_t)getpid(), copy;
    struct process_info info;
    SCOPED(buffer_free) struct buffer text = { 0 };
    SCOPED(maps_free) struct maps maps = { 0 };
    SCOPED(close_fd) int fd = host_open_file(host, NULL, TESTS_FOLDER "/unit/unit.h");
    SCOPED(profile_release)
    struct profile *profile = profile_of_address(host, pid, (uintptr_t)count_answers);
    return host_process_info(host, pid, &info) +
           host_read_text(host, pid, PROCESS_COMMAND_LINE, &text) +
           host_read_maps(host, pid, &maps) +
           (host_read_memory(host, pid, (uintptr_t)&pid, &copy, sizeof copy) > 0) +
           (host_file_view(host, pid) != NULL) + (fd >= 0) +
           (strcmp(stack_text(&text, profile), "count_answers") == 0);
}

TEST(a_saved_host_cannot_reach_a_running_process_with_a_recorded_pid)
{
    struct host *live = live_host_new(&no_paths);
    assert_int_equal(count_answers(live), 7);
    live_host_free(live);
    SCOPED(saved_host_free) struct saved_host saved;
    saved_host_init(&saved, &no_paths);
    saved.is_this_system = true;
    assert_int_equal(count_answers(&saved.host), 0);
}

TEST(a_path_that_leads_into_proc_is_not_opened)
{
    /* /dev/fd is a link to /proc/self/fd. */
    assert_int_equal(access("/dev/fd/../status", R_OK), 0);
    assert_int_equal(file_view_open(NULL, "/dev/fd/../status"), -1);
    assert_int_equal(errno, EINVAL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_capture_is_unwound_and_symbolized_like_a_process),
        cmocka_unit_test(a_runtime_gets_its_flags_and_perf_map_from_the_host),
        cmocka_unit_test(a_saved_host_cannot_reach_a_running_process_with_a_recorded_pid),
        cmocka_unit_test(a_path_that_leads_into_proc_is_not_opened),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
