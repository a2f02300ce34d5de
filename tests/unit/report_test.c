/* What the daemon of today does not send, or not on demand. */
#include "analysis/report/comparison.h"
#include "core/text.h"
#include "support.h"

#include <string.h>

static const char pair_text[] =
    "{'base':1,'test':2,'key':{'m':8},'arm':1,'metric':'latency','evidence':'paired',"
    "'verdict':'slower','threshold':1,'speedup':{'value':0.5,'low':0.4,'high':0.6},'base_ns':1000,"
    "'test_ns':2000,'delta_ns':1000,'differences':{'p':{'base':'a','test':'b'}},"
    "'accounting':[{'cause':'idle','delta_ns':900},{'cause':'unexplained','delta_ns':100}],"
    "'rows':[{'id':0,'name':'k','match':'call','shape':'[[2,3]]','base_names':['k'],'base_ns':5,"
    "'test_ns':9,'delta_ns':4,'speedup':{'value':0.5,'low':0.4,'high':0.6},'cause':'fusion'},"
    "{'name':'k','test_names':['j'],'test_ns':1}],'rows_per':{'base':'capture'},'row_count':3,"
    "'sides':{'base':{'status':'ok','device':'d','params':{'m':8},'tactic':'t','rounds':5,'gbps':1,"
    "'kernels':[{'name':'k','tensor_core':true}]},'test':{'device':'d','params':{'m':8}}},"
    "'findings':[{'code':'c','kind':'cause','message':'M.','next':'N.','explains_ns':9}]}";
static const char whole_text[] =
    "{'on':['m'],'findings':[{'code':'reversal','message':'R.','next':'N.'}],"
    "'summary':{'verdict':'slower','geomean_speedup':0.5,'counts':{'slower':2},"
    "'arms':[{'arm':1,'params':{'p':'b'},'verdict':'same'},{'arm':2}]},"
    "'rules':[{'arm':1,'text':'m > 4','c':'m > 4 && n','accuracy':1,'decided':2,'lost_ns':1,"
    "'lost_percent':1,'cannot_run':1,'always_base':{'lost_percent':2},'note':'Here.'}],'pairs':[]}";

static json_t *comparison_of(size_t pairs)
{
    json_t *whole = parse(whole_text);
    for (size_t i = 0; i < pairs; i++) {
        json_t *pair = parse(pair_text);
        json_object_set_new(json_object_get(pair, "key"), "m", json_integer((json_int_t)i));
        json_array_append_new(json_object_get(whole, "pairs"), pair);
    }
    return whole;
}

static struct ks_buf render(const json_t *whole, struct ks_report_options options)
{
    struct ks_buf out = KS_REPORT_BUFFER;
    ks_report_comparison(&out, options, whole);
    assert_ok(ks_buf_check(&out, "the report", &err));
    assert_true(ks_text_is_utf8(out.data));
    return out;
}

static void render_every_way(const json_t *whole)
{
    static const struct ks_report_options ways[] = {
        {.format = KS_FORMAT_TEXT},
        {KS_FORMAT_TEXT, .rows = 1, .group = KS_GROUP_LAYER},
        {.format = KS_FORMAT_MARKDOWN},
        {KS_FORMAT_CSV, .part = KS_REPORT_PAIRS},
        {KS_FORMAT_CSV, .part = KS_REPORT_ROWS},
        {KS_FORMAT_CSV, .part = KS_REPORT_FINDINGS}};
    for (size_t i = 0; i < KS_COUNT(ways); i++) {
        struct ks_buf out = render(whole, ways[i]);
        assert_contains(out.data, ways[i].format == KS_FORMAT_CSV ? "arm,base,test" : "Verdict");
        assert_null(strstr(out.data, "nan"));
        assert_null(strstr(out.data, "(null)"));
        ks_buf_free(&out);
    }
}

static void spoil_each_member(const json_t *whole, json_t *part)
{
    json_auto_t *members = json_is_object(part) ? json_copy(part) : NULL;
    json_auto_t *spoilers = parse("[null,0,-1,'',[null],{}]");
    const char *key;
    json_t *value;
    for (size_t i = 0; i < json_array_size(part); i++)
        spoil_each_member(whole, json_array_get(part, i));
    json_object_foreach (members, key, value) {
        spoil_each_member(whole, value);
        json_object_del(part, key);
        render_every_way(whole);
        for (size_t i = 0; i < json_array_size(spoilers); i++) {
            json_object_set(part, key, json_array_get(spoilers, i));
            render_every_way(whole);
        }
        json_object_set(part, key, value);
    }
}

TEST(any_member_may_be_missing_or_of_another_type)
{
    for (size_t pairs = 0; pairs <= 2; pairs++) {
        json_auto_t *whole = comparison_of(pairs);
        spoil_each_member(whole, whole);
    }
}

static size_t count_of(const char *text, const char *part)
{
    size_t count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

TEST(a_full_screen_keeps_the_blocker_and_counts_the_rest)
{
    static const char *const kinds[] = {"blocker", "cause", "cause", "cause",  "cause",  "limit",
                                        "limit",   "limit", "limit", "caveat", "caveat", "caveat"};
    json_auto_t *whole = comparison_of(1);
    json_t *findings = json_array();
    json_object_del(whole, "findings");
    json_object_set_new(json_array_get(json_object_get(whole, "pairs"), 0), "findings", findings);
    for (size_t i = 0; i < KS_COUNT(kinds); i++)
        json_array_append_new(findings,
                              json_pack("{so ss so ss}", "code", json_sprintf("code_%zu", i),
                                        "kind", kinds[i], "message",
                                        json_sprintf("Message %zu: %0200d", i, 0), "next", "Try."));
    struct ks_buf out = render(whole, (struct ks_report_options){.format = KS_FORMAT_TEXT});
    assert_in_range(count_of(out.data, "\n"), 36, 40);
    assert_contains(out.data, "Do not rely on it");
    assert_contains(out.data, "BLOCKER Message 0:");
    assert_contains(out.data, "cause   Message 1:");
    assert_contains(out.data, "caveat  Message 9:");
    assert_contains(out.data, "code 6, code 7, code 8)");
    assert_int_equal(count_of(out.data, "Message ") + count_of(out.data, "code "), KS_COUNT(kinds));
    ks_buf_free(&out);

    out = render(whole, (struct ks_report_options){KS_FORMAT_TEXT, .rows = 5});
    assert_int_equal(count_of(out.data, "Next: Try."), KS_COUNT(kinds));
    ks_buf_free(&out);
}

TEST(markdown_fits_a_comment_whatever_it_holds)
{
    json_auto_t *whole = comparison_of(60);
    char noisy[2001] = "";
    for (size_t i = 0; i + 1 < sizeof noisy; i++)
        noisy[i] = "@a"[i % 2];
    for (size_t i = 0; i < 60 * 60; i++) {
        json_auto_t *key = json_sprintf("%zu%.200s", i % 60, noisy);
        json_t *pair = json_array_get(json_object_get(whole, "pairs"), i / 60);
        json_object_set_new(json_object_get(pair, "key"), json_string_value(key),
                            json_sprintf("%zu%.200s", i, noisy));
        json_array_append_new(
            json_object_get(pair, "findings"),
            json_pack("{sO ss ss}", "code", key, "message", noisy, "next", noisy));
    }
    struct ks_buf out = render(whole, (struct ks_report_options){.format = KS_FORMAT_MARKDOWN});
    assert_in_range(out.size, 1000, 65536);
    assert_int_equal(count_of(out.data, "<details>"), count_of(out.data, "</details>"));
    assert_contains(out.data, "format=csv lists all");
    ks_buf_free(&out);
}

TEST(a_long_predicate_breaks_only_between_its_terms)
{
    json_auto_t *whole = comparison_of(2);
    json_object_set_new(json_array_get(json_object_get(whole, "rules"), 0), "c",
                        json_string("channels >= 256 && kernel <= 3 && batch >= 64 && "
                                    "!strcmp(model, \"one \\\" && two\") || stride == 2"));
    struct ks_buf out = render(whole, (struct ks_report_options){.format = KS_FORMAT_TEXT});
    assert_contains(
        out.data,
        "batch >= 64 &&\n            !strcmp(model, \"one \\\" && two\") || stride == 2;\n");
    ks_buf_free(&out);
}

TEST(only_the_rows_that_are_shown_are_asked_for)
{
    assert_in_range(ks_report_rows_needed((struct ks_report_options){.format = KS_FORMAT_TEXT}), 5,
                    20);
    assert_int_equal(
        ks_report_rows_needed((struct ks_report_options){KS_FORMAT_MARKDOWN, .rows = 7}), 7);
    assert_int_equal(ks_report_rows_needed((struct ks_report_options){.format = KS_FORMAT_CSV}), 1);
    assert_int_equal(
        ks_report_rows_needed((struct ks_report_options){KS_FORMAT_CSV, .part = KS_REPORT_ROWS}),
        0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_member_may_be_missing_or_of_another_type),
        cmocka_unit_test(a_full_screen_keeps_the_blocker_and_counts_the_rest),
        cmocka_unit_test(markdown_fits_a_comment_whatever_it_holds),
        cmocka_unit_test(a_long_predicate_breaks_only_between_its_terms),
        cmocka_unit_test(only_the_rows_that_are_shown_are_asked_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
