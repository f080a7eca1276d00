"""Running a script in headless Chromium."""
import html
import json
import os
import re
import subprocess
from pathlib import Path
from typing import Any

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update",
         "--window-size=1400,1000", "--virtual-time-budget=30000"]


def evaluate(directory: Path, body: str, argument: object, library: Path | None = None) -> Any:
    """Runs the body of an async function of `argument` in an empty page, for its result."""
    literal = json.dumps(argument).replace("<", "\\u003c")
    page = directory / "harness.html"
    page.write_text(f"""<!DOCTYPE html><meta charset="utf-8"><body>
        {f'<script src="{library.as_uri()}"></script>' if library else ''}
        <script>
        (async argument => {{ {body} }})({literal})
            .then(value => ({{value}}), error => ({{error: String(error)}}))
            .then(outcome => {{
                const holder = document.createElement("output");
                holder.textContent = JSON.stringify(outcome);
                document.body.replaceChildren(holder);
            }});
        </script>""")
    sandbox = ["--no-sandbox"] if os.geteuid() == 0 else []  # it refuses to start as root otherwise
    done = subprocess.run(["chromium", *FLAGS, *sandbox, f"--user-data-dir={directory / 'profile'}",
                           "--dump-dom", page.as_uri()], capture_output=True, text=True, check=True)
    found = re.search("<output>(.*)</output>", done.stdout, re.DOTALL)
    assert found, f"the script did not finish:\n{done.stderr}"
    outcome = json.loads(html.unescape(found[1]))
    assert "error" not in outcome, outcome["error"]
    return outcome["value"]
