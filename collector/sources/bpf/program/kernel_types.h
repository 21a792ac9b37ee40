/* The fields of the kernel's structures that the program reads. libbpf finds their offsets in the
 * running kernel's BTF, and ignores the part of a name from three underscores on. */
#pragma once

#include <linux/bpf.h>
#include <stdint.h>

#define RELOCATED __attribute__((preserve_access_index))

enum { PF_FORKNOEXEC = 0x40, PF_KTHREAD = 0x200000 };

#if defined(TARGET_X86_64)
struct pt_regs {
    unsigned long sp, ip;
} RELOCATED;

struct thread_struct {
    unsigned long fsbase;
} RELOCATED;

#define REGISTER_PC ip
#define THREAD_POINTER fsbase
#elif defined(TARGET_AARCH64)
struct pt_regs {
    uint64_t sp, pc;
} RELOCATED;

struct thread_struct {
    struct {
        unsigned long tp_value;
    } RELOCATED uw;
} RELOCATED;

#define REGISTER_PC pc
#define THREAD_POINTER uw.tp_value
#endif

struct list_head {
    struct list_head *next;
};

struct upid {
    int nr;
    struct pid_namespace *ns;
};

struct pid {
    unsigned level;
    struct upid numbers[];
} RELOCATED;

struct ns_common {
    unsigned inum;
} RELOCATED;

struct pid_namespace {
    unsigned level;
    struct ns_common ns;
} RELOCATED;

struct percpu_counter {
    int64_t count;
} RELOCATED;

struct mm_struct {
    unsigned long start_stack, arg_start, arg_end, hiwater_rss;
    struct percpu_counter rss_stat[4];
} RELOCATED;

typedef struct {
    int counter;
} RELOCATED atomic_t;

struct signal_struct {
    atomic_t live; /* the threads that have not begun to exit */
    unsigned long maxrss;
} RELOCATED;

struct task_struct {
    unsigned flags;
    int pid, tgid;
    struct mm_struct *mm;
    struct signal_struct *signal;
    struct task_struct *real_parent, *group_leader;
    struct pid *thread_pid;
    struct perf_event_context *perf_event_ctxp;
    struct thread_struct thread;
} RELOCATED;

/* Before Linux 6.2, a task has a context for hardware events and one for software events. */
struct task_struct___old {
    struct perf_event_context *perf_event_ctxp[2];
} RELOCATED;

struct perf_event_context {
    struct list_head event_list;
} RELOCATED;

struct perf_event {
    struct list_head event_entry;
    struct perf_event *parent; /* of an inherited event */
    struct task_struct *owner; /* of any other */
    struct pid_namespace *ns;  /* the owner's */
    struct {
        uint64_t sig_data;
    } RELOCATED attr;
} RELOCATED;

/* What the program's argument points to. */
struct bpf_perf_event_data_kern {
    struct pt_regs *regs;
    struct perf_event *event;
} RELOCATED;
