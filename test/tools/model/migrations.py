"""DDL on the source: what a stream must outlast, and what must be refused for its sake."""
from .history import History
from .writes import PHASES, new_rows, partition, send_rows


def _alter(history: History, sql: str) -> None:
    history.execute(sql)
    _note_ddl(history)


def _note_ddl(history: History) -> None:
    history.altered_streams |= {name for name, stream in history.reference.source.streams.items()
                                if stream.reading}


def resize_label(history: History) -> None:
    """A narrower type must fit the unread changes as well as the rows."""
    source = history.reference.source
    width = max([history.random.randint(1, 6), *(len(row.label) for row in source.rows)])
    sql = f"ALTER TABLE t ALTER label TYPE varchar({width})"
    if any(len(change.row.label) > width
           for stream in source.streams.values() for change in source.unread(stream)):
        history.expect_error(sql, "55000", "has unread changes")
    else:
        history.execute(sql)
        source.label_width = width
    _note_ddl(history)


def narrow_label(history: History) -> None:
    """Shortens the rows' labels first, which leaves the long ones in unread changes alone."""
    history.execute("UPDATE t SET label = left(label, 1)")
    history.reference.source.update(lambda _: True, lambda row: row._replace(label=row.label[:1]))
    resize_label(history)


def retype(history: History) -> None:
    """The last conversion makes different values equal, so that some updates come to nothing."""
    sql = f"ALTER TABLE t ALTER x TYPE {history.random.choice(['int', 'bigint', 'numeric'])}"
    source = history.reference.source
    match history.random.randrange(3):
        case 0:
            _alter(history, sql)
        case 1:
            _alter(history, f"{sql} USING x + id")
            source.convert(lambda row: row if row.x is None else row._replace(x=row.x + row.id))
        case 2:
            _alter(history, f"{sql} USING coalesce(mod(x, 2), 0)")
            source.convert(lambda row: row._replace(x=(row.x or 0) % 2))


def recreate_enum(history: History) -> None:
    """As ORMs do it."""
    for sql in ["ALTER TYPE phase RENAME TO old_phase",
                f"CREATE TYPE phase AS ENUM {tuple(history.random.sample(PHASES, len(PHASES)))}",
                "ALTER TABLE t ALTER phase TYPE phase USING phase::text::phase",
                "DROP TYPE old_phase"]:
        _alter(history, sql)


def add_or_drop_column(history: History) -> None:
    source = history.reference.source
    default = None if source.has_extra else history.random.choice([None, 7])
    _alter(history, "ALTER TABLE t DROP extra" if source.has_extra else
           f"ALTER TABLE t ADD extra int DEFAULT {default or 'NULL'}")
    source.has_extra = not source.has_extra
    source.convert(lambda row: row._replace(extra=default))


def change_no_row(history: History) -> None:
    _alter(history, history.random.choice([
        "ALTER TABLE t ENABLE TRIGGER ALL",
        "ALTER TABLE t DISABLE TRIGGER USER",
        "ALTER TABLE t RENAME TO u; ALTER TABLE u RENAME TO t",
        "ALTER TABLE t RENAME x TO y; ALTER TABLE t RENAME y TO x",
        "ANALYZE t" if history.in_transaction else "VACUUM FULL t"]))


def add_partition(history: History) -> None:
    source = history.reference.source
    part = history.new_number()
    table = partition(part)
    if history.random.randrange(2):
        _alter(history, f"""
            CREATE TABLE {table} PARTITION OF t FOR VALUES IN ({part}) PARTITION BY RANGE (id);
            CREATE TABLE leaf_{part} PARTITION OF {table} DEFAULT""")
    else:
        # The dropped column gives the others numbers that differ from the parent's.
        history.execute(f"CREATE TABLE {table} (gap int, LIKE t); ALTER TABLE {table} DROP gap")
        rows = new_rows(history, part)
        send_rows(history, rows, table)
        _alter(history, f"ALTER TABLE t ATTACH PARTITION {table} FOR VALUES IN ({part})")
        source.insert(rows)
    source.parts.append(part)


def _detach(history: History, part: int) -> None:
    concurrently = not history.in_transaction and history.random.randrange(2)
    _alter(history, f"ALTER TABLE t DETACH PARTITION {partition(part)}"
                    f"{' CONCURRENTLY' if concurrently else ''}")


def remove_partition(history: History) -> None:
    source = history.reference.source
    if len(source.parts) == 1:
        return add_partition(history)
    part = source.parts.pop(history.random.randrange(len(source.parts)))
    if history.random.randrange(2):
        _detach(history, part)
    _alter(history, f"DROP TABLE {partition(part)}")
    source.delete(lambda row: row.part == part)


def reattach_partition(history: History) -> None:
    """Its rows go, and come back as inserts, less some that were deleted meanwhile."""
    source = history.reference.source
    part = history.random.choice(source.parts)
    _detach(history, part)
    history.execute(f"DELETE FROM {partition(part)} WHERE mod(id, 2) = 0")
    history.execute(f"ALTER TABLE t ATTACH PARTITION {partition(part)} FOR VALUES IN ({part})")
    kept = [row for row in source.rows if row.part == part and row.id % 2]
    source.delete(lambda row: row.part == part)
    source.insert(kept)


def try_to_lose_changes(history: History) -> None:
    source = history.reference.source
    escapes = (["CREATE UNLOGGED TABLE rest PARTITION OF t DEFAULT"] if source.is_partitioned else
               ["ALTER TABLE t SET UNLOGGED", "CREATE TABLE child () INHERITS (t)"])
    attempts = [(sql, "55000", "would cost stream") for sql in escapes]
    attempts.append(("DROP TABLE t", "2BP01", "depend on it"))
    if any(stream.append_only and source.unread(stream) for stream in source.streams.values()):
        attempts.append(("ALTER TABLE t ALTER x TYPE int USING random()", "55000",
                         "has unread changes"))
    sql, code, cause = history.random.choice(attempts)
    history.expect_error(sql, code, cause)
    # PostgreSQL can't recover if a crash loses the rollback of an unlogged table's creation.
    if "UNLOGGED" in sql:
        history.execute("CHECKPOINT")
    _note_ddl(history)
