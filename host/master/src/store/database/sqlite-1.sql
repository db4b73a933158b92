CREATE TABLE keys (
    minion    TEXT NOT NULL,
    key       BLOB NOT NULL,
    state     TEXT NOT NULL, -- accepted, denied, unaccepted, rejected
    role      TEXT NOT NULL,
    algorithm TEXT NOT NULL, -- x25519; or rsa for a classic minion, whose key is in DER
    PRIMARY KEY (minion, key)
) STRICT, WITHOUT ROWID;

-- Ids that were classic and became native. They can never be classic again.
CREATE TABLE converted (
    minion TEXT PRIMARY KEY
) STRICT, WITHOUT ROWID;

CREATE TABLE minions (
    minion     TEXT PRIMARY KEY,
    release    TEXT NOT NULL,
    grains     BLOB NOT NULL, -- MessagePack, as is every other BLOB that is no id or digest
    pillarenv  TEXT,
    set_number INTEGER,
    set_digest BLOB
) STRICT;

CREATE TABLE module_sets (
    digest  BLOB PRIMARY KEY,
    modules BLOB NOT NULL
) STRICT;

CREATE TABLE jobs (
    jid     INTEGER PRIMARY KEY, -- microseconds since 1970
    id      BLOB NOT NULL UNIQUE,
    record  BLOB NOT NULL,
    expires INTEGER NOT NULL     -- microseconds since 1970; read only after a restart
) STRICT;

-- A job with its real arguments, for as long as it may still have to be sent.
CREATE TABLE sealed_jobs (
    jid    INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE,
    sealed BLOB NOT NULL
) STRICT;

CREATE TABLE deliveries (
    jid        INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
    minion     TEXT NOT NULL,
    route      TEXT NOT NULL DEFAULT '', -- the syndic that it was sent to, if any
    stage      TEXT NOT NULL,            -- queued, sent, running, ended
    set_number INTEGER,
    journaled  INTEGER NOT NULL DEFAULT FALSE, -- the minion's journal could deny it
    given_up   INTEGER NOT NULL DEFAULT FALSE, -- an event has said that contact was lost
    outcome    BLOB,
    told       TEXT,                     -- for a job from above: the stage known there
    PRIMARY KEY (jid, minion)
) STRICT;

CREATE INDEX open_deliveries ON deliveries (minion) WHERE stage IN ('sent', 'running');
CREATE INDEX owed_deliveries ON deliveries (jid) WHERE told != stage AND stage IN ('running', 'ended');

-- The ids that each syndic last reported below it.
CREATE TABLE subtrees (
    syndic  TEXT PRIMARY KEY,
    minions BLOB NOT NULL
) STRICT;

-- Has its row once a syndic has copied its upper master's registry.
CREATE TABLE mirror (
    only       INTEGER PRIMARY KEY CHECK (only = 1),
    nodegroups BLOB NOT NULL
) STRICT;

CREATE TABLE modules (
    name   TEXT PRIMARY KEY,
    record BLOB NOT NULL
) STRICT;

CREATE TABLE revocations (
    only   INTEGER PRIMARY KEY CHECK (only = 1),
    record BLOB NOT NULL
) STRICT;

CREATE TABLE audit (
    number  INTEGER PRIMARY KEY,
    time    INTEGER NOT NULL, -- seconds since 1970
    user    TEXT NOT NULL,
    kind    TEXT NOT NULL,    -- action, refusal, registry
    module  TEXT,
    action  TEXT NOT NULL
) STRICT;

CREATE INDEX audit_by_kind ON audit (kind, number);

CREATE TABLE mine (
    minion  TEXT NOT NULL REFERENCES minions ON DELETE CASCADE,
    name    TEXT NOT NULL,
    time    INTEGER NOT NULL, -- microseconds since 1970
    readers BLOB NOT NULL,    -- a target, or nil for all
    value   BLOB NOT NULL,
    PRIMARY KEY (minion, name)
) STRICT;

-- What waits for each returner of `event_return`.
CREATE TABLE returns (
    number   INTEGER PRIMARY KEY AUTOINCREMENT,
    returner TEXT NOT NULL,
    kind     TEXT NOT NULL, -- job, result, event
    event    BLOB NOT NULL
) STRICT;

CREATE INDEX returns_in_order ON returns (returner, number);
CREATE INDEX plain_returns ON returns (returner, number) WHERE kind = 'event';

CREATE TABLE return_queues (
    returner     TEXT PRIMARY KEY,
    records      INTEGER NOT NULL,
    bytes        INTEGER NOT NULL,
    dropped      INTEGER NOT NULL DEFAULT 0,
    last_dropped TEXT
) STRICT;

CREATE TRIGGER return_added AFTER INSERT ON returns BEGIN
    INSERT INTO return_queues (returner, records, bytes) VALUES (new.returner, 1, length(new.event))
    ON CONFLICT DO UPDATE SET records = records + 1, bytes = bytes + excluded.bytes;
END;

CREATE TRIGGER return_removed AFTER DELETE ON returns BEGIN
    UPDATE return_queues SET records = records - 1, bytes = bytes - length(old.event)
    WHERE returner = old.returner;
END;

-- The rest serves a cluster. It is here so that every statement runs on both databases.

CREATE TABLE identity (
    secret BLOB NOT NULL
) STRICT;

CREATE TABLE components (
    digest BLOB PRIMARY KEY,
    bytes  BLOB NOT NULL
) STRICT;

CREATE TABLE masters (
    id      INTEGER PRIMARY KEY, -- random, and new at each start
    name    TEXT NOT NULL,
    release TEXT NOT NULL,
    joined  INTEGER NOT NULL,    -- microseconds since 1970 on the database's clock, as is `seen`
    seen    INTEGER NOT NULL
) STRICT;

-- Each minion's latest session.
CREATE TABLE sessions (
    minion  TEXT PRIMARY KEY REFERENCES minions ON DELETE CASCADE,
    master  INTEGER,             -- NULL once it has ended
    number  INTEGER NOT NULL,
    began   INTEGER NOT NULL,
    unready BLOB
) STRICT;

-- What masters tell each other, for a few minutes.
CREATE TABLE changes (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    time   INTEGER NOT NULL,
    change BLOB NOT NULL
) STRICT;

INSERT INTO changes VALUES (0, 0, x'');
