//! Answers the editor, and decides what is checked and proved when.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{Receiver, Sender};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use cera_compiler::internal::overlay::identity;
use lsp_server::{ErrorCode, Message, Notification, Request, RequestId, Response};
use serde_json::{Value, json};

use super::analysis::{Analysis, Proof};
use super::documents::{Document, Documents, path_of, position};
use super::wire::{Output, log};
use super::{findings, hover};
use crate::select::Compile;

/// The pause in typing after which a shader is checked.
const PAUSE: Duration = Duration::from_millis(150);

pub enum Event {
    Message(Message),
    /// stdin has ended.
    Closed,
    Checked(String, Box<Analysis>),
    /// A proof has been put into its analysis.
    Proved(String),
    Answer(Response),
}

/// What is known of an open file.
#[derive(Default)]
struct State {
    /// It is dropped as soon as a file that it read is seen to have changed.
    analysis: Option<Arc<Analysis>>,
    /// Whether it or an include has been saved, and the proof has yet to begin.
    wants_proof: bool,
    /// The URIs at which the editor shows its findings.
    shown_at: BTreeSet<String>,
}

impl State {
    fn forget_if(&mut self, is_old: impl FnOnce(&Analysis) -> bool) {
        if let Some(old) = self.analysis.take_if(|analysis| is_old(analysis)) {
            old.is_abandoned.store(true, Ordering::Relaxed);
        }
    }
}

pub struct Server {
    compile: Compile,
    output: Output,
    events: Sender<Event>,
    documents: Documents,
    /// One for each of the documents.
    states: BTreeMap<String, State>,
    /// A file has one check at a time, and all files share one proof.
    checking: BTreeSet<String>,
    is_proving: bool,
    /// When the pause in typing will have been long enough.
    due: Option<Instant>,
    has_markdown: bool,
    is_shut_down: bool,
}

impl Server {
    pub fn new(compile: Compile, output: Output, events: Sender<Event>) -> Self {
        Server {
            compile,
            output,
            events,
            documents: Documents::default(),
            states: BTreeMap::new(),
            checking: BTreeSet::new(),
            is_proving: false,
            due: None,
            has_markdown: false,
            is_shut_down: false,
        }
    }

    /// Runs until the editor says `exit`, or goes away.
    pub fn serve(mut self, events: &Receiver<Event>) -> Result<()> {
        loop {
            let event = match self.due {
                Some(due) => {
                    events.recv_timeout(due.saturating_duration_since(Instant::now())).ok()
                }
                None => Some(events.recv()?),
            };
            let id = match &event {
                Some(Event::Closed) => return Ok(()),
                Some(Event::Message(Message::Notification(it))) if it.method == "exit" => {
                    ensure!(self.is_shut_down, "the editor said `exit` with no `shutdown`");
                    return Ok(());
                }
                Some(Event::Message(Message::Request(request))) => Some(request.id.clone()),
                _ => None,
            };
            if let (None, Some(id)) = (caught(|| self.handle(event)), id) {
                self.output.send(crashed(id));
            }
            self.due.take_if(|due| *due <= Instant::now());
            if self.due.is_none() && !self.is_shut_down {
                caught(|| self.start_work());
            }
        }
    }

    fn handle(&mut self, event: Option<Event>) {
        match event {
            Some(Event::Message(Message::Request(request))) => self.request(request),
            Some(Event::Message(Message::Notification(Notification { method, params }))) => {
                let complain = || log(&format!("passed over `{method}`: {params}"));
                self.notice(&method, &params).unwrap_or_else(complain);
            }
            Some(Event::Checked(uri, analysis)) => {
                self.checking.remove(&uri);
                if let Some(state) = self.states.get_mut(&uri) {
                    state.analysis = Some(analysis.into());
                }
                self.publish_if_fresh(&uri);
            }
            Some(Event::Proved(uri)) => {
                self.is_proving = false;
                self.publish_if_fresh(&uri);
            }
            Some(Event::Answer(response)) => self.output.send(response),
            _ => {}
        }
    }

    fn request(&mut self, Request { id, method, params }: Request) {
        let refusal = |code: ErrorCode, why: &str| {
            Response::new_err(id.clone(), code as i32, format!("`{method}` {why}"))
        };
        let result = match method.as_str() {
            _ if self.is_shut_down => {
                return self.output.send(refusal(ErrorCode::InvalidRequest, "follows `shutdown`"));
            }
            "initialize" => Some(self.initialize(&params)),
            "shutdown" => {
                self.is_shut_down = true;
                Some(Value::Null)
            }
            "textDocument/codeAction" => self.actions(&params),
            "textDocument/hover" => match self.hover(id.clone(), &params) {
                Some(()) => return,
                None => None,
            },
            _ => return self.output.send(refusal(ErrorCode::MethodNotFound, "is not offered")),
        };
        self.output.send(match result {
            Some(result) => Response::new_ok(id, result),
            None => refusal(ErrorCode::InvalidParams, "lacks a document or a position"),
        });
    }

    fn initialize(&mut self, params: &Value) -> Value {
        let formats = params["capabilities"]["textDocument"]["hover"]["contentFormat"].as_array();
        self.has_markdown = formats.is_some_and(|formats| formats.contains(&"markdown".into()));
        json!({
            "serverInfo": { "name": "cera", "version": env!("CARGO_PKG_VERSION") },
            "capabilities": {
                // Each change brings the whole text.
                "textDocumentSync": { "openClose": true, "change": 1, "save": true },
                "hoverProvider": true,
                "codeActionProvider": { "codeActionKinds": ["quickfix"] },
            },
        })
    }

    /// Takes in a notification, unless it makes no sense.
    fn notice(&mut self, method: &str, params: &Value) -> Option<()> {
        let Some(what) = method.strip_prefix("textDocument/did") else { return Some(()) };
        let document = &params["textDocument"];
        let (uri, version) = (document["uri"].as_str()?, document["version"].clone());
        // A text with no file has no language that we could tell, and no includes.
        let Some(path) = path_of(uri) else { return Some(()) };
        match what {
            "Open" => {
                let text = document["text"].as_str()?.into();
                self.documents.0.insert(uri.to_owned(), Document { path, text, version });
                self.states.entry(uri.to_owned()).or_default();
            }
            "Change" => {
                let change = params["contentChanges"].as_array()?.last()?;
                let text = change["text"].as_str().filter(|_| change["range"].is_null())?.into();
                *self.documents.0.get_mut(uri)? = Document { path, text, version };
                let state = self.states.get_mut(uri)?;
                state.forget_if(|_| true);
                state.wants_proof = false;
                self.due = Some(Instant::now() + PAUSE);
            }
            "Save" => {
                let saved = identity(&path);
                for (own, state) in &mut self.states {
                    let read = state.analysis.iter().flat_map(|it| it.overlay.files());
                    state.wants_proof |= own == uri
                        || state.analysis.is_none()
                        || read.into_iter().any(|file| identity(file.path()) == saved);
                    // What it lacked may be there now: an include, or a setting of its crate.
                    state.forget_if(|it| it.findings.has_errors());
                }
                self.due = None;
            }
            "Close" => {
                self.documents.0.remove(uri)?;
                let mut state = self.states.remove(uri)?;
                state.forget_if(|_| true);
                self.forget_stale();
                state.shown_at.iter().for_each(|uri| self.publish(uri));
            }
            _ => {}
        }
        Some(())
    }

    fn forget_stale(&mut self) {
        let now = self.documents.overlay();
        for state in self.states.values_mut() {
            state.forget_if(|analysis| !analysis.overlay.holds_in(&now));
        }
    }

    fn start_work(&mut self) {
        self.forget_stale();
        for (uri, state) in &mut self.states {
            let (uri, path) = (uri.clone(), self.documents.0[uri].path.clone());
            match state.analysis.clone() {
                None if self.checking.insert(uri.clone()) => {
                    let compile =
                        Compile { overlay: self.documents.overlay(), ..self.compile.clone() };
                    spawn(&self.events, move || {
                        let analysis = caught(|| Analysis::new(&path, &compile));
                        let crashed = || Analysis::crashed(&path, compile.overlay);
                        Event::Checked(uri, analysis.unwrap_or_else(crashed).into())
                    });
                }
                Some(analysis) if state.wants_proof && !self.is_proving => {
                    state.wants_proof = false;
                    if analysis.proof.get().is_none() && !analysis.kernels.is_empty() {
                        self.is_proving = true;
                        spawn(&self.events, move || {
                            let proof = caught(|| analysis.prove()).unwrap_or_else(Proof::crashed);
                            analysis.proof.get_or_init(|| proof);
                            Event::Proved(uri)
                        });
                    }
                }
                _ => {}
            }
        }
    }

    /// Shows the findings of the shader at `uri`, and takes back those that it no longer has.
    fn publish_if_fresh(&mut self, uri: &str) {
        self.forget_stale();
        let Some(State { analysis: Some(analysis), shown_at, .. }) = self.states.get_mut(uri)
        else {
            return;
        };
        let places = findings::shown(analysis, &self.documents).into_iter().map(|it| it.uri);
        let own = analysis.file.as_ref().map(|_| uri.to_owned());
        let before = std::mem::replace(shown_at, places.chain(own).collect());
        // Two URIs may spell one file, so what is taken back goes first.
        let touched: Vec<String> = before.difference(shown_at).chain(&*shown_at).cloned().collect();
        touched.iter().for_each(|uri| self.publish(uri));
    }

    /// What all shaders have found in the file at `uri`. They may share it as an include.
    fn shown_in(&self, uri: &str) -> Vec<findings::Shown<'_>> {
        let analyses = self.states.values().filter_map(|state| state.analysis.as_ref());
        let mut all: Vec<findings::Shown<'_>> = Vec::new();
        for shown in analyses.flat_map(|analysis| findings::shown(analysis, &self.documents)) {
            if shown.uri == uri && all.iter().all(|it| it.diagnostic != shown.diagnostic) {
                all.push(shown);
            }
        }
        all
    }

    fn publish(&mut self, uri: &str) {
        let diagnostics: Vec<Value> =
            self.shown_in(uri).into_iter().map(|it| it.diagnostic).collect();
        let mut params = json!({ "uri": uri, "diagnostics": diagnostics });
        if let Some(document) = self.documents.0.get(uri) {
            params["version"] = document.version.clone();
        }
        self.output.send(Notification::new("textDocument/publishDiagnostics".to_owned(), params));
    }

    fn actions(&mut self, params: &Value) -> Option<Value> {
        let uri = params["textDocument"]["uri"].as_str()?;
        let range = [position(&params["range"]["start"])?, position(&params["range"]["end"])?];
        let kinds = params["context"]["only"].as_array();
        if kinds.is_some_and(|kinds| kinds.iter().all(|kind| kind != "quickfix" && kind != "")) {
            return Some(json!([]));
        }
        self.forget_stale();
        let mut actions: Vec<Value> = Vec::new();
        for action in self.shown_in(uri).iter().flat_map(|it| it.actions(range, &self.documents)) {
            if actions.iter().all(|known| known["edit"] != action["edit"]) {
                actions.push(action);
            }
        }
        Some(actions.into())
    }

    /// Has a hover answered. Editors wait for all their servers, so it never waits for a check.
    fn hover(&mut self, id: RequestId, params: &Value) -> Option<()> {
        let (uri, at) = (params["textDocument"]["uri"].as_str()?, position(&params["position"])?);
        self.forget_stale();
        let analysis = self.states.get(uri).and_then(|state| state.analysis.clone());
        let cursor = analysis.as_ref().and_then(|it| self.documents.span_at(it.file.as_ref()?, at));
        let has_markdown = self.has_markdown;
        let answer = move || {
            let text = hover::text(analysis.as_deref()?, &cursor?).ok()??;
            Some(match has_markdown {
                true => {
                    json!({ "contents": { "kind": "markdown", "value": hover::fenced(&text) } })
                }
                false => json!({ "contents": { "kind": "plaintext", "value": text } }),
            })
        };
        spawn(&self.events, move || match caught(answer) {
            Some(hover) => Event::Answer(Response::new_ok(id, hover)),
            None => Event::Answer(crashed(id)),
        });
        Some(())
    }
}

/// Runs `work` on a thread with as much stack as the command line's own.
fn spawn(events: &Sender<Event>, work: impl FnOnce() -> Event + Send + 'static) {
    let (events, thread) = (events.clone(), std::thread::Builder::new().stack_size(8 << 20));
    if let Err(error) = thread.spawn(move || events.send(work()).ok()) {
        log(&format!("cannot start a thread: {error}"));
    }
}

/// The result of `work`, unless it panics. The panic's message is in the log.
fn caught<T>(work: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).ok()
}

fn crashed(id: RequestId) -> Response {
    Response::new_err(id, ErrorCode::InternalError as i32, "cera crashed: see its log".to_owned())
}
