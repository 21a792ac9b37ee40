#include "collector/runtimes/reader/attachment.h"

#include "core/base/io.h"

#include <stdio.h>

/* A deep stack of new functions takes about a tenth of a sample's allowance. */
enum { READS_TO_ATTACH = 1 << 20, READS_FOR_SAMPLE = 1 << 18 };

/* A runtime is ready within its first tenth of a second, or else may never be. */
static uint64_t delay_after(uint32_t attempts)
{
    enum { EAGER_ATTEMPTS = 50, MAX_DOUBLINGS = 10 };
    uint32_t doublings = attempts - MIN(attempts, (uint32_t)EAGER_ATTEMPTS);
    return (uint64_t)NS_PER_MS << MIN(doublings, (uint32_t)MAX_DOUBLINGS);
}

static void follow_chains(struct attachment *attachment, const struct readers *readers,
                          const struct chain_layout *layout)
{
    if (readers->chains.follow && (layout || attachment->has_chains))
        readers->chains.follow(readers->chains.context, attachment->context.process->pid, layout);
    attachment->has_chains = layout != NULL;
}

static struct reader_context context_for(struct readers *readers, struct runtime_process *process,
                                         uint64_t time)
{
    return (struct reader_context){ .process = process,
                                    .memory = &readers->memory,
                                    .builder = readers->builder,
                                    .rules = readers->rules,
                                    .arch = readers->arch,
                                    .time = time,
                                    .clock = readers->clock,
                                    .files = &readers->files };
}

void attachment_try(struct attachment *attachment, struct readers *readers,
                    struct runtime_process *process, uint64_t time)
{
    const struct runtime_reader *reader = process->runtime->reader;
    if (!reader || !readers->arch || !process->start_ticks ||
        attachment->result.status != ATTACH_LATER || time < attachment->next_attempt)
        return;
    attachment->next_attempt = time + delay_after(++attachment->attempts);
    attachment->context = context_for(readers, process, time);
    memory_begin(&readers->memory, process, READS_TO_ATTACH);
    exports_free(&attachment->exports);
    exports_open(&attachment->exports, &readers->memory);
    if (attachment->exports.count == 0) {
        if (!attachment->denial.size)
            host_explain_denied_memory(process->host, process->tid, &attachment->denial);
        return;
    }
    attachment->denial.size = 0;
    attachment->result = reader->attach(&attachment->context, &attachment->exports);
    if (attachment->result.status != ATTACH_DONE)
        return;
    attachment->reader = reader;
    attachment->state = attachment->result.state;
    if (reader->chain_layout)
        follow_chains(attachment, readers, reader->chain_layout(attachment->state));
}

void attachment_inherit(struct attachment *attachment, struct readers *readers,
                        struct runtime_process *process, const struct attachment *parent,
                        uint64_t time)
{
    const struct runtime_reader *reader = parent->reader;
    if (!reader || !reader->inherit)
        return;
    attachment->context = context_for(readers, process, time);
    attachment->context.forked_at = time;
    attachment->context.parent_state = &parent->state;
    attachment->state = reader->inherit(&attachment->context, parent->state);
    if (!attachment->state)
        return;
    attachment->reader = reader;
    attachment->result = parent->result;
    attachment->result.state = attachment->state;
    if (!process->start_ticks)
        return;
    host_explain_denied_memory(process->host, process->tid, &attachment->denial);
    if (reader->chain_layout)
        follow_chains(attachment, readers, reader->chain_layout(attachment->state));
}

void attachment_begin_sample(struct attachment *attachment, const struct sample_record *sample,
                             uint64_t time, uint64_t now)
{
    struct reader_context *context = &attachment->context;
    if (!attachment->reader)
        return;
    context->sample = sample;
    context->time = time;
    context->now = MAX(now, time);
    memory_begin(context->memory, context->process, READS_FOR_SAMPLE);
}

string_id attachment_thread_name(struct attachment *attachment, uint32_t tid)
{
    const struct runtime_reader *reader = attachment->reader;
    return reader && reader->thread_name ? reader->thread_name(attachment->state, tid) : 0;
}

bool attachment_report(struct attachment *attachment)
{
    const struct reader_context *context = &attachment->context;
    const struct attach_result *result = &attachment->result;
    char text[512], remedy[512];
    if (result->status == ATTACH_UNSUPPORTED) {
        snprintf(text, sizeof text, "hearth cannot read the functions of %s from outside.",
                 result->version);
        snprintf(remedy, sizeof remedy, "It reads %s.", result->supported);
        builder_notice(context->builder, NOTICE_UNKNOWN_RUNTIME, text, remedy);
    } else if (attachment->denial.size) {
        snprintf(text, sizeof text,
                 "%s's functions have no names, because hearth may not read its memory.",
                 context->process->runtime->info->name);
        builder_notice(context->builder, NOTICE_UNREADABLE_RUNTIME, text,
                       buffer_text(&attachment->denial));
    }
    return result->status == ATTACH_DONE;
}

static void detach(struct attachment *attachment)
{
    attachment->context.sample = NULL;
    if (attachment->reader)
        attachment->reader->detach(attachment->state);
    attachment->reader = NULL;
    attachment->state = NULL;
}

void attachment_restart(struct attachment *attachment)
{
    if (!attachment->reader)
        return;
    detach(attachment);
    attachment->result = (struct attach_result){ ATTACH_LATER };
    attachment->attempts = 0;
    attachment->next_attempt = 0;
}

void attachment_end(struct attachment *attachment, struct readers *readers)
{
    follow_chains(attachment, readers, NULL);
    detach(attachment);
    exports_free(&attachment->exports);
    buffer_free(&attachment->denial);
}
