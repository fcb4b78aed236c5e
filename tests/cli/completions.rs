use crate::TestDir;

#[test]
fn every_shell_gets_the_subcommands_and_their_options() {
    let dir = TestDir::new();
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        let script = dir.run(&format!("completions {shell}")).exits(0).stdout;
        let has = |word| script.contains(word);
        assert!(
            has("replay") && has("time-limit") && !has("\\u00"),
            "{shell}"
        );
    }
    dir.assert_refused("completions csh", "bash");
}

#[cfg(target_os = "linux")]
#[test]
fn bash_completes_subcommands_options_and_values() {
    let script = TestDir::new().run("completions bash").exits(0).stdout;
    let ask = r#"COMP_WORDS=(safecount "$@"); COMP_CWORD=$#
        _safecount safecount "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}""#;
    for (typed, completed) in [
        ("ver", "verify\n"),
        ("count --time", "--time-limit\n"),
        ("rank --method e", "exact\n"),
    ] {
        let mut bash = std::process::Command::new("bash");
        bash.args(["-c", &format!("{script}\n{ask}"), "bash"]);
        let ran = crate::Ran::from(bash.args(typed.split(' ')).output().unwrap());
        assert_eq!(ran.exits(0).stdout, completed);
    }
}
