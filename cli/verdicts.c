#include "cli/verdicts.h"

#include "analysis/report/comparison.h"
#include "analysis/verdict.h"
#include "core/text.h"
#include "daemon/settings.h"

/* In the order of enum ks_format. */
static const char *const formats[] = {"text", "md", "csv", NULL};

const struct ks_param ks_verdict_options[] = {
    {"format", KS_P_CHOICE, "text", "How to print the comparison", .choices = formats},
    {"fail_on", KS_P_TEXT, NULL,
     "Exit with 4 on these verdicts, such as slower,undecided; a mixed sweep counts as slower too",
     .min = 1, .max = 100},
    {0},
};

int ks_verdict_check_options(const struct ks_command *command, struct ks_error *err)
{
    char name[KS_ITEM_SIZE];
    for (const char *list = ks_json_text(command->options, "fail_on");
         ks_settings_next_item(&list, name);)
        if (ks_text_choose(ks_verdict_names, name, "verdict for --fail-on", err) < 0)
            return -1;
    return 0;
}

enum ks_format ks_verdict_format(const struct ks_command *command)
{
    int format = ks_text_index(formats, ks_json_text(command->options, "format"));
    return format < 0 ? KS_FORMAT_TEXT : (enum ks_format)format;
}

int ks_verdict_print(const struct ks_command *command, const json_t *comparison,
                     struct ks_error *err)
{
    struct ks_buf out = KS_REPORT_BUFFER;
    ks_report_comparison(&out, ks_report_options_of(ks_verdict_format(command), command->options),
                         comparison);
    return ks_print(&out, err);
}

enum ks_exit ks_verdict_exit(const struct ks_command *command, const json_t *comparison)
{
    const json_t *summary = json_object_get(comparison, "summary");
    const json_t *findings = json_object_get(comparison, "findings");
    const char *verdict = ks_json_text(summary, "verdict");
    bool mixed = json_is_true(json_object_get(summary, "mixed"));
    char name[KS_ITEM_SIZE];
    for (const char *list = ks_json_text(command->options, "fail_on");
         ks_settings_next_item(&list, name);)
        if (ks_text_is(name, verdict) || (mixed && ks_text_is(name, "slower")))
            return KS_EXIT_VERDICT;
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const char *code = ks_json_text(json_array_get(findings, i), "code");
        if (ks_text_is(code, "incomplete") || ks_text_is(code, "not_comparable"))
            return KS_EXIT_FAILED;
    }
    return ks_text_is(verdict, "incomparable") ? KS_EXIT_FAILED : KS_EXIT_OK;
}
