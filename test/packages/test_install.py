"""Each way to install, outside the checkout, gives a server that runs the README's first example.

`make packagecheck` builds the packages first. They go into a private copy of the server.
"""
import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from support import CHECKOUT
from support.cluster import Cluster
from support.manual import read_examples, run_examples

PG_CONFIG = os.environ.get("PG_CONFIG", "pg_config")
VERSION = json.loads((CHECKOUT / "META.json").read_text())["version"]
ARCHIVE = CHECKOUT / f"build/dist/dynamic_table-{VERSION}.tar.gz"


def run(*command, **options):
    done = subprocess.run(command, text=True, capture_output=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


@pytest.fixture
def root(monkeypatch):
    """The DESTDIR of a server without the extension, which `Cluster` then runs."""
    with tempfile.TemporaryDirectory() as directory:
        os.chmod(directory, 0o755)
        monkeypatch.setenv("TMPDIR", directory)
        server = Path(run(CHECKOUT / "scripts/cluster", "root"))
        assert not list(server.rglob("dynamic_table*"))
        yield server


@pytest.fixture
def sources(tmp_path_factory):
    """Where to put the sources. It is the same for each test, so that ccache spares a build."""
    directory = tmp_path_factory.getbasetemp() / "sources"
    yield directory
    shutil.rmtree(directory)


def build_and_install(sources, root):
    # Without the variables of the make that runs this test.
    environment = {"PATH": os.environ["PATH"], "CCACHE_DIR": str(sources.with_name("ccache"))}
    for target in ["all", "install"]:
        run("make", target, f"PG_CONFIG={PG_CONFIG}", "OPTIMIZE=-O0", f"DESTDIR={root}",
            cwd=sources, env=environment)


def run_first_example(directory):
    examples = read_examples(directory / "README.md")
    first = next(index for index, example in enumerate(examples)
                 if "CREATE DYNAMIC TABLE" in example.script)
    with Cluster() as cluster:
        cluster.start()
        with cluster.connect(run_examples(cluster, examples[:first + 1])) as db:
            tables = db.rows("SELECT qualified_name, text FROM dynamic_table.tables")
            assert tables
            db.execute("SET search_path = public, dynamic_table")
            for table, query in tables:
                db.refresh(table)
                db.assert_matches(table, query)
            assert db.value("SELECT extversion || '.0' FROM pg_extension"
                            " WHERE extname = 'dynamic_table'") == VERSION


def test_the_debian_package(root, tmp_path):
    major = re.search(r"\d+", run(PG_CONFIG, "--version"))[0]
    if run(PG_CONFIG, "--pkglibdir") != f"/usr/lib/postgresql/{major}/lib":
        pytest.skip("the package is for Debian's server")
    name = f"postgresql-{major}-dynamic-table"
    [package] = ARCHIVE.parent.glob(f"{name}_{VERSION}_*.deb")
    run("apt-get", "install", "--simulate", package)  # its dependencies can be met
    dpkg = ["dpkg", f"--instdir={root}", f"--admindir={tmp_path}", f"--log={tmp_path}/log",
            "--force-depends,not-root,bad-path", "--path-include=*"]
    run(*dpkg, "--install", package)
    run_first_example(root / f"usr/share/doc/{name}")
    run(*dpkg, "--purge", name)
    assert not list(root.rglob("dynamic_table*"))


def test_the_archive(root, sources):
    sources.mkdir()
    run("tar", "--extract", "--file", ARCHIVE, "--strip-components=1", f"dynamic_table-{VERSION}",
        cwd=sources)
    meta = json.loads((sources / "META.json").read_text())
    assert {"name", "abstract", "version", "maintainer", "license", "meta-spec"} <= meta.keys()
    provided = meta["provides"]["dynamic_table"]
    assert provided["version"] == VERSION and (sources / provided["file"]).exists()
    build_and_install(sources, root)
    run_first_example(sources)


def test_a_clone(root, sources):
    run("git", "clone", "--quiet", CHECKOUT.as_uri(), sources)
    build_and_install(sources, root)
    run_first_example(sources)
