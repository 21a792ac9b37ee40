#include "core/query/select/search.h"

#include "core/base/io.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum { LONGEST_PATTERN = 4096, STEPS_A_MATCH = 1000000, HEAP_KB_A_MATCH = 16384 };
enum { STEPS_A_LOOK_AT_THE_CLOCK = 1024 };
static const int64_t TIME_A_SEARCH = 3 * NS_PER_SECOND;

struct search {
    pcre2_code *code;
    pcre2_match_data *match;
    pcre2_match_context *limits;
    int64_t deadline; /* 0 until the first match is tried */
    uint32_t steps;
    bool gave_up, lacked_memory, has_slash;
};

/* In a regular expression, escapes such as \S are not capitals. */
static bool has_capital(const char *text, bool regex)
{
    for (; *text; text++) {
        if (regex && text[0] == '\\' && text[1])
            text++;
        else if (isupper((unsigned char)*text))
            return true;
    }
    return false;
}

/* PCRE2 counts its steps anew at each place in the text where it tries, so a long text could keep
 * one match going for minutes. */
static int check_deadline(pcre2_callout_block *step, void *context)
{
    (void)step;
    struct search *search = context;
    return ++search->steps % STEPS_A_LOOK_AT_THE_CLOCK == 0 && monotonic_ns() > search->deadline
               ? PCRE2_ERROR_CALLOUT
               : 0;
}

static bool compile(struct search *search, const char *text, bool regex, struct error *err)
{
    uint32_t options = PCRE2_UTF | PCRE2_MATCH_INVALID_UTF | PCRE2_AUTO_CALLOUT |
                       (regex ? 0 : PCRE2_LITERAL) |
                       (has_capital(text, regex) ? 0 : PCRE2_CASELESS);
    int code;
    PCRE2_SIZE offset;
    search->has_slash = strchr(text, '/');
    search->code =
        pcre2_compile((PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, options, &code, &offset, NULL);
    if (!search->code && code == PCRE2_ERROR_HEAP_FAILED)
        return error_no_memory(err);
    if (!search->code) {
        PCRE2_UCHAR reason[160];
        pcre2_get_error_message(code, reason, sizeof reason);
        return error_set(err, EINVAL, "the search is not a valid %s: %s, at character %zu",
                         regex ? "regular expression" : "text", (const char *)reason, offset);
    }
    search->match = pcre2_match_data_create(1, NULL);
    search->limits = pcre2_match_context_create(NULL);
    if (!search->match || !search->limits)
        return error_no_memory(err);
    pcre2_set_callout(search->limits, check_deadline, search);
    pcre2_set_match_limit(search->limits, STEPS_A_MATCH);
    pcre2_set_heap_limit(search->limits, HEAP_KB_A_MATCH);
    return true;
}

bool search_parse(struct search **search, struct params *params, struct error *err)
{
    const char *text = params_text(params, "search", NULL);
    bool regex = false;
    *search = NULL;
    if (!params_flag(params, "regex", &regex, err))
        return false;
    if (!text)
        return true;
    if (strlen(text) > LONGEST_PATTERN)
        return error_set(err, EINVAL, "the search is longer than %d bytes; shorten it",
                         LONGEST_PATTERN);
    *search = calloc(1, sizeof **search);
    if (*search ? compile(*search, text, regex, err) : error_no_memory(err))
        return true;
    search_release(search);
    return false;
}

void search_release(struct search **search)
{
    if (!*search)
        return;
    pcre2_code_free((*search)->code);
    pcre2_match_data_free((*search)->match);
    pcre2_match_context_free((*search)->limits);
    free(*search);
    *search = NULL;
}

bool search_matches(struct search *search, const char *text)
{
    int64_t now = monotonic_ns();
    if (!search->deadline)
        search->deadline = now + TIME_A_SEARCH;
    search->gave_up |= now > search->deadline;
    if (search->gave_up)
        return false;
    int result = pcre2_match(search->code, (PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, 0, 0,
                             search->match, search->limits);
    search->gave_up = result < 0 && result != PCRE2_ERROR_NOMATCH;
    search->lacked_memory = result == PCRE2_ERROR_NOMEMORY;
    return result >= 0;
}

bool search_has_slash(const struct search *search)
{
    return search->has_slash;
}

bool search_check(const struct search *search, struct error *err)
{
    if (search && search->lacked_memory)
        return error_no_memory(err);
    return !search || !search->gave_up ||
           error_set(err, EINVAL,
                     "the search takes too long to match; simplify it, avoiding repeats within "
                     "repeats such as (a+)+");
}
