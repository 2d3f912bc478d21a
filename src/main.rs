fn main() -> std::process::ExitCode {
    gate::main()
}
