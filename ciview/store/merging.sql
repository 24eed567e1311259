-- Merge the documents and facts of the export's project `theirs` into the project `ours`, as the load `load`.
-- Leaves `fact_ids`, which gives our id for each of theirs.

update store.loads
set finished_at = now(), trunk = (select arg_max(trunk, load_id) from export.loads where project = getvariable('theirs'))
where load_id = getvariable('load');

create or replace temp table document_ids as
select theirs.document_id as theirs, theirs.key, theirs.name, ours.document_id is null as is_new,
       coalesce(ours.document_id, (select coalesce(max(document_id), 0) from store.documents)
                                  + row_number() over (order by theirs.document_id)) as ours
from export.documents theirs
left join store.documents ours on ours.key = theirs.key and ours.project = getvariable('ours')
where theirs.project = getvariable('theirs') and theirs.state <> 'partial';

insert into store.documents select ours, getvariable('ours'), key, name, 'partial' from document_ids where is_new;
update store.documents set state = 'stored' where state = 'partial' and document_id in (select ours from document_ids);
insert into store.load_documents select getvariable('load'), ours from document_ids;

-- A document that we already hold whole keeps the facts that we read from it.
create or replace temp table brought as
select document_ids.ours as document_id, fact_id
from export.document_facts join document_ids on theirs = document_id
where document_ids.ours in (select document_id from store.documents where state = 'stored');

create or replace temp table fact_ids as
select theirs.fact_id as theirs, theirs.digest, ours.fact_id is null as is_new,
       coalesce(ours.fact_id, (select coalesce(max(fact_id), 0) from store.facts)
                              + row_number() over (order by theirs.fact_id)) as ours
from export.facts theirs
left join store.facts ours on ours.digest = theirs.digest and ours.project = getvariable('ours')
where theirs.fact_id in (select fact_id from brought);

insert into store.facts select ours, getvariable('ours'), digest from fact_ids where is_new order by ours;
insert into store.document_facts
select document_id, ours from brought join fact_ids on theirs = fact_id except from store.document_facts;
