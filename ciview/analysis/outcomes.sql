-- The one large reduction: every result, to a bit for its test and slot. `holders` gives each fact's word and bit.
select word, test_id,
       bit_or(case when status = 'passed' then bit else 0 end) as passed,
       bit_or(case when status = 'skipped' then bit else 0 end) as skipped
from store.results
anti join store.shadowed on shadowed.fact_id = results.fact_id and name_id = test_id and shadowed.attempt = results.attempt
join holders on holders.fact_id = results.fact_id
group by word, test_id
