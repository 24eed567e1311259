-- One row per failed attempt of a test. `passed_at` is the retry in the same job that passed, if one did.
with shown as (
    select holders.job_id, test_id, results.attempt + earlier_attempts as attempt, status, message_id, url_id
    from store.results
    anti join store.shadowed on shadowed.fact_id = results.fact_id and name_id = test_id and shadowed.attempt = results.attempt
    join holders on holders.fact_id = results.fact_id
    join store.placements on placements.fact_id = results.fact_id
    where status = 'failed' or (status = 'passed' and results.attempt > 1)
    union all
    select holders.job_id, test_id, attempt + earlier_attempts, status, null, null
    from store.results join holders using (fact_id) join store.placements using (fact_id)
    where earlier_attempts > 0 and status = 'passed' and attempt = 1
), retries as (
    select job_id, test_id, max(attempt) as passed_at from shown where status = 'passed' group by all
)
select job_id, test_id, attempt, if(passed_at > attempt, passed_at, null) as passed_at, message_id, urls.text as own_url
from shown left join retries using (job_id, test_id) left join store.texts urls on urls.id = url_id
where status = 'failed'
