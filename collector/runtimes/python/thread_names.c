#include "collector/runtimes/python/thread_names.h"

#include "core/base/io.h"
#include "core/profile/masking.h"

enum { MAX_THREADS = 1 << 14, MAX_READ_INTERVAL_NS = NS_PER_SECOND };

/* Returns the dict from each thread's pthread_t to its Thread, or 0. The search passes hundreds of
 * modules, so a failure is remembered for a while. */
static uint64_t find_active_threads(struct thread_names *names, const struct python_heap *heap,
                                    uint64_t interpreter, uint64_t now)
{
    enum { MODULE_DICT = 16, SEARCH_INTERVAL_NS = 10 * NS_PER_MS };
    if (interpreter == names->interpreter && (names->active || now < names->next_search))
        return names->active;
    uint64_t modules = memory_u64(heap->memory, interpreter + heap->layout.interpreter_modules);
    uint64_t threading = dict_find(heap, modules, "threading");
    names->interpreter = interpreter;
    names->active = dict_find(heap, memory_u64(heap->memory, threading + MODULE_DICT), "_active");
    names->next_search = now + SEARCH_INTERVAL_NS;
    return names->active;
}

/* The main thread keeps its process's name, unless the program has chosen another. */
static string_id read_name(struct thread_names *names, const struct python_heap *heap,
                           const struct reader_context *context, uint64_t state)
{
    const struct python_layout *layout = &heap->layout;
    uint64_t interpreter = memory_u64(heap->memory, state + layout->thread_interpreter);
    uint64_t pthread = memory_u64(heap->memory, state + layout->chain.thread_pthread);
    if (!interpreter)
        return 0;
    SCOPED(vec_release) dict_items threads = { 0 };
    dict_read(heap, find_active_threads(names, heap, interpreter, context->time), &threads);
    SCOPED(buffer_free) struct buffer name = { 0 };
    vec_each(thread, &threads) {
        uint64_t ident;
        if (object_read_number(heap, thread->key, &ident) && ident == pthread &&
            object_read_string(heap, object_attribute(heap, thread->value, "_name"), &name) &&
            strcmp(buffer_text(&name), "MainThread") != 0)
            return masked_task_name(context->builder, buffer_text(&name));
    }
    return 0;
}

/* The thread may have ended by now, and its state may be another's. The main thread's
 * state may still have the id that it had before a fork. */
static bool belongs_to_thread(const struct python_heap *heap, const struct reader_context *context,
                              uint64_t state, uint32_t tid)
{
    const struct chain_layout *chain = &heap->layout.chain;
    const struct runtime_process *process = context->process;
    if (chain->thread_tid != CHAIN_NO_FIELD && process->pid == process->inner_pid &&
        tid != process->pid)
        return memory_u32(heap->memory, state + chain->thread_tid) == tid;
    uint8_t byte;
    return host_read_memory(process->host, tid, state, &byte, sizeof byte) == sizeof byte;
}

string_id thread_names_find(struct thread_names *names, const struct python_heap *heap,
                            const struct reader_context *context, uint32_t tid)
{
    uint64_t state = context->sample ? context->sample->interpreter.thread : 0, now = context->time;
    if (names->all.count == MAX_THREADS)
        thread_names_free(names);
    uint32_t index = map_get(&names->index_by_tid, tid);
    if (index == MAP_ABSENT) {
        index = (uint32_t)names->all.count;
        if (!state || !vec_push(&names->all, (struct thread_name){ .first_seen = now }) ||
            !map_put(&names->index_by_tid, tid, index))
            return 0;
    }
    struct thread_name *thread = &names->all.items[index];
    if (!state || (state == thread->state && now < thread->next_read))
        return thread->name;
    thread->state = state;
    /* A thread is most likely to be renamed soon after it starts. */
    thread->next_read = now + MIN(now - thread->first_seen, (uint64_t)MAX_READ_INTERVAL_NS);
    string_id name = read_name(names, heap, context, state);
    memory_forget(heap->memory);
    if (name && belongs_to_thread(heap, context, state, tid))
        thread->name = name;
    return thread->name;
}

void thread_names_free(struct thread_names *names)
{
    vec_free(&names->all);
    map_free(&names->index_by_tid);
    *names = (struct thread_names){ 0 };
}
