/* The BPF program, which runs at each sample of the events that it is attached to. It only copies:
 * see protocol.h for what it sends. */
#include "collector/sources/bpf/program/chain.h"
#include "collector/sources/bpf/program/stack.h"

/* The kernel reserves the helpers that read memory for programs that the GPL could cover. */
char program_license[] SEC("license") = "Dual MIT/GPL";

enum { DROP_SAMPLE, KEEP_SAMPLE };

/* Long copies may get ahead of their share by as much as they earn in this time. */
enum { BURST_NS = 100 * 1000 * 1000 };

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(uint32_t));
    __uint(value_size, sizeof(struct copier_memory));
} memory SEC(".maps");

/* Returns the stack pointer that the kernel puts in the sample as the user's. */
static __always_inline uint64_t user_sp(struct pt_regs *sampled, struct task_struct *task)
{
    struct pt_regs *user = sampled;
    if ((int64_t)BPF_CORE_READ(sampled, REGISTER_PC) <= 0)
        user = (struct pt_regs *)bpf_task_pt_regs(task);
    return BPF_CORE_READ(user, sp);
}

static __always_inline void pay_for_copy(int64_t *paid_at, int64_t began, uint64_t percent)
{
    if (*paid_at < began - BURST_NS)
        *paid_at = began - BURST_NS;
    *paid_at += (int64_t)((bpf_ktime_get_ns() - began) * 100 / percent);
}

SEC("perf_event")
int hearth_copier(void *sample)
{
    uint32_t zero = 0;
    struct cpu_state *state = bpf_map_lookup_elem(&cpu_states, &zero);
    struct copier_memory *shared = bpf_map_lookup_elem(&memory, &zero);
    struct task_struct *task = bpf_get_current_task_btf();
    struct bpf_perf_event_data_kern *data = sample;
    struct perf_event *event = BPF_CORE_READ(data, event);
    if (!state || !shared || !task->mm || task->flags & PF_KTHREAD)
        return KEEP_SAMPLE;
    /* An exiting task has lost its events, so only the recorder knows whether to keep a sample. */
    if (shared->skips_foreign && !is_recorded(state, task, event))
        return KEEP_SAMPLE;

    int64_t began = (int64_t)bpf_ktime_get_ns();
    uint64_t tag = BPF_CORE_READ(event, attr.sig_data) % EVENT_TAGS;
    struct pid_namespace *ns = BPF_CORE_READ(event, ns);
    uint64_t use = (tag + 1) / EVENT_TAGS; /* without a branch, which doubles the verifier's work */
    barrier_var(use);
    use &= 1;
    state->header = (struct piece_header){ 0 };
    state->use = use;
    state->pid = pid_in_namespace(task, ns);
    state->tid = task->pid;
    state->thread_pointer = task->thread.THREAD_POINTER;
    state->is_out_of_time = state->paid_at[use] > began;
    state->is_long = state->has_failed = false;
    state->header.sp = user_sp(BPF_CORE_READ(data, regs), task);

    struct job job = { sample, state };
    const struct followed_process *process = find_process(task, ns, state->pid);
    if (process)
        copy_chain(&job, process);
    choose_stack_size(state, task->mm->start_stack, &shared->hints, shared->limits[use]);
    copy_stack(&job);
    state->header.flags |= PIECE_IS_LAST;
    bool is_sent = send_piece(&job);

    if (state->is_long)
        pay_for_copy(&state->paid_at[use], began,
                     use == COPY_FOR_WAITS ? PERCENT_FOR_WAITS : PERCENT_FOR_SAMPLES);
    if (is_sent)
        return KEEP_SAMPLE;
    __sync_fetch_and_add(&shared->lost[tag], 1);
    return DROP_SAMPLE;
}
