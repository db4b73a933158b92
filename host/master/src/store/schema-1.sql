CREATE TABLE keys (
    minion    TEXT NOT NULL,
    key       BLOB NOT NULL,
    state     TEXT NOT NULL, -- accepted, denied, unaccepted, rejected
    role      TEXT NOT NULL,
    algorithm TEXT NOT NULL,
    PRIMARY KEY (minion, key)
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
    route      TEXT NOT NULL DEFAULT '', -- empty: the minion's own session
    stage      TEXT NOT NULL,            -- queued, sent, running, ended
    set_number INTEGER,
    journaled  INTEGER NOT NULL DEFAULT FALSE, -- the minion's journal could deny it
    outcome    BLOB,
    PRIMARY KEY (jid, minion, route)
) STRICT;

CREATE INDEX open_deliveries ON deliveries (minion) WHERE stage IN ('sent', 'running');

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
