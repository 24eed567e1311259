-- How long the `wanted` tests take: to fail in each job, and to pass in each config, where `job_id` is null.
select if(status = 'failed', job_id, null) as job_id, config, test_id, round(avg(duration_s), 6) as duration_s
from store.results join holders using (fact_id)
where test_id in (from wanted) and status in ('passed', 'failed')
group by all
