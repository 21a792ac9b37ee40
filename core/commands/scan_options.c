/* The credentials that the words before them announce. */
#include "core/base/text.h"
#include "core/commands/scanner.h"

#define OPERATORS "; | || && &"

/* A short option means a password to one program and a port to the next. */
struct program {
    const char *names;
    const char *options;  /* whose value is a secret, or with a separator USER:SECRET */
    const char *switches; /* the letters that may come before an option's, as in curl -sSu */
    char separator;
    bool only_attached; /* to `mysql -p db`, the word is a database */
};

static const struct program programs[] = {
    { "mysql mysqldump mysqladmin mysqlimport mysqlslap mysqlcheck mysqlshow mysqlpump mysqlbinlog "
      "mysqlsh mariadb mariadb-dump mariadb-admin mariadb-slap 7z 7za 7zz rar unrar",
      "-p", .only_attached = true },
    { "curl", "-u -U --user --proxy-user", "sSfLkviIgG", ':' },
    { "etcdctl", "--user", .separator = ':' },
    { "ab", "-A -P", .separator = ':' },
    { "http https xh", "-a", .separator = ':' },
    { "smbclient rpcclient", "-U --user", .separator = '%' },
    { "sshpass mongo mongosh mongodump mongorestore mongoexport mongoimport cqlsh cypher-shell "
      "login",
      "-p" },
    { "redis-cli redis-benchmark valkey-cli valkey-benchmark memtier_benchmark", "-a" },
    { "sqlcmd bcp mosquitto_pub mosquitto_sub ipmitool zip unzip", "-P" },
    { "ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami", "-w" },
    { "openssl", "-k -K" },
    { "ssh scp sftp rsync", "" }, /* what sshpass runs has a -p of its own */
};

/* Any word may be the program, as after `sudo`, `env` or `docker exec db`. */
static const struct program *program_after(const char *previous, const char *word,
                                           const struct program *current)
{
    if (is_one_of(word, strlen(word), OPERATORS))
        return NULL;
    /* In `mysql -u login`, the word is an option's value. */
    if (current && is_one_of(previous, strlen(previous), "-u -h -d --user --host"))
        return current;
    if (strcmp(previous, "--name") == 0) /* docker run --name mongo -p 27017:27017 */
        return current;
    const char *name = word + strlen(word); /* also in a;mysql and $(mysql */
    while (name > word && !strchr("/;&|(`", name[-1]))
        name--;
    for (size_t i = 0; i < COUNT_OF(programs); i++)
        if (is_one_of(name, strlen(name), programs[i].names))
            return &programs[i];
    return current;
}

/* What follows one of the program's options in the word, or NULL. */
static const char *after_option(const struct program *program, const char *word)
{
    if (word[0] != '-')
        return NULL;
    const char *letter = word + 1 + strspn(word + 1, program->switches ? program->switches : "");
    for (const char *option = program->options; *option; option += strspn(option, " ")) {
        size_t length = strcspn(option, " ");
        if (length == 2 && *letter == option[1])
            return letter + 1;
        if (length > 2 && strncmp(word, option, length) == 0 && strchr("=", word[length]))
            return word + length + (word[length] == '=');
        option += length;
    }
    return NULL;
}

static const char *end_of(const char *text)
{
    return text + strlen(text);
}

static struct shell_text word_or_none(const struct shell_words *words, size_t index)
{
    return index < words->starts.count ? shell_word(words, index) : (struct shell_text){ "" };
}

static bool is_option(const char *word)
{
    return word[0] == '-' && (word[1] == '-' || !word[1] || !word[2]);
}

static void scan_program_option(struct scanner *scanner, const struct program *program,
                                struct shell_text word, struct shell_text next)
{
    const char *value = after_option(program, word.bytes);
    if (!value)
        return;
    if (!value[0] && !program->only_attached && !is_option(next.bytes)) {
        word = next;
        value = next.bytes;
    }
    if (!program->separator) {
        scanner_hide(scanner, word, value, end_of(value));
        return;
    }
    const char *separator = strchr(value, program->separator);
    if (separator && separator[1])
        scanner_hide(scanner, word, separator + 1, end_of(value));
    else if (separator) /* an API key as the user, with no password */
        scanner_hide(scanner, word, value, separator);
}

/* --password VALUE */
static void scan_named_option(struct scanner *scanner, const char *option, struct shell_text next)
{
    size_t length = strspn(option, NAME_BYTES);
    if (option[0] != '-' || option[length] || is_switch_name(option, length) ||
        is_option(next.bytes) || is_one_of(next.bytes, strlen(next.bytes), OPERATORS))
        return;
    enum secrecy secrecy = secrecy_of_name(option, length);
    /* In `-auth -port 80`, the first is a switch. */
    if (secrecy == SECRET_UNLESS_MODE && next.bytes[0] == '-' &&
        !next.bytes[strspn(next.bytes, "-abcdefghijklmnopqrstuvwxyz")])
        return;
    scanner_hide_value(scanner, next, secrecy, next.bytes, end_of(next.bytes));
}

static size_t scheme_length(const char *value)
{
    size_t length = strcspn(value, " ");
    return is_one_of(value, length, "Bearer Basic Token Digest Negotiate ApiKey") ? length : 0;
}

/* NAME: VALUE, or --NAME:VALUE. Other tools join arguments without quotes, so it may lie in several
 * words. */
static void scan_header(struct scanner *scanner, const struct shell_words *words, size_t index)
{
    struct shell_text word = shell_word(words, index);
    const char *previous = index ? shell_word(words, index - 1).bytes : "";
    const char *name = after_prefix(word.bytes, "--header=");
    name = name ? name : after_prefix(word.bytes, "-H");
    bool is_announced = name || is_one_of(previous, strlen(previous), "-H --header");
    name = name ? name : word.bytes;
    size_t length = strspn(name, NAME_BYTES);
    if (name[length] != ':')
        return;
    /* Without one of these signs, it is as likely an image and its tag, or a host and its port. */
    const char *value = name + length + 1;
    if (!is_announced && name[0] != '-' && value[0] != ' ' && strncasecmp(name, "X-", 2) != 0 &&
        !is_one_of(name, length, "Authorization Proxy-Authorization"))
        return;
    enum secrecy secrecy = secrecy_of_name(name, length);
    if (secrecy == NOT_SECRET)
        return;
    if (!value[0]) {
        word = word_or_none(words, ++index);
        value = word.bytes;
    }
    value += strspn(value, " ");
    value += scheme_length(value);
    value += strspn(value, " ");
    if (!value[0] && !is_option(word_or_none(words, index + 1).bytes)) {
        word = word_or_none(words, index + 1);
        value = word.bytes;
    }
    scanner_hide_value(scanner, word, secrecy, value, end_of(value));
}

/* password = VALUE, as PostgreSQL's connection strings allow. */
static void scan_spaced_assignment(struct scanner *scanner, const struct shell_words *words,
                                   size_t index)
{
    const char *name = shell_word(words, index).bytes;
    struct shell_text value = word_or_none(words, index + 2);
    if (strcmp(word_or_none(words, index + 1).bytes, "=") == 0)
        scanner_hide_value(scanner, value, secrecy_of_name(name, strlen(name)), value.bytes,
                           end_of(value.bytes));
}

/* PASSWORD 'VALUE' and IDENTIFIED BY 'VALUE'. Only the quotes tell it from prose. */
static void scan_sql(struct scanner *scanner, const struct shell_words *words, size_t index)
{
    struct shell_text word = shell_word(words, index), value = word_or_none(words, index + 1);
    const char *previous = index ? shell_word(words, index - 1).bytes : "";
    bool announces = strcasecmp(word.bytes, "password") == 0 ||
                     (strcasecmp(word.bytes, "by") == 0 && strcasecmp(previous, "identified") == 0);
    if (announces && shell_word_is_quoted(value))
        scanner_hide(scanner, value, value.bytes, end_of(value.bytes));
}

/* set NAME VALUE, as in `aws configure set` and `npm config set`. The index is that of the name. */
static void scan_setting(struct scanner *scanner, const struct shell_words *words, size_t index)
{
    const char *word = shell_word(words, index).bytes, *name = end_of(word);
    struct shell_text value = word_or_none(words, index + 1);
    if (strchr(word, '=') || is_option(value.bytes) ||
        is_one_of(value.bytes, strlen(value.bytes), OPERATORS " = < >"))
        return;
    while (name > word && strchr(NAME_BYTES, name[-1])) /* //registry/:_authToken */
        name--;
    scanner_hide_value(scanner, value, secrecy_of_name(name, strlen(name)), value.bytes,
                       end_of(value.bytes));
}

void scan_options(struct scanner *scanner, const struct shell_words *words)
{
    const struct program *program = NULL;
    bool follows_set = false; /* with only options and their values between */
    for (size_t i = 0; i < words->starts.count; i++) {
        struct shell_text word = shell_word(words, i), next = word_or_none(words, i + 1);
        if (program)
            scan_program_option(scanner, program, word, next);
        scan_named_option(scanner, word.bytes, next);
        scan_header(scanner, words, i);
        scan_spaced_assignment(scanner, words, i);
        scan_sql(scanner, words, i);
        const char *previous = i ? shell_word(words, i - 1).bytes : "";
        if (follows_set && word.bytes[0] != '-')
            scan_setting(scanner, words, i);
        follows_set = strcasecmp(word.bytes, "set") == 0 ||
                      (follows_set && (word.bytes[0] == '-' || previous[0] == '-'));
        program = program_after(previous, word.bytes, program);
    }
}
