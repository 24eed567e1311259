-- The one large reduction: every result, to a bit for its test and execution. `holders` gives each fact's word and bit.
-- DuckDB and Spark both run this very text, so it keeps to the SQL that they share.
-- Nearly all results are passes, and they are reduced faster by themselves.
select h.word, r.test_id, bit_or(h.flag) as passed, cast(0 as bigint) as skipped, cast(0 as bigint) as failed
from {results} r
anti join {shadowed} s on s.fact_id = r.fact_id and s.name_id = r.test_id and s.attempt = r.attempt
join {holders} h on h.fact_id = r.fact_id
where r.status = 'passed'
group by h.word, r.test_id
union all
select h.word, r.test_id, 0, bit_or(case when r.status = 'skipped' then h.flag else 0 end),
       bit_or(case when r.status = 'failed' then h.flag else 0 end)
from {results} r
anti join {shadowed} s on s.fact_id = r.fact_id and s.name_id = r.test_id and s.attempt = r.attempt
join {holders} h on h.fact_id = r.fact_id
where r.status <> 'passed'
group by h.word, r.test_id
