-- DuckDB views over this store. Paths are relative: load this from the store's folder.
CREATE OR REPLACE VIEW run AS FROM 'latest/run.parquet';
CREATE OR REPLACE VIEW rules AS FROM 'latest/rules.parquet';
CREATE OR REPLACE VIEW skills AS FROM 'latest/skills.parquet';
CREATE OR REPLACE VIEW files AS FROM 'latest/files.parquet';
CREATE OR REPLACE VIEW findings AS FROM 'latest/findings.parquet';
CREATE OR REPLACE VIEW checks AS FROM 'latest/checks.parquet';
CREATE OR REPLACE VIEW duplicates AS FROM 'dedupe/duplicates.parquet';
CREATE OR REPLACE VIEW clusters AS FROM 'dedupe/clusters.parquet';
CREATE OR REPLACE VIEW scores AS FROM 'lift/scores.parquet';
CREATE OR REPLACE VIEW lift AS FROM 'lift/lift.parquet';
CREATE OR REPLACE VIEW changes AS FROM read_parquet('changes/*.parquet', union_by_name = true);
