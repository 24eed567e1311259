-- The public table `results`. `_results` gives the job of each fact, and `_names` each test's present name.
select project, job_id, run, run_attempt, workflow, commit, branch, pr, job, job_attempt, config, runner,
       test, attempt + earlier_attempts as attempt, results.status::text as status, results.duration_s, messages.text as message,
       coalesce(claims.time + to_microseconds(coalesce(offset_us, 0)), holders.time) as started_at,
       coalesce(urls.text, holders.url) as url, extras.text as extra
from store.results
anti join store.shadowed
    on (shadowed.fact_id, name_id, shadowed.attempt) = (results.fact_id, test_id, results.attempt)
join _results holders using (fact_id)
join (select fact_id, time from store.jobs) claims using (fact_id)
join (select fact_id, earlier_attempts from store.placements) using (fact_id)
join _names using (test_id)
left join store.texts messages on messages.id = message_id
left join store.texts urls on urls.id = url_id
left join store.texts extras on extras.id = extra_id
