//! The `premask` command.

fn main() -> std::process::ExitCode {
    premask_cli::run(std::env::args_os()).into()
}
