#include "core/commands/credential_names.h"

#include <ctype.h>
#include <string.h>

enum { SHORTEST_RANDOM = 16, LONGEST_MODE_NUMBER = 2 };

/* One word of a name. */
struct part {
    const char *text;
    size_t length;
};

static bool find_in_list(struct part part, const char *list, bool as_suffix)
{
    for (size_t length; (length = strcspn(list, " ")); list += length + (list[length] == ' '))
        if ((as_suffix ? part.length >= length : part.length == length) &&
            strncasecmp(part.text + part.length - length, list, length) == 0)
            return true;
    return false;
}

bool is_one_of(const char *text, size_t length, const char *list)
{
    return find_in_list((struct part){ text, length }, list, false);
}

static bool is(struct part part, const char *list)
{
    return find_in_list(part, list, false);
}

static bool ends_in(struct part part, const char *list)
{
    return find_in_list(part, list, true);
}

/* Words are runs of letters, and a capital after a small letter begins a new one. */
static struct part part_before(const char *name, const char *end)
{
    while (end > name && !isalpha((unsigned char)end[-1]))
        end--;
    const char *start = end;
    while (start > name && isalpha((unsigned char)start[-1])) {
        start--;
        if (start > name && isupper((unsigned char)start[0]) && islower((unsigned char)start[-1]))
            break;
    }
    return (struct part){ start, (size_t)(end - start) };
}

enum secrecy secrecy_of_name(const char *name, size_t length)
{
    struct part last = part_before(name, name + length);
    if (is(last, "value string str base hex hash prod production staging dev old new"))
        last = part_before(name, last.text);
    struct part before = part_before(name, last.text);

    /* A language model's tokens are pieces of text. */
    if (is(last, "token") && is(before, "max min num per eos bos pad unk sep cls mask stop start "
                                        "end special first last"))
        return NOT_SECRET;
    if (ends_in(last, "password passwd passphrase passcode secret token apikey accesskey secretkey "
                      "authkey storepass keypass") ||
        is(last, "authorization bearer requirepass masterauth sshpass dbpass passin passout"))
        return SECRET;
    if (is(last, "key") && is(before, "api access secret auth account app application client admin "
                                      "master license licence encryption signing subscription"))
        return SECRET;
    if (is(last, "keys tokens") && is(before, "api access secret auth"))
        return SECRET;
    if (is(last, "pass pwd pw") && is(before, "db user admin root mysql redis smtp proxy"))
        return SECRET;
    if (is(last,
           "pass pwd pw auth credential credentials creds cookie jwt psk passwords secrets") ||
        (is(last, "key") && is(before, "private")))
        return SECRET_UNLESS_MODE;
    return is(last, "key sig signature pat session sessionid") ? SECRET_IF_RANDOM : NOT_SECRET;
}

bool is_switch_name(const char *name, size_t length)
{
    struct part first = { name + MIN(strspn(name, "-"), length) };
    while (first.text + first.length < name + length &&
           isalpha((unsigned char)first.text[first.length]))
        first.length++;
    return is(first, "no ask use skip with without show print prompt enable disable allow ignore "
                     "generate reset single one two multi");
}

static size_t count_of_class(const char *text, size_t length, int (*is_in_class)(int))
{
    size_t count = 0;
    for (size_t i = 0; i < length; i++)
        count += is_in_class((unsigned char)text[i]) != 0;
    return count;
}

static bool looks_like_file(const char *value, size_t length)
{
    const char *dot = memrchr(value, '.', length);
    size_t extension = dot ? (size_t)(value + length - dot - 1) : 0;
    if (is_one_of(value + length - extension, extension,
                  "pem key crt json txt yaml yml conf toml c cc cpp"))
        return true;
    size_t lead = MIN(strspn(value, ".~"), length);
    return lead < length && value[lead] == '/' && !memchr(value, '=', length) &&
           !memchr(value, '+', length);
}

/* Names such as customer_id_2024 have digits too, but no long run that mixes them with letters. */
static bool looks_random(const char *value, size_t length)
{
    size_t changes = 0;
    for (size_t i = 1; i < length; i++) {
        unsigned char left = (unsigned char)value[i - 1], right = (unsigned char)value[i];
        changes += isalnum(left) && isalnum(right) &&
                   (!isdigit(left) != !isdigit(right) || (islower(left) && isupper(right)));
    }
    return length >= SHORTEST_RANDOM && changes >= 3 && count_of_class(value, length, isdigit) &&
           !count_of_class(value, length, isspace);
}

bool is_secret_value(enum secrecy secrecy, const char *value, size_t length)
{
    if (secrecy == NOT_SECRET || !length || is_one_of(value, length, "true false"))
        return false;
    if (secrecy == SECRET)
        return true;
    if (looks_like_file(value, length))
        return false;
    if (secrecy == SECRET_IF_RANDOM)
        return looks_random(value, length);
    bool is_number =
        length <= LONGEST_MODE_NUMBER && count_of_class(value, length, isdigit) == length;
    return !is_number && !is_one_of(value, length,
                                    "yes no on off none all auto default basic digest bearer ntlm "
                                    "oauth oauth2 oidc ldap kerberos trust peer md5 scram-sha-256");
}

bool is_known_token(const char *text, size_t length)
{
    static const char *const prefixes[] = {
        "ghp_",  "gho_", "ghs_",     "ghu_",     "github_pat_", "glpat-",  "xoxb-",
        "xoxp-", "sk-",  "sk_live_", "rk_live_", "AIza",        "hearth_", "eyJ",
    };
    enum { SHORTEST_BODY = 20 };
    for (size_t i = 0; length > SHORTEST_BODY && i < COUNT_OF(prefixes); i++) {
        size_t prefix = strlen(prefixes[i]);
        if (length >= prefix + SHORTEST_BODY && memcmp(text, prefixes[i], prefix) == 0)
            return is_secret_value(SECRET_IF_RANDOM, text + prefix, length - prefix) &&
                   !is_one_of(text + length - strlen(".hearth"), strlen(".hearth"), ".hearth");
    }
    return false;
}
