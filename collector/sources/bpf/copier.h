/* Has a BPF program copy the user stack and an interpreter's frames at each sample, in place of the
 * kernel's copy of a fixed size. The perf source owns it, because the copies travel in its rings.
 */
#pragma once

#include "collector/events/planned_event.h"
#include "collector/sources/bpf/loader.h"
#include "collector/sources/bpf/protocol.h"

struct bpf_copier;

/* Returns NULL if BPF cannot be used, with the error of program_load. */
struct bpf_copier *bpf_copier_open(struct error *err);
void bpf_copier_close(struct bpf_copier *copier); /* accepts NULL */

const struct loaded_program *bpf_copier_programs(const struct bpf_copier *copier);
/* The memory that the program sees. Set the limits before the events start. */
struct copier_memory *bpf_copier_memory(const struct bpf_copier *copier);

/* Sends one CPU's copies to the ring of its samples. Stores the id that the pieces will have. */
bool bpf_copier_add_ring(struct bpf_copier *copier, enum copy_use use, uint32_t cpu, int ring_fd,
                         uint64_t *id, struct error *err) MUST_CHECK;

/* If the event can run the program, marks it with `tag`, removes the kernel's copy from its attr
 * and returns true. Each descriptor that is then opened for it needs bpf_copier_attach. */
bool bpf_copier_adopt(const struct bpf_copier *copier, struct planned_event *event, size_t tag);
/* Tasks that inherit the event inherit the program. Sets errno on failure. */
bool bpf_copier_attach(const struct bpf_copier *copier, int event_fd) MUST_CHECK;

/* Starts to copy a process's chains, or stops if the layout is NULL. Any thread may call it. */
void bpf_copier_follow(const struct bpf_copier *copier, uint32_t pid,
                       const struct chain_layout *layout);
