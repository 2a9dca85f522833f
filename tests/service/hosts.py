"""Hosts in network namespaces, each with a disk of its own, around a Redis and an S3 store. For `isolated` tests."""

import json
import os
import signal
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path

import fsspec
import httpx

from tests.namespaces import mount_disk
from tests.programs import program
from tests.service.running import PATIENCE, Command, RedisServer, RunningService, until

_HUB = "10.77.0.1"
_KEY, _SECRET = "tests", "a-secret-that-only-tests-use"
_S3_ENVIRONMENT = {
    "AWS_ENDPOINT_URL": f"http://{_HUB}:8333",
    "AWS_ACCESS_KEY_ID": _KEY,
    "AWS_SECRET_ACCESS_KEY": _SECRET,
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
}


def ip(command, prefix=()):
    subprocess.run([*prefix, program("ip"), *command.split()], check=True)


class Network(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder, self._hosts = folder, 0
        (folder / "disk").mkdir()
        for command in ("link set lo up", "link add hub type bridge", f"addr add {_HUB}/24 dev hub", "link set hub up"):
            ip(command)
        self.enter_context(RedisServer(folder / "redis", "--port", "6379", "--protected-mode", "no"))
        self.s3 = self._start_s3()

    def host(self, name, **settings):
        self._hosts += 1
        return Host(self, name, f"10.77.0.{self._hosts + 1}", settings)

    def spawn(self, command, **options):
        process = subprocess.Popen(command, **options)
        self.callback(process.wait)
        self.callback(process.kill)
        return process

    def _start_s3(self):
        data = self.folder / "s3"
        data.mkdir()
        user = {"name": _KEY, "credentials": [{"accessKey": _KEY, "secretKey": _SECRET}], "actions": ["Admin"]}
        (data / "users.json").write_text(json.dumps({"identities": [user]}))
        options = f"-dir=. -ip={_HUB} -s3 -s3.config=users.json -master.telemetry=false -master.volumeSizeLimitMB=64"
        options += " -volume.max=30 -volume.minFreeSpace=0 -filer.localSocket=filer -s3.localSocket=s3"
        with (self.folder / "s3.log").open("w") as log:
            self.spawn([program("weed"), "server", *options.split()], cwd=data, stdout=log, stderr=log)
        endpoint, region = _S3_ENVIRONMENT["AWS_ENDPOINT_URL"], _S3_ENVIRONMENT["AWS_DEFAULT_REGION"]
        os.environ.update(_S3_ENVIRONMENT)
        s3 = fsspec.filesystem(
            "s3",
            key=_KEY,
            secret=_SECRET,
            endpoint_url=endpoint,
            client_kwargs={"region_name": region},
            use_listings_cache=False,
        )
        until(lambda: status_of(endpoint), "the S3 store")
        s3.mkdir("catalog")
        return s3


class Host:
    """Every host has its store at the same path, on a file system that only it has mounted."""

    def __init__(self, network, name, address, settings):
        self._network, self._name, self._commands = network, name, []
        holder = network.spawn(["unshare", "--net", "--mount", "sleep", "infinity"])
        until(lambda: Path(f"/proc/{holder.pid}/comm").read_text() == "sleep\n", f"the namespaces of {name}")
        self._prefix = ["nsenter", f"--target={holder.pid}", "--net", "--mount"]
        ip(f"link add {name} type veth peer name eth0 netns {holder.pid}")
        ip(f"link set {name} master hub up")
        for command in ("link set lo up", f"addr add {address}/24 dev eth0", "link set eth0 up"):
            ip(command, self._prefix)
        mount_disk(network.folder / "disk", 256, self._prefix)
        self.url = f"http://{address}:8000"
        self.store = Path(f"/proc/{holder.pid}/root{network.folder}/disk/store")  # as the test sees it
        self._settings = {
            "store": network.folder / "disk" / "store",
            "redis_url": f"redis://{_HUB}",
            "storage_url": "s3://catalog",
            "host": address,
            "api_key": RunningService.key,
            "concurrency": 1,
            "background_nice": 0,
            "query_timeout": PATIENCE,
            **settings,
        }

    def run(self, *arguments):
        log = self._network.folder / f"{self._name}-{len(self._commands)}.log"
        command = Command(arguments, log, prefix=self._prefix, env=_S3_ENVIRONMENT, **self._settings)
        self._commands.append(command)
        self._network.callback(command.process.kill)
        return command

    def lose(self):
        """As in a power cut: it falls silent, without closing a connection."""
        ip(f"link set {self._name} down")
        for command in self._commands:
            command.process.send_signal(signal.SIGKILL)


def status_of(url):
    """None if nothing listens there yet."""
    with suppress(httpx.TransportError):
        return httpx.get(url, headers={"Authorization": f"Bearer {RunningService.key}"}, timeout=PATIENCE).status_code
    return None
