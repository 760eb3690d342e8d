-- DuckDB views over this store. Paths are relative: load this from the store's folder.
--   cd catalog-store && duckdb -init views.sql

-- The latest run.
CREATE OR REPLACE VIEW run AS FROM 'latest/run.parquet';
CREATE OR REPLACE VIEW sources AS FROM 'latest/sources.parquet';
CREATE OR REPLACE VIEW rules AS FROM 'latest/rules.parquet';
CREATE OR REPLACE VIEW skills AS FROM 'latest/skills.parquet';
CREATE OR REPLACE VIEW files AS FROM 'latest/files.parquet';
CREATE OR REPLACE VIEW findings AS FROM 'latest/findings.parquet';
CREATE OR REPLACE VIEW checks AS FROM 'latest/checks.parquet';
CREATE OR REPLACE VIEW packages AS FROM 'latest/packages.parquet';
CREATE OR REPLACE VIEW package_files AS FROM 'latest/package_files.parquet';
CREATE OR REPLACE VIEW package_findings AS FROM 'latest/package_findings.parquet';
CREATE OR REPLACE VIEW dependencies AS FROM 'latest/dependencies.parquet';

-- The last dedupe, and every imported score.
CREATE OR REPLACE VIEW dedupe AS FROM 'dedupe/dedupe.parquet';
CREATE OR REPLACE VIEW duplicates AS FROM 'dedupe/duplicates.parquet';
CREATE OR REPLACE VIEW clusters AS FROM 'dedupe/clusters.parquet';
CREATE OR REPLACE VIEW campaigns AS FROM 'dedupe/campaigns.parquet';
CREATE OR REPLACE VIEW scores AS FROM 'lift/scores.parquet';
-- Each observation once. A table from before `standing` gains it at the next `catalog lift`.
CREATE OR REPLACE VIEW counted_scores AS
FROM (FROM scores UNION ALL BY NAME SELECT NULL::VARCHAR AS standing WHERE false)
WHERE coalesce(standing, 'counted') = 'counted';
CREATE OR REPLACE VIEW lift AS FROM 'lift/lift.parquet';

-- A model's opinions, by digest.
CREATE OR REPLACE VIEW reviews AS FROM 'triage/reviews.parquet';
-- Every alarm, as it stood at the last night or decision, and every decision.
CREATE OR REPLACE VIEW alarms AS FROM 'triage/alarms.parquet';
CREATE OR REPLACE VIEW decisions AS FROM 'triage/decisions.parquet';

-- Every run that is kept. A column that an older run lacks is null.
CREATE OR REPLACE VIEW runs AS FROM read_parquet('runs/*/run.parquet', union_by_name = true);
CREATE OR REPLACE VIEW sources_history AS FROM read_parquet('runs/*/sources.parquet', union_by_name = true);
CREATE OR REPLACE VIEW rules_history AS FROM read_parquet('runs/*/rules.parquet', union_by_name = true);
CREATE OR REPLACE VIEW skills_history AS FROM read_parquet('runs/*/skills.parquet', union_by_name = true);
CREATE OR REPLACE VIEW files_history AS FROM read_parquet('runs/*/files.parquet', union_by_name = true);
CREATE OR REPLACE VIEW findings_history AS FROM read_parquet('runs/*/findings.parquet', union_by_name = true);
CREATE OR REPLACE VIEW checks_history AS FROM read_parquet('runs/*/checks.parquet', union_by_name = true);
CREATE OR REPLACE VIEW packages_history AS FROM read_parquet('runs/*/packages.parquet', union_by_name = true);
CREATE OR REPLACE VIEW package_files_history AS FROM read_parquet('runs/*/package_files.parquet', union_by_name = true);
CREATE OR REPLACE VIEW package_findings_history AS FROM read_parquet('runs/*/package_findings.parquet', union_by_name = true);
CREATE OR REPLACE VIEW dependencies_history AS FROM read_parquet('runs/*/dependencies.parquet', union_by_name = true);
CREATE OR REPLACE VIEW changes AS FROM read_parquet('changes/*.parquet', union_by_name = true);

CREATE OR REPLACE VIEW verdicts_by_run AS
SELECT run_id, started_at, source, verdict, count(*) AS skills
FROM skills_history JOIN runs USING (run_id)
GROUP BY ALL;

-- One row for each skill: is it safe, is it a copy, does it help? Null where nothing is known.
-- `lift` is a plain mean in points; `catalog lift --by skill` gives the interval.
CREATE OR REPLACE VIEW overview AS
WITH copies AS (
    SELECT run_id, skill_id, tampered, canonical,
           max(skill_id) FILTER (canonical) OVER (PARTITION BY cluster_id) AS canonical_id
    FROM clusters WHERE level = 'copy'
), marked AS (
    SELECT DISTINCT run_id, skill_id, tampered FROM clusters WHERE tampered
), measured AS (
    SELECT skill_id, skill_digest, with_skill - baseline AS lift FROM counted_scores WHERE with_skill - baseline IS NOT NULL
), by_digest AS (
    SELECT skill_digest, avg(lift) AS lift FROM measured GROUP BY ALL
), by_id AS (
    SELECT skill_id, avg(lift) AS lift FROM measured WHERE skill_digest IS NULL GROUP BY ALL
)
SELECT s.skill_id, s.source, s.name, s.digest, s.verdict, s.valid, s.quality, s.tokens,
       CASE WHEN NOT c.canonical THEN c.canonical_id END AS copy_of, coalesce(m.tampered, c.tampered) AS tampered,
       coalesce(d.lift, i.lift) AS lift
FROM skills s
LEFT JOIN copies c USING (run_id, skill_id)
LEFT JOIN marked m USING (run_id, skill_id)
LEFT JOIN by_digest d ON d.skill_digest = s.digest
LEFT JOIN by_id i ON i.skill_id = s.skill_id;

-- Each digest that was dangerous the last time that it was scanned, even if it has since gone.
CREATE OR REPLACE VIEW block_list AS
SELECT digest, min(skill_id) AS skill_id, run_id AS last_seen
FROM (FROM skills_history QUALIFY run_id = max(run_id) OVER (PARTITION BY digest))
WHERE verdict = 'dangerous'
GROUP BY ALL;
