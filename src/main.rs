fn main() -> std::process::ExitCode {
    git_tutti::cli::main()
}
