//! `cargo cera lsp`, message by message. `.ci/editor` has a real editor drive it.

mod client;

use serde_json::{Value, json};

use self::client::{Editor, cut};
use crate::support::SCALE;

const SLANG: &str = include_str!("../../../templates/scale.slang");
const NONE: [Value; 0] = [];

fn message(finding: &Value) -> &str {
    finding["message"].as_str().unwrap()
}

#[test]
fn findings_follow_the_unsaved_text_and_count_in_utf_16() {
    let (mut editor, name) = (Editor::new(), "never saved é.wgsl");
    let code = SCALE.replace("y[id.x] = x", "/* 🌊 é */ y[id.x] = tide");
    let header = SCALE.replace("x       f32, read ", "x       f32, write");
    for (at, (text, word)) in [(code, "tide"), (header, "write")].into_iter().enumerate() {
        let text = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let version = editor.did(if at == 0 { "Open" } else { "Change" }, name, &text);
        let published = editor.next(name);
        assert_eq!(published["version"], version);
        assert_eq!(cut(&text, &published["diagnostics"][0]["range"])[1], word);
    }
    editor.did("Close", name, "");
    assert_eq!(editor.findings(name), NONE);
}

#[test]
fn an_include_is_read_unsaved_and_shows_its_own_findings() {
    let slang = SLANG.replace("struct Params", "import parts.middle;\nstruct Params");
    let wgsl = SCALE.replace("@compute", "#include \"parts/middle.wgsl\"\n@compute");
    let wesl = format!("import package::parts::middle;\n{SCALE}")
        .replace("x[id.x]", "x[id.x] * middle::one()");
    for (suffix, shader, middle, good) in [
        ("wgsl", wgsl, "#include \"../the end.wgsl\"", "fn one() -> f32 { return 1.0; }"),
        ("wesl", wesl, "#import \"../the end.wesl\"::one", "fn one() -> f32 { return 1.0; }"),
        ("slang", slang, "#include \"../the end.slang\"", "float one() { return 1.0; }"),
    ] {
        let mut editor = Editor::new();
        let (name, end) = (&format!("é/a.{suffix}"), &format!("é/the end.{suffix}"));
        let bad = good.replace("1.0", "tide");
        editor.folder.write(&format!("é/parts/middle.{suffix}"), middle);
        editor.folder.write(end, &bad);
        editor.did("Open", name, &shader);
        assert_eq!(cut(&bad, &editor.findings(end)[0]["range"])[1], "tide");
        let pointer = &editor.findings(name)[0];
        assert!(message(pointer).starts_with("in the end."), "{pointer}");
        assert!(cut(&shader, &pointer["range"])[1].contains("middle"));

        editor.did("Open", end, good);
        assert_eq!((editor.findings(end), editor.findings(name)), (vec![], vec![]));
        editor.did("Close", end, "");
        assert_eq!(editor.findings(name)[0], *pointer);
    }
}

#[test]
fn each_quick_fix_mends_its_finding() {
    let mut editor = Editor::new();
    editor.did("Open", "scale.wgsl", SCALE);
    assert_eq!(editor.findings("scale.wgsl"), NONE);
    let dispatch = "// Dispatch: ceil(rows*cols / 64) workgroups of 64\n";
    for (right, wrong, gained) in [
        ("// binding 2: runs    u32, read-write  [1]\n", "", "\r\n// binding 2: runs"),
        ("binding 2: runs", "binding 7: runs", "binding 2: runs    u32"),
        ("f32, write ", "f32, read ", "y       f32, write "),
        ("runs    u32", "runs    f32", "runs    u32"),
        ("gain_bits", "_", "_bits, _)"),
        ("rows > 0", "rows > least", "of 64\r\n// Host: least\r\n\r\n"),
        ("of 64\n", "of width\n", "// Where: width = 64\r\n"),
        ("of 64\n", "of 32\n", "workgroups of 64\r\n"),
        ("[1]", "[1], cols > 1", "[1]\r\n// binding 3"),
        ("  (rows, cols, gain_bits, _)", "", "binding 3: params ("),
        ("Requires:", "Requirse:", "// Requires: rows > 0\r\n"),
        (dispatch, "", "// Dispatch: ceil(n / 64)"),
        ("64) workgroups of 64\n", "128) workgroups of 64. It is short.\n", " of 64. It is short."),
        (SCALE.split_once('@').unwrap().0, "", "binding 0: x"),
    ] {
        let text = SCALE.replacen(right, wrong, 1).replace('\n', "\r\n");
        editor.did("Change", "scale.wgsl", &text);
        let findings = editor.findings("scale.wgsl");
        let is_hidden = |it: &&Value| wrong.contains('7') && !message(it).contains("binding 7");
        let finding = findings.iter().find(|it| !is_hidden(it)).expect(wrong);
        let fixed = editor.fixed("scale.wgsl", &text, finding);
        assert!(fixed.contains(gained), "{finding}\n{fixed}");
        editor.did("Change", "scale.wgsl", &fixed);
        for left in editor.findings("scale.wgsl") {
            assert!(
                left["severity"] != 1 && left["message"] != finding["message"],
                "{left}\n{fixed}"
            );
        }
    }
}

#[test]
fn saving_proves_and_an_edit_takes_the_verdict_back() {
    let (mut editor, name) = (Editor::new(), "scale.wgsl");
    let text = SCALE.replace("if id.x < params.x * params.y", "").replace("rows*cols /", "rows /");
    let text = text.replace("[rows][cols]", "[rows]");
    editor.did("Open", name, &text);
    assert_eq!(editor.findings(name), NONE);
    editor.did("Save", name, &text);
    let finding = &editor.findings(name)[0];
    assert!(finding["severity"] == 1 && message(finding).contains("bounds refuted"), "{finding}");

    let fixed = editor.fixed(name, &text, finding);
    editor.did("Change", name, &fixed);
    assert_eq!(editor.findings(name), NONE);
    assert!(editor.hover(name, 0, 3).unwrap().contains("none yet"));
    editor.did("Save", name, &fixed);
    assert_eq!(editor.findings(name), NONE);
    assert!(editor.hover(name, 0, 3).unwrap().contains("bounds       proved"));
}

#[cfg(feature = "gpu")]
#[test]
fn hover_is_on_the_header_and_the_name_and_its_command_runs() {
    let (mut editor, name) = (Editor::new(), "my scale.wgsl");
    let text = SCALE.replace("if id.x == 0u { runs[0] += 1u; }", "");
    let text = text.replace("// binding 2: runs    u32, read-write  [1]", "//");
    editor.folder.write(name, &text);
    editor.did("Open", name, &text);
    assert_eq!(editor.findings(name), NONE);
    let hover = editor.hover(name, 5, 900).unwrap();
    assert!(hover.contains("[rows][cols]") && hover.contains("if rows=1024, cols=1024"), "{hover}");
    assert_eq!(editor.hover(name, 13, 4).as_ref(), Some(&hover));
    for (line, character) in [(13, 1), (7, 42), (15, 9), (900, 0)] {
        assert_eq!(editor.hover(name, line, character), None);
    }
    let (shown, command) = hover.split_once("$ cargo cera ").unwrap();
    let words = shlex::split(command).unwrap().into_iter().map(|word| word.replace(' ', "~"));
    let (explained, _) = editor.folder.cera(&words.collect::<Vec<_>>().join(" "), 0);
    let best = shown.split_once("cols=1024\n").unwrap().1.lines().next().unwrap();
    assert!(explained.contains(&format!("schedules\n{best}\n")), "{hover}\n{explained}");
}

#[test]
fn what_is_not_ours_stays_quiet() {
    let mut editor = Editor::new();
    editor.did("Open", "paint.wgsl", "#import other::{a}\n@fragment fn paint() { tide }");
    editor.did("Open", "paint.glsl", "#version 450\nvoid main() { tide }");
    editor.did("Open", "part.slang", "float one() { return tide; }");
    editor.did("Open", "notes.txt", "@compute");
    let bare = &SCALE[SCALE.find('@').unwrap()..];
    editor.did("Open", "scale.wgsl", bare);
    editor.did("Save", "scale.wgsl", bare);
    for _ in ["checked", "not proved"] {
        let findings = editor.findings("scale.wgsl");
        assert!(findings.len() == 1 && findings[0]["severity"] == 4, "{findings:?}");
    }
    assert!(editor.published.is_empty(), "{:?}", editor.published);
}

#[test]
fn no_bad_message_ends_the_server() {
    let mut editor = Editor::new();
    for body in [&b"{"[..], b"\xff", b"[]", br#"{"id": 1, "result": 2}"#] {
        editor.send_raw(body);
    }
    editor.notify("textDocument/didOpen", json!(3));
    editor.notify("textDocument/didOpen", json!({ "textDocument": { "uri": "untitled:1" } }));
    editor.did("Change", "unopened.wgsl", "");
    assert_eq!(editor.request("textDocument/hover", json!([])).unwrap_err().code, -32602);
    assert_eq!(editor.request("textDocument/rename", json!({})).unwrap_err().code, -32601);
    editor.did("Open", "scale.wgsl", SCALE);
    assert_eq!(editor.findings("scale.wgsl"), NONE);
    editor.request("shutdown", Value::Null).unwrap();
    assert_eq!(editor.exit(), Some(0));
}

#[cfg(unix)]
#[test]
fn a_slow_compiler_holds_up_nothing_else_and_its_stale_answer_is_dropped() {
    use std::os::unix::fs::PermissionsExt;

    let mut editor = Editor::with(|folder, command| {
        let script = "#!/bin/sh\ntouch started\nwhile [ -e hold ]; do sleep 0.05; done\nexit 1\n";
        folder.write("slangc", script);
        folder.write("hold", "");
        std::fs::set_permissions(folder.path("slangc"), PermissionsExt::from_mode(0o755)).unwrap();
        command.env("SLANGC", folder.path("slangc"));
    });
    editor.did("Open", "slow.slang", SLANG);
    let started = editor.folder.path("started");
    assert!((0..6000).any(|_| {
        std::thread::sleep(std::time::Duration::from_millis(10));
        started.exists()
    }));
    let version = editor.did("Change", "slow.slang", &format!("{SLANG}/*"));
    assert_eq!(editor.hover("slow.slang", 2, 5), None);
    editor.did("Open", "scale.wgsl", SCALE);
    assert_eq!(editor.findings("scale.wgsl"), NONE);

    std::fs::remove_file(editor.folder.path("hold")).unwrap();
    let published = editor.next("slow.slang");
    assert_eq!(published["version"], version);
    assert!(message(&published["diagnostics"][0]).contains("never closed"), "{published}");
}
