//! `eval init`, `eval run` and `evolve`, against scripted models on loopback.

mod agents;
mod evolve;
mod faults;
mod graders;
mod init;
mod paired;
mod relay;
mod sandbox;
pub mod scripted;
