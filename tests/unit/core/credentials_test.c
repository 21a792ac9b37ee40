#include "tests/unit/core/fixture.h"

#include "core/commands/credentials.h"
#include "core/commands/program_name.h"
#include "core/formats/import/load.h"
#include "core/profile/file/writer.h"

/* In a case, the secrets stand between < and >. */
static void expand(const char *marked, struct buffer *plain, struct buffer *masked)
{
    for (bool is_secret = false; *marked; marked++) {
        if (*marked == '<' || *marked == '>') {
            is_secret = *marked == '<';
            buffer_add_text(masked, is_secret ? CREDENTIAL_MASK : "");
            continue;
        }
        buffer_add(plain, marked, 1);
        buffer_add(masked, marked, !is_secret);
    }
}

static void check_cases(char *(*mask)(const char *), const char *const *cases, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        SCOPED(buffer_free) struct buffer plain = { 0 };
        SCOPED(buffer_free) struct buffer masked = { 0 };
        expand(cases[i], &plain, &masked);
        SCOPED(free_pointer) char *once = mask(buffer_text(&plain));
        SCOPED(free_pointer) char *twice = mask(once);
        assert_string_equal(once, buffer_text(&masked));
        assert_string_equal(twice, once);
    }
}

TEST(credentials_are_masked_in_the_forms_that_people_type)
{
    static const char *const cases[] = {
        "app --password=<x> -v",
        "aws configure set aws_secret_access_key <X> --profile ci",
        "aws configure set --profile ci aws_session_token <X>",
        "aws configure set profile.ci.aws_secret_access_key <X>",
        "aws configure set region eu-west-1",
        "npm config set //example.com/:_authToken <X>",
        "gh secret set API_TOKEN --repo app",
        "app --password <hunter2> -v",
        "app -password <-x1y> --db-passwd=<a=b,c&d> --PASSWORD=<1>",
        "app --api-key <k> --apiKey=<k> --client_secret <s> --authtoken=<t> --token2=<t>",
        "app --pass <hunter2> --auth=<a:b> --key <Zx81kQ0pLm3nB7vC9w> --db-pass <1>",
        "app --api-keys=<a,b> --auth-tokens <c> -pass <-x1y>",
        "java -Dfoo.secret=<x> -Djavax.net.ssl.keyStorePassword=<y> -jar a.jar",
        "env API_KEY=<x> PGPASSWORD=<y> AWS_SECRET_ACCESS_KEY=</a/b> SECRET_KEY_BASE=<z> ./app",
        "docker run -p 80:80 -e MYSQL_PWD=<x> --env=GH_TOKEN=<y> --set db.password=<z> img:1",
        "app '--password=<a b>' --token '<c d>' --secret=\"<e f>\" next",
        "app '--password=<it'\\''s>' --token=<\\$x> next",
        "app '--password=<cut off here>",
        "mysql -uroot -p<x> -P 3306 -p db",
        "sudo /usr/bin/mysqldump -u login -p<x> db",
        "curl -u a:<b> -sSu c:<d> -ue:<f> --user=g:<h> --user <key>: -u alone",
        "sshpass -p <x> ssh -p 22 host",
        "redis-cli -p 6379 -a <x> ping",
        "sh -c 'true;mysql -p<x> db; v=$(curl -u a:<b> host)'",
        "app --password:<x> db://me:<a/b@c>@host",
        "psql -c \"ALTER USER a PASSWORD '<a b>' LOGIN\" -e \"CREATE USER b IDENTIFIED BY '<c>'\"",
        "redis-server --requirepass <x>",
        "docker login -u me -p <x>",
        "openssl rsa -passin <pass:x>",
        "curl -H 'Authorization: Bearer <x y>' -H 'X-Api-Key: <k>' -H 'Accept: text/html'",
        "curl '-HCookie: <a=b; c=d>' '--header=PRIVATE-TOKEN: <t>' -H apikey:<k>",
        "curl -H Authorization: Bearer <x> -H X-Token: <y> http://host/",
        "psql postgres://me:<p%40ss>@db:5432/app redis://:<x>@cache",
        "app --url=https://me:<a@b>@host/c@d amqp://me:<a/b>@host",
        "git clone https://<0a1b2c3d4e5f6a7b8c9d>@host/r.git",
        "curl 'https://host/a?x=1&access_token=<t>&y=2&sig=<Zx81kQ0pLm3nB7vC9w%3D>'",
        "hearth pull 'http://host/p/1/#token=<x>'",
        "app 'jdbc:mysql://db/app?user=me&password=<a&b>&ssl=true'",
        "app 'Server=db;User Id=me;Password=<a b;c>;Initial Catalog=app'",
        "psql 'host=db password=<x> user=me' \"password = '<a b>' port=1\"",
        "app me:<x>@tcp(db:3306)/app --proxy=me:<y>@proxy:80 jdbc:oracle:thin:me/<z>@db",
        "mount -o user=me,password=<x>,uid=1 key=a,secret=<y> 'a=1,token=<b c>,d=2'",
        "curl -d '{\"user\": \"me\", \"password\": \"<a \\\" b>\"}' -d {\"token\":\"<t>\"}",
        "sh -c 'API_KEY=<x> ./app --token <y>; mysql -p<z> && ls -pq'",
        "bash -lc \"ssh host 'app --password \\\"<a b>\\\" -v'\"",
        "It's slow with --password=<x> and we don't know why",
        "app <ghp_a1B2c3D4e5F6g7H8i9J0k1L2> --as=<hearth_2e1fcc9dafa6f58e054dd55044b65193>",
    };
    check_cases(mask_credentials, cases, COUNT_OF(cases));
}

TEST(ordinary_arguments_stay)
{
    static const char *const cases[] = {
        "",
        "llm --tokenizer bpe --max-tokens 100 --max-token=5 --eos-token END --token-limit 3",
        "app -p 8080 -p8080 -u me:you -a x --keys 5 --key name --sort-key=customer_id_20240101",
        "app --password-file /run/pw --secret-name db --key server2024a1b2c3d4.pem",
        "app --token --verbose gcc -fdump-tree-pass a.c 'the password is wrong'",
        "psql --no-password mydb --ask-pass host --use-token=true --password= --passive x",
        "ffmpeg -pass 1 --two-pass in.mp4 --bypass cache -passes=licm --author me --auth none",
        "env PWD=/home/me GOOGLE_APPLICATION_CREDENTIALS=gcp.json MONKEY=1 make -j8",
        "docker run -u 1000:1000 -v secret:/run/s vault-token:1.2 img:1@sha256:0a1b auth:8080",
        "git clone ssh://git@host:22/r.git git@host:a/b.git https://host:8443/a@b?q=1&key=name",
        "npm i npm:left-pad@1.3.0 mailto:me@example.org host:/srv/a@b",
        "sh -c 'echo \"a  b\" | grep token; sleep 1' '' \\",
        "hearth report -i hearth_20240101a1b2c3d4e5f6a7b8.hearth",
        "curl localhost:8080/users/me@example.org",
        "docker run --name mongo -p 27017:27017 mongo",
        "server -auth -port 80",
        "The \"password\" hashing is slow, as is a new password\n\nSee the password  reset too",
        "nginx (pid 12), token (pid 13)",
    };
    check_cases(mask_credentials, cases, COUNT_OF(cases));
}

TEST(what_follows_a_secret_keeps_its_quoting)
{
    SCOPED(free_pointer) char *masked = mask_credentials("a --token=x'y z' b '--secret=c'\\''' d");
    assert_string_equal(masked, "a --token=***'' b '--secret=***''' d");
}

TEST(in_a_list_of_arguments_quotes_and_spaces_are_part_of_the_word)
{
    const char *given[] = { "it's", "--password", "a 'b", "", "-c", "TOKEN=x app", "--secret=c d" };
    SCOPED(buffer_free) struct buffer out = { 0 };
    add_masked_arguments(&out, given, 0, '|');
    add_masked_arguments(&out, given, COUNT_OF(given), '|');
    assert_string_equal(buffer_text(&out), "it's|--password|***||-c|TOKEN=*** app|--secret=***");
}

TEST(a_name_loses_only_what_is_in_its_url)
{
    static const char *const cases[] = {
        "run https://me:<x>@host/app.js?v=1&token=<t>:12:3",
        "(anonymous app.js?api_key=<k>:7)",
        "operator?(int password=3)",
    };
    check_cases(mask_url_credentials, cases, COUNT_OF(cases));
}

TEST(a_file_that_holds_credentials_is_read_and_saved_without_them)
{
    FIXTURE(b, USUAL_COLUMNS);
    builder_fact_text(&b, FACT_COMMAND, "app --token=MARKER");
    builder_fact_text(&b, FACT_COMMAND, "app --password MARKER -v");
    builder_notice(&b, IMPORT_WARNING "preamble", "Passed over: '$ mysql -pMARKER'.", "");
    frame_named(&b, "process 12:\"python app.py --secret=MARKER\"", 0);
    builder_frame(&b, (struct frame){ .file = builder_string(&b, "https://a:MARKER@host/x.js") });
    SCOPED(buffer_free) struct buffer bytes = { 0 };
    struct error err;
    assert_true(profile_encode(b.profile, &bytes, &err));

    SCOPED(profile_release)
    struct profile *read = profile_load_memory(bytes.data, bytes.size, NULL, &err);
    assert_true(read->had_credentials);
    assert_string_equal(profile_fact_text(read, FACT_COMMAND), "app --password *** -v");
    vec_each(string, &read->strings.entries)
        assert_null(strstr(string->bytes, "MARKER"));

    bytes.size = 0;
    assert_true(profile_encode(read, &bytes, &err));
    SCOPED(profile_release)
    struct profile *again = profile_load_memory(bytes.data, bytes.size, NULL, &err);
    assert_false(again->had_credentials);
}

TEST(a_command_without_its_arguments_is_its_program)
{
    static const char *const cases[][2] = {
        { "./app --user me", "./app" },
        { "env A=1 B='x y' /bin/app x", "/bin/app" },
        { "env -i app", "env" },
        { "it's one word", "its" },
        { "a x + b y", "a" },
        { "app customer (pid 1) x", "app" },
        { "Web Content (pid 12), b (tid 3)", NULL },
        { "all CPUs", NULL },
        { "CPU 0,2-3", NULL },
        { "cgroup /a/b", NULL },
        { "", NULL },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED(free_pointer) char *program = command_without_arguments(cases[i][0]);
        assert_string_equal(program, cases[i][1] ? cases[i][1] : cases[i][0]);
    }
    const char *command = "./app --for=acme 'a b'";
    assert_false(repeats_arguments("slow ./app - again", command));
    assert_true(repeats_arguments("run for acme", command));
    assert_true(repeats_arguments("other --flag", command));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(credentials_are_masked_in_the_forms_that_people_type),
        cmocka_unit_test(ordinary_arguments_stay),
        cmocka_unit_test(what_follows_a_secret_keeps_its_quoting),
        cmocka_unit_test(in_a_list_of_arguments_quotes_and_spaces_are_part_of_the_word),
        cmocka_unit_test(a_name_loses_only_what_is_in_its_url),
        cmocka_unit_test(a_file_that_holds_credentials_is_read_and_saved_without_them),
        cmocka_unit_test(a_command_without_its_arguments_is_its_program),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
