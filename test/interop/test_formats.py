"""Graphviz, Mermaid and Prometheus read what we write, and find the names in it intact."""
import os
import re
import subprocess
from xml.etree import ElementTree

from browser import evaluate
from support import CHECKOUT
from support.monitoring import AWKWARD_NAMES, create_awkward_tables

TOOLS = CHECKOUT / "build/tools"

RENDER = """
    document.body.innerHTML = (await mermaid.render("drawing", argument)).svg;
    return {labels: [...document.querySelectorAll(".node")].map(node => node.textContent),
            lines: document.querySelectorAll(".flowchart-link").length};"""


def run(command, text):
    done = subprocess.run(command, input=text, text=True, capture_output=True,
                          env={**os.environ, "PATH": f"{os.environ['PATH']}:{TOOLS}"})
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_dot(db):
    names = create_awkward_tables(db)
    svg = ElementTree.fromstring(
        run(["dot", "-Tsvg"], db.value("SELECT dynamic_table.draw_graph('dot')")))
    labels = [node.find("{*}text").text for node in svg.iterfind(".//{*}g[@class='node']")]
    assert sorted(labels) == sorted(names + ["public.source"])
    assert len(svg.findall(".//{*}g[@class='edge']")) == len(names)


def test_mermaid(db, tmp_path):
    names = create_awkward_tables(db)
    drawn = evaluate(tmp_path, RENDER, db.value("SELECT dynamic_table.draw_graph('mermaid')"),
                     TOOLS / "mermaid.min.js")
    # Mermaid wraps long labels at their spaces.
    labels = [re.sub(r"\s|OK, .*", "", label) for label in drawn["labels"]]
    assert sorted(labels) == sorted(name.replace(" ", "") for name in names + ["public.source"])
    assert drawn["lines"] == len(names)


def test_prometheus(db):
    create_awkward_tables(db)
    metrics = db.value("SELECT dynamic_table.metrics()")
    assert run(["promtool", "check", "metrics"], metrics) == ""
    labels = re.findall(r'^dynamic_table_rows\{.*,table="((?:[^"\\]|\\.)*)"\} 1$', metrics, re.M)
    assert sorted(re.sub(r"\\(.)", lambda escape: escape[1].replace("n", "\n"), label)
                  for label in labels) == sorted(AWKWARD_NAMES)
