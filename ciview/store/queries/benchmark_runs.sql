-- The runs that benchmark values name.
select distinct placements.run, coalesce(run_attempt, 1) as run_attempt, commit, branch, pr, base, workflow,
       time as started_at, url
from store.jobs join store.placements using (fact_id) join store.facts using (fact_id)
where project = $project and measured > 0
