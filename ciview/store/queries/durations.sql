-- The durations of the slowest passing tests. `recent` holds the facts of recent trunk jobs.
with timed as not materialized (
    select fact_id, config, test_id, duration_s from store.results join recent using (fact_id)
    where status = 'passed' and attempt = 1 and duration_s > 0
), slowest as (
    select config, test, list(test_id) as test_ids, round(sum(seconds) / sum(runs), 6) as typical
    from (select config, test_id, sum(duration_s) as seconds, count(*) as runs from timed group by all)
    join names using (test_id)
    group by config, test having sum(runs) >= 10 and typical >= 0.05
    order by typical desc, config, test limit 500
)
select timed.config as suite, test as benchmark, duration_s as value, run, commit, time as measured_at, position
from timed join (select config, test, unnest(test_ids) as test_id from slowest) using (config, test_id)
join recent using (fact_id)
