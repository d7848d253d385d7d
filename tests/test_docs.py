"""Runs each page's examples in order, in a process and an empty folder of its own.

`python` blocks share one namespace, and `bash` blocks run in a shell. A block of any language that opens with
`# file: NAME` is written to NAME instead. Other blocks are not run.
"""

import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import kmax_agents
import kmax_gym

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^( *)```(\w*)[^\n]*\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)


def statements(text):
    """Yield one Python statement for each block. A traceback's line numbers are the page's."""
    for block in BLOCK.finditer(text):
        language, body = block[2], textwrap.dedent(block[3])
        if file := re.match(r"# file: (\S+)\n", body):
            yield f"__import__('pathlib').Path({file[1]!r}).write_text({body[file.end() :]!r}, 'utf-8')"
            yield "__import__('importlib').invalidate_caches()"
        elif language == "bash":
            yield f"__import__('subprocess').run(['bash', '-euo', 'pipefail', '-c', {body!r}], check=True)"
        elif language == "python":
            placed = "\n" * text.count("\n", 0, block.start(3)) + body
            yield f"exec(compile({placed!r}, '<page>', 'exec'))"


def run_page(text, folder, environment):
    command = [sys.executable, "-c", "\n".join(statements(text))]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=900)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page_runs(page, tmp_path, child_environment):
    done = run_page(page.read_text("utf-8"), tmp_path, child_environment)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-4000:]


def test_blocks_run_in_order_and_a_failure_fails_the_page(tmp_path, child_environment):
    blocks = [
        ("toml", "# file: a.txt\nwritten"),
        ("python", "x = 1"),
        ("sh", "exit 1"),
        ("bash", "cp a.txt b.txt"),
        ("python", "print(x, open('b.txt').read())"),
        ("bash", "false | true"),
    ]
    page = "".join(f"```{language}\n{body}\n```\n\n" for language, body in blocks)
    done = run_page(page, tmp_path, child_environment)
    assert done.stdout.split() == ["1", "written"]
    assert done.returncode != 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text("utf-8"))):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


def test_the_reference_lists_every_public_name():
    listed = set(re.findall(r"`(\w+)", (ROOT / "docs/api.md").read_text("utf-8")))
    public = [
        name for module in (kmax_gym, kmax_gym.wrappers, kmax_gym.oracles, kmax_agents) for name in module.__all__
    ]
    assert set(public) <= listed
