//! The errors of a browser, which reports each one after the call that caused it has returned.
//!
//! By then later work may have used what the failed work left unwritten, and nothing tells which.
//! So the first error ends the `Gpu`, as a lost device does.

use std::sync::{Arc, Mutex, OnceLock};

use wasm_bindgen_futures::js_sys::Promise;
use wasm_bindgen_futures::wasm_bindgen::JsValue;
use wasm_bindgen_futures::{JsFuture, future_to_promise};

use super::guard::{Scopes, failure};
use super::lock;
use crate::error::{Error, Result};

#[derive(Default)]
pub(crate) struct LateErrors {
    first: Arc<OnceLock<Error>>,
    /// Resolves once the browser has judged all the work so far.
    judged: Mutex<Option<Promise>>,
}

impl LateErrors {
    /// Runs `work`, and keeps the error that the browser will find in it, if any.
    pub fn watch<T>(&self, device: &wgpu::Device, subject: &str, work: impl FnOnce() -> T) -> T {
        let scopes = Scopes::push(device);
        let (value, error) = (work(), scopes.pop());
        let (earlier, first, subject) =
            (self.judged(), Arc::clone(&self.first), subject.to_owned());
        *lock(&self.judged) = Some(future_to_promise(async move {
            // Answers may come in any order, and the earliest error is the cause of the others.
            earlier.await;
            if let Some(error) = error.await {
                first.get_or_init(|| failure(&subject, error));
            }
            Ok(JsValue::UNDEFINED)
        }));
        value
    }

    /// Resolves once [`check`](Self::check) knows of all the work before this call.
    pub fn judged(&self) -> impl Future<Output = ()> + use<> {
        let last = lock(&self.judged).clone();
        async {
            if let Some(last) = last {
                // It never rejects.
                let _ = JsFuture::from(last).await;
            }
        }
    }

    /// The first error that the browser has reported.
    pub fn check(&self) -> Result<()> {
        self.first.get().cloned().map_or(Ok(()), Err)
    }
}
