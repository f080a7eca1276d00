"""The JDBC driver. JdbcClient.java has the steps and their checks."""
import select
import socket
import subprocess
import threading
from pathlib import Path

import pytest

DRIVER = "/usr/share/java/postgresql.jar"


def relay(listener, path):
    """Passes one TCP connection on to the server's socket, which the driver can't use itself."""
    with listener.accept()[0] as client, socket.socket(socket.AF_UNIX) as server:
        server.connect(path)
        while True:
            for end in select.select([client, server], [], [])[0]:
                if not (data := end.recv(65536)):
                    return
                (server if end is client else client).sendall(data)


@pytest.mark.parametrize("mode", ["extended", "simple"])
def test_a_tables_life(db, mode):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=relay, args=[listener, f"{db.host}/.s.PGSQL.5432"],
                         daemon=True).start()
        url = (f"jdbc:postgresql://127.0.0.1:{listener.getsockname()[1]}/{db.name}?user=postgres"
               f"&sslmode=disable&gssEncMode=disable&preferQueryMode={mode}")
        done = subprocess.run(["java", "-cp", DRIVER, Path(__file__).with_name("JdbcClient.java"),
                               url], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert db.value("SELECT count(*) FROM source") == 32
