"""The folder that a training fills. It has no config.json until the model is whole."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from tacwright.core.errors import InputError
from tacwright.learning.settings import Scratch, Training
from tacwright.learning.training.job import Trained, TrainingJob

RECORD = "training.json"
_VERSION = 1
_UNFINISHED = ".unfinished"
_LOCK_SECONDS = 5
"""The processes of a killed training take a moment to end."""
_PROBES, _PROBE_BYTES = 256, 4096


class OutputFolder:
    def __init__(self, job: TrainingJob) -> None:
        self.path, self._job = job.out, job
        self.logs = job.out / "logs"
        self.unfinished = job.out / _UNFINISHED
        self._wanted: dict[str, Any] = {
            "version": _VERSION,
            "kind": job.kind,
            "format": job.format,
            "base": _described(job.base),
            "data": _digest(job, job.data),
            "validation": job.validation and _digest(job, job.validation),
            "settings": job.settings.model_dump(exclude=Training.free()),
        }

    def finished(self) -> Trained | None:
        """Refuses a folder that holds anything but this training."""
        record = self._record()
        if record is None:
            return None
        done = "trained" in record and (self.path / "config.json").is_file()
        if difference := self._difference(record, done):
            raise InputError(
                f"{self.path}: it was {'trained' if done else 'begun'} with {difference}. "
                "Choose another folder, or delete this one"
            )
        if not done:
            return None
        shutil.rmtree(self.unfinished, ignore_errors=True)
        return Trained(**record["trained"])

    @contextmanager
    def claimed(self) -> Iterator[None]:
        busy = InputError(f"{self.path}: another process is training it")
        self.unfinished.mkdir(parents=True, exist_ok=True)
        try:
            held = FileLock(self.unfinished / "lock").acquire(timeout=_LOCK_SECONDS)
        except Timeout:
            raise busy from None
        with held:
            if self.finished():
                raise busy
            self._write(self._wanted)
            yield
        shutil.rmtree(self.unfinished, ignore_errors=True)

    def finish(self, model: Path, trained: Trained) -> None:
        """Moves in the files of the folder `model`."""
        for file in sorted(model.iterdir(), key=lambda file: file.name == "config.json"):
            if file.is_dir():
                shutil.rmtree(self.path / file.name, ignore_errors=True)
            make_durable(file)
            file.replace(self.path / file.name)
        self._write({**self._wanted, "trained": asdict(trained)})

    def _write(self, record: dict[str, Any]) -> None:
        staging = self.unfinished / RECORD
        staging.write_text(json.dumps(record, indent=2) + "\n")
        make_durable(staging)
        staging.replace(self.path / RECORD)

    def _record(self) -> dict[str, Any] | None:
        path = self.path / RECORD
        try:
            names = {file.name for file in self.path.iterdir()} if self.path.exists() else set()
            if names <= {_UNFINISHED}:
                return None
            if RECORD not in names:
                raise InputError(f"{self.path}: it holds other files. Choose a new or empty folder")
            record = json.loads(path.read_bytes())
        except OSError as error:
            raise InputError(f"{self.path}: cannot be used: {error.strerror}") from None
        except ValueError as error:
            raise InputError(f"{path}: cannot be read: {error}") from None
        known = isinstance(record, dict) and record.get("version") == _VERSION
        if not known or not record.keys() >= self._wanted.keys():
            raise InputError(f"{path}: this Tacwright did not write it")
        return dict(record)

    def _difference(self, record: dict[str, Any], done: bool) -> str:
        wanted = self._wanted
        # A setting that is newer than the record was at its default there.
        before = Training().model_dump() | record["settings"]
        before |= {"kind": record["kind"], "format": record["format"]}
        now = {**wanted["settings"], "kind": wanted["kind"], "format": wanted["format"]}
        for name, value in now.items():
            if before.get(name, value) != value:
                return f"{name} {before[name]}, not {value}"
        if record["data"] != wanted["data"] or record["validation"] != wanted["validation"]:
            return "other data"
        old, new = record["base"], wanted["base"]
        if "digest" in old and "digest" in new:
            same = old["digest"] == new["digest"]
        elif "digest" in old:  # A finished model no longer needs its base.
            same = done and Path(new.get("name", "")).name == old["name"]
        else:
            same = old == new
        return "" if same else "another base"


def make_durable(file: Path) -> None:
    """Otherwise a power cut after a rename can leave the new name on an empty file."""
    descriptor = os.open(file, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _digest(job: TrainingJob, path: Path) -> str:
    digest = hashlib.sha256()
    for example in job.examples(path):
        digest.update(json.dumps([getattr(example, name) for name in example.__slots__]).encode())
    return digest.hexdigest()


def _described(base: str | Scratch) -> dict[str, Any]:
    """A folder is known by samples of its weights, so that it may move."""
    if isinstance(base, Scratch):
        return {"scratch": base.model_dump()}
    folder, digest = Path(base).expanduser(), hashlib.sha256()
    try:
        files = sorted([*folder.glob("*.safetensors"), *folder.glob("pytorch_model*.bin")])
        for path in files:
            size = path.stat().st_size
            with path.open("rb") as file:
                for offset in range(0, size, max(size // _PROBES, _PROBE_BYTES)):
                    file.seek(offset)
                    digest.update(file.read(_PROBE_BYTES))
    except OSError as error:
        raise InputError(f"{base}: cannot be read: {error}") from None
    return {"name": folder.name, "digest": digest.hexdigest()} if files else {"name": base}
