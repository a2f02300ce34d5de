"""Boards store queries, by name and in an order, for several people at once."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from boards import add_run, created, names, new_board, save, send
from contract import assert_refused

PAIR = {"name": "pair", "kind": "comparison", "query": {"base": "1", "test": "2"}}


@pytest.fixture
def board(cpu, request):
    return new_board(cpu, request.node.name[-150:].strip())


def change(daemon, item, token=None, **fields):
    return send(daemon, "PATCH", f"/board-items/{item}", fields, token)


def test_a_board_keeps_its_queries_through_a_kill(lab):
    daemon = lab.start()
    reply = send(daemon, "POST", "/boards", {"name": "déjà 'vu'"})
    assert daemon.request("GET", reply.headers["Location"]).json() == reply.json()
    board = created(reply)
    query, view = {"job": 7, "threshold": 2.5}, {"pair": "7-8", "__proto__": "y"}
    item = {"name": "sweep", "kind": "comparison", "query": query, "view": view}
    created(send(daemon, "POST", f"/boards/{board}/items", item))
    save(daemon, board, "grid", "table", where="note=a\\,b", rows="m,k")
    lab.kill(daemon)

    found = lab.start().get(f"/boards/{board}")
    assert (found["name"], found["item_count"], found["last_run"]) == ("déjà 'vu'", 2, None)
    assert found["updated_at"] > found["created_at"]
    assert [(each["kind"], each["query"], each["view"]) for each in found["items"]] == [
        ("comparison", {"job": "7", "threshold": "2.5"}, view),
        ("table", {"where": "note=a\\,b", "rows": "m,k"}, {}),
    ]


def test_boards_are_listed_renamed_and_deleted(lab):
    daemon = lab.start()
    first, second, third = (new_board(daemon, name) for name in "abc")
    item = save(daemon, third, "grid", "table")
    page = daemon.get("/boards", limit=2)
    assert [each["id"] for each in page["items"]] == [first, second]
    last = daemon.get("/boards", limit=1, cursor=page["next"])
    assert (last["items"][0]["item_count"], last["next"]) == (1, None)

    assert_refused(send(daemon, "POST", "/boards", {"name": "a"}), 409, f"board {first}", "name")
    assert_refused(send(daemon, "PATCH", f"/boards/{second}", {"name": "a"}), 409, '"a"')
    for _ in range(2):
        assert send(daemon, "PATCH", f"/boards/{second}", {"name": "B"}).json()["name"] == "B"
    assert send(daemon, "DELETE", f"/boards/{third}").json() == {"id": third, "removed": True}
    for path in (f"/boards/{third}", f"/board-items/{item}", f"/board-items/{item}/state"):
        assert_refused(daemon.ask(path), 404, "there is no board")
    assert_refused(send(daemon, "POST", f"/boards/{third}/items", PAIR), 404, str(third))
    assert new_board(daemon, "c") > third
    assert save(daemon, first, "grid", "table") > item


def test_items_are_moved_renamed_replaced_and_removed(cpu, board):
    a, b, c = (save(cpu, board, name, "table", rows=name) for name in "abc")
    for item, before, order in [(c, a, "cab"), (c, b, "acb"), (a, None, "cba"), (b, b, "cba")]:
        assert change(cpu, item, before=before).status == 200
        assert names(cpu, board) == list(order)
    assert change(cpu, b, name="B").json()["query"] == {"rows": "b"}
    replaced = change(cpu, b, kind="comparison", query={"job": "1"}).json()
    assert (replaced["name"], replaced["kind"], replaced["query"]) == (
        "B",
        "comparison",
        {"job": "1"},
    )
    assert send(cpu, "POST", f"/board-items/{c}/remove").json()["removed"]
    assert_refused(send(cpu, "POST", f"/board-items/{c}/remove"), 404, str(c))
    assert (names(cpu, board), cpu.get(f"/boards/{board}")["item_count"]) == (["B", "a"], 2)


def test_a_refused_change_changes_nothing(cpu, board):
    a, _ = (save(cpu, board, name, "table") for name in "ab")
    foreign = save(cpu, new_board(cpu, "another"), "a", "table")
    before = cpu.get(f"/boards/{board}")
    taken = send(cpu, "POST", f"/boards/{board}/items", {**PAIR, "name": "a"})
    assert_refused(taken, 409, f"item {a}", "replace")
    assert_refused(change(cpu, a, name="b", before=None), 409, '"b"')
    assert_refused(change(cpu, a, name="z", before=foreign), 409, "not on this board")
    assert_refused(change(cpu, a, query={}), 400, "kind")
    assert_refused(change(cpu, a, view={"x": "m"}), 400, "query")
    assert cpu.get(f"/boards/{board}") == before


def test_edits_at_once_lose_nothing(cpu, board):
    last = save(cpu, board, "last", "table")

    def edit(number):
        item = save(cpu, board, f"new {number}", "table", rows=f"k{number}")
        assert change(cpu, item, before=last).status == 200
        assert change(cpu, item, name=f"k{number}").status == 200
        return send(cpu, "POST", "/boards", {"name": "wanted by all"}).status

    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(edit, range(16))) == [201] + [409] * 15
    *moved, end = cpu.get(f"/boards/{board}")["items"]
    assert end["id"] == last
    assert {(each["name"], each["query"]["rows"]) for each in moved} == {
        (f"k{number}",) * 2 for number in range(16)
    }


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"name": ""}, "name must be 1 to 200"),
        ({"name": "é" * 101}, "name must be 1 to 200"),
        ({"name": "pair "}, "no space"),
        ({"name": "two\nlines"}, "one line"),
        ({"name": "rubbed\x7f"}, "one line"),
        ({"name": None}, "name must be a string"),
        ({"kind": "run"}, "kind"),
        ({"result": {}}, '"result"'),
        ({"before": None}, '"before"'),
        ({"query": []}, "query must be an object"),
        ({"query": {}}, '"base" is missing'),
        ({"query": {"base": "1", "test": "2", "wehre": "a=b"}}, 'did you mean "where"'),
        ({"query": {"base": "1", "test": "nonsense"}}, "query: test"),
        ({"query": {"base": "1", "test": ["2"]}}, "not a list"),
        ({"query": {"base": "1", "test": "a=" + "b" * 4096}}, "4096"),
        ({"query": {"base": "1", "test": "2", "job": "1"}}, "query: "),
        ({"query": {"job": "../runs"}}, "job must be an integer"),
        ({"query": {"job": 1, "metric": "speed"}}, "metric"),
        ({"query": {"job": 1, "format": "csv"}}, "not saved"),
        ({"query": {"job": 1, "details": True}}, "not saved"),
        ({"kind": "table", "query": {"base": "1"}}, "go together"),
        ({"kind": "table", "query": {"base": "1", "test": "2", "job": 1}}, "either job"),
        ({"view": {"where": "a=b"}}, "belongs in query"),
        ({"view": {"job": "1"}}, "belongs in query"),
        ({"view": {"x": 1}}, "view: x must be a string"),
        ({"view": {"x": "m" * 4097}}, "4096"),
        ({"view": {"x" * 33: "m"}}, "32 bytes"),
        ({"view": {f"k{i}": "" for i in range(17)}}, "16 keys"),
    ],
    ids=lambda value: str(value)[:60],
)
def test_a_bad_item_is_refused(cpu, board, fields, words):
    assert_refused(send(cpu, "POST", f"/boards/{board}/items", {**PAIR, **fields}), 400, words)
    assert names(cpu, board) == []


@pytest.mark.parametrize("body", [None, [], {}, {"name": " "}, {"name": "a\0b"}, {"title": "a"}])
def test_a_bad_board_is_refused(cpu, body):
    assert_refused(send(cpu, "POST", "/boards", body), 400)


def test_counts_are_capped(lab):
    daemon = lab.start()
    board = new_board(daemon, "full")
    items = [save(daemon, board, str(number), "table") for number in range(100)]
    assert_refused(send(daemon, "POST", f"/boards/{board}/items", PAIR), 409, "100 items")
    send(daemon, "POST", f"/board-items/{items[0]}/remove")
    created(send(daemon, "POST", f"/boards/{board}/items", PAIR))

    numbers = "WITH RECURSIVE n(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < 999)"
    columns = "name, item_count, created_at, updated_at"
    lab.sql(f"{numbers} INSERT INTO boards ({columns}) SELECT i, 0, 0, 0 FROM n")
    new_board(daemon, "the last")
    assert_refused(send(daemon, "POST", "/boards", {"name": "more"}), 409, "1000 boards")


def test_an_items_state_follows_its_own_runs_only(cpu, board):
    pair = save(cpu, board, "pair", base="build=old", test="build=new", where="suite=s")
    grid = save(cpu, board, "grid", "table", where="build=new")
    job = save(cpu, board, "job", job=9999)

    def state(item):
        return cpu.get(f"/board-items/{item}/state")

    assert [state(item)["unmatched"] for item in (pair, grid, job)] == [
        ["base", "test"],
        ["where"],
        ["job"],
    ]
    add_run(cpu, 4, build="old", suite="s")
    add_run(cpu, 2, build="new", suite="other")
    assert (state(pair)["unmatched"], state(grid)["unmatched"]) == (["test"], [])
    add_run(cpu, 2, build="new", suite="s")
    before, other = state(pair), state(grid)
    assert before["unmatched"] == []
    ancient = add_run(cpu, 5, day="2001-01-01", build="old", suite="s")
    assert cpu.get(f"/boards/{board}")["last_run"] == ancient
    assert state(pair) != before
    assert state(grid) == other
    send(cpu, "PATCH", f"/runs/{ancient - 1}", {"labels": {"note": "a table may show this"}})
    assert state(grid)["stamp"] != other["stamp"]


def test_only_its_owner_or_an_admin_takes_away_an_items_query(lab):
    daemon = lab.start()
    board = new_board(daemon, "shared")
    ownerless = save(daemon, board, "ownerless", "table")
    owner, other, admin = lab.token("read,submit"), lab.token("read,submit"), lab.token("admin")
    first, second = (save(daemon, board, name, "table", owner) for name in "ab")

    def remove(item, token):
        return send(daemon, "POST", f"/board-items/{item}/remove", None, token)

    assert change(daemon, first, other, name="c", before=None).json()["owner"] == owner["id"]
    assert_refused(change(daemon, first, other, kind="table", query={}), 403, "admin")
    assert change(daemon, first, owner, kind="table", query={}).status == 200
    assert_refused(remove(first, other), 403, "admin")
    assert_refused(remove(ownerless, owner), 403, "admin")
    assert_refused(send(daemon, "DELETE", f"/boards/{board}", None, owner), 403, "admin")
    for item, token in ((first, owner), (second, admin), (ownerless, admin)):
        assert remove(item, token).status == 200


def test_a_token_that_may_not_read_learns_nothing_by_editing(lab):
    daemon = lab.start()
    board = new_board(daemon, "shared")
    item = save(daemon, board, "private", "table", where="project=secret")
    blind = lab.token("submit")
    assert_refused(change(daemon, item, blind), 403, "read")
    assert_refused(send(daemon, "PATCH", f"/boards/{board}", {"name": "b"}, blind), 403, "read")
    save(daemon, board, "nightly", "table", blind)


def test_the_limit_on_imports_can_be_asked(lab):
    assert lab.start("--max-upload-mb", 3).get("/imports/limits") == {"max_bytes": 3 << 20}
