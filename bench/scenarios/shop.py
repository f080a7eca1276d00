"""Ten queries over orders and customers, against REFRESH MATERIALIZED VIEW and pg_ivm."""
import statistics

from psycopg2.errors import FeatureNotSupported
from support import shop
from support.cluster import Cluster
from support.database import Database

from ..measure import Options, Stopwatch, has_pg_ivm, print_table, settle

# For the unique index that CONCURRENTLY needs. The others' is their first column.
KEYS = {"daily_totals": "day, status", "country_revenue": "country, segment"}


def first_column(db: Database, table: str) -> str:
    return str(db.value("SELECT attname FROM pg_attribute "
                        "WHERE attrelid = %s::regclass AND attnum = 1", table))


def create_views(db: Database, name: str, query: str) -> None:
    db.execute(f"CREATE MATERIALIZED VIEW {name}_view AS {query}")
    db.execute(f"CREATE MATERIALIZED VIEW {name}_unique AS {query}")
    db.execute(f"CREATE UNIQUE INDEX ON {name}_unique ({KEYS.get(name) or first_column(db, name)})")


def time_changes(db: Database, options: Options, first_round: int) -> float:
    watch = Stopwatch()
    for number in range(first_round, first_round + options.rounds):
        with watch.lap():
            db.execute("CALL change(%s, %s)", number, options.changes)
    return watch.median_ms


def pg_ivm_ms(db: Database, query: str, options: Options, first_round: int) -> float | str:
    """It works inside the writers' statements, so this is how much longer those take."""
    alone = time_changes(db, options, first_round)
    try:
        db.execute("SELECT pgivm.create_immv('immv', %s)", query)
    except FeatureNotSupported:
        return "refused"
    # It makes no index unless all primary keys are outputs, and then takes half a minute a round.
    if not db.value("SELECT relhasindex FROM pg_class WHERE oid = 'immv'::regclass"):
        db.execute(f"CREATE INDEX ON immv ({first_column(db, 'immv')})")
    db.execute("VACUUM ANALYZE immv")
    with_view = time_changes(db, options, first_round + options.rounds)
    columns = db.value("""SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum)
                          FROM pg_attribute WHERE attrelid = 'immv'::regclass AND attnum > 0
                                              AND attname !~ '^__ivm'""")
    db.execute(f"CREATE VIEW shown AS SELECT {columns} FROM immv")
    is_right = db.matches("shown", query)
    db.execute("DROP TABLE immv CASCADE")
    return with_view - alone if is_right else "differs"


def run(_cluster: Cluster, db: Database, options: Options) -> None:
    print(f"{options.size:,} orders, {options.changes:,} changes a round, "
          f"medians of {options.rounds} rounds.", flush=True)
    queries = options.chosen(shop.QUERIES)
    shop.load(db, options.size)
    for name, query in queries.items():
        db.create(name, query)
        create_views(db, name, query)
    settle(db)

    ours, plain, concurrent = ({name: Stopwatch() for name in queries} for _ in range(3))
    for number in range(1, options.rounds + 1):
        db.execute("CALL change(%s, %s)", number, options.changes)
        for name in queries:
            with ours[name].lap():
                db.assert_action(name, "INCREMENTAL")
        for name in queries:
            with plain[name].lap():
                db.execute(f"REFRESH MATERIALIZED VIEW {name}_view")
            with concurrent[name].lap():
                db.execute(f"REFRESH MATERIALIZED VIEW CONCURRENTLY {name}_unique")
    # The view has just run the query, and nothing has changed since.
    for name in queries:
        db.assert_matches(name, f"TABLE {name}_view")
        db.execute(f"DROP TABLE {name}")

    ratios = {name: plain[name].median_ms / ours[name].median_ms for name in queries}
    rows: list[list[str | float]] = [
        [name, ours[name].median_ms, plain[name].median_ms, ratios[name],
         concurrent[name].median_ms] for name in queries]
    rows.append(["geometric mean", "", "", statistics.geometric_mean(ratios.values()), ""])
    heading = ["query", "dynamic table, ms", "REFRESH, ms", "times faster", "CONCURRENTLY, ms"]
    if has_pg_ivm(db):
        heading.append("pg_ivm, ms")
        for place, query in enumerate(queries.values()):
            rows[place].append(pg_ivm_ms(db, query, options, 2 * options.rounds * (place + 1)))
        rows[-1].append("")
    print_table(heading, rows)
