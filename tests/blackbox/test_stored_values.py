"""Values at the edges, which both stores must keep and select alike."""

import random

from runfiles import file_of, head, stored


def noise(size):
    """Text that no database can compress."""
    return random.Random(size).randbytes(size // 2).hex()


def found(daemon, **query):
    return [run["id"] for run in daemon.items("/runs", **query)]


def test_values_too_long_for_a_b_tree_are_kept_selected_and_counted(cpu):
    values = [noise(2048), noise(2048) + "a", noise(3900) + "a", noise(3900) + "b", noise(50_000)]
    key = noise(200)
    lines = [head(params={"long": each}, environment={key: each}, host=each) for each in values]
    runs = stored(cpu, file_of(*lines))
    for run, value in zip(runs[:4], values, strict=False):
        assert found(cpu, where=f"long={value}") == found(cpu, where=f"host={value}") == [run]
        (series,) = cpu.items("/series", where=f"long={value}")
        assert series["device"]["host"] == value
    assert found(cpu, search=values[4][-40:]) == [runs[4]]
    assert cpu.get(f"/runs/{runs[4]}")["environment"] == {key: values[4]}
    for _ in range(2):  # each indexes the run again
        reply = cpu.request("PATCH", f"/api/v1/runs/{runs[4]}", b'{"labels": {"a": 1}}')
        assert reply.status == 200, reply.body
    (listed,) = cpu.items("/keys", key="long")
    assert sorted((each["value"], each["runs"]) for each in listed["values"]) == [
        (value, 1) for value in sorted(values)
    ]


def test_many_names_and_long_ones_come_back_in_their_rows(cpu):
    names = [f"k{i % 600} é\\'\"{{}},{noise(2000)}" for i in range(700)] + [noise(30_000), "NULL"]
    rows = [
        {"name": name, "layer": names[-i] if i % 2 else None, "launches": 1, "total_ns": 9000 - i}
        for i, name in enumerate(names)
    ]
    for _ in range(2):  # new names, and then known ones
        (run,) = stored(cpu, file_of(head(), *({"kernels": row} for row in rows)))
        kernels = cpu.items(f"/runs/{run}/kernels")
        assert [{key: each[key] for key in rows[0]} for each in kernels] == rows


def test_extreme_numbers_are_exact_and_in_order(cpu):
    numbers = [-1e308, -(2**63) + 1, 1e-300, 0.1, 2**53 + 1, 1e308]
    runs = stored(cpu, file_of(*(head(params={"x": x, "edge": 1}) for x in numbers)))
    assert [cpu.get(f"/runs/{run}")["params"]["x"] for run in runs] == numbers
    assert found(cpu, where="x=0.10") == [runs[3]]
    assert found(cpu, where="x=nan") == found(cpu, where="x=inf") == []
    assert found(cpu, where="edge=1", sort="key.x") == runs


def test_search_ignores_the_case_of_ascii_letters_only(cpu):
    (run,) = stored(cpu, file_of(head(labels={"who": "ÉMILIE_Ünal"})))
    for word in ("ÉMILIE", "Émilie", "E_Ü"):
        assert found(cpu, search=word) == [run]
    assert found(cpu, search="émilie") == []


def test_a_long_page_is_in_order(cpu):
    order = random.Random(1).sample(range(210), 210)
    stored(cpu, file_of(*(head(params={"place": place, "page": 1}) for place in order)))
    runs = cpu.items("/runs", where="page=1", sort="key.place")
    assert [run["params"]["place"] for run in runs] == sorted(order)
