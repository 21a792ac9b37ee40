#include "collector/sources/heap/preload/sampler.h"

#include "collector/sources/heap/preload/chain_copy.h"
#include "collector/sources/heap/preload/stack_copy.h"
#include "core/base/map.h"

#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/auxv.h>

struct thread_state {
    struct channel channel;
    struct stack_copy stack;
    uint64_t interpreter_thread;
    uint64_t random;        /* 0 until the first distance is drawn */
    uint64_t beyond_credit; /* the rest of the distance to the next sample */
    volatile bool is_busy;  /* against a signal handler that allocates */
};

PER_THREAD uint64_t sampler_credit;
struct block_set sampler_blocks;

static PER_THREAD struct thread_state self;

static struct {
    bool has_started;
    struct heap_area *area; /* NULL unless it is being recorded */
    uint64_t rate, image;
    _Atomic uint32_t *pid; /* in a page that the kernel zeroes in a child, however it was forked */
    uintptr_t main_stack_end;
    size_t variables_size;
    pthread_key_t exit_key;
} process;

/* glibc's. pthread_atfork would need it outright, and musl could then not load the library. */
extern int __register_atfork(void (*)(void), void (*)(void), void (*)(void), void *) // NOLINT
    __attribute__((weak));

/* Otherwise the children of one parent would all sample at the same places. */
static void draw_anew_in_child(void)
{
    sampler_credit = self.random = 0;
}

static void end_thread(void *unused)
{
    (void)unused;
    self.is_busy = true;
    stack_copy_free(&self.stack);
    self.is_busy = false;
}

void sampler_start(struct heap_area *area, size_t variables_size)
{
    process.has_started = true;
    process.variables_size = variables_size;
    process.pid = area ? map_zeros(1) : NULL;
    if (!process.pid || syscall(SYS_madvise, process.pid, 1, MADV_WIPEONFORK) != 0 ||
        pthread_key_create(&process.exit_key, end_thread) != 0)
        return;
    *process.pid = (uint32_t)syscall(SYS_getpid);
    process.main_stack_end = getauxval(AT_RANDOM); /* those bytes lie above the first frame */
    process.image = hash_mix(channel_tick(&self.channel), *process.pid) | 1;
    process.rate = MAX(area->rate, (uint64_t)1);
    process.area = area;
    if (__register_atfork)
        __register_atfork(NULL, NULL, draw_anew_in_child, NULL);
}

static bool is_recorded(void)
{
    return process.area && process.area->state != HEAP_STOPPED;
}

/* Connects a new thread, or the thread of a new child. A child of vfork shares its parent's memory,
 * and must not leave its own ids there. */
static bool connect_thread(void)
{
    uint32_t pid = (uint32_t)syscall(SYS_getpid), tid = (uint32_t)syscall(SYS_gettid), known = 0;
    if (!atomic_compare_exchange_strong(process.pid, &known, pid) && known != pid)
        return false;
    self.channel =
        (struct channel){ .area = process.area, .pid = pid, .tid = tid, .time = self.channel.time };
    self.stack.sent_size = 0;
    if (!self.stack.end) {
        self.stack.has_gap_below = tid == pid;
        self.stack.end = tid == pid ? process.main_stack_end
                                    : (uintptr_t)pthread_self() - process.variables_size;
    }
    pthread_setspecific(process.exit_key, &self);
    return true;
}

/* One use of the thread's channel. */
struct turn {
    int error;
    bool is_own, can_send;
};

static struct turn turn_begin(void)
{
    struct turn turn = { errno, !self.is_busy };
    if (!turn.is_own)
        return turn;
    self.is_busy = true;
    atomic_signal_fence(memory_order_seq_cst);
    turn.can_send = is_recorded() &&
                    ((self.channel.pid && self.channel.pid == *process.pid) || connect_thread());
    return turn;
}

static void turn_end(struct turn *turn)
{
    atomic_signal_fence(memory_order_seq_cst);
    if (turn->is_own)
        self.is_busy = false;
    errno = turn->error;
}

/* For 0 < x <= 1, within 1e-9. The program may not have loaded libm. */
static double logarithm(double x)
{
    int halvings = 0;
    for (; x < M_SQRT1_2; halvings++)
        x *= 2;
    double z = (x - 1) / (x + 1), zz = z * z;
    return 2 * z * (1 + zz * (1. / 3 + zz * (1. / 5 + zz * (1. / 7 + zz / 9)))) - halvings * M_LN2;
}

/* From an exponential distribution, so that no pattern of allocations can dodge the samples. */
static uint64_t draw_distance(void)
{
    if (!self.random)
        self.random = hash_mix(channel_tick(&self.channel), (uint64_t)syscall(SYS_gettid));
    self.random += UINT64_C(0x9e3779b97f4a7c15);
    double uniform = (double)((hash_mix(self.random, self.random >> 29) >> 11) + 1) * 0x1p-53;
    return (uint64_t)(-logarithm(uniform) * (double)process.rate);
}

/* The credit stays below the rate, so that a large allocation always gets here. */
static bool should_sample(size_t size)
{
    if (heap_is_always_sampled(size, process.rate))
        return true;
    uint64_t distance = self.random ? sampler_credit + self.beyond_credit : draw_distance();
    bool is_hit = size >= distance;
    distance = is_hit ? draw_distance() : distance - (size + 1);
    sampler_credit = MIN(distance, process.rate - 1);
    self.beyond_credit = distance - sampler_credit;
    return is_hit;
}

static bool find_chain_layout(struct chain_layout *layout)
{
    struct heap_layout_slot *slot = heap_layout_slot(process.area, process.image);
    if (slot->image != process.image)
        return false;
    *layout = slot->layout;
    return slot->image == process.image;
}

static NOT_INLINED bool send_sample(enum heap_message_kind kind, const uint64_t *registers,
                                    const void *address, size_t size,
                                    const struct heap_release *moved)
{
    struct heap_allocation allocation = { .address = (uintptr_t)address,
                                          .size = size,
                                          .moved = *moved,
                                          .cpu = (uint32_t)MAX(sched_getcpu(), 0) };
    memcpy(allocation.registers, registers, sizeof allocation.registers);
    struct chain_layout layout;
    size_t stack_size;
    channel_tick(&self.channel);
    return stack_copy_send(&self.stack, &self.channel, registers[HEAP_SP], &stack_size) &&
           (!find_chain_layout(&layout) ||
            chain_copy_send(&self.channel, &layout, &self.interpreter_thread, &allocation)) &&
           channel_send(&self.channel, kind, stack_size, &allocation, sizeof allocation);
}

/* The unwinder starts from the frame that this is inlined into, which must outlast the copy. */
static inline __attribute__((always_inline)) void
save_registers(uint64_t (*registers)[HEAP_REGISTERS])
{
#if defined(__x86_64__)
    __asm__ volatile("mov %%rbx, 0(%1)\n mov %%rbp, 8(%1)\n mov %%rsp, 16(%1)\n"
                     "lea 0(%%rip), %%rax\n mov %%rax, 24(%1)\n"
                     "mov %%r12, 32(%1)\n mov %%r13, 40(%1)\n mov %%r14, 48(%1)\n mov %%r15, 56(%1)"
                     : "=m"(*registers)
                     : "c"(registers)
                     : "rax");
#else
    __asm__ volatile("stp x19, x20, [%1, 0]\n stp x21, x22, [%1, 16]\n stp x23, x24, [%1, 32]\n"
                     "stp x25, x26, [%1, 48]\n stp x27, x28, [%1, 64]\n stp x29, x30, [%1, 80]\n"
                     "mov x16, sp\n adr x17, .\n stp x16, x17, [%1, 96]"
                     : "=m"(*registers)
                     : "r"(registers)
                     : "x16", "x17");
#endif
}

static bool is_sampling(void)
{
    return is_recorded() && process.area->state == HEAP_SAMPLING;
}

void note_start(bool sees_malloc)
{
    SCOPED(turn_end) struct turn turn = turn_begin();
    struct heap_start start = { process.image, sees_malloc };
    if (!turn.can_send)
        return;
    channel_tick(&self.channel);
    channel_send(&self.channel, HEAP_START, 0, &start, sizeof start);
}

void note_allocation(const void *block, size_t size)
{
    if (!is_recorded()) {
        sampler_credit = process.has_started ? UINT64_MAX : 0;
        return;
    }
    SCOPED(turn_end) struct turn turn = turn_begin();
    if (!turn.is_own) {
        process.area->dropped_allocations += block && heap_is_always_sampled(size, process.rate);
        return;
    }
    if (!should_sample(size) || !block || !is_sampling())
        return;
    uint64_t registers[HEAP_REGISTERS];
    save_registers(&registers);
    bool is_listed = turn.can_send && block_set_add(&sampler_blocks, block);
    if (is_listed &&
        send_sample(HEAP_ALLOCATE, registers, block, size, &(struct heap_release){ 0 }))
        return;
    process.area->dropped_allocations++;
    if (is_listed)
        block_set_remove(&sampler_blocks, block);
}

void note_mapping(const void *address, size_t size, struct heap_release moved)
{
    SCOPED(turn_end) struct turn turn = turn_begin();
    if (!is_recorded())
        return;
    uint64_t registers[HEAP_REGISTERS];
    save_registers(&registers);
    if (is_sampling() && turn.can_send && send_sample(HEAP_MAP, registers, address, size, &moved))
        return;
    process.area->dropped_allocations += is_sampling();
    if (moved.size &&
        !(turn.can_send && channel_send(&self.channel, HEAP_UNMAP, 0, &moved, sizeof moved)))
        process.area->dropped_frees++;
}

/* A time of 0 means now. */
static void send_release(enum heap_message_kind kind, struct heap_release release)
{
    SCOPED(turn_end) struct turn turn = turn_begin();
    if (!is_recorded())
        return;
    if (turn.can_send) {
        uint64_t now = channel_tick(&self.channel);
        release.time = release.time ? release.time : now;
    }
    if (!turn.can_send || !channel_send(&self.channel, kind, 0, &release, sizeof release))
        process.area->dropped_frees++;
}

void note_free(const void *block)
{
    if (block_set_remove(&sampler_blocks, block))
        send_release(HEAP_FREE, (struct heap_release){ .address = (uintptr_t)block });
}

uint64_t note_time(void)
{
    return is_recorded() ? channel_tick(&self.channel) : 0;
}

uint64_t note_resizing(const void *block)
{
    return block_set_remove(&sampler_blocks, block) ? note_time() : 0;
}

void note_resized(const void *block, uint64_t time, bool was_freed)
{
    int error = errno;
    if (was_freed)
        send_release(HEAP_FREE, (struct heap_release){ time, (uintptr_t)block });
    else if (!block_set_add(&sampler_blocks, block))
        process.area->dropped_frees++;
    errno = error;
}

void note_unmapping(struct heap_release release)
{
    send_release(HEAP_UNMAP, release);
}
