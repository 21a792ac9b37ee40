#include "core/query/extract/states.h"

#include "core/query/select/spans.h"
#include "core/query/states/intervals.h"

struct states_left_out mark_threads_with_states(bool *kept, const struct profile *profile,
                                                const struct selection *selection)
{
    struct states_left_out left_out = { 0 };
    bool by_stack = selection_judges_samples(selection);
    vec_each(row, &profile->thread_states) {
        struct thread_state state = *row;
        if (!by_stack && !kept[row->thread] && state_clip(&state, selection))
            kept[row->thread] =
                selection_allows_id(&selection->cpus, row->cpu) &&
                selection_allows_thread(selection, profile, &profile->threads.items[row->thread]);
    }
    vec_each(row, &profile->thread_states) {
        struct thread_state state = *row;
        left_out.threads |= state_clip(&state, selection) && !kept[row->thread];
        left_out.time |= state.duration != row->duration;
    }
    return left_out;
}

/* What a thread did between two names that are kept, under one that is not, becomes a gap. */
static void copy_sequence(struct copier *copier, const struct selection *selection,
                          const struct state_sequence *sequence)
{
    struct thread_state gap = { 0 };
    for (size_t i = 0; i < sequence->count; i++) {
        struct thread_state state = copier->from->thread_states.items[sequence->rows[i]];
        if (!state_clip(&state, selection))
            continue;
        bool touches = gap.kind && span_end(gap.time, gap.duration) == state.time;
        if (!copier->ids[TABLE_THREADS].items[state.thread]) {
            gap.duration = span_end(gap.duration, state.duration);
            gap.kind = touches ? gap.kind : 0;
            continue;
        }
        if (touches && gap.duration)
            copy_row(copier, TABLE_THREAD_STATES, &gap);
        state.stack = selection->transforms.count ? 0 : state.stack;
        copy_row(copier, TABLE_THREAD_STATES, &state);
        gap = (struct thread_state){ span_end(state.time, state.duration), 0, state.thread,
                                     THREAD_UNKNOWN, state.cpu };
    }
}

void copy_selected_states(struct copier *copier, const struct selection *selection)
{
    SCOPED(state_sequences_free) struct state_sequences sequences = { 0 };
    if (!state_sequences_build(&sequences, copier->from)) {
        copier->to->failed = true;
        return;
    }
    vec_each(sequence, &sequences.all)
        copy_sequence(copier, selection, sequence);
}

void copy_selected_wakeups(struct copier *copier, const struct selection *selection)
{
    const uint32_t *threads = copier->ids[TABLE_THREADS].items;
    vec_each(row, &copier->from->wakeups) {
        struct wakeup wakeup = *row;
        if (!threads[wakeup.waker])
            wakeup.waker = 0;
        if (!wakeup.waker || selection->transforms.count)
            wakeup.stack = 0;
        if (threads[wakeup.woken] && selection_allows_time(selection, wakeup.time))
            copy_row(copier, TABLE_WAKEUPS, &wakeup);
    }
}
