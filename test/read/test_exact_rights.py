"""An exact read takes the privileges of a plain read, and shows its reader nothing more."""
import psycopg2
import pytest
from support.bank import BALANCES, EXACT, WRITES, balance, deposit, open_bank


@pytest.fixture(scope="module", autouse=True)
def roles(cluster):
    with cluster.connect() as admin:
        admin.execute("CREATE ROLE banker LOGIN; CREATE ROLE teller LOGIN")


@pytest.fixture(params=["INCREMENTAL", "FULL"])
def mode(request):
    return f"REFRESH_MODE = {request.param}"


@pytest.fixture
def db(quick_db, mode):
    open_bank(quick_db, mode).execute("""GRANT ALL ON SCHEMA public TO PUBLIC;
                                         GRANT ALL ON accounts, entries TO banker;
                                         ALTER TABLE balances OWNER TO banker;
                                         GRANT SELECT ON balances TO teller""")
    quick_db.refresh("balances")
    return quick_db


@pytest.fixture
def teller(db):
    with db.connect("teller") as session:
        yield session


def test_reader_needs_select_on_the_table_alone(db, teller):
    db.execute(WRITES)
    assert teller.multiset("TABLE balances") == db.multiset(BALANCES)
    db.execute("REVOKE SELECT ON balances FROM teller; GRANT SELECT (id) ON balances TO teller")
    assert teller.value("SELECT max(id) FROM balances") == 28
    with pytest.raises(psycopg2.errors.InsufficientPrivilege, match="balances"):
        balance(teller)


def test_owner_needs_select_on_the_sources(db, teller):
    deposit(db, 5)
    assert balance(teller) == 25
    db.execute("REVOKE SELECT ON entries FROM banker")
    with pytest.raises(psycopg2.errors.InsufficientPrivilege):
        balance(teller)


def test_policy_on_the_table_hides_pending_rows_from_functions(db, teller):
    db.execute(f"""ALTER TABLE balances ENABLE ROW LEVEL SECURITY;
                   CREATE POLICY own ON balances USING (owner = 'owner 1'); {WRITES}""")
    teller.execute("""CREATE FUNCTION spy(text) RETURNS bool COST 0.001 LANGUAGE plpgsql
                      AS $$ BEGIN RAISE NOTICE '%', $1; RETURN true; END $$""")
    assert (teller.multiset("SELECT * FROM balances WHERE spy(owner)")
            == db.multiset("SELECT * FROM truth WHERE owner = 'owner 1'"))
    assert set(teller.connection.notices) == {"NOTICE:  owner 1\n"}


def test_policy_on_a_source_is_the_owners(db):
    db.execute("""ALTER TABLE entries ENABLE ROW LEVEL SECURITY;
                  CREATE POLICY small ON entries TO banker USING (amount < 100)""")
    for expected in 25, 30:
        deposit(db, 5)
        deposit(db, 1000)
        assert balance(db) == expected
        db.refresh("balances")


def test_a_policy_stops_applying_as_the_owner_leaves_its_role(db):
    db.execute("""GRANT pg_monitor TO banker; ALTER TABLE entries ENABLE ROW LEVEL SECURITY;
                  CREATE POLICY everything ON entries TO pg_monitor USING (true)""")
    db.refresh("balances")
    assert balance(db) == 20
    db.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
    assert balance(db) == 20
    with db.connect() as other:
        other.execute("REVOKE pg_monitor FROM banker")
    db.execute("TABLE truth")  # a new lock brings the news
    assert balance(db) is None


def test_readers_settings_and_role_do_not_reach_the_query(db, teller, mode):
    db.execute("CREATE TABLE times (at timestamptz); SET timezone = 'UTC'")
    db.create("days", "SELECT at::date::text, current_user::text FROM times", f"{EXACT} {mode}")
    db.execute("INSERT INTO times VALUES ('2024-01-01 23:00'); GRANT SELECT ON days TO teller")
    teller.execute("SET timezone = 'Asia/Tokyo'")
    assert teller.rows("SELECT *, current_user::text, current_setting('timezone') FROM days") == [
        ("2024-01-01", "postgres", "teller", "Asia/Tokyo")]


def test_error_shows_values_only_to_the_owner(db, teller, mode):
    db.execute("""CREATE TABLE codes (code text);
                  CREATE FUNCTION loud(text) RETURNS int IMMUTABLE LANGUAGE plpgsql
                  AS $$ BEGIN RAISE INFO '%', $1; RETURN $1::int; END $$""")
    db.create("numbers", "SELECT loud(code) FROM codes", f"{EXACT} {mode}")
    db.execute("GRANT SELECT ON numbers TO teller; INSERT INTO codes VALUES ('secret')")
    with pytest.raises(psycopg2.errors.InvalidTextRepresentation, match="secret"):
        db.execute("TABLE numbers")
    for statement in "TABLE numbers", "EXPLAIN ANALYZE TABLE numbers":
        with pytest.raises(psycopg2.errors.InvalidTextRepresentation, match="numbers") as caught:
            teller.execute(statement)
        assert "secret" not in caught.value.pgerror + str(teller.connection.notices)
    db.execute("UPDATE codes SET code = '7'")
    assert teller.value("TABLE numbers") == 7


def test_readers_function_never_runs_as_the_owner(db, teller):
    deposit(db, 5)
    teller.execute("""CREATE FUNCTION same(int, int) RETURNS bool IMMUTABLE LANGUAGE plpgsql
                      AS $$ BEGIN ASSERT current_user = 'teller'; RETURN $1 = $2; END $$;
                      CREATE OPERATOR === (function = same, leftarg = int, rightarg = int)""")
    assert teller.value("SELECT balance FROM balances WHERE id === 1") == 25
