-- The rows on which two inputs disagree, from the tables that overlaps.sql leaves. A log is only a summary.
with inputs as (
    select fact_id, min(name) as input from store.document_facts join store.documents using (document_id) group by fact_id
)
select names.text as name, scope.run, coalesce(claims.suite, claims.job, 'default') as job,
       shown, winners.input as shown_in, outcome as hidden, losers.input as hidden_in
from repeats join scope using (fact_id) join claims using (fact_id) join store.names on names.id = name_id
join inputs losers using (fact_id) join inputs winners on winners.fact_id = winner
where disputed and scope.from_log is null
order by all
