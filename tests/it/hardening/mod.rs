//! Files saved in other ways, and what fuzzing found.

mod resaved;
mod skill_files;
