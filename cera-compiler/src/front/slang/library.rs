//! The few calls into Slang's C interface (`slang-deprecated.h`) that a worker makes.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::path::Path;
use std::ptr::{null, null_mut};

use super::tidy::Raw;

type Handle = *mut c_void;
/// Negative for a failure.
type Status = i32;

/// `ISlangBlob`.
#[repr(C)]
struct Blob {
    methods: *const BlobMethods,
}

#[repr(C)]
struct BlobMethods {
    query_interface: *const c_void,
    add_ref: *const c_void,
    release: unsafe extern "system" fn(*mut Blob) -> u32,
    pointer: unsafe extern "system" fn(*mut Blob) -> *const u8,
    size: unsafe extern "system" fn(*mut Blob) -> usize,
}

/// Slang's library, with its core module loaded.
pub(super) struct Library {
    session: Handle,
    create_request: unsafe extern "C" fn(Handle) -> Handle,
    destroy_request: unsafe extern "C" fn(Handle),
    process_arguments: unsafe extern "C" fn(Handle, *const *const c_char, c_int) -> Status,
    compile: unsafe extern "C" fn(Handle) -> Status,
    log: unsafe extern "C" fn(Handle) -> *const c_char,
    target_code: unsafe extern "C" fn(Handle, c_int, *mut *mut Blob) -> Status,
    reflection: unsafe extern "C" fn(Handle) -> Handle,
    reflection_json: unsafe extern "C" fn(Handle, Handle, *mut *mut Blob) -> Status,
    dependency_count: unsafe extern "C" fn(Handle) -> c_int,
    dependency: unsafe extern "C" fn(Handle, c_int) -> *const c_char,
}

impl Library {
    pub fn load(path: &Path) -> Option<Self> {
        // SAFETY: this is the library that the user's slangc itself loads, and each type here is
        // the function's in Slang's header. It is leaked, so the pointers never dangle.
        unsafe {
            let library = Box::leak(Box::new(libloading::Library::new(path).ok()?));
            let create_session: unsafe extern "C" fn(*const c_char) -> Handle =
                *library.get(b"spCreateSession\0").ok()?;
            Some(Library {
                create_request: *library.get(b"spCreateCompileRequest\0").ok()?,
                destroy_request: *library.get(b"spDestroyCompileRequest\0").ok()?,
                process_arguments: *library.get(b"spProcessCommandLineArguments\0").ok()?,
                compile: *library.get(b"spCompile\0").ok()?,
                log: *library.get(b"spGetDiagnosticOutput\0").ok()?,
                target_code: *library.get(b"spGetTargetCodeBlob\0").ok()?,
                reflection: *library.get(b"spGetReflection\0").ok()?,
                reflection_json: *library.get(b"spReflection_ToJson\0").ok()?,
                dependency_count: *library.get(b"spGetDependencyFileCount\0").ok()?,
                dependency: *library.get(b"spGetDependencyFilePath\0").ok()?,
                session: non_null(create_session(null()))?,
            })
        }
    }

    /// Compiles as slangc would with `args`, or gives `None` for any failure.
    pub fn compile(&self, args: &[String]) -> Option<Raw> {
        // slangc infers this flag from its `-o`.
        let args = args.iter().map(String::as_str).chain(["-whole-program"]);
        let args: Vec<CString> = args.map(|arg| CString::new(arg).ok()).collect::<Option<_>>()?;
        let pointers: Vec<*const c_char> = args.iter().map(|arg| arg.as_ptr()).collect();
        let count = c_int::try_from(pointers.len()).ok()?;
        // SAFETY: the session is live and, as `Library` is not `Sync`, used by one thread. The
        // request is checked for null and destroyed once, after its last use and that of the
        // strings it owns. `pointers` holds `count` C strings, which outlive the request.
        unsafe {
            let request = non_null((self.create_request)(self.session))?;
            let run = || {
                succeeded((self.process_arguments)(request, pointers.as_ptr(), count))?;
                succeeded((self.compile)(request))?;
                let code = bytes(|blob| (self.target_code)(request, 0, blob))?;
                let log = Some((self.log)(request)).filter(|it| !it.is_null())?;
                let log = CStr::from_ptr(log).to_string_lossy().into_owned();
                let layout = non_null((self.reflection)(request))?;
                let reflection = bytes(|blob| (self.reflection_json)(layout, request, blob))?;
                let reflection =
                    String::from_utf8_lossy(&reflection).trim_end_matches('\0').to_owned();
                let dependencies = (0..(self.dependency_count)(request)).map(|index| {
                    let path =
                        Some((self.dependency)(request, index)).filter(|it| !it.is_null())?;
                    Some(CStr::from_ptr(path).to_str().ok()?.into())
                });
                Some(Raw {
                    code,
                    log,
                    reflection,
                    dependencies: dependencies.collect::<Option<_>>()?,
                })
            };
            let raw = run();
            (self.destroy_request)(request);
            raw
        }
    }
}

fn non_null(handle: Handle) -> Option<Handle> {
    (!handle.is_null()).then_some(handle)
}

fn succeeded(status: Status) -> Option<()> {
    (status >= 0).then_some(())
}

/// The bytes of the blob that `get` hands over, unless it is empty.
///
/// # Safety
///
/// If `get` succeeds, it must have left its argument null or set it to a blob that we then own.
unsafe fn bytes(get: impl FnOnce(*mut *mut Blob) -> Status) -> Option<Vec<u8>> {
    let mut blob = null_mut();
    succeeded(get(&raw mut blob))?;
    // SAFETY: by the caller's promise a blob that is not null is live, and it keeps its `size`
    // bytes until our reference is released.
    unsafe {
        let methods = &*blob.as_ref()?.methods;
        let (pointer, size) = ((methods.pointer)(blob), (methods.size)(blob));
        let bytes = (!pointer.is_null() && size > 0)
            .then(|| std::slice::from_raw_parts(pointer, size).to_vec());
        (methods.release)(blob);
        bytes
    }
}
