-- The durations of the slowest passing tests. `recent` holds the facts of recent trunk jobs.
with timed as not materialized (
    select fact_id, config, test_id, duration_s from store.results join recent using (fact_id)
    where status = 'passed' and attempt = 1 and duration_s > 0
), typical as (
    select config, test_id, round(avg(duration_s), 6) as seconds from timed group by all having count(*) >= 10
), slowest as (
    select config, test_id, text as test from typical join store.names on names.id = test_id
    where seconds >= 0.05 order by seconds desc, config, test limit 500
)
select timed.config as suite, test as benchmark, duration_s as value, run, commit, time as measured_at, position
from timed join slowest using (config, test_id) join recent using (fact_id)
