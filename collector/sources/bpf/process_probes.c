#include "collector/sources/bpf/process_probes.h"

#include <linux/bpf.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

/* A BPF ring is a page with the reader's position, a page with the kernel's, and then its data
 * twice over, so that no message wraps around. Each message follows a header with its length. */
enum { RING_HEADER_BYTES = 8, IS_DISCARDED = 1U << 30 };
#define IS_BEING_WRITTEN (1U << 31)

struct process_probes {
    int exec_link, exit_link;
    size_t page_size;
    uint64_t *read_position;
    const uint64_t *write_position;
};

static int attach(int program, const char *tracepoint)
{
    union bpf_attr request;
    memset(&request, 0, sizeof request);
    request.raw_tracepoint.name = (uintptr_t)tracepoint;
    request.raw_tracepoint.prog_fd = (uint32_t)program;
    return (int)syscall(SYS_bpf, BPF_RAW_TRACEPOINT_OPEN, &request, sizeof request);
}

static size_t data_mapping_size(const struct process_probes *probes)
{
    return probes->page_size + 2 * (size_t)PROCESS_RING_BYTES;
}

struct process_probes *process_probes_open(const struct bpf_copier *copier, bool with_arguments,
                                           bool of_all_tasks)
{
    const struct loaded_program *loaded = bpf_copier_programs(copier);
    struct stat namespace;
    struct process_probes *probes =
        stat("/proc/self/ns/pid", &namespace) == 0 ? malloc(sizeof *probes) : NULL;
    if (!probes)
        return NULL;
    bpf_copier_memory(copier)->probes = (struct probe_settings){
        .pid_namespace = (uint32_t) namespace.st_ino,
        .copies_arguments = with_arguments,
        .covers_all_tasks = of_all_tasks,
    };
    probes->page_size = (size_t)sysconf(_SC_PAGESIZE);
    probes->read_position =
        mmap(NULL, probes->page_size, PROT_READ | PROT_WRITE, MAP_SHARED, loaded->messages, 0);
    probes->write_position = mmap(NULL, data_mapping_size(probes), PROT_READ, MAP_SHARED,
                                  loaded->messages, (off_t)probes->page_size);
    probes->exec_link = attach(loaded->exec_probe, "sched_process_exec");
    probes->exit_link = attach(loaded->exit_probe, "sched_process_exit");
    if (probes->read_position != MAP_FAILED && probes->write_position != MAP_FAILED &&
        probes->exec_link >= 0 && probes->exit_link >= 0)
        return probes;
    process_probes_close(probes);
    return NULL;
}

void process_probes_close(struct process_probes *probes)
{
    if (!probes)
        return;
    close_fd(&probes->exec_link);
    close_fd(&probes->exit_link);
    if (probes->read_position != MAP_FAILED)
        munmap(probes->read_position, probes->page_size);
    if (probes->write_position != MAP_FAILED)
        munmap((void *)probes->write_position, data_mapping_size(probes));
    free(probes);
}

static void forward(const struct process_probes *probes, const struct process_message *message,
                    struct backlog *backlog)
{
    struct record record = {
        .kind = RECORD_PROCESS,
        .pid = message->pid,
        .tid = message->pid,
        .time = message->time,
        .reading = { .occasion = message->occasion,
                     .began = message->time,
                     .peak_rss = message->peak_pages * (int64_t)probes->page_size,
                     .peak_of_all_images = message->max_rss_pages * (int64_t)probes->page_size,
                     .arguments = (const char *)(message + 1),
                     .argument_bytes = message->argument_bytes,
                     .arguments_are_cut = message->arguments_are_cut },
    };
    backlog_add(backlog, &record);
}

void process_probes_drain(struct process_probes *probes, struct backlog *backlog)
{
    const char *data = (const char *)probes->write_position + probes->page_size;
    uint64_t end = __atomic_load_n(probes->write_position, __ATOMIC_ACQUIRE);
    for (uint64_t at = *probes->read_position; at < end;) {
        const char *header = data + at % PROCESS_RING_BYTES;
        uint32_t length = __atomic_load_n((const uint32_t *)header, __ATOMIC_ACQUIRE);
        if (length & IS_BEING_WRITTEN)
            return;
        if (!(length & IS_DISCARDED))
            forward(probes, (const void *)(header + RING_HEADER_BYTES), backlog);
        at += RING_HEADER_BYTES + ((length & (IS_DISCARDED - 1)) + 7) / 8 * 8;
        __atomic_store_n(probes->read_position, at, __ATOMIC_RELEASE);
    }
}
