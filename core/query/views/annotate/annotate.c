#include "core/query/views/annotate/annotate.h"

#include "core/base/text.h"
#include "core/query/select/function_ref.h"
#include "core/query/select/selection_params.h"
#include "core/query/tree/call_tree.h"
#include "core/query/views/annotate/missing.h"
#include "core/query/views/annotate/source_walk.h"
#include "core/query/views/reply/function_table.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

struct reply {
    const struct annotation *annotation;
    struct json_writer json;
    struct buffer text;
};

static void write_text(struct reply *reply, const char *key, string_id id)
{
    jw_string(&reply->json, key, profile_string(reply->annotation->profile, id));
}

/* In hex, since an address may not fit in a JSON reader's numbers. */
static void write_address(struct reply *reply, uint64_t address)
{
    char text[24];
    snprintf(text, sizeof text, "0x%" PRIx64, address);
    jw_string(&reply->json, "address", text);
}

static void write_hits(struct reply *reply, const struct hits *hits)
{
    uint32_t decimals = reply->annotation->event->decimals;
    jw_decimal(&reply->json, "self_weight", hits->self.weight, decimals);
    jw_decimal(&reply->json, "total_weight", hits->total.weight, decimals);
    jw_int(&reply->json, "self_samples", hits->self.samples);
    jw_int(&reply->json, "total_samples", hits->total.samples);
    if (reply->annotation->knows_waiting)
        jw_int(&reply->json, "total_waiting", hits->total.waiting);
}

static void write_name(struct reply *reply, function_id id)
{
    const struct profile *profile = reply->annotation->profile;
    jw_string(&reply->json, "key", function_key(profile, id).text);
    write_text(reply, "symbol", profile->functions.items[id].name);
}

static void write_function(struct reply *reply)
{
    const struct annotation *annotation = reply->annotation;
    jw_object(&reply->json, "function");
    function_write_members(&reply->json, annotation->profile, annotation->function);
    jw_int(&reply->json, "namesakes", (int64_t)annotation->namesakes);
    write_hits(reply, &annotation->hits);
    jw_end_object(&reply->json);
}

static void write_source_line(struct reply *reply, const struct source_walk *walk)
{
    jw_object(&reply->json, NULL);
    jw_int(&reply->json, "line", walk->line);
    if (walk->text) {
        size_t length = strcspn(walk->text, "\n");
        reply->text.size = 0;
        buffer_add(&reply->text, walk->text, length - (length && walk->text[length - 1] == '\r'));
        jw_string(&reply->json, "text", buffer_text(&reply->text));
    }
    if (walk->hits)
        write_hits(reply, walk->hits);
    jw_end_object(&reply->json);
}

static void write_source(struct reply *reply)
{
    jw_array(&reply->json, "source");
    for (struct source_walk walk = { reply->annotation }; source_walk_next_file(&walk);) {
        jw_object(&reply->json, NULL);
        write_text(reply, "file", walk.file);
        jw_bool(&reply->json, "newer_than_binary",
                walk.source && walk.source->flags & SOURCE_NEWER_THAN_BINARY);
        jw_array(&reply->json, "lines");
        while (source_walk_next_line(&walk))
            write_source_line(reply, &walk);
        jw_end_array(&reply->json);
        jw_end_object(&reply->json);
    }
    jw_end_array(&reply->json);
}

static void write_branch(struct reply *reply, const struct listed_instruction *listed)
{
    function_id function = annotation_target(reply->annotation, listed);
    jw_string(&reply->json, "branch", listed->branch == BRANCH_CALL ? "call" : "jump");
    if (!listed->target || (listed->target_is_slot && !function))
        return;
    jw_object(&reply->json, "target");
    if (!listed->target_is_slot)
        write_address(reply, listed->target);
    if (function)
        write_name(reply, function);
    jw_end_object(&reply->json);
}

static void write_position(struct reply *reply, frame_id innermost_id)
{
    const struct profile *profile = reply->annotation->profile;
    const struct frame *innermost = &profile->frames.items[innermost_id];
    const struct frame *own =
        &profile->frames.items[annotation_own_frame(reply->annotation, innermost_id)];
    if (own->line) {
        write_text(reply, "file", own->file);
        jw_int(&reply->json, "line", own->line);
    }
    if (innermost == own || !innermost->inlined_into)
        return;
    jw_object(&reply->json, "inlined");
    write_name(reply, innermost->function);
    write_text(reply, "file", innermost->file);
    jw_int(&reply->json, "line", innermost->line);
    jw_end_object(&reply->json);
}

static void write_block(struct reply *reply, const struct annotated_block *block)
{
    const struct annotation *annotation = reply->annotation;
    jw_object(&reply->json, NULL);
    write_name(reply, block->function);
    write_hits(reply, &block->hits);
    jw_array(&reply->json, "instructions");
    for (size_t i = 0, next = 0; i < block->instructions.count; i++) {
        const struct annotated_instruction *instruction = &block->instructions.items[i];
        if (!annotation_shows(annotation, block, instruction))
            continue;
        jw_object(&reply->json, NULL);
        write_address(reply, instruction->address);
        if (next && i > next)
            jw_int(&reply->json, "skipped", (int64_t)(i - next));
        next = i + 1;
        const struct listed_instruction *listed =
            block->code ? &block->listing.instructions.items[i] : NULL;
        if (listed)
            jw_string(&reply->json, "text", listing_text(&block->listing, listed));
        if (listed && listed->branch)
            write_branch(reply, listed);
        write_position(reply, instruction->frame);
        if (amount_is_some(instruction->hits.total))
            write_hits(reply, &instruction->hits);
        jw_end_object(&reply->json);
    }
    jw_end_array(&reply->json);
    jw_end_object(&reply->json);
}

bool annotation_write_json(const struct annotation *annotation, struct sink *out, struct error *err)
{
    struct reply reply = { annotation, json_reply_begin(out) };
    const char *no_source = why_no_source(annotation), *no_code = why_no_code(annotation);

    call_tree_write_heading(
        &(struct call_tree){ annotation->profile, annotation->event, annotation->total },
        &reply.json);
    write_function(&reply);
    write_source(&reply);
    jw_array(&reply.json, "code");
    vec_each(block, &annotation->blocks)
        write_block(&reply, block);
    jw_end_array(&reply.json);
    if (no_source)
        jw_string(&reply.json, "source_missing", no_source);
    if (no_code)
        jw_string(&reply.json, "code_missing", no_code);
    json_reply_end(&reply.json);
    bool failed = reply.text.failed;
    buffer_free(&reply.text);
    return !failed || error_no_memory(err);
}

static bool parse_line(struct file_line *line, struct params *params, struct error *err)
{
    const char *text = params_text(params, "line", NULL);
    if (!text)
        return true;
    const char *colon = strrchr(text, ':'), *digits = colon ? colon + 1 : "";
    if (!colon || !parse_u32(&digits, &line->line) || *digits || !line->line)
        return error_set(err, EINVAL,
                         "line takes a report's srcline, as in /src/app.c:12, not '%.100s'", text);
    line->file = text;
    line->file_length = (size_t)(colon - text);
    return true;
}

bool annotate_reply(const struct profile *profile, struct params *params, struct sink *out,
                    struct error *err)
{
    static const char *const syntaxes[] = { [SYNTAX_ATT] = "att", [SYNTAX_INTEL] = "intel", NULL };
    SCOPED(selection_free) struct selection selection = { 0 };
    SCOPED(annotation_free) struct annotation annotation = { 0 };
    const char *ref = params_text(params, "function", NULL);
    unsigned syntax = SYNTAX_ATT;
    if (!params_choice(params, "syntax", syntaxes, &syntax, err) ||
        !parse_line(&annotation.wanted_line, params, err) ||
        !selection_take_rest(&selection, profile, params, err) ||
        !annotation_build(&annotation, profile, &selection, ref, syntax, err))
        return false;

    return annotation_write_json(&annotation, out, err);
}
