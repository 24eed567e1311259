-- Format version 1. A released file in this folder never changes: the next version is the next file.
--
-- A load brings documents, and a document brings facts. A fact is one input's claim, known by a digest of its
-- content, so the same claim is stored once however often it arrives. It goes when no load holds it any more.
create schema store;

create type store.outcome as enum ('passed', 'failed', 'skipped');

create table store.meta (format_version integer not null, revision uuid not null);
insert into store.meta values (0, uuid());

-- Provenance

create table store.loads (
    load_id integer not null,
    project text not null,
    source text not null,
    since timestamptz,  -- How far back a pull looked.
    trunk text,
    started_at timestamptz not null,
    finished_at timestamptz
);
create sequence store.load_ids;

-- `state` is partial while a document is being written, then stored, then placed.
create table store.documents (
    document_id integer not null, project text not null, key text not null, name text not null, state text not null
);
create table store.load_documents (load_id integer not null, document_id integer not null);
create table store.document_facts (document_id integer not null, fact_id integer not null);
create table store.facts (fact_id integer not null, project text not null, digest bigint not null);

-- Facts: the records of records.py, one row each

create table store.commits (
    fact_id integer not null,
    commit text not null, parents text[], branch text, subject text, author text, committed_at timestamptz, url text
);

create table store.pull_requests (
    fact_id integer not null,
    pr integer not null, outcome text not null, target text, merge_commit text,
    title text, author text, updated_at timestamptz, url text
);

create table store.runs (
    fact_id integer not null,
    run text not null, run_attempt integer, commit text, branch text, pr integer, base text, workflow text,
    time timestamptz, status text not null, event text, ended_at timestamptz, url text,
    annotations struct(severity text, message text, path text, line integer)[]
);

-- A claim about one job, which may have results; or, with a suite, the head of one set of measurements.
create table store.jobs (
    fact_id integer not null,
    run text, run_attempt integer, commit text, branch text, pr integer, base text, workflow text,
    job text, job_attempt integer, twin integer, config text, runner text, suite text, time timestamptz,
    event text,
    sequence integer,  -- Its place in a table that names no run, which orders commits of equal or no time.
    folder text,  -- Only when there is neither a run nor a commit.
    keyed boolean, rows integer, extra_columns text,
    status text, duration_s double, queued_s double, url text, labels text[], may_fail boolean,
    reason text, message text, missing text, from_log boolean, extra text,
    steps struct(step text, status text, duration_s double)[],
    annotations struct(severity text, message text, path text, line integer)[]
);

create table store.logs (fact_id integer not null, log text not null);

-- Rows: narrow, with no index. `offset_us` counts from the time of their fact.

create table store.results (
    fact_id integer not null, test_id integer not null, attempt integer not null, status store.outcome not null,
    duration_s double, message_id integer, url_id integer, extra_id integer, offset_us bigint
);

create table store.measurements (
    fact_id integer not null, benchmark_id integer not null, value double not null, unit_id integer,
    higher_is_better boolean, spread double, samples bigint, machine_id integer, definition_id integer,
    url_id integer, extra_id integer
);

-- Tests and benchmarks have their own dictionary, so that their ids are dense and pack well.
create table store.names (id integer not null, digest bigint not null, text text not null);
create table store.texts (id integer not null, digest bigint not null, text text not null);

-- Derived from the above by every load and undo (placing.py). A job's fact is invisible until it is placed.

create table store.placements (
    fact_id integer not null,
    job_id text not null,
    run text not null,
    run_is_assumed boolean not null,
    passed integer not null, failed integer not null, skipped integer not null, measured integer not null,
    is_red boolean not null  -- Some test failed its last attempt.
);

-- Keyed rows that another input also brought.
create table store.shadowed (fact_id integer not null, name_id integer not null, attempt integer not null);
