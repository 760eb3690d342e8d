use std::process::ExitCode;

// Rows are made on one thread and freed on another, which mimalloc does cheaply.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[expect(unsafe_code)]
fn main() -> ExitCode {
    // ONNX Runtime's official builds report usage to Microsoft unless this is set before they load.
    // SAFETY: no other thread exists yet, so nothing can be reading the environment.
    unsafe { std::env::set_var("ORT_DISABLE_TELEMETRY", "1") };
    skill_catalog::run(std::env::args_os())
}
