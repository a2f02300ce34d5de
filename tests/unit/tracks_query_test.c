#include "daemon/tracks.h"
#include "storage/runs.h"
#include "tests/unit/stores.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { BLOCKS = 4, CLIENTS = 5, AT_ONCE = 3 };

static struct test_store place;
static struct ks_store *store;
static sem_t arrived, released;

static int set_up(__attribute__((unused)) void **state)
{
    struct ks_run run = make_run(1, "{}", "p", NULL, 0);
    bool known, failed = open_test_store(&store, &place);
    for (int64_t ns = 0; !failed && ns < BLOCKS; ns++)
        failed = ks_events_pack(
            &run.timeline, &(struct ks_event){.name = "k", .start_ns = ns, .end_ns = ns}, 1, &err);
    failed = failed || ks_runs_import(store, &run, &known, 1, &err);
    ks_run_clear(&run);
    return failed;
}

static int tear_down(__attribute__((unused)) void **state)
{
    return remove_test_store(store, &place);
}

static int query(bool (*abandoned)(void *), void *context, struct ks_error *why)
{
    struct ks_buf text = KS_BUF(1 << 20);
    int status =
        ks_query_tracks(&text, store, 1, &(struct ks_tracks_query){0, INT64_MAX, .width = 1},
                        abandoned, context, why);
    ks_buf_free(&text);
    return status;
}

static bool runs_out(void *patience)
{
    return --*(int *)patience < 0;
}

TEST(the_work_stops_at_the_next_block_once_nobody_waits)
{
    int patience = BLOCKS;
    assert_ok(query(runs_out, &patience, &err));
    patience = 1;
    assert_fails(query(runs_out, &patience, &err), KS_E_INVALID, "stopped waiting");
    assert_int_equal(patience, -1);
}

static bool leaves_when_released(void *unused)
{
    (void)unused;
    sem_post(&arrived);
    sem_wait(&released);
    return true;
}

static void *be_a_client(void *unused)
{
    struct ks_error gone;
    (void)query(leaves_when_released, NULL, &gone);
    return unused;
}

static bool one_arrives(time_t within_s)
{
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec += within_s;
    return !sem_timedwait(&arrived, &until);
}

TEST(three_work_at_once_and_the_rest_follow)
{
    pthread_t clients[CLIENTS];
    sem_init(&arrived, 0, 0);
    sem_init(&released, 0, 0);
    for (int i = 0; i < CLIENTS; i++)
        assert_int_equal(pthread_create(&clients[i], NULL, be_a_client, NULL), 0);
    for (int i = 0; i < AT_ONCE; i++)
        assert_true(one_arrives(60));
    assert_false(one_arrives(1));
    for (int i = 0; i < CLIENTS; i++)
        sem_post(&released);
    for (int i = AT_ONCE; i < CLIENTS; i++)
        assert_true(one_arrives(60));
    for (int i = 0; i < CLIENTS; i++)
        pthread_join(clients[i], NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_work_stops_at_the_next_block_once_nobody_waits),
        cmocka_unit_test(three_work_at_once_and_the_rest_follow),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
