"""Queries SQLite, with a row callback and a SQL function written in Python."""

from typing import Any

import sqlite_py as sql


def print_row(_user: object, count: int, values: Any, names: Any) -> int:
    print(dict(zip(names[:count], values[:count], strict=True)))
    return 0


def cube(context: sql.sqlite3_context | None, _count: int, values: Any) -> None:
    sql.sqlite3_result_int(context, sql.sqlite3_value_int(values[0]) ** 3)


with sql.sqlite3_open(":memory:") as db:
    sql.sqlite3_create_function(db, "cube", 1, sql.SQLITE_UTF8, None, cube, None, None)
    setup = "CREATE TABLE t(n, word); INSERT INTO t VALUES (2, 'two'), (3, NULL)"
    sql.sqlite3_exec(db, setup, None, None, None)
    sql.sqlite3_exec(db, "SELECT cube(n) AS cubed, word FROM t", print_row, None, None)

    statement, _rest = sql.sqlite3_prepare_v2(db, "SELECT word FROM t WHERE n = ?")
    with statement:
        sql.sqlite3_bind_int(statement, 1, 2)
        while sql.sqlite3_step(statement) == sql.SQLITE_ROW:
            print(sql.sqlite3_column_text(statement, 0))

    try:
        sql.sqlite3_exec(db, "SELECT * FROM missing", None, None, None)
    except sql.interop.StatusError as error:
        print(f"{error} ({error.code})")

print("memory in use after closing:", sql.sqlite3_memory_used())
