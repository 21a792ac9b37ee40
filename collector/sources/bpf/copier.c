#include "collector/sources/bpf/copier.h"

#include "collector/permissions/perf_access.h"
#include "collector/sources/bpf/assembly.h"

#include <linux/bpf.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>

struct bpf_copier {
    struct loaded_program loaded;
    struct copier_memory *memory;
};

struct bpf_copier *bpf_copier_open(struct error *err)
{
    struct bpf_copier *copier = calloc(1, sizeof *copier);
    if (!copier) {
        error_no_memory(err);
        return NULL;
    }
    if (program_load(&copier->loaded, err)) {
        void *memory = mmap(NULL, sizeof *copier->memory, PROT_READ | PROT_WRITE, MAP_SHARED,
                            copier->loaded.memory, 0);
        if (memory != MAP_FAILED) {
            copier->memory = memory;
            return copier;
        }
        error_errno(err, "the program's memory cannot be mapped");
    }
    bpf_copier_close(copier);
    return NULL;
}

void bpf_copier_close(struct bpf_copier *copier)
{
    if (!copier)
        return;
    if (copier->memory)
        munmap(copier->memory, sizeof *copier->memory);
    program_close(&copier->loaded);
    free(copier);
}

const struct loaded_program *bpf_copier_programs(const struct bpf_copier *copier)
{
    return &copier->loaded;
}

struct copier_memory *bpf_copier_memory(const struct bpf_copier *copier)
{
    return copier->memory;
}

/* Deletes the entry if the value is NULL. */
static bool set_entry(int map, uint32_t key, const void *value)
{
    union bpf_attr request;
    memset(&request, 0, sizeof request);
    request.map_fd = (uint32_t)map;
    request.key = (uintptr_t)&key;
    request.value = (uintptr_t)value;
    return syscall(SYS_bpf, value ? BPF_MAP_UPDATE_ELEM : BPF_MAP_DELETE_ELEM, &request,
                   sizeof request) == 0;
}

/* The map keeps the event open. */
bool bpf_copier_add_ring(struct bpf_copier *copier, enum copy_use use, uint32_t cpu, int ring_fd,
                         uint64_t *id, struct error *err)
{
    struct perf_event_attr output = {
        .size = sizeof output,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_BPF_OUTPUT,
        .sample_period = 1,
        .sample_type = PIECE_SAMPLE_TYPE,
        .sample_id_all = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
    SCOPED(close_fd) int fd = perf_open(&output, -1, (int)cpu, 0);
    if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring_fd) != 0 ||
        ioctl(fd, PERF_EVENT_IOC_ID, id) != 0 ||
        !set_entry(copier->loaded.outputs, output_index(cpu, use), &fd))
        return error_errno(err, "its output cannot be attached to a ring buffer");
    return true;
}

bool bpf_copier_attach(const struct bpf_copier *copier, int event_fd)
{
    return ioctl(event_fd, PERF_EVENT_IOC_SET_BPF, copier->loaded.program) == 0;
}

static bool accepts_program(const struct bpf_copier *copier, const struct planned_event *event)
{
    for (size_t i = 0; i < event->spec.parts.count; i++) {
        struct perf_event_attr attr = event_part_attr(event, i);
        const u32_vec *cpus = &event->spec.parts.items[i].cpus;
        SCOPED(close_fd) int fd = perf_open(&attr, 0, cpus->count ? (int)cpus->items[0] : -1, 0);
        if (fd < 0 || !bpf_copier_attach(copier, fd))
            return false;
    }
    return true;
}

/* A tracepoint takes another type of program, which would run for every tracer on the machine. */
bool bpf_copier_adopt(const struct bpf_copier *copier, struct planned_event *event, size_t tag)
{
    if (event_is_tracepoint(&event->spec) || !accepts_program(copier, event))
        return false;
#ifdef HEARTH_BPF_OBJECT /* Older kernel headers lack the field. */
    event->attr.sig_data = tag;
#else
    (void)tag;
#endif
    event->attr.sample_stack_user = 0;
    event->has_copier = true;
    return true;
}

static size_t frame_bytes(const struct chain_layout *layout)
{
    const uint16_t fields[] = { layout->frame_caller, layout->frame_code, layout->frame_position,
                                layout->frame_kind };
    size_t size = 0;
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (fields[i] != CHAIN_NO_FIELD)
            size = MAX(size, fields[i] + sizeof(uint64_t));
    return size;
}

/* If the map is full, the process's samples say that their script frames were not read. */
void bpf_copier_follow(const struct bpf_copier *copier, uint32_t pid,
                       const struct chain_layout *layout)
{
    if (layout)
        set_entry(copier->loaded.processes, pid,
                  &(struct followed_process){ *layout, frame_bytes(layout) });
    else
        set_entry(copier->loaded.processes, pid, NULL);
}
