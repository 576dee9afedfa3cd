use crate::support::run_with;

#[test]
fn completions_name_the_subcommands() {
    for shell in ["bash", "zsh", "fish"] {
        let script = run_with(&["completions", shell], &[]).ok().stdout;
        assert!(String::from_utf8(script).unwrap().contains("completions"));
    }
}

#[test]
fn bad_usage_has_status_two() {
    run_with(&["shrivel"], &[]).fails(2, &["shrivel"]);
}
