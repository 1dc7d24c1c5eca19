//! Messages on stdin and stdout.

use std::io::{self, BufWriter, Write};

use lsp_server::Message;

/// The way to the editor.
pub struct Output(BufWriter<Box<dyn Write>>);

impl Output {
    /// Takes stdout for the protocol. What a library prints there from now on goes to stderr.
    #[cfg(unix)]
    pub fn claim() -> io::Result<Self> {
        let own = std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned()?;
        rustix::stdio::dup2_stdout(io::stderr())?;
        Ok(Output(BufWriter::new(Box::new(std::fs::File::from(own)))))
    }

    #[cfg(not(unix))]
    pub fn claim() -> io::Result<Self> {
        Ok(Output(BufWriter::new(Box::new(io::stdout()))))
    }

    pub fn send(&mut self, message: impl Into<Message>) {
        // An editor that has gone closes stdin too, which ends the server.
        let _ = message.into().write(&mut self.0);
    }
}

/// The editor's messages, until it closes stdin. One that makes no sense is passed over.
pub fn messages() -> impl Iterator<Item = Message> {
    std::iter::from_fn(|| {
        loop {
            match Message::read(&mut io::stdin().lock()) {
                Err(error) if error.kind() == io::ErrorKind::InvalidData => log(&error.to_string()),
                read => return read.ok().flatten(),
            }
        }
    })
}

/// Writes the start of `text` to stderr, which editors keep as the server's log.
pub fn log(text: &str) {
    let _ = writeln!(io::stderr(), "cargo cera lsp: {text:.300}");
}
