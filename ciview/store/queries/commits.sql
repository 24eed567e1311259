-- One row per commit: its claims merged.
select commit, list_distinct(flatten(list(coalesce(parents, [])))) as parents, max(parents[1]) as first_parent,
       list_distinct(list(branch)) as branches, max(columns('^(subject|author|committed_at|url)$'))
from store.commits join store.facts using (fact_id)
where project = $project
group by commit
