-- One row per pull request, from its newest claim. A merge is final.
select pr, arg_max(columns('^(outcome|target|merge_commit|title|author|url)$'),
                   (outcome = 'merged', coalesce(updated_at, '-infinity'), digest))
from store.pull_requests join store.facts using (fact_id)
where project = $project
group by pr
