//! What reaches stdout and stderr: JSON lines, colour, closed pipes and completions.

use std::process::Command;

use crate::support::{Folder, SCALE, finish, json_lines};

#[test]
fn under_json_every_failure_is_json_and_so_is_all_of_stderr() {
    let folder = Folder::new();
    folder.write("bad/a.wgsl", SCALE.replace("id.x == 0u", "id.x == "));
    let mut lines = vec![
        ("check bad", 1),
        ("build bad", 1),
        ("build absent --watch", 1),
        ("explain absent.wgsl", 1),
        ("draft bad/a.wgsl", 1),
        ("prove scale.wgsl --set rows=x", 1),
        ("new bad", 1),
        ("completions sh", 2),
        ("check --no-such-flag", 2),
        ("no-such-command", 2),
    ];
    if cfg!(feature = "gpu") {
        lines.extend([("run scale.wgsl", 1), ("bench scale.wgsl", 1)]);
    }
    for (line, code) in lines {
        let (_, stderr) = folder.cera(&format!("{line} --message-format json"), code);
        assert_eq!(json_lines(&stderr)[0]["level"], "error", "{line}");
    }
    assert_eq!(folder.cera("--message-format=json check scale.wgsl", 0).1, "");
}

#[cfg(all(unix, feature = "gpu"))]
#[test]
fn what_others_print_becomes_notes() {
    let run = Folder::new();
    run.write("x", [0; 4]);
    let line =
        "run scale.wgsl --set rows=1 --set cols=1 --set gain=1 --in x=x --message-format json";
    // The runtime prints the profile itself.
    let lines = json_lines(&finish(run.command(line).env("CERA_PROFILE", "1"), 0).1);
    assert!(!lines.is_empty() && lines.iter().all(|line| line["level"] == "note"));
}

#[test]
fn a_pipe_gets_no_colour_and_no_bar_and_may_be_closed() {
    let folder = Folder::new();
    folder.write("a.wgsl", SCALE.replace("0u", ""));
    let (_, stderr) = finish(folder.command("build . --no-prove").env("TERM", "xterm"), 1);
    assert!(!stderr.contains(['\x1b', '\r']), "{stderr:?}");
    for (line, code) in [
        ("explain scale.wgsl", 0),
        ("draft scale.wgsl", 0),
        ("completions zsh", 0),
        ("--help", 0),
        ("check a.wgsl", 1),
        ("check a.wgsl --message-format json", 1),
    ] {
        let closed = || std::io::pipe().unwrap().1;
        finish(folder.command(line).stdout(closed()).stderr(closed()), code);
    }
}

#[cfg(unix)]
#[test]
fn bash_completes_cargo_cera_and_leaves_cargo_its_own() {
    let folder = Folder::new();
    folder.write("script", folder.cera("completions bash", 0).0);
    let complete = |line: &str| {
        let program = r#"
            _theirs() { COMPREPLY=(theirs); }
            complete -F _theirs cargo
            source ./script; source ./script
            COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
            [[ $(complete -p "$1") =~ -F\ ([^ ]+) ]]
            "${BASH_REMATCH[1]}" "$1" "${COMP_WORDS[COMP_CWORD]}" "${COMP_WORDS[COMP_CWORD - 1]}"
            printf %s "${COMPREPLY[*]}""#;
        let mut bash = Command::new("bash");
        bash.args(["-c", program, "bash"]).args(line.split(' ')).current_dir(folder.path(""));
        finish(&mut bash, 0).0
    };
    assert_eq!(complete("cargo cera ex"), "explain");
    assert_eq!(complete("cargo +stable cera build --wa"), "--watch");
    assert_eq!(complete("cargo-cera check --message-format j"), "json");
    assert_eq!(complete("cargo cera check "), "");
    assert_eq!(complete("cargo build --"), "theirs");
}
