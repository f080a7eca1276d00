import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;

/** Takes a dynamic table through its life at the given URL, and fails at the first surprise. */
class JdbcClient {
    public static void main(String[] arguments) throws SQLException {
        try (Connection connection = DriverManager.getConnection(arguments[0]);
             Statement statement = connection.createStatement()) {
            statement.execute("""
                CREATE TABLE source (k int, x int);
                CREATE OR REPLACE DYNAMIC TABLE totals TARGET_LAG = '1 hour' COMMENT = 'a ? {b}; c'
                AS SELECT k, sum(x) AS total FROM source GROUP BY k""");
            refreshAfterBatches(connection);
            describe(connection, statement);
            rollBack(connection, statement);
            reportFaults(statement);
            statement.addBatch("ALTER DYNAMIC TABLE totals SUSPEND");
            statement.addBatch("DROP DYNAMIC TABLE totals");
            statement.executeBatch();
            expect(List.of(), column(statement.executeQuery("SHOW DYNAMIC TABLES"), "name"));
        }
    }

    /** The driver prepares a statement on the server at its fifth use. */
    static void refreshAfterBatches(Connection connection) throws SQLException {
        PreparedStatement insert = connection.prepareStatement("INSERT INTO source VALUES (1, ?)");
        PreparedStatement refresh = connection.prepareStatement("REFRESH DYNAMIC TABLE totals");
        PreparedStatement show = connection.prepareStatement("SHOW DYNAMIC TABLES LIKE 'tot%'");
        PreparedStatement read = connection.prepareStatement("TABLE totals");
        for (int round = 1; round <= 8; round++) {
            for (int x = 1; x <= 4; x++) {
                insert.setInt(1, x);
                insert.addBatch();
            }
            insert.executeBatch();
            expect(0, refresh.executeUpdate());
            expect(List.of("" + 10 * round), column(read.executeQuery(), "total"));
            expect(List.of("a ? {b}; c"), column(show.executeQuery(), "comment"));
        }
    }

    static void describe(Connection connection, Statement statement) throws SQLException {
        expect("name", connection.prepareStatement("DESC totals").getMetaData().getColumnName(1));
        expect(List.of("integer", "bigint"), column(statement.executeQuery("DESC totals"), "type"));
        expect(List.of("source", "totals"), column(connection.getMetaData().getTables(
            null, "public", "%", new String[] {"TABLE"}), "TABLE_NAME"));
        expect(List.of("k", "total"), column(connection.getMetaData().getColumns(
            null, "public", "totals", "%"), "COLUMN_NAME"));
    }

    static void rollBack(Connection connection, Statement statement) throws SQLException {
        connection.setAutoCommit(false);
        statement.setFetchSize(1);
        statement.execute("CREATE DYNAMIC TABLE doubled AS SELECT 2 * total AS total FROM totals");
        expect(List.of("160"), column(statement.executeQuery("TABLE doubled"), "total"));
        expect(2, column(statement.executeQuery("SHOW DYNAMIC TABLES"), "name").size());
        connection.rollback();
        connection.setAutoCommit(true);
        expect(List.of("totals"), column(statement.executeQuery("SHOW DYNAMIC TABLES"), "name"));
    }

    static void reportFaults(Statement statement) {
        String state = null;
        try {
            statement.execute("ALTER DYNAMIC TABLE totals SET TARGET_LAG = 'soon'");
        } catch (SQLException error) {
            state = error.getSQLState();
        }
        expect("22023", state);
    }

    static List<String> column(ResultSet rows, String name) throws SQLException {
        List<String> values = new ArrayList<>();
        while (rows.next())
            values.add(rows.getString(name));
        return values;
    }

    static void expect(Object expected, Object actual) {
        if (!expected.equals(actual))
            throw new AssertionError("expected " + expected + ", got " + actual);
    }
}
