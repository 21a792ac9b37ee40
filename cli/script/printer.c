#include "cli/script/printer.h"

#include "cli/table/cells.h"
#include "core/base/io.h"
#include "core/base/text.h"
#include "core/profile/labels.h"

#include <inttypes.h>

static void add_padded(struct buffer *out, const char *text, int width)
{
    buffer_printf(out, "%*s", MAX(width - (int)MIN(strlen(text), (size_t)width), 0), "");
    add_printable(out, text, SIZE_MAX);
}

/* A reader would take offsets from two different starts for two functions. So where a function is
 * split into pieces, only one piece gets offsets. */
static bool is_first_piece(struct script_printer *printer, function_id function,
                           const struct code *code)
{
    uint32_t piece = (uint32_t)code->address & INT32_MAX;
    uint32_t first = map_get(&printer->piece_by_function, function);
    if (first == MAP_ABSENT)
        printer->frames.failed |= !map_put(&printer->piece_by_function, function, piece);
    return first == MAP_ABSENT || first == piece;
}

static void add_frame(struct script_printer *printer, const struct location *location,
                      const struct frame *frame, unsigned fields)
{
    const struct profile *profile = printer->profile;
    const struct function *function = &profile->functions.items[frame->function];
    const struct module *module = &profile->modules.items[location->module];
    const struct code *code = code_index_find(&printer->code, location->module, location->address);
    bool is_named = !(function->flags & FUNCTION_UNNAMED);
    struct buffer *out = &printer->frames;
    buffer_printf(out, "%16" PRIx64, location->address);
    if (fields & FIELD_SYM) {
        buffer_add_text(out, " ");
        add_printable(out, is_named ? profile_string(profile, function->name) : "[unknown]",
                      SIZE_MAX);
    }
    if (fields & FIELD_SYM && fields & FIELD_SYMOFF && is_named && code &&
        (frame->inlined_into || is_first_piece(printer, frame->function, code)))
        buffer_printf(out, "+0x%" PRIx64, location->address - code->address);
    if (fields & FIELD_DSO) {
        string_id dso = module->path ? module->path : module->name;
        buffer_add_text(out, " (");
        add_printable(out,
                      frame->inlined_into ? "inlined"
                      : dso               ? profile_string(profile, dso)
                                          : "[unknown]",
                      SIZE_MAX);
        buffer_add_text(out, ")");
    }
    if (fields & FIELD_SRCLINE) {
        buffer_add_text(out, "\n  ");
        add_printable(out, frame->line ? path_basename(profile_string(profile, frame->file)) : "??",
                      SIZE_MAX);
        buffer_printf(out, ":%u", frame->line);
    }
    buffer_add_text(out, "\n");
}

/* In a stack, inlined calls get lines of their own. One line names the physical function. */
static void add_location(struct script_printer *printer, location_id id, unsigned fields,
                         bool in_stack)
{
    const struct location *location = &printer->profile->locations.items[id];
    const struct frame *frames = printer->profile->frames.items,
                       *innermost = &frames[location->frame];
    for (const struct frame *frame = innermost;; frame = &frames[frame->inlined_into]) {
        bool lists_inlined = in_stack && !printer->no_inline;
        struct frame shown =
            lists_inlined ? *frame
                          : (struct frame){ frame->function, innermost->file, innermost->line };
        if (lists_inlined || !frame->inlined_into) {
            buffer_add_text(&printer->frames, in_stack ? "\t" : " ");
            add_frame(printer, location, &shown, fields);
        }
        if (!frame->inlined_into)
            return;
    }
}

static bool print_location(struct script_printer *printer, location_id id, unsigned fields,
                           bool in_stack)
{
    uint64_t key = pair_key(fields << 1 | in_stack, id);
    uint32_t index = map_get(&printer->frames_by_key, key);
    if (index == MAP_ABSENT) {
        index = (uint32_t)printer->frame_starts.count;
        if (!vec_push(&printer->frame_starts, printer->frames.size) ||
            !map_put(&printer->frames_by_key, key, index))
            return false;
        add_location(printer, id, fields, in_stack);
        buffer_add(&printer->frames, "", 1);
    }
    if (!printer->frames.failed)
        sink_text(printer->out,
                  (const char *)printer->frames.data + printer->frame_starts.items[index]);
    return !printer->frames.failed;
}

static void add_task(struct script_printer *printer, thread_id id, unsigned fields, bool with_stack)
{
    const struct thread *thread = &printer->profile->threads.items[id];
    int pid = (int)printer->profile->processes.items[thread->process].pid, tid = (int)thread->tid;
    struct buffer *line = &printer->line;
    if (fields & FIELD_COMM && !thread->name) {
        buffer_printf(line, "%*s:%d ", with_stack ? 0 : 10, "", tid);
    } else if (fields & FIELD_COMM) {
        add_padded(line, profile_string(printer->profile, thread->name), with_stack ? 0 : 16);
        buffer_add_text(line, " ");
    }
    if (fields & FIELD_PID && fields & FIELD_TID)
        buffer_printf(line, "%5d/%-5d ", pid, tid);
    else if (fields & (FIELD_PID | FIELD_TID))
        buffer_printf(line, "%5d ", fields & FIELD_PID ? pid : tid);
}

struct script_event_name script_event_name(const struct profile *profile, const struct event *event)
{
    struct script_event_name name;
    snprintf(name.text, sizeof name.text, "%s", profile_string(profile, event->name));
    for (char *blank = name.text; (blank = strchr(blank, ' '));)
        *blank = '_';
    return name;
}

static void add_labels(struct buffer *line, const struct profile *profile, label_set_id set)
{
    labels_each(label, profile, set) {
        add_printable(line, profile_string(profile, label->key), SIZE_MAX);
        buffer_add_text(line, "=");
        add_printable(line, label_value(profile, label), SIZE_MAX);
        buffer_add_text(line, label->unit ? " " : "");
        add_printable(line, profile_string(profile, label->unit), SIZE_MAX);
        buffer_add_text(line, label->next ? ", " : " ");
    }
}

static void add_heading(struct script_printer *printer, const struct event *event, size_t row,
                        unsigned fields, bool with_stack)
{
    const struct samples *samples = &event->samples;
    struct buffer *line = &printer->line;
    if (samples->thread)
        add_task(printer, samples->thread[row], fields, with_stack);
    if (fields & FIELD_CPU)
        buffer_printf(line, "[%03u] ", samples->cpu[row]);
    if (fields & FIELD_TIME) {
        uint64_t time = (uint64_t)printer->origin + (uint64_t)samples->time[row];
        buffer_printf(line, "%5" PRIu64 ".%0*" PRIu64 ": ", time / NS_PER_SECOND,
                      printer->nanoseconds ? 9 : 6,
                      time % NS_PER_SECOND / (printer->nanoseconds ? 1 : 1000));
    }
    if (fields & FIELD_PERIOD)
        buffer_printf(line, "%10s ", decimal_text(samples->weight[row], event->decimals).text);
    if (fields & FIELD_EVENT) {
        add_padded(line, script_event_name(printer->profile, event).text, printer->event_width);
        buffer_add_text(line, ": ");
    }
    if (fields & FIELD_LABELS)
        add_labels(line, printer->profile, samples->labels[row]);
    if (fields & FIELD_TRACE && samples->fields)
        add_printable(line, profile_string(printer->profile, samples->fields[row]), SIZE_MAX);
}

bool script_print(struct script_printer *printer, const struct event *event, size_t row,
                  unsigned fields, bool with_stack)
{
    const struct stack *stacks = printer->profile->stacks.items;
    stack_id id = event->samples.stack[row];
    printer->line.size = 0;
    add_heading(printer, event, row, fields, with_stack);
    sink_text(printer->out, buffer_text(&printer->line));
    if (printer->line.failed)
        return false;
    if (fields & FIELD_IP && !with_stack)
        return print_location(printer, stacks[id].location, fields, false);
    sink_char(printer->out, '\n');
    if (!(fields & FIELD_IP))
        return true;
    for (uint64_t depth = 0; id && depth < printer->max_stack; id = stacks[id].caller, depth++)
        if (!print_location(printer, stacks[id].location, fields, true))
            return false;
    sink_char(printer->out, '\n');
    return true;
}

void script_printer_free(struct script_printer *printer)
{
    code_index_free(&printer->code);
    buffer_free(&printer->line);
    map_free(&printer->frames_by_key);
    map_free(&printer->piece_by_function);
    vec_free(&printer->frame_starts);
    buffer_free(&printer->frames);
}
