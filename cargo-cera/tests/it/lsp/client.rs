//! The editor's side of the protocol.

use std::collections::VecDeque;
use std::io::{BufReader, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use lsp_server::{Message, Notification, Request, ResponseError};
use serde_json::{Value, json};

use crate::support::Folder;

pub struct Editor {
    pub folder: Folder,
    server: Child,
    stdin: ChildStdin,
    messages: Receiver<Message>,
    /// The findings that have come, and have not been looked at.
    pub published: VecDeque<Value>,
    counter: i32,
}

impl Editor {
    pub fn new() -> Self {
        Self::with(|_, _| {})
    }

    pub fn with(prepare: impl FnOnce(&Folder, &mut Command)) -> Self {
        let folder = Folder::new();
        let mut command = folder.command("lsp");
        prepare(&folder, &mut command);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut server = command.spawn().unwrap();
        let (stdin, stdout) = (server.stdin.take().unwrap(), server.stdout.take().unwrap());
        let (mut stdout, (sender, messages)) = (BufReader::new(stdout), mpsc::channel());
        std::thread::spawn(move || {
            std::iter::from_fn(|| Message::read(&mut stdout).expect("only messages go to stdout"))
                .try_for_each(|message| sender.send(message).ok())
        });
        let published = VecDeque::new();
        let mut editor = Editor { folder, server, stdin, messages, published, counter: 0 };
        editor.request("initialize", json!({ "capabilities": {} })).unwrap();
        editor
    }

    pub fn uri(&self, name: &str) -> String {
        let path = self.folder.path("").canonicalize().unwrap().join(name);
        format!("file://{}", path.display()).replace(' ', "%20").replace('é', "%C3%A9")
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        Message::from(Notification::new(method.into(), params)).write(&mut self.stdin).unwrap();
    }

    fn receive(&mut self) -> Option<Result<Value, ResponseError>> {
        match self.messages.recv_timeout(Duration::from_secs(120)).unwrap() {
            Message::Response(response) => return Some(response.response_result),
            Message::Notification(it) => self.published.push_back(it.params),
            Message::Request(it) => panic!("{it:?}"),
        }
        None
    }

    pub fn request(&mut self, method: &str, params: Value) -> Result<Value, ResponseError> {
        self.counter += 1;
        let request = Request::new(self.counter.into(), method.into(), params);
        Message::from(request).write(&mut self.stdin).unwrap();
        std::iter::repeat_with(|| self.receive()).flatten().next().unwrap()
    }

    /// Says `didOpen`, `didChange`, `didSave` or `didClose`, and returns the text's version.
    pub fn did(&mut self, what: &str, name: &str, text: &str) -> i32 {
        self.counter += 1;
        let document = json!({ "uri": self.uri(name), "version": self.counter, "text": text });
        let params = json!({ "textDocument": document, "contentChanges": [{ "text": text }] });
        self.notify(&format!("textDocument/did{what}"), params);
        self.counter
    }

    /// The next word on the file `name`.
    pub fn next(&mut self, name: &str) -> Value {
        let uri = self.uri(name);
        loop {
            match self.published.iter().position(|it| it["uri"] == uri) {
                Some(at) => return self.published.remove(at).unwrap(),
                None => assert!(self.receive().is_none()),
            }
        }
    }

    pub fn findings(&mut self, name: &str) -> Vec<Value> {
        self.next(name)["diagnostics"].as_array().unwrap().clone()
    }

    pub fn hover(&mut self, name: &str, line: usize, character: usize) -> Option<String> {
        let position = json!({ "line": line, "character": character });
        let params = json!({ "textDocument": { "uri": self.uri(name) }, "position": position });
        let hover = self.request("textDocument/hover", params).unwrap();
        hover["contents"]["value"].as_str().map(str::to_owned)
    }

    /// `text` after the first quick fix of `finding`.
    pub fn fixed(&mut self, name: &str, text: &str, finding: &Value) -> String {
        let uri = self.uri(name);
        let params = json!({ "textDocument": { "uri": uri }, "range": finding["range"] });
        let actions = self.request("textDocument/codeAction", params).unwrap();
        let own = actions.as_array().unwrap().iter().find(|it| it["diagnostics"][0] == *finding);
        let edit = &own.unwrap_or_else(|| panic!("no fix: {finding}"))["edit"]["changes"][uri][0];
        let [before, _, after] = cut(text, &edit["range"]);
        before + edit["newText"].as_str().unwrap() + &after
    }

    /// Says `exit`, and returns the exit code.
    pub fn exit(&mut self) -> Option<i32> {
        self.notify("exit", Value::Null);
        self.server.wait().unwrap().code()
    }

    /// Sends `body` as a message, whatever it is.
    pub fn send_raw(&mut self, body: &[u8]) {
        write!(self.stdin, "Content-Length: {}\r\n\r\n", body.len()).unwrap();
        self.stdin.write_all(body).unwrap();
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

/// The text before, in and after `range`.
pub fn cut(text: &str, range: &Value) -> [String; 3] {
    let [start, end] = ["start", "end"].map(|key| {
        let [line, unit] =
            ["line", "character"].map(|it| range[key][it].as_u64().unwrap() as usize);
        text.split_inclusive('\n').take(line).flat_map(str::encode_utf16).count() + unit
    });
    let units: Vec<u16> = text.encode_utf16().collect();
    [&units[..start], &units[start..end], &units[end..]].map(|it| String::from_utf16(it).unwrap())
}
