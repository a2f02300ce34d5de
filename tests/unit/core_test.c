#include "core/clock.h"
#include "core/frame.h"
#include "core/gemm.h"
#include "core/jobspec.h"
#include "core/selector.h"
#include "core/text.h"
#include "tests/unit/support.h"

#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

TEST(a_buffer_stops_at_its_limit_and_remembers)
{
    struct ks_buf buf = KS_BUF(4);
    ks_buf_printf(&buf, "%d", 1234);
    assert_ok(ks_buf_check(&buf, "it", &err));
    ks_buf_puts(&buf, "5");
    assert_fails(ks_buf_check(&buf, "it", &err), KS_E_TOO_LARGE, "limit of 4");
    assert_string_equal(buf.data, "1234");
    ks_buf_free(&buf);
}

TEST(numbers_and_utf8_are_strict)
{
    int64_t integer;
    double real;
    const char *bad[] = {"", " 1", "1 ", "0x10", "nan", "1e999", "1,5", "-"};
    for (size_t i = 0; i < KS_COUNT(bad); i++)
        assert_false(ks_text_int(bad[i], &integer) || ks_text_real(bad[i], &real));
    assert_false(ks_text_int("9223372036854775808", &integer));
    char text[] = "\303\251\300\200\355\240\200\360\237\230\200\342\202";
    ks_text_make_utf8(text);
    assert_string_equal(text, "\303\251?????\360\237\230\200??");
}

TEST(dates_take_offsets_and_refuse_days_that_do_not_exist)
{
    int64_t ns;
    char text[KS_DATE_SIZE];
    assert_true(ks_date_parse("2024-02-29T23:30:00.25-01:30", &ns));
    ks_date_format(text, ns);
    assert_string_equal(text, "2024-03-01T01:00:00.250000Z");
    assert_true(ks_date_parse("1970-01-02", &ns) && ns == 86400 * KS_S);
    const char *bad[] = {"2023-02-29", "01/02/2024", "2024-01-01T12", "9999-01-01", "2024-01-01x"};
    for (size_t i = 0; i < KS_COUNT(bad); i++)
        assert_false(ks_date_parse(bad[i], &ns));
}

TEST(selectors_split_at_unescaped_commas)
{
    struct ks_selector selector;
    assert_ok(ks_selector_parse(&selector, "a=x\\,y=z, b\\=c=,since=1970-01-02", "where", &err));
    assert_int_equal(selector.term_count, 2);
    assert_string_equal(selector.terms[0].value, "x,y=z");
    assert_string_equal(selector.terms[1].key, "b=c");
    assert_string_equal(selector.terms[1].value, "");
    assert_int_equal(selector.since_ns, 86400 * KS_S);
    assert_fails(ks_selector_parse(&selector, "m=1,2", "where", &err), KS_E_INVALID,
                 "\"2\" is not key=value");
    assert_fails(ks_selector_parse(&selector, "m=1,m=2", "where", &err), KS_E_INVALID, "twice");
}

TEST(a_job_expands_in_order_and_parses_back_to_itself)
{
    json_auto_t *request =
        parse("{'workload':'gemm','params':{'k':64.0},'sweep':{'n':[1,2],'m':[3,4,5]},"
              "'compare':[{},{'precision':'int8'}],'max_rounds':3}");
    struct ks_jobspec spec, again;
    assert_ok(ks_jobspec_parse(&spec, request, &err));
    assert_int_equal(ks_jobspec_pair_count(&spec), 6);
    assert_int_equal(spec.min_rounds, 3);
    assert_json(ks_jobspec_params(&spec, 4, 1),
                "{'m':4,'n':2,'k':64,'batch':1,'precision':'int8',"
                "'sparsity':'dense','tactic':'fastest','cache':'cold'}");
    assert_ok(ks_jobspec_parse(&again, spec.json, &err));
    assert_true(json_equal(spec.json, again.json));
    ks_jobspec_clear(&spec);
    ks_jobspec_clear(&again);
    for (const struct ks_param *field = ks_job_fields + 1; field->name; field++)
        assert_int_equal(field >= ks_job_scalars,
                         field->type < KS_P_OBJECT || ks_text_is(field->name, "devices"));
}

TEST(gemm_counts_its_work)
{
    json_auto_t *params =
        parse("{'m':32,'n':16,'k':64,'batch':3,'precision':'fp16','sparsity':'2:4'}");
    struct ks_work work = ks_gemm_workload.work(params);
    assert_near(work.flops, 3 * 65536, 0);
    assert_near(work.bytes, 3 * (2048 + 256 + 2048 + 1024), 0);
    assert_near(work.items, 3, 0);
}

TEST(a_record_survives_json_with_its_nulls)
{
    struct ks_run run = make_run(7, "{'m':1}", "p", (double[]){500}, 1), copy;
    run.head.measured_at = 5 * KS_US;
    json_auto_t *json = ks_record_to_json(&ks_run_schema, &run.head);
    assert_true(json_is_null(json_object_get(json, "tflops")) &&
                json_is_null(json_object_get(json, "launches")));
    ks_run_init(&copy);
    assert_ok(ks_record_from_json(&ks_run_schema, &copy.head, json, &err));
    assert_int_equal(copy.head.latency_ns.median, 500);
    json_auto_t *again = ks_record_to_json(&ks_run_schema, &copy.head),
                *wrong = parse("{'status':'fine'}");
    assert_true(json_equal(json, again));
    assert_fails(ks_record_from_json(&ks_run_schema, &copy.head, wrong, &err), KS_E_INVALID,
                 "status");
    ks_run_clear(&run);
    ks_run_clear(&copy);
}

static int receive(json_t **out, const void *bytes, size_t size)
{
    int pair[2], status = 0;
    struct ks_buf partial = KS_FRAME_BUFFER;
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);
    *out = NULL;
    for (size_t i = 0; !status && !*out; i++) { /* a byte at a time */
        if (i < size)
            assert_int_equal(write(pair[0], (const char *)bytes + i, 1), 1);
        else
            shutdown(pair[0], SHUT_WR);
        status = ks_frame_receive(out, &partial, pair[1], &err);
    }
    ks_buf_free(&partial);
    close(pair[0]);
    close(pair[1]);
    return status;
}

TEST(frames_are_versioned_capped_and_whole)
{
    json_t *message;
    assert_ok(receive(&message, "KS\2\0\3\0\0\0[1]", 11));
    assert_json(message, "[1]");
    assert_fails(receive(&message, "KS\1\0\3\0\0\0[1]", 11), KS_E_FAILED, "different protocols");
    assert_fails(receive(&message, "KS\2\0\1\0\0\1", 8), KS_E_FAILED, "limit");
    assert_fails(receive(&message, "KS\2\0\3\0\0\0[1", 10), KS_E_NOT_FOUND, "closed");
    assert_ok(receive(&message, "KS\2\0\5\0\0\0{}\0\0\xFF", 13));
    assert_int_equal(json_string_length(json_object_get(message, KS_FRAME_BYTES)), 2);
    json_decref(message);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_buffer_stops_at_its_limit_and_remembers),
        cmocka_unit_test(numbers_and_utf8_are_strict),
        cmocka_unit_test(dates_take_offsets_and_refuse_days_that_do_not_exist),
        cmocka_unit_test(selectors_split_at_unescaped_commas),
        cmocka_unit_test(a_job_expands_in_order_and_parses_back_to_itself),
        cmocka_unit_test(gemm_counts_its_work),
        cmocka_unit_test(a_record_survives_json_with_its_nulls),
        cmocka_unit_test(frames_are_versioned_capped_and_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
