/* Each edit meets a fault at its first step, then at its second, and so on until it meets none. */
#include "storage/boards.h"
#include "storage/db.h"
#include "storage/runs.h"
#include "tests/unit/support.h"

#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char *const tables[] = {"boards", "board_items", "runs", "run_keys"};
static char folder[32];
static struct ks_store *store;
static json_t *object;

enum fault { ROW_CHANGE, ALLOCATION, FAULTS };
static int steps_left[FAULTS]; /* until the one that fails, or 0 */
static sqlite3_mem_methods real_memory;

static bool strikes(enum fault fault)
{
    return steps_left[fault] && !--steps_left[fault];
}

static void *allocate(int size)
{
    return strikes(ALLOCATION) ? NULL : real_memory.xMalloc(size);
}

static void on_row_change(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)count, (void)values;
    if (strikes(ROW_CHANGE))
        sqlite3_result_error(context, "injected", -1);
}

static int add_function(sqlite3 *db, char **message, const void *api)
{
    (void)message, (void)api;
    return sqlite3_create_function(db, "fault", 0, SQLITE_UTF8, NULL, on_row_change, NULL, NULL);
}

static int add_triggers(struct ks_db *db, void *unused, struct ks_error *failure)
{
    static const char *const changes[] = {"INSERT", "UPDATE", "DELETE"};
    (void)unused;
    for (size_t i = 0; i < KS_COUNT(tables) * KS_COUNT(changes); i++) {
        char sql[128];
        snprintf(sql, sizeof sql,
                 "CREATE TEMP TRIGGER t%zu AFTER %s ON %s BEGIN SELECT fault(); END", i,
                 changes[i % KS_COUNT(changes)], tables[i / KS_COUNT(changes)]);
        if (ks_db_script(db, sql, failure))
            return -1;
    }
    return 0;
}

static int add_board(void)
{
    int64_t id;
    return ks_boards_add(&id, store, "second", &err);
}

static int rename_board(void)
{
    return ks_boards_rename(store, 1, "renamed", &err);
}

static int delete_board(void)
{
    return ks_boards_delete(store, 1, &err);
}

static int save(const char *name)
{
    int64_t id;
    const struct ks_item_edit item = {name, "table", object, .view = object};
    return ks_board_items_add(&id, store, 1, KS_NULL, &item, &err);
}

static int add_item(void)
{
    return save("c");
}

static int edit_item(void)
{
    const struct ks_item_edit edit = {"moved", "comparison", object, object, true, .before = 1};
    return ks_board_items_edit(store, 2, &edit, &err);
}

static int remove_item(void)
{
    return ks_board_items_remove(store, 1, &err);
}

static int label_run(void)
{
    json_auto_t *labels = NULL, *changes = parse("{'gone':null,'step':2,'fresh':'x'}");
    return ks_runs_label(&labels, store, 1, changes, &err);
}

static void open_store(void)
{
    int64_t id;
    bool known;
    struct ks_run run = make_run(1, "{'m':8}", "p", NULL, 0);
    json_decref(run.head.labels);
    run.head.labels = parse("{'gone':1,'step':1}");
    snprintf(folder, sizeof folder, "/tmp/kernscope-test-XXXXXX");
    assert_non_null(mkdtemp(folder));
    assert_ok(ks_store_open(&store, folder, NULL, &err) ||
              ks_runs_import(store, &run, &known, 1, &err) ||
              ks_boards_add(&id, store, "first", &err) || save("a") || save("b") ||
              ks_store_write(store, add_triggers, NULL, &err));
    ks_run_clear(&run);
}

static void remove_store(void)
{
    char path[64];
    ks_store_close(store);
    snprintf(path, sizeof path, "%s/kernscope.db", folder);
    assert_int_equal(unlink(path) || rmdir(folder), 0);
}

static int add_row(const struct ks_value *row, void *out, struct ks_error *failure)
{
    ks_buf_printf(out, "%s\n", row->text);
    return ks_buf_check(out, "the rows", failure);
}

/* Without dates, which differ from store to store. */
static int read_rows(struct ks_db *db, void *out, struct ks_error *failure)
{
    return ks_db_each(
        db,
        "SELECT json_array(id, name, item_count) FROM boards"
        " UNION ALL SELECT json_array(id, board, position, name, kind) FROM board_items"
        " UNION ALL SELECT labels FROM runs"
        " UNION ALL SELECT json_array(key, text, run, number) FROM run_keys",
        KS_NO_ARGS, add_row, out, failure);
}

static struct ks_buf stored_rows(void)
{
    struct ks_buf rows = KS_BUF(1 << 16);
    assert_ok(ks_store_read(store, read_rows, &rows, &err));
    return rows;
}

static void assert_whole_or_nothing(int (*edit)(void), enum fault fault)
{
    open_store();
    struct ks_buf before = stored_rows();
    assert_ok(edit());
    struct ks_buf after = stored_rows();
    assert_string_not_equal(before.data, after.data);
    remove_store();

    open_store();
    int failures = 0;
    for (bool failed = true; failed; failures += failed) {
        steps_left[fault] = failures + 1;
        failed = edit();
        assert_true(!failed || !steps_left[fault]);
        steps_left[fault] = 0;
        struct ks_buf now = stored_rows();
        assert_string_equal(now.data, failed ? before.data : after.data);
        ks_buf_free(&now);
    }
    assert_true(failures > 0);
    remove_store();
    ks_buf_free(&before);
    ks_buf_free(&after);
}

TEST(an_edit_of_a_board_or_of_labels_is_stored_whole_or_not_at_all)
{
    int (*const edits[])(void) = {add_board, rename_board, delete_board, add_item,
                                  edit_item, remove_item,  label_run};
    object = parse("{'rows':'m'}");
    for (size_t i = 0; i < KS_COUNT(edits); i++)
        for (enum fault fault = 0; fault < FAULTS; fault++)
            assert_whole_or_nothing(edits[i], fault);
    json_decref(object);
}

int main(void)
{
    sqlite3_config(SQLITE_CONFIG_GETMALLOC, &real_memory);
    sqlite3_mem_methods failing = real_memory;
    failing.xMalloc = allocate;
    if (sqlite3_config(SQLITE_CONFIG_MALLOC, &failing) ||
        sqlite3_config(SQLITE_CONFIG_LOOKASIDE, 0, 0) ||
        sqlite3_auto_extension((void (*)(void))add_function))
        return 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_edit_of_a_board_or_of_labels_is_stored_whole_or_not_at_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
