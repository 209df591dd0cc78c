CREATE TABLE hedgerow_bandits (
    id SERIAL NOT NULL,
    name VARCHAR NOT NULL,
    definition VARCHAR NOT NULL,
    position BIGINT NOT NULL,
    checksum BIGINT NOT NULL,
    snapshot BIGINT NOT NULL,
    PRIMARY KEY (id),
    UNIQUE (name)
);
CREATE TABLE hedgerow_blocks (
    bandit INTEGER NOT NULL,
    stop BIGINT NOT NULL,
    time DOUBLE PRECISION NOT NULL,
    body BYTEA NOT NULL,
    PRIMARY KEY (bandit, stop)
);
CREATE TABLE hedgerow_claims (
    bandit INTEGER NOT NULL,
    id BYTEA NOT NULL,
    number BIGINT NOT NULL,
    fingerprint VARCHAR NOT NULL,
    PRIMARY KEY (bandit, id)
);
CREATE INDEX hedgerow_claims_by_number ON hedgerow_claims (bandit, number);
CREATE TABLE hedgerow_journal (
    bandit INTEGER NOT NULL,
    position BIGINT NOT NULL,
    time DOUBLE PRECISION NOT NULL,
    checksum BIGINT NOT NULL,
    body BYTEA NOT NULL,
    PRIMARY KEY (bandit, position)
);
CREATE TABLE hedgerow_snapshots (
    bandit INTEGER NOT NULL,
    position BIGINT NOT NULL,
    part BIGINT NOT NULL,
    body BYTEA NOT NULL,
    PRIMARY KEY (bandit, position, part)
);
CREATE TABLE hedgerow_version (
    version INTEGER NOT NULL
);
