-- The time that each of `test_groups` took in each of `job_groups`.
select job_group, test_group, sum(duration_s) as seconds, count(*) as times
from store.results
anti join store.shadowed
    on (shadowed.fact_id, name_id, shadowed.attempt) = (results.fact_id, test_id, results.attempt)
join job_groups using (fact_id) join test_groups using (test_id)
where status <> 'skipped' and duration_s is not null
group by all
