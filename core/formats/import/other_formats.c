#include "core/formats/import/other_formats.h"

#include "core/formats/import/folded_columns.h"
#include "core/formats/import/json_file.h"
#include "core/formats/import/protobuf.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#define NOT_READ ", which hearth does not read; "
#define WITH_PPROF "convert it with `go tool pprof -proto PROGRAM FILE > profile.pb.gz`"
#define RECORD_INSTEAD "record the program with `hearth record` instead"
#define OPEN_ORIGINAL "open the profile that it was made from"
#define OTHER_JSON "JSON in no format that hearth reads: "
#define WITH_FIREFOX "convert it by opening it in profiler.firefox.com and downloading it"
#define DTRACE "DTrace output" NOT_READ "convert its stacks with FlameGraph's stackcollapse.pl"
#define STACKPROF                  \
    "a stackprof profile" NOT_READ \
    "if it was recorded with `raw: true`, convert it with `stackprof --stackcollapse FILE`"
#define OTLP                             \
    "OpenTelemetry (OTLP) data" NOT_READ \
    "have the profiler write pprof or JFR, or send it to Pyroscope and download it as pprof"
#define ART_TRACE "an Android method trace" NOT_READ WITH_FIREFOX
#define GPERFTOOLS "a gperftools CPU profile" NOT_READ WITH_PPROF
#define PSTATS \
    "a Python cProfile file, which has no complete stacks; open it with `python3 -m pstats`"
#define MARKUP "HTML, SVG or XML, such as a finished flamegraph; " OPEN_ORIGINAL
#define VALGRIND                                                                                  \
    "a callgrind or cachegrind file, which has no complete stacks; open it with KCachegrind, or " \
    "estimate a callgrind file's stacks by opening it in speedscope.app and choosing Export"
#define PERF_REPORT                                                                              \
    "the table of `perf report` or `hearth report`, which holds no samples; open the perf.data " \
    "or "                                                                                        \
    "profile that it was made from"

enum { SURVEYED_BYTES = 1 << 16, SURVEYED_LINES = 200, MAX_LINE = 400 };

static const char *describe_line(const char *line, bool is_first)
{
    static const struct {
        const char *pattern;
        bool only_first;
        const char *description;
    } signs[] = {
        { "# callgrind format", true, VALGRIND },
        { "creator: callgrind*", false, VALGRIND },
        { "desc: I1 cache:*", false, VALGRIND },
        { "events: Ir*", false, VALGRIND },
        { "creator: xdebug*", false, VALGRIND },
        { "time_unit: *", false, "a massif heap profile" NOT_READ "open it with ms_print" },
        { "# Overhead *", false, PERF_REPORT },
        { "# Children *Self *", false, PERF_REPORT },
        { "Percent*Source code & Disassembly of *", false,
          "the listing of `perf annotate`; open the perf.data that it was made from" },
        { "Performance counter stats for *:", false,
          "the totals of `perf stat` or `hearth stat`, which hold no stacks; " RECORD_INSTEAD },
        { "CPU  *ID  *FUNCTION:NAME", false, DTRACE },
        { "Attaching [0-9]* probe*...", true,
          "bpftrace output" NOT_READ "convert its stacks with FlameGraph's "
          "stackcollapse-bpftrace.pl" },
        { "Full thread dump *:", false,
          "a Java thread dump" NOT_READ "convert it with FlameGraph's stackcollapse-jstack.pl" },
        { "# tracer: *", true,
          "an ftrace log" NOT_READ "record the tracepoints with `hearth record -e` instead" },
        { "heap profile: *@*", true, "a heap profile in pprof's old text form; " WITH_PPROF },
        { "* profile: total [0-9]*", true, "a Go profile in pprof's old text form; " WITH_PPROF },
        { "Flat profile:", true, "a gprof report, which has no complete stacks; " RECORD_INSTEAD },
        { "ncalls  tottime  percall *", false,
          "a Python cProfile report, which has no complete stacks; " RECORD_INSTEAD },
        { "v8-version,[0-9]*", true,
          "a V8 log" NOT_READ "run node with --cpu-prof instead of --prof, and open that file" },
        { "% time  *seconds  *usecs/call *", false,
          "an strace summary, which holds no stacks; " RECORD_INSTEAD },
        { "<\\?xml *", true, MARKUP },
        { "<![Dd][Oo][Cc][Tt][Yy][Pp][Ee] *", true, MARKUP },
        { "<svg *", true, MARKUP },
    };
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if ((is_first || !signs[i].only_first) && fnmatch(signs[i].pattern, line, 0) == 0)
            return signs[i].description;
    return NULL;
}

/* As in `1234 10:00:01.5 close(3) = 0`. */
static bool is_system_call(const char *line)
{
    line += starts_with(line, "[pid") ? strlen("[pid") : 0;
    line += strspn(line, "0123456789:. ]");
    size_t name = strspn(line, "abcdefghijklmnopqrstuvwxyz0123456789_");
    return name && line[name] == '(' && fnmatch("*)* = [-?0-9]*", line + name, 0) == 0;
}

/* As in app`main+0x1f, alone on its line. */
static bool is_dtrace_frame(const char *line)
{
    return fnmatch("*`*+0x*[0-9a-f]", line, 0) == 0 && !strpbrk(strrchr(line, '+'), " \t");
}

/* A header without digits, over rows that have as many cells. */
struct table {
    char separator;
    size_t separators, rows;
    bool is_irregular;
};

static void add_row(struct table *table, const char *line, bool is_header)
{
    if (is_header) {
        const char *separator = strpbrk(line, ",;\t");
        table->separator = separator ? *separator : '\n';
        table->is_irregular = !separator || is_blank(line[0]) || strpbrk(line, "0123456789{[");
    }
    size_t separators = 0;
    for (const char *at = line; (at = strchr(at, table->separator)); at++)
        separators++;
    if (is_header)
        table->separators = separators;
    else
        table->rows++;
    /* Folded stacks may have a title too, and a tab before their values. */
    const char *cell = strrchr(line, table->separator);
    cell = cell ? skip_blanks(cell + 1) : line;
    size_t length = strlen(cell);
    long double value;
    bool is_stack = table->separator == '\t' ? strchr(line, ';') != NULL
                                             : take_last_number(cell, &length, &value);
    table->is_irregular |= separators != table->separators || is_stack;
}

static const char *describe_text(const void *bytes, size_t size)
{
    SCOPED(text_close) struct text_reader text = { 0 };
    struct error ignored;
    struct table table = { 0 };
    size_t lines = 0, system_calls = 0, dtrace_frames = 0;
    if (!text_peek(&text, bytes, MIN(size, (size_t)SURVEYED_BYTES)))
        return NULL;
    while (lines < SURVEYED_LINES && text_next_line(&text, &ignored)) {
        char line[MAX_LINE];
        if (!text.length)
            continue;
        snprintf(line, sizeof line, "%s", skip_blanks(text.line));
        const char *description = describe_line(line, lines == 0);
        if (description)
            return description;
        system_calls += is_system_call(line);
        dtrace_frames += is_blank(text.line[0]) && is_dtrace_frame(line);
        if (!text.unterminated || size <= SURVEYED_BYTES)
            add_row(&table, text.line, lines == 0);
        lines++;
    }
    if (dtrace_frames > lines / 3)
        return DTRACE;
    if (system_calls > lines / 2)
        return "an strace or ltrace log, which holds no samples; `hearth record --wall` shows "
               "where "
               "a program waits";
    if (table.rows && !table.is_irregular)
        return "a CSV or TSV table, not a profile; if its rows are stacks, write each as "
               "`main;parse;read 12`";
    return NULL;
}

static const char *describe_json(const struct json *root)
{
    static const struct {
        const char *member;
        const char *proof; /* a key anywhere in the file, or NULL */
        const char *description;
    } signs[] = {
        { "snapshot", "node_fields",
          OTHER_JSON "a V8 heap snapshot; open it in the Memory panel of Chrome's DevTools" },
        { "gc_samples", NULL, STACKPROF },
        { "resourceProfiles", NULL, OTLP },
        { "resource_profiles", NULL, OTLP },
        { "string_table", "debug_name",
          "the names that samply saves beside a profile; open the profile itself" },
        { "dhatFileVersion", NULL,
          OTHER_JSON "a DHAT heap profile; open it in valgrind's dh_view.html" },
        { "linux-perf-json-version", NULL,
          "the JSON of `perf data convert`; open the perf.data that it was made from" },
    };
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (json_get(root, signs[i].member) &&
            (!signs[i].proof || json_contains(root, signs[i].proof)))
            return signs[i].description;
    return NULL;
}

/* A Perfetto trace is a list of field 1, as pprof's sample types are, but those have two fields. */
static bool is_other_protobuf(const void *bytes, size_t size)
{
    enum { LAST_FIELD_OF_TYPE = 3, CONVINCING = 2 };
    struct cursor in = cursor_over(bytes, size);
    struct field packet, field;
    size_t packets = 0;
    bool has_other_field = false;
    for (; packets < CONVINCING && protobuf_next(&in, &packet); packets++) {
        if (packet.number != 1 || packet.wire != WIRE_BYTES)
            return false;
        while (protobuf_next(&packet.bytes, &field))
            has_other_field |= field.number > LAST_FIELD_OF_TYPE;
    }
    return packets == CONVINCING && has_other_field;
}

/* OTLP begins with a message of resources, in which every field is a message or a string. pprof's
 * first message holds numbers. The message may go on past the bytes given. */
static bool is_otlp(const void *bytes, size_t size)
{
    enum { FIRST_TAG = 1 << 3 | WIRE_BYTES, SCOPES = 2, LAST_FIELD = 3 };
    struct cursor in = cursor_over(bytes, size);
    if (cursor_u8(&in) != FIRST_TAG)
        return false;
    uint64_t length = cursor_varint(&in);
    struct cursor resources = cursor_slice(&in, MIN(length, cursor_left(&in)));
    bool has_scopes = false;
    while (cursor_left(&resources)) {
        struct field field;
        bool is_whole = protobuf_next(&resources, &field);
        if (field.wire != WIRE_BYTES || field.number > LAST_FIELD || field.malformed ||
            (!is_whole && length <= size))
            return false;
        has_scopes |= field.number == SCOPES;
    }
    return has_scopes;
}

/* Names the encoding if the first characters look like ASCII padded with zeros. This
 * only words an error: text is never converted on a guess. */
static const char *describe_wide_text(const uint8_t *bytes, size_t size)
{
#define WITHOUT_MARK(encoding)                                                                  \
    "probably " encoding " text without a byte order mark; convert it with `iconv -f " encoding \
    " -t UTF-8`"
    static const struct {
        uint8_t text_bytes; /* bit N is set if byte N is not zero */
        const char *description;
    } encodings[] = {
        { 0x55, WITHOUT_MARK("UTF-16LE") },
        { 0xaa, WITHOUT_MARK("UTF-16BE") },
        { 0x11, WITHOUT_MARK("UTF-32LE") },
        { 0x88, WITHOUT_MARK("UTF-32BE") },
    };
    enum { PROBED = 8 };
    unsigned text_bytes = 0;
    if (size < PROBED)
        return NULL;
    for (unsigned i = 0; i < PROBED; i++) {
        if (bytes[i] && bytes[i] < '\t')
            return NULL;
        text_bytes |= (unsigned)(bytes[i] != 0) << i;
    }
    for (size_t i = 0; i < COUNT_OF(encodings); i++)
        if (text_bytes == encodings[i].text_bytes)
            return encodings[i].description;
    return NULL;
}

static const char *describe_binary(const void *bytes, size_t size)
{
    if (is_other_protobuf(bytes, size))
        return "a protocol buffer that is not pprof's; if it is a Perfetto trace, open it in "
               "ui.perfetto.dev, or convert its CPU samples with `traceconv profile --perf`";
    return is_otlp(bytes, size) ? OTLP : describe_wide_text(bytes, size);
}

const char *describe_lookalike(const void *bytes, size_t size)
{
    if (size && ((const char *)bytes)[size - 1] == CTRL_Z && looks_like_text(bytes, size - 1))
        return TEXT_HAS_CTRL_Z;
    if (!looks_like_text(bytes, size))
        return describe_binary(bytes, size);
    SCOPED(json_file_free) struct json_file json = { 0 };
    const struct json *root = json_file_peek(&json, bytes, MIN(size, (size_t)SURVEYED_BYTES));
    const char *description = describe_json(root);
    if (description)
        return description;
    if (!root && !memchr(bytes, '\n', size) && memchr(bytes, '\r', size - 1))
        return TEXT_HAS_BARE_CR;
    return describe_text(bytes, size);
}

static const char *describe_magic(const uint8_t *bytes, size_t size)
{
#define MAGIC(text) text, sizeof(text) - 1
    static const struct {
        size_t offset;
        const char *magic;
        size_t length;
        const char *description;
    } magics[] = {
        { 0, MAGIC("\177ELF\2\1\1\0\0\0\0\0\0\0\0\0\4\0"),
          "a core dump, not a profile; open it with gdb" },
        { 0, MAGIC("\177ELF"), "a program, not a profile; profile it with `hearth run`" },
        { 0, MAGIC("\x28\xb5\x2f\xfd"),
          "compressed with zstd; pipe it in, as in `zstd -dc FILE | hearth serve -`" },
        { 0, MAGIC("\3757zXZ"),
          "compressed with xz; pipe it in, as in `xz -dc FILE | hearth serve -`" },
        { 0, MAGIC("BZh"),
          "compressed with bzip2; pipe it in, as in `bzip2 -dc FILE | hearth serve -`" },
        { 0, MAGIC("\x04\x22\x4d\x18"),
          "compressed with lz4; pipe it in, as in `lz4 -dc FILE | hearth serve -`" },
        { 0, MAGIC("\x1f\x8b"), "gzipped twice; unpack it once with gunzip" },
        { 0, MAGIC("PK\3\4"), "a zip archive; unpack it and name the profile inside" },
        { 0, MAGIC("7z\xbc\xaf"), "a 7z archive; unpack it and name the profile inside" },
        { 257, MAGIC("ustar"), "a tar archive; unpack it and name the profile inside" },
        { 0, MAGIC("SIMPLEPERF"), "a simpleperf trace" NOT_READ WITH_FIREFOX },
        { 0, MAGIC("*version\n"), ART_TRACE },
        { 0, MAGIC("SLOW\xf3\0"), ART_TRACE },
        { 0, MAGIC("\xdc\xdfJSLB"),
          "the Firefox Profiler's binary format" NOT_READ "save the profile as JSON" },
        { 4, MAGIC(":\fversion"), STACKPROF },
        { 0, MAGIC("JAVA PROFILE "), "a Java heap dump" NOT_READ "open it in VisualVM" },
        { 0, MAGIC("Nettrace"),
          "a .NET trace" NOT_READ "convert it with `dotnet-trace convert --format Speedscope`" },
        { 0, MAGIC("\0\0\0\0\0\0\0\0\3\0\0\0\0\0\0\0"), GPERFTOOLS },
        { 0, MAGIC("\0\0\0\0\3\0\0\0\0\0\0\0"), GPERFTOOLS },
        { 0, MAGIC("gmon\1"), "a gprof file, which has no complete stacks; " RECORD_INSTEAD },
        { 0, MAGIC("\xfb\x29\x03"), PSTATS },
        { 0, MAGIC("\xfb\xa9\x03"), PSTATS },
        { 0, MAGIC("DTiJ"),
          "a jitdump, which holds only names and code; leave it in place and open the profile" },
        { 0, MAGIC("go 1."), "a Go execution trace" NOT_READ "open it with `go tool trace`" },
        { 0, MAGIC("SQLite format 3"),
          "an SQLite database, not a profile; a store opens with `hearth serve --store`" },
        { 0, MAGIC("\x89PNG"), "a PNG image; " OPEN_ORIGINAL },
        { 0, MAGIC("\xff\xd8\xff"), "a JPEG image; " OPEN_ORIGINAL },
        { 0, MAGIC("%PDF-"), "a PDF document; " OPEN_ORIGINAL },
        { 0, MAGIC("<"), MARKUP },
    };
    for (size_t i = 0; i < COUNT_OF(magics); i++)
        if (magics[i].offset + magics[i].length <= size &&
            memcmp(bytes + magics[i].offset, magics[i].magic, magics[i].length) == 0)
            return magics[i].description;
    return NULL;
}

bool explain_unknown_format(const void *bytes, size_t size, struct error *err)
{
    const char *description = describe_magic(bytes, size);
    bool is_array = *(const char *)bytes == '[';
    if (description)
        return error_set(err, EBADMSG, "%s", description);
    SCOPED(json_file_free) struct json_file json = { 0 };
    bool is_object = json_file_peek(&json, bytes, size);
    if (json.failed && json.failure.code == EBADMSG)
        return error_set(err, EBADMSG,
                         "JSON in no format that hearth reads, perhaps because it is not valid: %s",
                         json.failure.text);
    const char *kind = looks_like_text(bytes, size) ? "text" : "data";
    return error_set(err, EBADMSG,
                     "%s in no format that hearth reads (.hearth, perf.data, perf script, folded "
                     "stacks, speedscope, pprof, Firefox Profiler, Chrome trace, .cpuprofile, "
                     ".heapprofile, JFR); make a profile with `hearth record`",
                     is_array || is_object ? "JSON" : kind);
}
