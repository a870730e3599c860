//! Streams of commands, and the fences that tell when one is done.

use std::any::Any;

use crate::{Launch, Memory, Result};

/// Commands that run in the order given. Each starts without further prompting.
///
/// A method that returns an error has left nothing running that uses its arguments. The caller
/// waits for every fence before it drops the stream.
pub trait Stream: Send {
    /// Runs a kernel.
    ///
    /// # Safety
    /// `launch` is as its fields describe. All that it refers to stays alive and in place until the
    /// fence is signalled, and nothing else uses its buffers in a conflicting way until then.
    unsafe fn launch(&mut self, launch: &Launch<'_>) -> Result<Box<dyn Fence>>;

    /// Copies `len` bytes, at least one, from the host to the start of `to`.
    ///
    /// # Safety
    /// Both sides hold `len` bytes. Until the fence is signalled they stay alive, nothing writes
    /// `from`, and nothing but later commands of this stream uses `to`.
    unsafe fn upload(
        &mut self,
        to: &dyn Memory,
        from: *const u8,
        len: usize,
    ) -> Result<Box<dyn Fence>>;

    /// Copies `len` bytes, at least one, from the start of `from` to the host.
    ///
    /// # Safety
    /// As for [`upload`](Self::upload), with the sides exchanged.
    unsafe fn download(
        &mut self,
        to: *mut u8,
        from: &dyn Memory,
        len: usize,
    ) -> Result<Box<dyn Fence>>;

    /// Holds later commands back until `fence`, from any stream of this device, is signalled.
    fn wait_for(&mut self, fence: &dyn Fence) -> Result<()>;
}

/// The end of one command. It may outlive its stream.
pub trait Fence: Any + Send + Sync {
    /// Whether [`wait`](Self::wait) would return at once.
    fn is_signalled(&self) -> bool;

    /// Blocks until the command is over. It is called at most once.
    ///
    /// After an error too, the command no longer uses its arguments.
    fn wait(&self) -> Result<Outcome>;
}

/// How a command ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// It has nothing to report.
    Done,
    /// A compiled kernel wrote to its [report](tercet_bundle::report), and these are its words.
    Report(Vec<u64>),
    /// A kernel that ran as plain Rust panicked.
    Panicked(RustPanic),
}

/// A panic that was caught on the host.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RustPanic {
    /// The item's id, fastest axis first.
    pub item: [usize; 3],
    /// The file, line and column, unless the program's own panic hook kept them from us.
    pub location: Option<(String, u32, u32)>,
    /// The message.
    pub message: String,
}
