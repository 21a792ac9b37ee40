#include "cli/table/annotation_text.h"

#include "core/base/io.h"
#include "core/query/views/annotate/missing.h"
#include "core/query/views/annotate/source_walk.h"

#include <inttypes.h>
#include <string.h>

enum { TAB_WIDTH = 4, MNEMONIC_WIDTH = 7 };

struct composer {
    const struct annotation *annotation;
    const struct profile *profile;
    struct annotation_text *out;
    struct buffer *texts;
    uint32_t row_start; /* in the texts */
    bool failed;
};

/* Ends the row whose text has been added since the last. */
static void end_row(struct composer *c, struct text_row row)
{
    row.text = c->row_start;
    buffer_add(c->texts, "", 1);
    c->row_start = (uint32_t)c->texts->size;
    c->failed |= !vec_push(&c->out->rows, row);
}

static void add_plain(struct composer *c, enum text_row_kind kind, const char *text)
{
    if (!text)
        return;
    buffer_add_text(c->texts, text);
    end_row(c, (struct text_row){ kind });
}

/* Up to the end of its first line. */
static void add_source_text(struct composer *c, const char *text)
{
    size_t length = strcspn(text, "\n");
    for (size_t i = 0, column = 0; i < length; i++) {
        size_t width = text[i] == '\t' ? TAB_WIDTH - column % TAB_WIDTH : text[i] != '\r';
        buffer_add(c->texts, text[i] == '\t' ? "    " : text + i, width);
        column += width;
    }
}

static void add_source(struct composer *c)
{
    for (struct source_walk walk = { c->annotation }; source_walk_next_file(&walk);) {
        add_plain(c, ROW_HEADING,
                  walk.file ? profile_string(c->profile, walk.file) : "No known line");
        while (source_walk_next_line(&walk)) {
            buffer_printf(c->texts, "%5.0" PRId64 "  ", walk.line);
            if (walk.text)
                add_source_text(c, walk.text);
            end_row(c, (struct text_row){ ROW_SOURCE, .hits = walk.hits });
        }
    }
}

/* NULL if it is not embedded. */
static const char *find_line(const struct profile *profile, const struct frame *frame)
{
    struct annotated_line wanted = { frame->file, frame->line, frame->declaration_line };
    const struct source_text *source = source_of_line(profile, &wanted);
    const char *text =
        source && frame->line >= source->first_line ? profile_string(profile, source->text) : NULL;
    for (uint32_t line = text ? source->first_line : 0; text && line < frame->line; line++)
        text = (text = strchr(text, '\n')) ? text + 1 : NULL;
    return text && text[0] ? text : NULL;
}

static void add_position(struct composer *c, const struct frame *frame, bool is_inlined)
{
    const char *text = find_line(c->profile, frame);
    const char *file = path_basename(profile_string(c->profile, frame->file));
    if (is_inlined)
        buffer_printf(c->texts, "%5s  inlined from %s:%u%s", "", file, frame->line,
                      text ? ": " : "");
    else
        buffer_printf(c->texts, "%5u  %s", frame->line, text ? "" : file);
    if (text)
        add_source_text(c, is_inlined ? text + strspn(text, " \t") : text);
    end_row(c, (struct text_row){ ROW_SOURCE });
}

static bool is_new_position(const struct frame *frame, const struct frame *previous)
{
    return frame->line && (frame->line != previous->line || frame->file != previous->file);
}

static void add_positions(struct composer *c, frame_id id, frame_id previous_id)
{
    const struct frame *frames = c->profile->frames.items;
    frame_id own = annotation_own_frame(c->annotation, id);
    bool moved =
        is_new_position(&frames[own], &frames[annotation_own_frame(c->annotation, previous_id)]);
    bool changed = is_new_position(&frames[id], &frames[previous_id]);
    if (moved || (changed && id == own))
        add_position(c, &frames[own], false);
    if (id != own && frames[id].line && (moved || changed))
        add_position(c, &frames[id], true);
}

static void add_instruction(struct composer *c, const struct annotated_block *block, size_t index)
{
    const struct annotated_instruction *instruction = &block->instructions.items[index];
    struct text_row row = { ROW_INSTRUCTION, .address = instruction->address,
                            .hits = amount_is_some(instruction->hits.total) ? &instruction->hits
                                                                            : NULL };
    buffer_printf(c->texts, "%8" PRIx64 ":", instruction->address);
    if (block->code) {
        const struct listed_instruction *listed = &block->listing.instructions.items[index];
        const char *text = listing_text(&block->listing, listed);
        int length = (int)strcspn(text, " ");
        buffer_printf(c->texts, "  %-*.*s%s", text[length] ? MNEMONIC_WIDTH : 0, length, text,
                      text + length);
        row.target = listed->target_is_slot ? 0 : listed->target;
        row.callee = annotation_target(c->annotation, listed);
    }
    uint64_t offset = block->code ? row.target - block->code->address : 0;
    if (row.callee) {
        const struct function *callee = &c->profile->functions.items[row.callee];
        bool is_inside = offset && offset < profile_string_size(c->profile, block->code->bytes);
        buffer_printf(c->texts, " <%s", profile_string(c->profile, callee->name));
        buffer_printf(c->texts, is_inside ? "+0x%" PRIx64 ">" : ">", offset);
    }
    end_row(c, row);
}

static void add_block(struct composer *c, const struct annotated_block *block, bool with_source)
{
    bool is_inlined = block->function != c->annotation->function;
    frame_id previous = 0;
    buffer_printf(c->texts, "%016" PRIx64 " <%s>%s:", block->instructions.items[0].address,
                  profile_string(c->profile, c->profile->functions.items[block->function].name),
                  is_inlined ? ", where it was inlined" : "");
    end_row(c, (struct text_row){ ROW_HEADING });
    for (size_t i = 0, next = 0; i < block->instructions.count; i++) {
        const struct annotated_instruction *instruction = &block->instructions.items[i];
        if (!annotation_shows(c->annotation, block, instruction))
            continue;
        if (next && i > next)
            add_plain(c, ROW_NOTE, "...");
        if (with_source)
            add_positions(c, instruction->frame, previous);
        add_instruction(c, block, i);
        previous = instruction->frame;
        next = i + 1;
    }
}

static bool has_doubtful_source(const struct annotation *annotation)
{
    vec_each(line, &annotation->lines) {
        const struct source_text *source = source_of_line(annotation->profile, line);
        if (source && source->flags & SOURCE_NEWER_THAN_BINARY)
            return true;
    }
    return false;
}

bool annotation_text_build(struct annotation_text *text, const struct annotation *annotation,
                           enum annotation_layout layout)
{
    struct composer c = { annotation, annotation->profile, text, &text->texts };
    if (layout == LAYOUT_INTERLEAVED && annotation_is_of_script(annotation))
        layout = LAYOUT_SOURCE;
    const char *no_code = layout == LAYOUT_SOURCE ? NULL : why_no_code(annotation);
    const char *no_source = layout == LAYOUT_ASSEMBLY ? NULL : why_no_source(annotation);
    add_plain(&c, ROW_NOTE, no_code);
    add_plain(&c, ROW_NOTE, no_source == no_code ? NULL : no_source);
    if (layout != LAYOUT_ASSEMBLY && has_doubtful_source(annotation))
        add_plain(&c, ROW_NOTE,
                  "The source file is newer than the binary, so its lines may have moved.");
    if (layout == LAYOUT_SOURCE)
        add_source(&c);
    else
        vec_each(block, &annotation->blocks)
            add_block(&c, block, layout == LAYOUT_INTERLEAVED);
    return !c.failed && !text->texts.failed;
}

void annotation_text_free(struct annotation_text *text)
{
    vec_free(&text->rows);
    buffer_free(&text->texts);
}
