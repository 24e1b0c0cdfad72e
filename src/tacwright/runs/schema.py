"""The tables of a run, and its format version.

A new table, or a new field with a default in JSON, keeps the version: every writer runs `TABLES`.
Any change to an existing table needs a new version, and code that still reads the older ones.
"""

import sqlite3
from pathlib import Path

from tacwright.core.errors import InputError

FORMAT = 1
APPLICATION_ID = 0x54414357
"""The letters TACW."""
DATABASE = "run.sqlite"
LOCK = "run.lock"

TABLES = """
CREATE TABLE IF NOT EXISTS facts (
  name TEXT PRIMARY KEY,
  value TEXT NOT NULL
);
CREATE TABLE IF NOT EXISTS sittings (
  number INTEGER PRIMARY KEY,
  started TEXT NOT NULL,
  seconds REAL NOT NULL,
  lean_cpu_seconds REAL NOT NULL,
  details TEXT NOT NULL
);
CREATE TABLE IF NOT EXISTS headers (
  number INTEGER PRIMARY KEY,
  digest TEXT NOT NULL UNIQUE,
  base INTEGER REFERENCES headers,
  kept INTEGER NOT NULL,
  tail TEXT NOT NULL
);
CREATE TABLE IF NOT EXISTS problems (
  number INTEGER PRIMARY KEY,
  id TEXT NOT NULL,
  header INTEGER NOT NULL REFERENCES headers,
  statement TEXT NOT NULL,
  name TEXT NOT NULL,
  split TEXT,
  informal TEXT NOT NULL,
  source TEXT,
  fault TEXT
);
CREATE TABLE IF NOT EXISTS holes (
  problem INTEGER PRIMARY KEY REFERENCES problems,
  place TEXT NOT NULL
);
CREATE TABLE IF NOT EXISTS attempts (
  problem INTEGER NOT NULL REFERENCES problems,
  pass_number INTEGER NOT NULL,
  sitting INTEGER NOT NULL REFERENCES sittings,
  outcome TEXT NOT NULL,
  strategy TEXT NOT NULL,
  detail TEXT NOT NULL,
  proof TEXT,
  length INTEGER,
  axioms TEXT NOT NULL,
  expansions INTEGER NOT NULL,
  seconds REAL NOT NULL,
  model_seconds REAL NOT NULL,
  requests INTEGER NOT NULL,
  prompt_tokens INTEGER NOT NULL,
  completion_tokens INTEGER NOT NULL,
  plans INTEGER NOT NULL,
  replans INTEGER NOT NULL,
  planner_tokens INTEGER NOT NULL,
  PRIMARY KEY (problem, pass_number)
);
CREATE TABLE IF NOT EXISTS traces (
  problem INTEGER NOT NULL REFERENCES problems,
  pass_number INTEGER NOT NULL,
  packed BLOB NOT NULL,
  PRIMARY KEY (problem, pass_number)
);
CREATE TABLE IF NOT EXISTS rules (
  name TEXT PRIMARY KEY,
  tries INTEGER NOT NULL,
  seconds REAL NOT NULL,
  proofs INTEGER NOT NULL
);
CREATE TABLE IF NOT EXISTS stages (
  round INTEGER NOT NULL,
  name TEXT NOT NULL,
  figures TEXT NOT NULL,
  PRIMARY KEY (round, name)
);
"""


def is_blank(database: sqlite3.Connection, folder: Path) -> bool:
    """Whether it has no tables yet. Refuses a file that is not a run's, or is too new."""
    if database.execute("SELECT 1 FROM sqlite_master").fetchone() is None:
        return True
    if database.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise InputError(f"{folder / DATABASE}: it is not a Tacwright run")
    version = database.execute("PRAGMA user_version").fetchone()[0]
    if version > FORMAT:
        raise InputError(
            f"{folder}: the run has format {version}, and this Tacwright reads up to {FORMAT}; "
            "upgrade Tacwright"
        )
    return False


def storable(text: str) -> str:
    """Half of a surrogate pair, from a file's name or a server's reply, has no UTF-8."""
    return text.encode(errors="replace").decode()
