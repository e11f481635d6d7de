//! Compiles proto/ with protox, so that no `protoc` is needed.

use std::error::Error;
use std::path::PathBuf;

const ROOT: &str = "../../proto";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={ROOT}");
    let mut compiler = protox::Compiler::new([ROOT])?;
    compiler
        .include_imports(true)
        .include_source_info(true)
        .open_file("conclave/v1/review_service.proto")?;
    // Written before the queue's file is opened, since reflection shows only the public API.
    std::fs::write(
        PathBuf::from(std::env::var("OUT_DIR")?).join("api.binpb"),
        compiler.encode_file_descriptor_set(),
    )?;
    compiler.open_file("conclave/queue/v1/queue.proto")?;
    Ok(tonic_prost_build::configure().compile_fds(compiler.file_descriptor_set())?)
}
