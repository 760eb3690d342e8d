use std::process::ExitCode;

// Rows are made on one thread and freed on another, which mimalloc does cheaply.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    skill_catalog::run(std::env::args_os())
}
