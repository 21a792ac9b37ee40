/* The BPF programs. The copier runs at each sample of the events that it is attached to, and the
 * others at each exec and exit. They only copy: see protocol.h for what they send. */
#include "collector/sources/bpf/program/chain.h"
#include "collector/sources/bpf/program/processes.h"
#include "collector/sources/bpf/program/stack.h"

/* The kernel reserves the helpers that read memory for programs that the GPL could cover. */
char program_license[] SEC("license") = "Dual MIT/GPL";

enum { DROP_SAMPLE, KEEP_SAMPLE };

/* Long copies may get this far ahead of their share, so that a short burst of them is whole. */
enum { MAX_DEBT_NS = 10 * 1000 * 1000 };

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

/* Returns true if there is no time for a long copy. */
static __always_inline bool update_budget(struct time_budget *budget, uint64_t now,
                                          uint64_t max_interval, uint64_t percent)
{
    uint64_t interval = now - budget->updated_at;
    uint64_t earned = (interval < max_interval ? interval : max_interval) * percent / 100;
    budget->debt_ns -= earned < budget->debt_ns ? earned : budget->debt_ns;
    budget->updated_at = now;
    return budget->debt_ns > MAX_DEBT_NS;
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

    uint64_t began = bpf_ktime_get_ns();
    uint64_t tag = BPF_CORE_READ(event, attr.sig_data);
    struct pid_namespace *ns = BPF_CORE_READ(event, ns);
    uint64_t use = bounded(tag == TAG_OF_WAITS ? COPY_FOR_WAITS : COPY_FOR_SAMPLES, COPY_USES);
    state->header = (struct piece_header){ 0 };
    uint32_t output = output_index(bpf_get_smp_processor_id(), use);
    state->use = use;
    state->output = output;
    state->unread_bytes = state->sent_bytes[use] - shared->read_bytes[bounded(output, MAX_OUTPUTS)];
    state->pid = pid_in_namespace(task, ns);
    state->tid = task->pid;
    state->thread_pointer = task->thread.THREAD_POINTER;
    state->is_out_of_time =
        update_budget(&state->budgets[use], began, shared->limits[use].max_interval_ns,
                      use == COPY_FOR_WAITS ? PERCENT_FOR_WAITS : PERCENT_FOR_SAMPLES);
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
        state->budgets[use].debt_ns += bpf_ktime_get_ns() - began;
    if (is_sent)
        return KEEP_SAMPLE;
    __sync_fetch_and_add(&shared->lost[bounded(tag, EVENT_TAGS)], 1);
    return DROP_SAMPLE;
}

SEC("raw_tp")
int hearth_exec(void)
{
    uint32_t zero = 0;
    struct copier_memory *shared = bpf_map_lookup_elem(&memory, &zero);
    if (shared)
        report_exec(&shared->probes);
    return 0;
}

SEC("raw_tp")
int hearth_exit(void)
{
    uint32_t zero = 0;
    struct copier_memory *shared = bpf_map_lookup_elem(&memory, &zero);
    if (shared)
        report_exit(&shared->probes);
    return 0;
}
