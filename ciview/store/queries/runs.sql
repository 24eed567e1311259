-- One row per attempt of a run that a service told of: its claims merged, a finished one before a pending one.
with claims as (
    select runs.* replace (coalesce(run_attempt, 1) as run_attempt),
           row_number() over (order by status <> 'pending', ended_at nulls first, digest) as rank
    from store.runs join store.facts using (fact_id) where project = $project
)
select run, run_attempt,
       arg_max(columns('^(commit|branch|pr|base|workflow|event|status|ended_at|url|annotations)$'), rank),
       arg_max(time, rank) as started_at
from claims
group by run, run_attempt
