#include "collector/records/trace_fields.h"

#include "collector/records/process_reading.h"
#include "core/base/map.h"
#include "core/base/oom.h"
#include "core/base/text.h"
#include "core/base/vec.h"
#include "core/commands/credentials.h"

#include <ctype.h>
#include <endian.h>
#include <errno.h>
#include <event-parse.h>
#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum {
    MAX_RAW_SIZE = 1 << 16,
    /* libtraceevent trusts the offsets in a record. A field may point 64 KB past itself at 64 KB of
     * data, so the library reads a copy that is padded with zeros that far. */
    PADDED_SIZE = 3 * MAX_RAW_SIZE + 8,
    MAX_FORMAT_SIZE = 1 << 18,
};

/* Printing takes microseconds, and a busy tracepoint such as sched_switch repeats itself. */
enum { RECENT_COUNT = 4096 };
struct recent_text {
    uint32_t event, size;
    uint8_t raw[96];
    char text[192];
};

struct trace_fields {
    struct tep_handle *tep;
    VEC(struct tep_event *) events; /* NULL for those not described */
    function_resolver *resolver;
    void *context;
    struct trace_seq text;
    uint8_t padded[PADDED_SIZE];
    struct recent_text recent[RECENT_COUNT];
};

static char *name_function(void *own, unsigned long long *address, char **module)
{
    const struct trace_fields *fields = own;
    uint64_t start = *address;
    const char *name = fields->resolver ? fields->resolver(fields->context, &start) : NULL;
    *address = start;
    *module = NULL;
    return (char *)name;
}

struct trace_fields *trace_fields_new(function_resolver *resolver, void *context)
{
    struct trace_fields *fields = oom_check(calloc(1, sizeof *fields));
    if (!fields)
        return NULL;
    fields->tep = tep_alloc();
    if (!fields->tep) {
        free(fields);
        return NULL;
    }
    fields->resolver = resolver;
    fields->context = context;
    tep_set_function_resolver(fields->tep, name_function, fields);
    tep_set_loglevel(TEP_LOG_NONE);
    trace_seq_init(&fields->text);
    return fields;
}

void trace_fields_free(struct trace_fields *fields)
{
    if (!fields)
        return;
    trace_seq_destroy(&fields->text);
    tep_free(fields->tep);
    vec_free(&fields->events);
    free(fields);
}

static bool fit_in_a_record(const struct tep_format_field *field)
{
    for (; field; field = field->next)
        if (field->offset < 0 || field->size < 0 || field->offset > MAX_RAW_SIZE - field->size)
            return false;
    return true;
}

/* libtraceevent divides without checking for zero, and reads as many bytes as a sample says. */
static bool is_safe_to_print(const char *text, const char *end)
{
    static const char *const unbounded[] = { "__print_hex", "__print_array", "%*", "%.*" };
    for (size_t i = 0; i < COUNT_OF(unbounded); i++)
        if (memmem(text, (size_t)(end - text), unbounded[i], strlen(unbounded[i])))
            return false;
    for (bool in_string = false; text < end; text++) {
        in_string ^= *text == '"';
        bool divides = !in_string && (*text == '/' || *text == '%');
        if (divides && (end - text < 3 || text[1] != ' ' || !isdigit((unsigned char)text[2]) ||
                        text[2] == '0'))
            return false;
        text += *text == '\\' && text + 1 < end;
    }
    return true;
}

/* An event whose print format libtraceevent cannot parse is kept, and printed as name=value
 * pairs. */
static struct tep_event *parse(struct tep_handle *tep, const char *text, size_t size)
{
    struct tep_event *parsed = NULL;
    tep_parse_format(tep, &parsed, text, size, "trace");
    return parsed && fit_in_a_record(parsed->format.common_fields) &&
                   fit_in_a_record(parsed->format.fields)
               ? parsed
               : NULL;
}

static void print(struct trace_fields *fields, size_t size)
{
    struct tep_record record = { .data = fields->padded, .size = (int)size };
    tep_print_event(fields->tep, &fields->text, &record, "%s", TEP_PRINT_INFO);
}

static _Noreturn void run_trial(struct trace_fields *fields, const char *text, size_t size,
                                int verdict_fd)
{
    enum { MAX_SECONDS = 5, TRIAL_SIZE = 4096 };
    prctl(PR_SET_DUMPABLE, 0);
    close(STDERR_FILENO);
    alarm(MAX_SECONDS);
    fields->resolver = NULL;
    const struct tep_event *event = parse(fields->tep, text, size);
    for (int filling = 0; event && filling <= 1; filling++) {
        uint16_t id = tep_is_file_bigendian(fields->tep) ? htobe16(event->id) : htole16(event->id);
        memset(fields->padded, filling, TRIAL_SIZE);
        memcpy(fields->padded, &id, sizeof id);
        print(fields, TRIAL_SIZE);
    }
    _exit(write(verdict_fd, "", 1) != 1);
}

/* A damaged format can crash libtraceevent in more ways than can be checked, so a child process
 * tries it first. Where fork is denied, as while an upload is read, this process is already such a
 * child. */
static bool survives_trial(struct trace_fields *fields, const char *text, size_t size)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return true;
    pid_t pid = fork();
    if (pid == 0)
        run_trial(fields, text, size, ends[1]);
    close(ends[1]);
    char verdict;
    bool survived = pid < 0 || TEMP_FAILURE_RETRY(read(ends[0], &verdict, 1)) == 1;
    close(ends[0]);
    if (pid > 0)
        waitpid(pid, NULL, 0);
    return survived;
}

/* Returns the size of the whole format, or its size without the print format, or 0. */
static size_t usable_size(struct trace_fields *fields, const char *text, size_t size)
{
    static const char label[] = "print fmt";
    const char *last_part = memmem(text, size, label, strlen(label));
    if (last_part && is_safe_to_print(last_part, text + size) && survives_trial(fields, text, size))
        return size;
    size = last_part ? (size_t)(last_part - text) : size;
    return survives_trial(fields, text, size) ? size : 0;
}

void trace_fields_describe(struct trace_fields *fields, uint32_t event, struct trace_format format)
{
    if (format.size == 0 || format.size > MAX_FORMAT_SIZE ||
        (event >= fields->events.count && !vec_resize(&fields->events, (size_t)event + 1)))
        return;
    tep_set_file_bigendian(fields->tep, format.big_endian ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
    tep_set_long_size(fields->tep, format.long_size == 4 ? 4 : 8);
    size_t size = format.is_trusted ? format.size : usable_size(fields, format.text, format.size);
    fields->events.items[event] = size ? parse(fields->tep, format.text, size) : NULL;
}

static const char *as_one_line(char *text)
{
    static const char failure_prefix[] = "[FAILED TO PARSE]";
    if (strncmp(text, failure_prefix, strlen(failure_prefix)) == 0)
        text += strlen(failure_prefix);
    for (char *newline = text; (newline = strchr(newline, '\n'));)
        *newline = ' ';
    for (size_t length = strlen(text); length && text[length - 1] == ' ';)
        text[--length] = '\0';
    return text + strspn(text, " ");
}

/* The kernel calls such fields comm, prev_comm, newcomm and so on. Only here is it known where a
 * name ends, since it may have spaces. A mask that does not fit its field is cut. */
static void mask_task_names(struct tep_event *event, struct tep_record *record)
{
    const char *end = (char *)record->data + record->size;
    for (const struct tep_format_field *field = event->format.fields; field; field = field->next) {
        if (!(field->flags & TEP_FIELD_IS_STRING) || !ends_with(field->name, "comm"))
            continue;
        int size = 0;
        char *bytes = tep_get_field_raw(NULL, event, field->name, record, &size, 0);
        if (!bytes || bytes >= end || size <= 0)
            continue;
        size_t room = (size_t)MIN(size, end - bytes);
        char name[TASK_NAME_SIZE] = "";
        memcpy(name, bytes, MIN(room, sizeof name - 1));
        SCOPED(free_pointer) char *masked = oom_check(mask_task_name(name));
        if (!masked || strcmp(masked, name) != 0)
            snprintf(bytes, room, "%s", masked ? masked : "");
    }
}

const char *trace_fields_text(struct trace_fields *fields, uint32_t event, const uint8_t *raw,
                              size_t size)
{
    struct tep_event *described = event < fields->events.count ? fields->events.items[event] : NULL;
    if (!described || size == 0 || size > MAX_RAW_SIZE)
        return "";
    struct recent_text *recent = &fields->recent[hash_bytes(raw, size) % RECENT_COUNT];
    if (recent->event == event && recent->size == size && memcmp(recent->raw, raw, size) == 0)
        return recent->text;
    memcpy(fields->padded, raw, size);
    struct tep_record record = { .data = fields->padded, .size = (int)size };
    mask_task_names(described, &record);
    trace_seq_reset(&fields->text);
    if (tep_data_type(fields->tep, &record) == described->id)
        print(fields, size);
    memset(fields->padded, 0, size);
    trace_seq_terminate(&fields->text);
    const char *text =
        fields->text.state == TRACE_SEQ__GOOD ? as_one_line(fields->text.buffer) : "";
    size_t length = strlen(text);
    if (size <= sizeof recent->raw && length < sizeof recent->text) {
        recent->event = event;
        recent->size = (uint32_t)size;
        memcpy(recent->raw, raw, size);
        memcpy(recent->text, text, length + 1);
    }
    return text;
}
