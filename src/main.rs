fn main() -> std::process::ExitCode {
    thirdshift::main()
}
