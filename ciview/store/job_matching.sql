-- Given `claims` (the project's), `touched` (fact ids) and `assumed` (runs for the facts that name none),
-- rewrite store.placements and store.shadowed for every job that those facts belong to.

create or replace temp table moved as
with named as (
    select claims.*, claims.run is null as run_is_assumed,
           coalesce(claims.run, assumed.run, nullif(concat_ws('@', if(commit ~ '[0-9a-f]{40}', left(commit, 12), commit), strftime(time, '%Y-%m-%dT%H:%M:%SZ')), ''),
                    printf('%x', abs(digest))) as placed_run
    from claims left join assumed using (fact_id)
    where assumed.run is not null or fact_id in (from touched)
)
select fact_id, placed_run as run, run_is_assumed,
       left(md5(json_array(getvariable('project'), case
           when suite is null then json_array(placed_run, run_attempt, coalesce(job, 'default'), job_attempt, job_index, config)
           when commit is not null and time is not null then json_array(suite, commit, epoch_us(time))
           else json_array(suite, placed_run, run_attempt)
       end)::text), 16) as job_id
from named;

-- All claims about those jobs. Where two hold one key, a report wins over a table, and a table over a log.
create or replace temp table scope as
select *, row_number() over (order by from_log nulls first, keyed, rows desc, digest) as rank
from (
    from moved
    union all by name
    select fact_id, run, run_is_assumed, job_id from store.placements anti join moved using (fact_id)
    where job_id in (select job_id from moved)
) join (select fact_id, keyed, from_log, rows, digest, time from claims) using (fact_id);

-- Repeats within one document are all kept.
create or replace temp table shared as
with held as (
    select fact_id, list(document_id) as documents from store.document_facts
    where fact_id in (select fact_id from scope) group by fact_id
), with_rows as (
    select *, count(*) over (partition by job_id) as facts from scope join held using (fact_id) where rows > 0
), from_one_document as (
    select job_id from (select job_id, facts, unnest(documents) as document_id from with_rows)
    group by job_id, document_id having count(*) = any_value(facts)
)
from with_rows anti join from_one_document using (job_id);

-- A report that runs only what a larger one of its job left failing is a retry, as with `pytest --last-failed`.
-- Keyed rows are also repeated by copies and by overlapping tables, so they must be later and differ.
create or replace temp table retried as
with reports as (
    select fact_id, job_id, keyed, time, digest from shared where from_log is null
), failing as (
    select distinct job_id, test_id from store.results join reports using (fact_id) where status = 'failed'
), tries as materialized (
    select job_id, fact_id, test_id, max(attempt) as attempts, min(attempt) as first_attempt,
           arg_max(status, attempt) as ending, sum(duration_s) as seconds
    from store.results join reports using (fact_id) semi join failing using (job_id, test_id)
    where status <> 'skipped' group by all
), sizes as (
    select fact_id, count(distinct test_id) as size from store.results
    where status <> 'skipped'
      and fact_id in (select fact_id from tries qualify count(*) over (partition by job_id, test_id) > 1)
    group by fact_id
), ordered as (
    select fact_id, size, sum(attempts) over earlier - attempts as earlier_attempts,
           coalesce(lag(ending) over earlier = 'failed' and first(size) over earlier > size and first_attempt = 1 and (
               not keyed or (time > lag(time) over earlier and (ending <> 'failed' or seconds <> lag(seconds) over earlier))
           ), false) as follows_failure
    from tries join sizes using (fact_id) join reports using (fact_id, job_id)
    window earlier as (partition by job_id, test_id order by time nulls first, size desc, ending <> 'failed', digest)
)
select fact_id, max(earlier_attempts)::integer as earlier_attempts
from ordered group by fact_id having count_if(follows_failure) = any_value(size);

create or replace temp table rivals as
select loser.fact_id as loser, winner.fact_id as winner, coalesce(loser.from_log, false) as loser_is_log
from shared loser join shared winner on winner.job_id = loser.job_id and winner.rank < loser.rank
where (loser.keyed or loser.from_log) and not list_has_any(loser.documents, winner.documents)
  and loser.fact_id not in (select fact_id from retried) and winner.fact_id not in (select fact_id from retried);

create or replace temp table repeats as
with contested as (
    select fact_id, test_id as name_id, attempt, status::text as outcome,
           max(attempt) over (partition by fact_id, test_id) as attempts
    from store.results where fact_id in (select unnest([loser, winner]) from rivals)
    union all
    select fact_id, benchmark_id, 1, value::text, 1
    from store.measurements where fact_id in (select unnest([loser, winner]) from rivals)
), both_ways as (
    select *, false as reversed from rivals
    union all
    select winner, loser, true, true from rivals where loser_is_log
)
select mine.fact_id, mine.name_id, mine.attempt, not bool_or(mine.outcome = theirs.outcome or reversed) as disputed,
       min(mine.outcome) as outcome, min(winner) as winner, arg_min(theirs.outcome, winner) as shown
from contested mine join both_ways on mine.fact_id = loser
join contested theirs on theirs.fact_id = winner and theirs.name_id = mine.name_id and theirs.attempt = mine.attempt
-- Some reports keep only a test's last attempt, so a log that shows more of them wins.
where if(reversed, theirs.attempts > mine.attempts, not loser_is_log or mine.attempts <= theirs.attempts)
group by all;

delete from store.shadowed where fact_id in (select fact_id from scope);
insert into store.shadowed select fact_id, name_id, attempt from repeats order by all;

delete from store.placements where fact_id in (select fact_id from scope);
insert into store.placements
with shown as not materialized (
    select fact_id, test_id, attempt + coalesce(earlier_attempts, 0) as attempt, status from store.results
    anti join repeats on (repeats.fact_id, name_id, repeats.attempt) = (results.fact_id, test_id, results.attempt)
    left join retried using (fact_id)
    where fact_id in (select fact_id from scope)
), outcomes as (
    select fact_id, count_if(status = 'passed') as passed, count_if(status = 'failed') as failed,
           count_if(status = 'skipped') as skipped
    from shown group by fact_id
), last_retries as (
    select job_id, test_id, max(attempt) as last_attempt
    from shown join scope using (fact_id) where attempt > 1 group by all
), red as (
    select distinct fact_id from shown join scope using (fact_id) left join last_retries using (job_id, test_id)
    where status = 'failed' and attempt >= coalesce(last_attempt, 1)
), measured as (
    select fact_id, count(*) as measured from store.measurements
    anti join repeats on (repeats.fact_id, name_id) = (measurements.fact_id, benchmark_id)
    where fact_id in (select fact_id from scope) group by fact_id
)
select fact_id, job_id, run, run_is_assumed, coalesce(passed, 0), coalesce(failed, 0), coalesce(skipped, 0),
       coalesce(measured, 0), fact_id in (from red), coalesce(earlier_attempts, 0)
from scope left join outcomes using (fact_id) left join measured using (fact_id) left join retried using (fact_id)
order by fact_id;
