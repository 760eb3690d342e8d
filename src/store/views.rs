//! The DuckDB views that every store carries.

pub(super) const VIEWS: &str = include_str!("../../data/templates/views.sql");
