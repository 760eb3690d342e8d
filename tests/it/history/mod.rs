//! `diff`, `report` and the DuckDB views.
