#include "core/text.h"
#include "storage/claim.h"
#include "storage/jobs.h"
#include "storage/nodes.h"
#include "storage/runs.h"
#include "storage/schema.h"
#include "tests/unit/stores.h"

#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const struct ks_device cpu = {
    .name = "cpu", .uuid = "CPU-1", .model = "any", .kind = KS_DEVICE_CPU};
static struct test_store place;
static struct ks_store *store;
static struct ks_jobspec spec;
static struct ks_member node;
static int64_t device_id;

static int set_up(__attribute__((unused)) void **state)
{
    json_auto_t *request = parse("{'workload':'gemm','compare':[{},{}]}");
    node = (struct ks_member){.host = "host", .heartbeat_ns = 3600 * KS_S};
    return open_test_store(&store, &place) || ks_nodes_join(store, &node, &err) ||
           ks_queue_add_device(&device_id, store, node.id, &cpu, &err) ||
           ks_jobspec_parse(&spec, request, &err);
}

static int tear_down(__attribute__((unused)) void **state)
{
    ks_jobspec_clear(&spec);
    return remove_test_store(store, &place);
}

static struct ks_lease claim_new_job(void)
{
    struct ks_submission submission = {&spec, "cpu", .owner = KS_NULL, .max_queued = 9};
    struct ks_lease lease = {.length_ns = KS_S};
    assert_ok(ks_jobs_submit(store, &submission, &err) ||
              ks_queue_claim(&lease, store, &cpu, device_id, &err));
    assert_int_equal(lease.job, submission.id);
    return lease;
}

/* Two arms, the second with that id as its UUID's number. */
static int commit_point(struct ks_lease *lease, int64_t second_id)
{
    struct ks_run runs[] = {make_run(1, "{}", "p", NULL, 0),
                            make_run(second_id, "{}", "p", NULL, 0)};
    runs[0].head.job = runs[1].head.job = lease->job;
    int status =
        ks_queue_update(store, &(struct ks_update){lease, .runs = runs, .run_count = 2}, &err);
    ks_run_clear(&runs[0]);
    ks_run_clear(&runs[1]);
    return status;
}

static void assert_stored(int64_t id, size_t runs, int64_t points)
{
    struct ks_job job;
    struct ks_job_runs found = {0};
    ks_record_init(&ks_job_schema, &job);
    assert_ok(ks_jobs_get(&job, &found, store, id, &err));
    assert_int_equal(found.ids.count, runs);
    assert_int_equal(job.points_done, points);
    ks_record_clear(&ks_job_schema, &job);
    ks_ints_free(&found.ids);
}

TEST(the_arms_of_a_point_commit_together)
{
    struct ks_lease lease = claim_new_job();
    assert_fails(commit_point(&lease, 1), KS_E_FAILED, *place.url ? "unique" : "UNIQUE");
    assert_stored(lease.job, 0, 0);
    assert_ok(commit_point(&lease, 2));
    assert_stored(lease.job, 2, 1);
}

TEST(an_earlier_attempt_or_a_cancelled_job_cannot_write)
{
    struct ks_lease stale = claim_new_job(), fresh = {.length_ns = KS_S};
    node.host = *place.url ? node.host : "renamed"; /* a fleet would take that for a copy */
    assert_ok(ks_nodes_join(store, &node, &err) ||
              ks_queue_claim(&fresh, store, &cpu, device_id, &err));
    assert_true(fresh.job == stale.job && fresh.attempt == stale.attempt + 1);
    assert_fails(commit_point(&stale, 2), KS_E_CONFLICT, "no longer");
    assert_ok(ks_jobs_cancel(store, fresh.job, &err));
    assert_fails(commit_point(&fresh, 2), KS_E_CONFLICT, "no longer");
    assert_stored(fresh.job, 0, 0);
}

/* Gives every field a value of its own, so that a swapped or dropped column shows. */
static void fill(const struct ks_schema *schema, void *record)
{
    for (size_t i = 0; i < schema->field_count; i++) {
        const struct ks_field *field = &schema->fields[i];
        void *slot = ks_field_at(field, record);
        if (field->type == KS_F_INT || field->type == KS_F_DATE)
            *(int64_t *)slot = (INT64_C(1) << 60) + (int64_t)i;
        else if (field->type == KS_F_FLAG || field->type == KS_F_ENUM)
            *(int64_t *)slot = (int64_t)i % 2;
        else if (field->type == KS_F_REAL)
            *(double *)slot = 1 / (double)i;
        else if (field->type == KS_F_OBJECT)
            *(json_t **)slot = json_pack("{ss}", field->name, "it's \"text\"");
        else
            assert_ok(field->type == KS_F_INTS ? ks_ints_push(slot, (int64_t)i, &err)
                                               : ks_text_set(slot, field->name, &err));
    }
}

static json_t *whole(const struct ks_run *run)
{
    return json_pack("[oooo]", ks_record_to_json(&ks_run_schema, &run->head),
                     ks_list_to_json(&run->rounds), ks_list_to_json(&run->kernels),
                     ks_list_to_json(&run->tactics));
}

TEST(every_field_of_a_run_comes_back)
{
    struct ks_lease lease = claim_new_job();
    struct ks_run run, loaded;
    ks_run_init(&run);
    ks_run_init(&loaded);
    fill(&ks_run_schema, &run.head);
    run.head.job = lease.job;
    struct ks_list *lists[] = {&run.rounds, &run.kernels, &run.kernels, &run.tactics};
    for (size_t i = 0; i < KS_COUNT(lists); i++)
        fill(lists[i]->schema, ks_list_add(lists[i], &err));
    assert_non_null(ks_list_add(&run.rounds, &err)); /* all null */
    assert_ok(
        ks_queue_update(store, &(struct ks_update){&lease, .runs = &run, .run_count = 1}, &err) ||
        ks_runs_get(&loaded, store, run.head.id,
                    KS_WITH(KS_PART_ROUNDS) | KS_WITH(KS_PART_KERNELS) | KS_WITH(KS_PART_TACTICS),
                    &err));
    json_auto_t *before = whole(&run), *after = whole(&loaded);
    assert_true(json_equal(before, after));
    ks_run_clear(&run);
    ks_run_clear(&loaded);
}

enum { THREADS = 8, WRITES = 20 };

static int write_token(struct ks_db *db, void *refuse, struct ks_error *failure)
{
    if (ks_db_run(
            db, "INSERT INTO tokens (name, scopes, hash, created_at) VALUES ('', '', random(), 0)",
            KS_NO_ARGS, failure))
        return -1;
    return *(bool *)refuse ? ks_fail(failure, KS_E_INVALID, "refused") : 0;
}

static void *write_many(void *surprises)
{
    for (int i = 0; i < WRITES; i++) {
        struct ks_error failure;
        bool refuse = i % 2;
        *(int *)surprises += (ks_store_write(store, write_token, &refuse, &failure) != 0) != refuse;
    }
    return NULL;
}

static int count_tokens(struct ks_db *db, void *count, struct ks_error *failure)
{
    return ks_db_int(count, db, "SELECT count(*) FROM tokens", KS_NO_ARGS, failure);
}

TEST(a_refused_write_does_not_spoil_those_committed_with_it)
{
    pthread_t threads[THREADS];
    int surprises[THREADS] = {0};
    int64_t count;
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, write_many, &surprises[i]), 0);
    for (int i = 0; i < THREADS; i++)
        assert_true(pthread_join(threads[i], NULL) == 0 && surprises[i] == 0);
    assert_ok(ks_store_read(store, count_tokens, &count, &err));
    assert_int_equal(count, THREADS * WRITES / 2);
}

static int ignore_a_failure(struct ks_db *db, void *unused, struct ks_error *failure)
{
    (void)unused;
    return write_token(db, &(bool){false}, failure) ||
           !ks_db_run(db, "nonsense", KS_NO_ARGS, failure);
}

/* PostgreSQL cannot commit after a failed statement, and SQLite can. */
TEST(a_write_succeeds_only_if_it_was_stored)
{
    int64_t count;
    bool stored = !ks_store_write(store, ignore_a_failure, NULL, &err);
    assert_ok(ks_store_read(store, count_tokens, &count, &err));
    assert_int_equal(count, stored);
}

TEST(text_that_is_not_utf8_comes_back_mended_and_infinity_as_it_is)
{
    struct ks_run run = make_run(1, "{}", "p", NULL, 0), loaded;
    struct ks_kernel *kernel = ks_list_add(&run.kernels, &err);
    bool known;
    ks_run_init(&loaded);
    kernel->name = strdup("cut \xC3");
    run.head.host = strdup("\xFF host");
    run.head.throughput = INFINITY;
    assert_ok(ks_runs_import(store, &run, &known, 1, &err) ||
              ks_runs_get(&loaded, store, run.head.id, KS_WITH(KS_PART_KERNELS), &err));
    assert_string_equal(loaded.head.host, "? host");
    assert_string_equal(((struct ks_kernel *)loaded.kernels.items)->name, "cut ?");
    assert_true(isinf(loaded.head.throughput) && isnan(loaded.head.tflops));
    ks_run_clear(&run);
    ks_run_clear(&loaded);
}

TEST(migrations_run_once_in_order_and_all_or_nothing)
{
    const char *steps[] = {"CREATE TABLE t (a INTEGER); INSERT INTO t VALUES (1)", NULL, NULL,
                           NULL};
    struct ks_db *db;
    int64_t value;
    struct ks_link link = {.url = place.url};
    if (*place.url)
        assert_ok(ks_db_connect(&db, &link, false, &err) ||
                  ks_db_script(db, "CREATE SCHEMA empty; SET search_path = empty", &err));
    else
        assert_ok(ks_db_open(&db, ":memory:", true, &err));
    assert_ok(ks_migrate(db, steps, &err));
    steps[1] = "UPDATE t SET a = a * 10";
    steps[2] = "nonsense";
    assert_fails(ks_migrate(db, steps, &err), KS_E_FAILED, "format version 3");
    steps[2] = "UPDATE t SET a = a + 2";
    for (int time = 0; time < 2; time++)
        assert_ok(ks_migrate(db, steps, &err));
    assert_ok(ks_db_int(&value, db, "SELECT a FROM t", KS_NO_ARGS, &err));
    assert_int_equal(value, 12);
    steps[2] = NULL;
    assert_fails(ks_migrate(db, steps, &err), KS_E_CONFLICT, "version 3, which is newer");
    ks_db_close(db);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(the_arms_of_a_point_commit_together, set_up, tear_down),
        cmocka_unit_test_setup_teardown(an_earlier_attempt_or_a_cancelled_job_cannot_write, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(every_field_of_a_run_comes_back, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_refused_write_does_not_spoil_those_committed_with_it,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_write_succeeds_only_if_it_was_stored, set_up, tear_down),
        cmocka_unit_test_setup_teardown(
            text_that_is_not_utf8_comes_back_mended_and_infinity_as_it_is, set_up, tear_down),
        cmocka_unit_test_setup_teardown(migrations_run_once_in_order_and_all_or_nothing, set_up,
                                        tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
