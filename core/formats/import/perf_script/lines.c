#include "core/formats/import/perf_script/lines.h"

#include "core/formats/import/text_reader.h"

#include <ctype.h>
#include <string.h>

/* Where the words are ambiguous, the widths that perf pads its fields to decide. Each width
 * includes the space before the field. */
enum { TID_WIDTH = 6, PERIOD_WIDTH = 11, ADDRESS_WIDTH = 17 };
enum { MAX_TID = 1 << 22, MAX_WORDS = 32, MAX_ADDRESS_DIGITS = 16, MAX_NUMBER_DIGITS = 20 };

struct word {
    const char *text;
    size_t length, width;
};

static struct word word_at(const char *at)
{
    struct word word = { skip_blanks(at) };
    while (word.text[word.length] && !is_blank(word.text[word.length]))
        word.length++;
    word.width = (size_t)(word.text - at) + word.length;
    return word;
}

static const char *end_of(struct word word)
{
    return word.text + word.length;
}

static size_t count_digits(const char *text)
{
    size_t count = 0;
    while (text[count] >= '0' && text[count] <= '9')
        count++;
    return count;
}

static bool is_number(struct word word)
{
    return word.length && word.length <= MAX_NUMBER_DIGITS &&
           count_digits(word.text) == word.length;
}

/* A whole number, or one with a sign or a fraction. */
static bool is_weight(struct word word)
{
    size_t sign = word.text[0] == '-', whole = count_digits(word.text + sign), end = sign + whole;
    size_t decimals = word.text[end] == '.' ? count_digits(word.text + end + 1) : 0;
    return whole && whole <= MAX_NUMBER_DIGITS &&
           end + (decimals ? decimals + 1 : 0) == word.length;
}

static bool is_address(struct word word)
{
    size_t count = 0;
    while (count < word.length && isxdigit((unsigned char)word.text[count]))
        count++;
    return count && count == word.length && count <= MAX_ADDRESS_DIGITS;
}

static size_t id_length(const char *text)
{
    return text[0] == '-' && text[1] == '1' ? 2 : count_digits(text);
}

static bool is_ids(struct word word)
{
    size_t length = id_length(word.text);
    if (length && word.text[length] == '/' && id_length(word.text + length + 1))
        length += 1 + id_length(word.text + length + 1);
    return length && length == word.length;
}

static bool is_cpu(struct word word)
{
    return word.text[0] == '[' && word.length >= 5 && end_of(word)[-1] == ']' &&
           id_length(word.text + 1) + (word.text[1] == '-') == word.length - 2;
}

static size_t time_decimals(struct word word)
{
    size_t whole = count_digits(word.text);
    size_t decimals = whole && word.text[whole] == '.' ? count_digits(word.text + whole + 1) : 0;
    return whole + decimals + 2 == word.length && end_of(word)[-1] == ':' ? decimals : 0;
}

static int64_t time_of(struct word word)
{
    char *point;
    uint64_t seconds = strtoull(word.text, &point, 10);
    int64_t ns = (int64_t)MIN(seconds, (uint64_t)UINT32_MAX) * NS_PER_SECOND, unit = NS_PER_SECOND;
    for (const char *digit = point + 1; *digit != ':' && unit > 1; digit++) {
        unit /= 10;
        ns += (*digit - '0') * unit;
    }
    return ns;
}

/* The flags of -F+misc, and the date and time of -F+tod. */
static bool is_ignored(struct word word)
{
    bool is_misc = word.length <= 3 && strspn(word.text, "KUHGgMESp") == word.length;
    size_t digits = count_digits(word.text);
    return is_misc || (digits == 4 && word.text[4] == '-' && word.length == 10) ||
           (digits == 2 && word.text[2] == ':' && word.length >= 8);
}

static bool is_record(struct word word)
{
    return word.text[0] == 'P' && starts_with(word.text, "PERF_RECORD_");
}

/* A thread's name may have a word that ends in a colon, as "tmux: server" does. */
static bool is_event(const struct word *words, size_t at, size_t count)
{
    struct word word = words[at];
    if (word.length < 2 || end_of(word)[-1] != ':')
        return false;
    return at + 1 == count || memchr(word.text, ':', word.length - 1) ||
           (is_address(words[at + 1]) && words[at + 1].width >= ADDRESS_WIDTH) ||
           (at && (is_ids(words[at - 1]) || is_weight(words[at - 1]) || is_cpu(words[at - 1])));
}

/* A period of 16 digits is as wide as an address, but has an event after it. */
static bool is_address_column(struct word word)
{
    if (word.width < ADDRESS_WIDTH || !is_address(word))
        return false;
    struct word next = word_at(end_of(word));
    return !(is_number(word) && word.length == MAX_ADDRESS_DIGITS && next.length > 1 &&
             end_of(next)[-1] == ':');
}

struct words {
    struct word items[MAX_WORDS];
    size_t count;
};

/* Stops at a column of addresses, since a symbol may contain anything. */
static void split(struct words *words, const char *line)
{
    words->count = 0;
    for (struct word word = word_at(line); word.length && words->count < MAX_WORDS;
         word = word_at(end_of(word))) {
        words->items[words->count++] = word;
        if (is_address_column(word) && !time_decimals(word_at(end_of(word))) &&
            (words->count == 1 || word.width > ADDRESS_WIDTH))
            return;
    }
}

static size_t find_time(const struct words *words)
{
    enum { USUAL_DECIMALS = 6 };
    size_t found = words->count;
    for (size_t i = 0; i < words->count; i++) {
        size_t decimals = time_decimals(words->items[i]);
        if (decimals >= USUAL_DECIMALS)
            return i;
        if (decimals && found == words->count && i &&
            (is_ids(words->items[i - 1]) || is_cpu(words->items[i - 1])))
            found = i;
    }
    return found;
}

static void take_period(struct sample_line *sample, struct word word)
{
    sample->has |= HAS_PERIOD;
    sample->period = (struct substring){ word.text, word.length };
}

static void take_event(struct sample_line *sample, struct word word)
{
    sample->is_record = is_record(word);
    sample->has |= sample->is_record ? 0 : HAS_EVENT;
    sample->event = (struct substring){ word.text, word.length - 1 };
    sample->rest = sample->is_record ? word.text : end_of(word);
}

/* Returns how many words come before the time. */
static size_t take_from_time(struct sample_line *sample, const struct words *words, size_t at)
{
    sample->has |= HAS_TIME;
    sample->time = time_of(words->items[at]);
    sample->rest = end_of(words->items[at]);
    struct word next = word_at(sample->rest), after = word_at(end_of(next));
    if (is_weight(next) &&
        (next.width < ADDRESS_WIDTH ||
         (after.length && end_of(after)[-1] == ':' && *skip_blanks(end_of(after)) != '('))) {
        take_period(sample, next);
        sample->rest = end_of(next);
        next = after;
    }
    if (is_record(next) || (next.length > 1 && end_of(next)[-1] == ':'))
        take_event(sample, next);
    return at;
}

/* Returns how many words come before the period, the event or the address, whichever is first. */
static size_t take_without_time(struct sample_line *sample, const struct words *words,
                                const char *line)
{
    const struct word *items = words->items;
    size_t at = 0;
    while (at < words->count && !is_record(items[at]) && !is_event(items, at, words->count) &&
           !(is_address_column(items[at]) && (at || items[0].width > MAX_ADDRESS_DIGITS)))
        at++;
    sample->rest = at ? end_of(items[at - 1]) : line;
    if (at < words->count && !is_address(items[at]))
        take_event(sample, items[at]);
    if (!at || !(sample->has & HAS_EVENT ? is_weight(items[at - 1]) : is_number(items[at - 1])))
        return at;
    struct word last = items[at - 1];
    bool follows_ids =
        at > 1 && (is_cpu(items[at - 2]) || (is_ids(items[at - 2]) && !is_number(items[at - 2])));
    if (!follows_ids && is_number(last) && last.width + (at == 1) < PERIOD_WIDTH &&
        strtoull(last.text, NULL, 10) <= MAX_TID)
        return at;
    take_period(sample, last);
    return at - 1;
}

static bool is_narrow(const struct word *words, size_t at)
{
    return at && is_number(words[at]) && words[at].width < TID_WIDTH && words[at].text[-1] != '\t';
}

/* Takes the CPU and the ids from the end of the first `count` words. The rest is the name. */
static void take_thread(struct sample_line *sample, const struct word *words, size_t count,
                        bool may_have_narrow_tid)
{
    size_t last = count;
    while (last && is_ignored(words[last - 1]))
        last--;
    if (last &&
        (is_cpu(words[last - 1]) || (is_ids(words[last - 1]) && !is_narrow(words, last - 1))))
        count = last;
    if (count && is_cpu(words[count - 1])) {
        sample->has |= HAS_CPU;
        sample->cpu = (uint32_t)strtol(words[--count].text + 1, NULL, 10);
    }
    if (count && is_ids(words[count - 1]) &&
        (may_have_narrow_tid || !is_narrow(words, count - 1))) {
        char *slash;
        sample->has |= HAS_TID;
        sample->pid = (uint32_t)strtol(words[--count].text, &slash, 10);
        sample->tid = *slash == '/' ? (uint32_t)strtol(slash + 1, NULL, 10) : sample->pid;
    }
    if (count) {
        sample->has |= HAS_COMM;
        sample->comm =
            (struct substring){ words[0].text, (size_t)(end_of(words[count - 1]) - words[0].text) };
    }
}

/* Returns what follows the parenthesis that closes the one at `open`, or NULL. */
static const char *skip_parentheses(const char *open)
{
    size_t depth = 0;
    for (const char *at = open; *at; at++) {
        depth += *at == '(';
        if (*at == ')' && --depth == 0)
            return at + 1;
    }
    return NULL;
}

static const char *find_module(const char *text)
{
    for (const char *at = strstr(text, " ("); at; at = strstr(at + 1, " ("))
        if (at[2] == '/' || at[2] == '[')
            return at + 1;
    return NULL;
}

/* A data address or a weight may come first, so the code's address is the last column of them. */
static const char *find_frame(const char *rest)
{
    struct word first = word_at(rest), found = { 0 };
    for (struct word word = first; word.length; word = word_at(end_of(word)))
        if (word.width >= ADDRESS_WIDTH && is_address(word) &&
            (*end_of(word) || !found.text || found.text == first.text))
            found = word;
    if (!found.text)
        return is_address(first) && find_module(rest) ? first.text : NULL;
    /* Among a tracepoint's fields, a pointer looks the same. */
    struct word symbol = word_at(end_of(found));
    bool is_alone = !*end_of(symbol) && !memchr(symbol.text, '=', symbol.length);
    return is_address(first) || is_alone || find_module(found.text) ? found.text : NULL;
}

struct sample_line parse_sample_line(const char *line, bool may_have_narrow_tid)
{
    struct sample_line sample = { 0 };
    struct words words;
    split(&words, line);
    size_t time = find_time(&words);
    size_t before = time < words.count ? take_from_time(&sample, &words, time)
                                       : take_without_time(&sample, &words, line);
    take_thread(&sample, words.items, before,
                may_have_narrow_tid && sample.has & (HAS_TIME | HAS_EVENT));
    sample.frame = sample.is_record ? NULL : find_frame(sample.rest);
    return sample;
}

bool begins_with_address(const char *line)
{
    return is_address(word_at(line));
}

static struct substring without_offset(const char *start, const char *end)
{
    while (end > start && is_blank(end[-1]))
        end--;
    const char *digits = end;
    while (digits > start && isxdigit((unsigned char)digits[-1]))
        digits--;
    if (digits < end && digits - start > 3 && memcmp(digits - 3, "+0x", 3) == 0)
        end = digits - 3;
    return (struct substring){ start, (size_t)(end - start) };
}

/* Returns the parenthesis that the text's last character closes, if a space precedes it; or
 * NULL. */
static const char *final_parentheses(const char *text, const char *end)
{
    size_t depth = 0;
    for (const char *at = end; at > text + 1 && end[-1] == ')';) {
        depth += *--at == ')';
        if (*at == '(' && --depth == 0)
            return is_blank(at[-1]) ? at : NULL;
    }
    return NULL;
}

static const char *end_before_trailers(const char *text)
{
    static const char *const trailers[] = { " insn: ", " ilen: ", " ABI:", " IPC: " };
    const char *end = text + strlen(text);
    for (size_t i = 0; i < COUNT_OF(trailers); i++) {
        const char *found = strstr(text, trailers[i]);
        end = found && found < end ? found : end;
    }
    return end;
}

struct frame_line parse_frame_line(const char *line, bool on_sample_line)
{
    char *after;
    struct frame_line frame = { strtoull(line, &after, 16) };
    const char *end = on_sample_line ? end_before_trailers(after) : after + strlen(after);
    const char *open = final_parentheses(after, end), *close = end;
    if (!open) {
        open = find_module(after);
        close = open ? skip_parentheses(open) : NULL;
        open = close ? open : NULL;
    }
    const char *symbol = skip_blanks(after);
    end = open ? open : end;
    frame.symbol = without_offset(MIN(symbol, end), end);
    const char *offset = frame.symbol.text + frame.symbol.length;
    frame.has_offset = offset < end && starts_with(offset, "+0x");
    frame.offset = frame.has_offset ? strtoull(offset, NULL, 16) : 0;
    frame.inlined = open && starts_with(open, "(inlined)");
    frame.module =
        open && !frame.inlined ? without_offset(open + 1, close - 1) : (struct substring){ "" };
    return frame;
}

bool parse_source_line(const char *line, struct source_line *source)
{
    static const char inlined[] = " (inlined)";
    const char *text = skip_blanks(line), *end = text + strlen(text);
    *source = (struct source_line){ { text }, .inlined = ends_with(line, inlined) };
    if (!starts_with(line, "  ") || end == text)
        return false;
    end = source->inlined ? MAX(text, end - strlen(inlined)) : end;
    const char *digits = end;
    while (digits > text && isdigit((unsigned char)digits[-1]))
        digits--;
    if (digits == end || digits == text || digits[-1] != ':')
        return source->inlined || (ends_with(text, "]") && strchr(text, '[')) ||
               strcmp(text, "??:?") == 0;
    if (!starts_with(text, "??:")) {
        source->file.length = (size_t)(digits - 1 - text);
        source->line = (uint32_t)strtoul(digits, NULL, 10);
    }
    return true;
}

bool is_trailing_line(const char *line)
{
    static const char *const starts[] = { "insn:",   "ilen:", "ABI:",    "IPC:",
                                          "metric:", "0x",    "[0/net:", "[4/user:" };
    const char *text = skip_blanks(line);
    for (size_t i = 0; text > line && i < COUNT_OF(starts); i++)
        if (starts_with(text, starts[i]))
            return true;
    return line[0] == '|' && isdigit((unsigned char)line[1]);
}
