-- Given `claims` (the project's), `touched` (fact ids) and `assumed` (runs for the facts that name none),
-- find the jobs that those facts belong to, and all claims about them.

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
