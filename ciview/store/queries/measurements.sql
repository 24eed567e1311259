-- One row per benchmark value.
select placements.run, coalesce(run_attempt, 1) as run_attempt, job, config, runner,
       suite, benchmarks.text as benchmark, value, units.text as unit, higher_is_better, spread, samples,
       machines.text as machine, definitions.text as definition, time as measured_at,
       urls.text as url, extras.text as extra
from store.measurements
anti join store.shadowed on (shadowed.fact_id, name_id) = (measurements.fact_id, benchmark_id)
join store.jobs using (fact_id) join store.placements using (fact_id) join store.facts using (fact_id)
join store.names benchmarks on benchmarks.id = benchmark_id
left join store.texts units on units.id = unit_id
left join store.texts machines on machines.id = machine_id
left join store.texts definitions on definitions.id = definition_id
left join store.texts urls on urls.id = url_id
left join store.texts extras on extras.id = extra_id
where project = $project
