"""The examples in docs/http.md, run as they are printed."""

import os
import re
import subprocess
import sys
from pathlib import Path

from tests.programs import program

MANUAL = Path(__file__).parents[3] / "docs/http.md"


def test_the_examples_work(served, client, artwork, tmp_path):
    def run(interpreter, language):
        blocks = re.findall(f"```{language}\n(.*?)```", MANUAL.read_text(), re.DOTALL)
        script = "".join(blocks).replace("http://127.0.0.1:8000", served.url)
        environment = os.environ | {"PACKSHOT_API_KEY": served.key}
        return subprocess.check_output([*interpreter, "-c", script], cwd=tmp_path, env=environment, text=True)

    program("curl")
    (tmp_path / "front.jpg").write_bytes(artwork)
    (tmp_path / "photo.jpg").write_bytes(artwork)
    try:
        answers = run(["bash", "-e"], "sh")
        for expected in ('"state":"done"', '"status":"match"', '"name":"shop"'):
            assert expected in answers
        run([sys.executable], "python")
        assert client.product("oat-milk").name == "Oat milk 1 l"
    finally:
        client.remove("oat-milk")
        served.http.delete("/v1/evaluations/shop")
