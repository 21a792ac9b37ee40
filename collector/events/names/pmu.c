#include "collector/events/names/pmu.h"

#include "collector/proc/id_list.h"
#include "core/base/io.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#define DEVICES "%s/bus/event_source/devices"

static const char *sysfs(void)
{
    const char *path = secure_getenv("SYSFS_PATH");
    return path ? path : "/sys";
}

/* Reads one of the PMU's files, without its final newline. */
static bool read_entry(struct buffer *text, const struct pmu *pmu, const char *folder,
                       const char *name, const char *suffix)
{
    if (!read_file(text, DEVICES "/%s/%s%s%s", sysfs(), pmu->name, folder, name, suffix))
        return false;
    while (text->size && isspace(text->data[text->size - 1]))
        text->size--;
    return true;
}

static glob_t find_entries(const char *pmu, const char *rest)
{
    char pattern[PATH_MAX];
    glob_t found = { 0 };
    snprintf(pattern, sizeof pattern, DEVICES "/%s%s", sysfs(), pmu, rest);
    glob(pattern, 0, NULL, &found);
    return found;
}

/* Returns false if the PMU is unreadable or all of its CPUs are offline. */
static bool read_pmu(struct pmu *pmu)
{
    SCOPED(buffer_free) struct buffer text = { 0 };
    if (!read_entry(&text, pmu, "", "type", ""))
        return false;
    pmu->type = (uint32_t)strtoul(buffer_text(&text), NULL, 10);
    bool has_cpus = read_entry(&text, pmu, "", "cpus", "");
    pmu->is_core = has_cpus || strcmp(pmu->name, "cpu") == 0;
    pmu->whole_cpus_only = !pmu->is_core && read_entry(&text, pmu, "", "cpumask", "");
    return !(has_cpus || pmu->whole_cpus_only) ||
           (text.size && id_list_parse(&pmu->cpus, buffer_text(&text), true));
}

bool pmu_list_read(struct pmu_list *list)
{
    SCOPED(globfree) glob_t found = find_entries("*", "");
    if (!vec_reserve(list, found.gl_pathc))
        return false;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct pmu pmu = { 0 };
        snprintf(pmu.name, sizeof pmu.name, "%s", path_basename(found.gl_pathv[i]));
        if (!read_pmu(&pmu)) {
            vec_free(&pmu.cpus);
            continue;
        }
        list->items[list->count++] = pmu;
        list->core_types += pmu.is_core;
    }
    return true;
}

void pmu_list_free(struct pmu_list *list)
{
    vec_each(pmu, list)
        vec_free(&pmu->cpus);
    vec_free(list);
}

static bool is_numbered(const char *full, const char *name)
{
    if (strncmp(full, name, strlen(name)) != 0)
        return false;
    const char *number = full + strlen(name);
    number += *number == '_';
    return !number[strspn(number, "0123456789")];
}

bool pmu_is_named(const struct pmu *pmu, const char *name)
{
    static const char prefix[] = "uncore_";
    return fnmatch(name, pmu->name, 0) == 0 ||
           (pmu->whole_cpus_only && name[0] &&
            (is_numbered(pmu->name, name) || (strncmp(pmu->name, prefix, strlen(prefix)) == 0 &&
                                              is_numbered(pmu->name + strlen(prefix), name))));
}

/* Files such as energy-pkg.scale describe another event. */
static bool is_event_name(const char *name)
{
    return name[0] && !strpbrk(name, "./");
}

bool pmu_has_event(const struct pmu *pmu, const char *name)
{
    SCOPED(buffer_free) struct buffer text = { 0 };
    return is_event_name(name) && read_entry(&text, pmu, "events/", name, "");
}

static bool parse_number(const char *digits, int base, uint64_t *value)
{
    char *end;
    errno = 0;
    *value = strtoull(digits, &end, base);
    return isxdigit((unsigned char)digits[0]) && !*end && !errno;
}

bool parse_term_value(const char *text, uint64_t *value)
{
    return parse_number(text, strncasecmp(text, "0x", 2) == 0 ? 16 : 10, value);
}

bool parse_raw_event(const char *text, uint64_t *config)
{
    return text[0] == 'r' && parse_number(text + 1, 16, config);
}

/* Returns 0, 1 or 2 for config, config1 and config2, and -1 for any other name. */
static int config_word(const char *name)
{
    static const char *const words[CONFIG_WORDS] = { "config", "config1", "config2" };
    for (int i = 0; i < CONFIG_WORDS; i++)
        if (strcmp(name, words[i]) == 0)
            return i;
    return -1;
}

/* The format looks like config:0-7,32-35. The value's bits fill those positions, lowest first. */
static bool deposit(const char *name, const char *format, uint64_t value,
                    uint64_t config[CONFIG_WORDS], struct error *err)
{
    SCOPED(vec_release) u32_vec bits = { 0 };
    char word_name[16];
    size_t length = strcspn(format, ":");
    snprintf(word_name, sizeof word_name, "%.*s", (int)length, format);
    int word = config_word(word_name);
    if (word < 0 || !format[length] || !id_list_parse(&bits, format + length + 1, true) ||
        bits.count == 0 || vec_last(&bits) >= 64)
        return error_set(err, EINVAL, "the term %s has the format '%s', which hearth cannot set",
                         name, format);
    if (bits.count < 64 && value >> bits.count)
        return error_set(err, EINVAL, "the value of %s is too large; the maximum is %#llx", name,
                         (1ull << bits.count) - 1);
    for (size_t i = 0; i < bits.count; i++)
        config[word] = (config[word] & ~(1ull << bits.items[i])) | (value >> i & 1)
                                                                       << bits.items[i];
    return true;
}

static bool reject_term(const struct pmu *pmu, const char *name, struct error *err)
{
    SCOPED(globfree) glob_t found = find_entries(pmu->name, "/format/*");
    error_set(err, EINVAL, "the PMU %s has no term or event '%s'; its terms are", pmu->name, name);
    for (size_t i = 0; i < found.gl_pathc; i++)
        error_append(err, " %s,", path_basename(found.gl_pathv[i]));
    return error_append(err,
                        " config, name, period and freq, and `hearth list pmu` has its events");
}

static bool apply_field(const struct pmu *pmu, const char *term, uint64_t config[CONFIG_WORDS],
                        struct error *err)
{
    SCOPED(buffer_free) struct buffer format = { 0 };
    char name[EVENT_NAME_SIZE];
    size_t length = strcspn(term, "=");
    snprintf(name, sizeof name, "%.*s", (int)length, term);
    uint64_t value = 1;
    if (term[length] && !parse_term_value(term + length + 1, &value))
        return error_set(err, EINVAL, "the term '%s' needs a number, as in %s=0x3c", term, name);
    int word = config_word(name);
    if (word >= 0)
        config[word] = value;
    else if (read_entry(&format, pmu, "format/", name, ""))
        return deposit(name, buffer_text(&format), value, config, err);
    else if (!parse_raw_event(term, &config[0]))
        return reject_term(pmu, name, err);
    return true;
}

bool pmu_apply_term(const struct pmu *pmu, const char *term, uint64_t config[CONFIG_WORDS],
                    struct event_spec *spec, struct error *err)
{
    SCOPED(buffer_free) struct buffer text = { 0 };
    if (!is_event_name(term) || !read_entry(&text, pmu, "events/", term, ""))
        return apply_field(pmu, term, config, err);
    SCOPED(free_pointer) char *terms = strdup(buffer_text(&text));
    if (!terms)
        return error_no_memory(err);
    /* The user must supply a term whose value is "?". */
    for (char *rest = terms, *field; (field = strsep(&rest, ","));)
        if (!strstr(field, "=?") && !apply_field(pmu, field + strspn(field, " "), config, err))
            return false;
    if (read_entry(&text, pmu, "events/", term, ".scale"))
        spec->scale = strtod(buffer_text(&text), NULL);
    if (read_entry(&text, pmu, "events/", term, ".unit"))
        snprintf(spec->unit, sizeof spec->unit, "%s", buffer_text(&text));
    return true;
}

void pmu_list_events(const struct pmu *pmu, const struct event_visitor *visitor)
{
    SCOPED(globfree) glob_t found = find_entries(pmu->name, "/events/*");
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *event = path_basename(found.gl_pathv[i]);
        char name[EVENT_NAME_SIZE];
        snprintf(name, sizeof name, "%s/%s/", pmu->name, event);
        if (is_event_name(event))
            visitor->visit(visitor->context, &(struct listed_event){ EVENT_PMU, name });
    }
}
