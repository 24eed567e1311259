-- Whether each name ran in one run only. `kin` gives each test_id its `name` and `family`, as numbers.
-- Most names recur, and their first and last facts show that cheaply. Only the other families are looked into.
with spans as (
    select test_id, min(fact_id) as first, max(fact_id) as last from store.results group by test_id
), doubtful as (
    select family from spans join kin using (test_id)
    join store.placements earliest on earliest.fact_id = first join store.placements latest on latest.fact_id = last
    where earliest.run = latest.run
    group by family having count(distinct earliest.run) > 1
), ran as materialized (
    select family, name, run, bool_or(status = 'passed') as passed
    from store.results join (from kin semi join doubtful using (family)) using (test_id)
    join store.placements using (fact_id)
    group by all
)
select name, if(count(*) = 1, any_value(run), null) as only_run, bool_or(passed) as passed, family_runs
from ran join (select family, count(distinct run) as family_runs from ran group by family) using (family)
group by name, family_runs
