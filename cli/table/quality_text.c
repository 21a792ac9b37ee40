#include "cli/table/quality_text.h"

#include "core/base/text.h"
#include "core/query/views/summary/quality.h"

static void print_warning(FILE *out, const char *text, const char *remedy)
{
    print_line(out, "hearth: %s%s%s", text, remedy[0] ? " " : "", remedy);
}

void print_quality_warnings(FILE *out, const struct profile *profile, bool kernel_denied)
{
    struct error err;
    SCOPED(quality_free) struct quality quality = { 0 };
    if (!quality_assess(&quality, profile, &err)) {
        print_line(out, "hearth: cannot judge the profile's quality: %s", err.text);
        return;
    }
    bool is_offered = false;
    for (size_t i = 0; i < quality.finding_count; i++)
        is_offered |= quality.findings[i].offers_kernel;
    if (kernel_denied && !is_offered)
        print_line(
            out,
            "hearth: user space only; to add kernel stacks and the time spent in system calls, %s",
            privilege_advice(profile));
    for (size_t i = 0; i < quality.finding_count; i++)
        if (quality.findings[i].significant)
            print_warning(out, quality.findings[i].text, quality.findings[i].remedy);
    vec_each(notice, &quality.notices)
        print_warning(out, notice->text, notice->remedy);
}
