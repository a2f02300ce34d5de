#include "storage/boards.h"

#include "core/clock.h"
#include "storage/rows.h"

enum { MAX_OBJECT_BYTES = 1 << 20 }; /* a request's body is no larger */

struct change {
    int64_t board, item, owner;
    struct ks_item_edit edit;
    const char *query, *view; /* the edit's, as text */
};

static int missing(const char *what, int64_t id, struct ks_error *err)
{
    return ks_fail(err, KS_E_NOT_FOUND, "there is no %s %lld", what, (long long)id);
}

int ks_boards_list(struct ks_list *out, struct ks_store *store, int64_t after, int64_t limit,
                   struct ks_error *err)
{
    return ks_store_select(out, store, "boards WHERE id > ?1 ORDER BY id LIMIT ?2",
                           &KS_ARGS(ks_int(after), ks_int(limit)), err);
}

static int get_board(struct ks_db *db, void *context, struct ks_error *err)
{
    struct ks_board_contents *out = context;
    int64_t id = out->board.id;
    struct ks_args args = KS_ARGS(ks_int(id));
    if (ks_rows_get(&out->board, &ks_board_schema, db, "boards WHERE id = ?1", args, err))
        return err->code == KS_E_NOT_FOUND ? missing("board", id, err) : -1;
    if (ks_rows_select(&out->items, db, "board_items WHERE board = ?1 ORDER BY position", args,
                       err))
        return -1;
    return ks_db_int(&out->last_run, db, "SELECT max(id) FROM runs", KS_NO_ARGS, err);
}

int ks_boards_get(struct ks_board_contents *out, struct ks_store *store, int64_t id,
                  struct ks_error *err)
{
    *out = (struct ks_board_contents){.board.id = id, .items = KS_LIST(ks_board_item_schema)};
    return ks_store_read(store, get_board, out, err);
}

void ks_board_contents_clear(struct ks_board_contents *contents)
{
    ks_record_clear(&ks_board_schema, &contents->board);
    ks_list_free(&contents->items);
}

/* Every change of a board starts here, which also locks its row where writers run at once. */
static int touch(int64_t *item_count, struct ks_db *db, int64_t board, int64_t added,
                 struct ks_error *err)
{
    if (ks_db_int(item_count, db,
                  "UPDATE boards SET updated_at = ?2, item_count = item_count + ?3 WHERE id = ?1"
                  " RETURNING item_count",
                  KS_ARGS(ks_int(board), ks_int(ks_wall_ns()), ks_int(added)), err))
        return -1;
    return *item_count == KS_NULL ? missing("board", board, err) : 0;
}

/* The lock also keeps the count of boards still. */
static int check_board_name(struct ks_db *db, const struct change *change, struct ks_error *err)
{
    int64_t other;
    if (ks_db_lock(db, "boards", err) ||
        ks_db_int(&other, db, "SELECT id FROM boards WHERE name = ?1",
                  KS_ARGS(ks_text(change->edit.name)), err))
        return -1;
    if (other == KS_NULL || other == change->board)
        return 0;
    return ks_fail(err, KS_E_CONFLICT, "board %lld is already called \"%s\"; choose another name",
                   (long long)other, change->edit.name);
}

static int add_board(struct ks_db *db, void *context, struct ks_error *err)
{
    struct change *change = context;
    int64_t count;
    change->board = KS_NULL;
    if (check_board_name(db, change, err) ||
        ks_db_int(&count, db, "SELECT count(*) FROM boards", KS_NO_ARGS, err))
        return -1;
    if (count >= KS_MAX_BOARDS)
        return ks_fail(err, KS_E_CONFLICT,
                       "there are %d boards, which is the limit; delete one first", KS_MAX_BOARDS);
    return ks_db_int(&change->board, db,
                     "INSERT INTO boards (name, item_count, created_at, updated_at)"
                     " VALUES (?1, 0, ?2, ?2) RETURNING id",
                     KS_ARGS(ks_text(change->edit.name), ks_int(ks_wall_ns())), err);
}

int ks_boards_add(int64_t *id, struct ks_store *store, const char *name, struct ks_error *err)
{
    struct change change = {.edit.name = name};
    int status = ks_store_write(store, add_board, &change, err);
    *id = change.board;
    return status;
}

static int rename_board(struct ks_db *db, void *context, struct ks_error *err)
{
    const struct change *change = context;
    int64_t count;
    if (touch(&count, db, change->board, 0, err) || check_board_name(db, change, err))
        return -1;
    return ks_db_run(db, "UPDATE boards SET name = ?2 WHERE id = ?1",
                     KS_ARGS(ks_int(change->board), ks_text(change->edit.name)), err);
}

int ks_boards_rename(struct ks_store *store, int64_t id, const char *name, struct ks_error *err)
{
    return ks_store_write(store, rename_board, &(struct change){id, .edit.name = name}, err);
}

static int delete_board(struct ks_db *db, void *context, struct ks_error *err)
{
    int64_t count, id = *(const int64_t *)context;
    struct ks_args args = KS_ARGS(ks_int(id));
    return -(touch(&count, db, id, 0, err) ||
             ks_db_run(db, "DELETE FROM board_items WHERE board = ?1", args, err) ||
             ks_db_run(db, "DELETE FROM boards WHERE id = ?1", args, err));
}

int ks_boards_delete(struct ks_store *store, int64_t id, struct ks_error *err)
{
    return ks_store_write(store, delete_board, &id, err);
}

static int get_item(struct ks_db *db, void *context, struct ks_error *err)
{
    struct ks_board_item *out = context;
    int64_t id = out->id;
    if (ks_rows_get(out, &ks_board_item_schema, db, "board_items WHERE id = ?1",
                    KS_ARGS(ks_int(id)), err))
        return err->code == KS_E_NOT_FOUND ? missing("board item", id, err) : -1;
    return 0;
}

int ks_board_items_get(struct ks_board_item *out, struct ks_store *store, int64_t id,
                       struct ks_error *err)
{
    out->id = id;
    return ks_store_read(store, get_item, out, err);
}

static int check_item_name(struct ks_db *db, const struct change *change, struct ks_error *err)
{
    int64_t other;
    if (ks_db_int(&other, db, "SELECT id FROM board_items WHERE board = ?1 AND name = ?2",
                  KS_ARGS(ks_int(change->board), ks_text(change->edit.name)), err))
        return -1;
    if (other == KS_NULL || other == change->item)
        return 0;
    return ks_fail(err, KS_E_CONFLICT,
                   "item %lld of this board is already called \"%s\"; choose another name, or "
                   "replace that item's query",
                   (long long)other, change->edit.name);
}

/* A position that no item has: just before the item `before`, or at the end. */
static int make_room(int64_t *position, struct ks_db *db, int64_t board, int64_t before,
                     struct ks_error *err)
{
    if (before == KS_NULL)
        return ks_db_int(position, db,
                         "SELECT coalesce(max(position), 0) + 1 FROM board_items WHERE board = ?1",
                         KS_ARGS(ks_int(board)), err);
    if (ks_db_int(position, db, "SELECT position FROM board_items WHERE board = ?1 AND id = ?2",
                  KS_ARGS(ks_int(board), ks_int(before)), err))
        return -1;
    if (*position == KS_NULL)
        return ks_fail(err, KS_E_CONFLICT,
                       "before: item %lld is not on this board; someone may have removed it",
                       (long long)before);
    return ks_db_run(
        db, "UPDATE board_items SET position = position + 1 WHERE board = ?1 AND position >= ?2",
        KS_ARGS(ks_int(board), ks_int(*position)), err);
}

static int add_item(struct ks_db *db, void *context, struct ks_error *err)
{
    struct change *change = context;
    int64_t count, position;
    change->item = KS_NULL;
    if (touch(&count, db, change->board, 1, err) || check_item_name(db, change, err) ||
        make_room(&position, db, change->board, KS_NULL, err))
        return -1;
    if (count > KS_MAX_BOARD_ITEMS)
        return ks_fail(
            err, KS_E_CONFLICT,
            "the board has %d items, which is the limit; remove one, or use another board",
            KS_MAX_BOARD_ITEMS);
    return ks_db_int(&change->item, db,
                     "INSERT INTO board_items (board, position, name, kind, \"query\", \"view\","
                     " owner, created_at) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) RETURNING id",
                     KS_ARGS(ks_int(change->board), ks_int(position), ks_text(change->edit.name),
                             ks_text(change->edit.kind), ks_text(change->query),
                             ks_text(change->view), ks_int(change->owner), ks_int(ks_wall_ns())),
                     err);
}

/* Sets the change's board to what `sql` gives for the item ?1, which must exist. */
static int board_of(struct ks_db *db, struct change *change, const char *sql, struct ks_error *err)
{
    if (ks_db_int(&change->board, db, sql, KS_ARGS(ks_int(change->item)), err))
        return -1;
    return change->board == KS_NULL ? missing("board item", change->item, err) : 0;
}

static int touch_board_of(struct ks_db *db, struct change *change, int64_t added,
                          struct ks_error *err)
{
    static const char sql[] = "SELECT board FROM board_items WHERE id = ?1";
    int64_t count;
    /* The item may go while this waits for its board. */
    return -(board_of(db, change, sql, err) || touch(&count, db, change->board, added, err) ||
             board_of(db, change, sql, err));
}

static int edit_item(struct ks_db *db, void *context, struct ks_error *err)
{
    struct change *change = context;
    const struct ks_item_edit *edit = &change->edit;
    int64_t position = KS_NULL;
    if (touch_board_of(db, change, 0, err) || check_item_name(db, change, err) ||
        (edit->moves && make_room(&position, db, change->board, edit->before, err)))
        return -1;
    return ks_db_run(db,
                     "UPDATE board_items SET position = coalesce(?2, position),"
                     " name = coalesce(?3, name), kind = coalesce(?4, kind),"
                     " \"query\" = coalesce(?5, \"query\"), \"view\" = coalesce(?6, \"view\")"
                     " WHERE id = ?1",
                     KS_ARGS(ks_int(change->item), ks_int(position), ks_text(edit->name),
                             ks_text(edit->kind), ks_text(change->query), ks_text(change->view)),
                     err);
}

static int write_item(struct ks_store *store, ks_store_work *work, struct change *change,
                      struct ks_error *err)
{
    struct ks_buf query = KS_BUF(MAX_OBJECT_BYTES), view = KS_BUF(MAX_OBJECT_BYTES);
    if (change->edit.query) {
        ks_json_write(&query, change->edit.query, JSON_COMPACT);
        ks_json_write(&view, change->edit.view, JSON_COMPACT);
        change->query = ks_buf_text(&query);
        change->view = ks_buf_text(&view);
    }
    bool failed = ks_buf_check(&query, "query", err) || ks_buf_check(&view, "view", err) ||
                  ks_store_write(store, work, change, err);
    ks_buf_free(&query);
    ks_buf_free(&view);
    return -failed;
}

int ks_board_items_add(int64_t *id, struct ks_store *store, int64_t board, int64_t owner,
                       const struct ks_item_edit *item, struct ks_error *err)
{
    struct change change = {board, .owner = owner, .edit = *item};
    int status = write_item(store, add_item, &change, err);
    *id = change.item;
    return status;
}

int ks_board_items_edit(struct ks_store *store, int64_t id, const struct ks_item_edit *edit,
                        struct ks_error *err)
{
    return write_item(store, edit_item, &(struct change){.item = id, .edit = *edit}, err);
}

static int remove_item(struct ks_db *db, void *change, struct ks_error *err)
{
    return -(touch_board_of(db, change, -1, err) ||
             board_of(db, change, "DELETE FROM board_items WHERE id = ?1 RETURNING board", err));
}

int ks_board_items_remove(struct ks_store *store, int64_t id, struct ks_error *err)
{
    return ks_store_write(store, remove_item, &(struct change){.item = id}, err);
}
