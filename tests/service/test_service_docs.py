"""The pages on settings and events say what the service does."""

import re
import shutil
import subprocess
from pathlib import Path

from packshot import synthetic
from packshot_workers.settings import ServiceSettings
from tests.programs import program

DOCS = Path(__file__).parents[2] / "docs"


def test_every_setting_is_listed_with_its_default():
    listed = dict(re.findall(r"^\| `PACKSHOT_(\w+)` \| (.+?) \|", (DOCS / "settings.md").read_text("utf-8"), re.M))
    fields = {name.upper(): field for name, field in ServiceSettings.model_fields.items()}
    assert listed.keys() == fields.keys()
    for name, field in fields.items():
        if field.default_factory is None and field.default not in (None, ()):
            assert listed[name] == f"`{field.default}`".lower()


def test_the_redis_cli_example_adds_a_product(served, tmp_path):
    program("redis-cli")
    script = re.search(r"```sh\n(.+?)```", (DOCS / "events.md").read_text("utf-8"), re.S)[1]
    (state := tmp_path / "packshot-store" / "service").mkdir(parents=True)
    shutil.copy(served.store / "service" / "producer-password", state)
    (state / "redis.sock").symlink_to(served.redis.config_get("unixsocket")["unixsocket"])
    (tmp_path / "front.jpg").write_bytes(synthetic.jpeg(synthetic.package(73).draw()))

    output = subprocess.run(["sh", "-ec", script], cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert [served.result(entry)["state"] for entry in output.split()[:2]] == ["done", "done"]
    product = served.http.get("/v1/products/oat-milk").json()
    assert (product["name"], product["labels"], len(product["images"])) == ("Oat milk 1 l", {"aisle": "dairy"}, 1)
    served.result(served.send("product.deleted", product_id="oat-milk"))
