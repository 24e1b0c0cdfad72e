PRAGMA application_id = 1413563223;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE attempts (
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
INSERT INTO "attempts" VALUES(1,0,1,'proved','best-first','','
  constructor
  · exact h.2
  · exact h.1',3,'[]',3,1.0,0.0,0,0,0,0,0,0);
INSERT INTO "attempts" VALUES(1,1,1,'timeout','','',NULL,NULL,'[]',0,1.0,0.0,0,0,0,0,0,0);
INSERT INTO "attempts" VALUES(2,0,1,'timeout','','',NULL,NULL,'[]',0,1.0,0.0,0,0,0,0,0,0);
INSERT INTO "attempts" VALUES(2,1,1,'crashed','','',NULL,NULL,'[]',0,1.0,0.0,0,0,0,0,0,0);
INSERT INTO "attempts" VALUES(3,0,1,'broken_statement','','',NULL,NULL,'[]',0,1.0,0.0,0,0,0,0,0,0);
INSERT INTO "attempts" VALUES(3,1,1,'broken_statement','','',NULL,NULL,'[]',0,1.0,0.0,0,0,0,0,0,0);
CREATE TABLE facts (
  name TEXT PRIMARY KEY,
  value TEXT NOT NULL
);
INSERT INTO "facts" VALUES('definition','{"dataset": "set.jsonl", "hash": "abc", "settings": {"timeout": 20.0, "allow_native": false, "seed": 0, "policy": ["builtin"], "critic": null, "prover": null, "format": null, "strategy": "best-first", "width": null, "expansions": null, "alpha": null, "logprob": "mean", "split_goals": null, "tactic_timeout": null, "tactic_heartbeats": null, "samples": 1, "repairs": 0, "disprove": false, "planner": null, "plan": null, "provers": 1, "spread": false, "replans": 3, "plan_requests": 12, "plan_tokens": 200000, "temperature": null, "top_p": null, "beam": null, "max_tokens": null, "library": [], "split": null, "limit": null, "header": null, "stop_early": false}, "lean": "4.33.0", "packages": {}, "passes": 2, "shares_subgoals": false, "first_pass_apart": true}');
CREATE TABLE headers (
  number INTEGER PRIMARY KEY,
  digest TEXT NOT NULL UNIQUE,
  base INTEGER REFERENCES headers,
  kept INTEGER NOT NULL,
  tail TEXT NOT NULL
);
INSERT INTO "headers" VALUES(1,'a0e793b64ff75b34cfd326208fef1ec5',NULL,0,'-- ============================================================================================================================================================================================================================================================================================================
');
INSERT INTO "headers" VALUES(2,'a6dbd2125581434d63c2f955dc668cf8',1,304,'def two := 2
');
INSERT INTO "headers" VALUES(3,'e3b0c44298fc1c149afbf4c8996fb924',NULL,0,'');
CREATE TABLE problems (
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
INSERT INTO "problems" VALUES(1,'swap',1,'theorem swap (p q : Prop) (h : p ∧ q) : q ∧ p := by','swap','test','',NULL,NULL);
INSERT INTO "problems" VALUES(2,'two',2,'theorem two_pos : 0 < two := by','two_pos','test','',NULL,NULL);
INSERT INTO "problems" VALUES(3,'broken',3,'theorem broken : No.Such := by','broken','test','',NULL,NULL);
CREATE TABLE sittings (
  number INTEGER PRIMARY KEY,
  started TEXT NOT NULL,
  seconds REAL NOT NULL,
  lean_cpu_seconds REAL NOT NULL,
  details TEXT NOT NULL
);
INSERT INTO "sittings" VALUES(1,'2026-12-25T14:33:50+00:00',0.0,0.0,'{}');
CREATE TABLE traces (
  problem INTEGER NOT NULL REFERENCES problems,
  pass_number INTEGER NOT NULL,
  packed BLOB NOT NULL,
  PRIMARY KEY (problem, pass_number)
);
INSERT INTO "traces" VALUES(1,0,X'789C8D913D6EC3300C85AF2270560C2940169FA27BE3C195E89F4216154A060A04DE8B1EA34BEF95939406D2366D11C0DB13F8F83D923A43248F19EAC733F4D4865541522755AB07A6748C83A8A42EAF1FEA748C97B77729AD8F048D06F4FDB5B5B4AE8C0E6AE02E8086407D827A67AA83868C8EA2179BA98CD5D0B5639819C58ACCC4B0E89B6E71E6C2B32B52F8A6D8CAFCA3B8610C9E314AB8D5FB6691619E3017A8EDCADBB8C89D15F045941AAAFDED22F6CF083F89667BE2BDA37D25DAAD8922733BA570052526EA8493C7290982E6E2685A4FCCF88CAEA0875F2C217B2CF20FE288A4A4BB67CC199666F904620BAC08');
COMMIT;
